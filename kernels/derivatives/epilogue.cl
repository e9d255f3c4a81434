/* Activations and dropout on dual numbers. Each function takes WIDTH columns of one row, and leaves
 * zeros in the padding. */
#ifndef DERIVATIVES_EPILOGUE_CL
#define DERIVATIVES_EPILOGUE_CL

#include "derivatives/dual.cl"
#include "shared/epilogue.cl"

/* An activation's second derivative, given its value and slope. For x times a gate g, that is
 * 2 g' + x g'', and each gate's g'' is a simple multiple of its g'. */
INLINE vec curvature_of(uint activation, vec z, Activated h) {
    const vec x = at_least(at_most(z, 87.0f), -87.0f);
    switch (activation) {
    case PERCL_TANH:
        return -2.0f * h.value * h.slope;
    case PERCL_SIGMOID:
        return (1.0f - 2.0f * h.value) * h.slope;
    case PERCL_GELU:
        return gelu_gate(x).slope * (2.0f - x * x);
    case PERCL_SILU: {
        const Activated gate = silu_gate(x);
        return gate.slope * (2.0f + x * (1.0f - 2.0f * gate.value));
    }
    case PERCL_MISH: {
        const Activated gate = mish_gate(x);
        return gate.slope * (2.0f + x * (1.0f - sigmoid_of(x) * (1.0f + 2.0f * gate.value)));
    }
    case PERCL_SINE:
        return -h.value;
    default:
        return (vec)0.0f;
    }
}

/* Going forward it writes y, and clears its gradient for the readers to add to. Going backward it
 * turns the gradient of y into that of z. */
INLINE void run_epilogue(const Stage *s, Epilogue epilogue, bool forward, uint row, uint column) {
    const uint outputs = s->op->outputs, activation = epilogue.activation;
    const uvec index = dropout_index(&s->k.pass, outputs, row, column);
    const vec kept = epilogue.drops ? dropped(epilogue, (vec)1.0f, index) : (vec)1.0f;
    const vec factor = column + LANES < outputs ? kept : (vec)0.0f;
    Dual z = read_across(s, s->z, row, column);
    z.value = column + LANES < outputs ? z.value : (vec)0.0f;
    z.tangent = column + LANES < outputs ? z.tangent : (vec)0.0f;
    Activated h = epilogue_forward(without_dropout(activation), z.value, index);
    h.slope = PERCL_KEEPS_SLOPE(activation) ? h.slope : slope(activation, h.value);
    Dual by_z = constant_dual(0);
    if (forward) {
        write_across(s, s->y, row, column,
                     times_constant(function_of(z, h.value, h.slope), factor));
    } else {
        const Dual rise = function_of(z, h.slope, curvature_of(activation, z.value, h));
        by_z = times_constant(times(read_across(s, s->by_y, row, column), rise), factor);
    }
    write_across(s, s->by_y, row, column, by_z);
}

#endif
