/* An operation's epilogue is what happens to its z before it is stored: the activation, and then
 * dropout.
 *
 * Dropout masks are never stored. Both passes compute a value's mask from its `index`, which
 * dropout_index gives. */
#ifndef EPILOGUE_CL
#define EPILOGUE_CL

#include "shared/activation.cl"
#include "shared/random.cl"

typedef struct {
    uint activation;
    bool drops;
    uint drop_below, key;
    float keep, boost; /* the probability that a value is kept, and 1 over that */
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

/* The epilogue of operation `nth` in this pass, with the dropout rate after any fading. */
INLINE Epilogue epilogue_of(const Context *c, const Pass *pass, uint nth) {
    Epilogue epilogue = without_dropout(c->operations[nth].activation);
    if (c->operations[nth].dropout && c->model->drop_below &&
        (pass->flags & (PASS_TRAIN | PASS_DROPOUT))) {
        epilogue.drops = true;
        const float gone = faded(c->model, pass);
        epilogue.drop_below =
            sub_sat(c->model->drop_below, (uint)(gone * (float)c->model->drop_below));
        epilogue.key = random_key(c->model, STREAM_DROPOUT + nth, pass->number);
        epilogue.keep = c->model->keep + gone * (1 - c->model->keep);
        epilogue.boost = 1.0f / epilogue.keep;
    }
    return epilogue;
}

/* Numbers the values of an operation that has `outputs` of them in each row, by the row's position
 * in the epoch. The lanes of a vector are the outputs from `column` on. */
INLINE uvec dropout_index(const Pass *pass, uint outputs, uint row, uint column) {
    return (pass->position + row) * outputs + column + LANES;
}

INLINE vec dropped(Epilogue epilogue, vec value, uvec index) {
    return random_vector(epilogue.key, index) >= epilogue.drop_below ? value * epilogue.boost
                                                                     : (vec)0.0f;
}

/* Applies the activation and dropout to z. The slope is computed only for an activation that keeps
 * it, and then includes dropout's factor. */
INLINE Activated epilogue_forward(Epilogue epilogue, vec z, uvec index) {
    Activated h = {z, (vec)0.0f};
    if (KEEPS_SLOPE(epilogue)) {
        h = activate_with_slope(epilogue.activation, z);
    } else {
        h.value = activate(epilogue.activation, z);
    }
    if (epilogue.drops) {
        h.value = dropped(epilogue, h.value, index);
        h.slope = dropped(epilogue, h.slope, index);
    }
    return h;
}

/* Turns the gradient with respect to an output, `from_above`, into the gradient with respect to its
 * z. `kept` is what the forward pass left: the slope if the activation keeps it, and otherwise the
 * output. */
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
