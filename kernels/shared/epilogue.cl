/* What is fused with an operation: the activation of its z, and then dropout.
 *
 * `index` picks a value's dropout mask. It is the row's position in the epoch, times the
 * operation's outputs, plus the output. */
#ifndef EPILOGUE_CL
#define EPILOGUE_CL

#include "shared/activation.cl"
#include "shared/random.cl"

typedef struct {
    uint activation;
    bool drops;
    uint drop_below, key;
    float keep, boost; /* 1 - p, and its inverse */
} Epilogue;

#define KEEPS_SLOPE(epilogue) (BUILT(PART_EXTRAS) && PERCL_KEEPS_SLOPE((epilogue).activation))

INLINE Epilogue without_dropout(uint activation) {
    const Epilogue epilogue = {activation, false, 0, 0, 1.0f, 1.0f};
    return epilogue;
}

/* Whether an operation's outputs differ from its z. */
INLINE bool has_epilogue(global const Operation *op) {
    return op->activation != PERCL_LINEAR || op->dropout;
}

INLINE Epilogue epilogue_of(const Context *c, const Pass *pass, uint nth) {
    Epilogue epilogue = without_dropout(c->operations[nth].activation);
    if (c->operations[nth].dropout && c->model.drop_below &&
        (pass->flags & (PASS_TRAIN | PASS_DROPOUT))) {
        epilogue.drops = true;
        const float gone = faded(&c->model, pass);
        epilogue.drop_below =
            sub_sat(c->model.drop_below, (uint)(gone * (float)c->model.drop_below));
        epilogue.key = random_key(&c->model, STREAM_DROPOUT + nth, pass->number);
        epilogue.keep = c->model.keep + gone * (1 - c->model.keep);
        epilogue.boost = 1.0f / epilogue.keep;
    }
    return epilogue;
}

INLINE vec dropped(Epilogue epilogue, vec value, uvec index) {
    return random_vector(epilogue.key, index) >= epilogue.drop_below ? value * epilogue.boost
                                                                     : (vec)0.0f;
}

/* The slope is set, with dropout in it, only for an activation that keeps it. */
INLINE Activated epilogue_forward(Epilogue epilogue, vec z, uvec index) {
    Activated h = {z, (vec)0.0f};
    if (KEEPS_SLOPE(epilogue)) {
        h = activate_gated(epilogue.activation, z);
    } else {
        h.value = activate(epilogue.activation, z);
    }
    if (epilogue.drops) {
        h.value = dropped(epilogue, h.value, index);
        h.slope = dropped(epilogue, h.slope, index);
    }
    return h;
}

/* The gradient with respect to z, from that with respect to the output. `kept` is the output, or
 * the slope of an activation that keeps it. */
INLINE vec epilogue_backward(Epilogue epilogue, vec kept, vec from_above, uvec index) {
    if (KEEPS_SLOPE(epilogue)) {
        return from_above * kept;
    }
    /* A ReLU's output is 0 wherever it was dropped, so its mask need not be drawn again. */
    if (epilogue.drops && epilogue.activation == PERCL_RELU) {
        return from_above * slope(PERCL_RELU, kept) * epilogue.boost;
    }
    if (epilogue.drops) {
        return dropped(epilogue, from_above * slope(epilogue.activation, kept * epilogue.keep),
                       index);
    }
    return from_above * slope(epilogue.activation, kept);
}

#endif
