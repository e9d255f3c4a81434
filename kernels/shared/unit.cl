/* What is fused with an operation: the activation of its z, and then dropout.
 *
 * `index` picks a value's dropout mask. It is the row's position in the epoch, times the
 * operation's outputs, plus the output. */
#ifndef UNIT_CL
#define UNIT_CL

#include "shared/activation.cl"
#include "shared/random.cl"

typedef struct {
    uint activation;
    bool drops;
    uint drop_below, key;
    float keep, boost; /* 1 - p, and its inverse */
} Unit;

#define KEEPS_SLOPE(unit) (BUILT(PART_EXTRAS) && PERCL_KEEPS_SLOPE((unit).activation))

INLINE Unit without_dropout(uint activation) {
    const Unit unit = {activation, false, 0, 0, 1.0f, 1.0f};
    return unit;
}

/* Whether an operation's outputs differ from its z. */
INLINE bool has_unit(global const Operation *op) {
    return op->activation != PERCL_LINEAR || op->dropout;
}

INLINE Unit unit_of(const Context *c, const Pass *pass, uint nth) {
    Unit unit = without_dropout(c->operations[nth].activation);
    if (c->operations[nth].dropout && c->model.drop_below &&
        (pass->flags & (PASS_TRAIN | PASS_DROPOUT))) {
        unit.drops = true;
        const float gone = faded(&c->model, pass);
        unit.drop_below = sub_sat(c->model.drop_below, (uint)(gone * (float)c->model.drop_below));
        unit.key = random_key(&c->model, STREAM_DROPOUT + nth, pass->number);
        unit.keep = c->model.keep + gone * (1 - c->model.keep);
        unit.boost = 1.0f / unit.keep;
    }
    return unit;
}

INLINE vec dropped(Unit unit, vec value, uvec index) {
    return random_vector(unit.key, index) >= unit.drop_below ? value * unit.boost : (vec)0.0f;
}

/* The slope is set, with dropout in it, only for an activation that keeps it. */
INLINE Activated unit_forward(Unit unit, vec z, uvec index) {
    Activated h = {z, (vec)0.0f};
    if (KEEPS_SLOPE(unit)) {
        h = activate_gated(unit.activation, z);
    } else {
        h.value = activate(unit.activation, z);
    }
    if (unit.drops) {
        h.value = dropped(unit, h.value, index);
        h.slope = dropped(unit, h.slope, index);
    }
    return h;
}

/* The gradient with respect to z, from that with respect to the output. `kept` is the output, or
 * the slope of an activation that keeps it. */
INLINE vec unit_backward(Unit unit, vec kept, vec from_above, uvec index) {
    if (KEEPS_SLOPE(unit)) {
        return from_above * kept;
    }
    /* A ReLU's output is 0 wherever it was dropped, so its mask need not be drawn again. */
    if (unit.drops && unit.activation == PERCL_RELU) {
        return from_above * slope(PERCL_RELU, kept) * unit.boost;
    }
    if (unit.drops) {
        return dropped(unit, from_above * slope(unit.activation, kept * unit.keep), index);
    }
    return from_above * slope(unit.activation, kept);
}

#endif
