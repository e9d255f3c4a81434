/* Activations and their derivatives, which the code calls slopes.
 *
 * tanh and exp are our own, because the built-in ones are several times slower on CPUs, and some
 * give NaN for large arguments. Values are clamped by comparisons, because fmin and fmax would
 * swallow a NaN and so hide divergence. */
#ifndef ACTIVATION_CL
#define ACTIVATION_CL

#include "shared/waves.cl"

INLINE vec at_most(vec x, float limit) {
    return x > limit ? (vec)limit : x;
}

INLINE vec at_least(vec x, float limit) {
    return x < limit ? (vec)limit : x;
}

/* tanh(x) as the rational function x P(x²) / Q(x²). Its coefficients are fitted on [0, 8], where
 * the relative error is at most 1.5e-7. Beyond 8, P / Q keeps its value at 8, so the result grows
 * with x until it is clamped to [-1, 1]. */
INLINE vec tanh_of(vec x) {
    const vec s = at_most(x * x, 64.0f);
    const vec p = ((1.147514711e-5f * s + 2.955810830e-3f) * s + 1.293035768e-1f) * s + 1.0f;
    const vec q =
        (((2.473243254e-7f * s + 2.393153662e-4f) * s + 2.383579820e-2f) * s + 4.626361188e-1f) *
            s +
        1.0f;
    return at_least(at_most(x * p / q, 1.0f), -1.0f);
}

/* exp(x) for x <= 0. It is computed as 2^n exp(r), with a whole n and |r| <= ln(2) / 2, and a
 * polynomial for exp(r). The relative error is 2e-7. */
INLINE vec exp_of_negative(vec x) {
    x = at_least(x, -87.0f);
    /* Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits. */
    const vec shifted = x * M_LOG2E_F + 12582912.0f;
    /* The casts stop -ffast-math from cancelling the constant when this is compiled as C. */
    const vec n = as_vec(as_uvec(shifted)) - 12582912.0f;
    const vec r = n * 2.12194440e-4f + (n * -0.693359375f + x);
    const vec tail = (0.008290315f * r + 0.041897931f) * r + 0.166676362f;
    const vec power = as_vec((as_uvec(shifted) + 127U) << 23);
    return (((tail * r + 0.499991495f) * r + 0.999999707f) * r + 1.0f) * power;
}

INLINE vec magnitude(vec x) {
    return as_vec(as_uvec(x) & 0x7FFFFFFFU);
}

INLINE vec sigmoid_of(vec z) {
    const vec e = exp_of_negative(-magnitude(z));
    return (z >= 0.0f ? (vec)1.0f : e) / (1.0f + e);
}

INLINE vec activate(uint activation, vec z) {
    switch (activation) {
    case PERCL_TANH:
        return tanh_of(z);
    case PERCL_RELU:
        return at_least(z, 0.0f);
    case PERCL_SIGMOID:
        return sigmoid_of(z);
    case PERCL_STEP:
        return z >= 0.0f ? (vec)1.0f : (vec)0.0f;
    default:
        return z;
    }
}

typedef struct {
    vec value, slope;
} Activated;

/* GELU's gate is the normal distribution function, and the gate's slope is the normal density. The
 * tail beyond |x| is exp(-x²/2) times a polynomial in t. That is fitted on [0, 13], where its
 * relative error is at most 1.1e-7. */
INLINE Activated gelu_gate(vec x) {
    const vec e = exp_of_negative(-0.5f * x * x), t = 1.0f / (1.0f + 0.3f * magnitude(x));
    const vec high = ((0.0361960479f * t - 0.159383335f) * t + 0.210127165f) * t - 0.0571755635f;
    const vec low = ((high * t + 0.130420868f) * t + 0.0993457591f) * t + 0.120845754f;
    const vec tail = (low * t + 0.119623248f) * t * e;
    const Activated gate = {x >= 0.0f ? 1.0f - tail : tail, 0.39894228f * e};
    return gate;
}

INLINE Activated silu_gate(vec x) {
    const vec e = exp_of_negative(-magnitude(x)), share = 1.0f / (1.0f + e);
    const Activated gate = {x >= 0.0f ? share : e * share, e * share * share};
    return gate;
}

/* Mish's gate is tanh(log(1 + w)) with w = exp(x), which equals n / (n + 2) with n = w (w + 2). For
 * x >= 0, the top and bottom are both divided by w², so that nothing overflows. */
INLINE Activated mish_gate(vec x) {
    const vec e = exp_of_negative(-magnitude(x));
    const vec n = x >= 0.0f ? 1.0f + 2.0f * e : e * (e + 2.0f);
    const vec scale = x >= 0.0f ? e * e : (vec)1.0f;
    const vec share = 1.0f / (n + 2.0f * scale);
    const vec rise = 4.0f * (x >= 0.0f ? scale : e) * (1.0f + e);
    const Activated gate = {n * share, rise * share * share};
    return gate;
}

/* The value and the slope of GELU, SiLU or Mish. Each is z times a gate that rises from 0 to 1. */
INLINE Activated activate_gated(uint activation, vec z) {
    /* Past these bounds every gate is 0 or 1, and flat. */
    const vec x = at_least(at_most(z, 87.0f), -87.0f);
    Activated gate;
    switch (activation) {
    case PERCL_GELU:
        gate = gelu_gate(x);
        break;
    case PERCL_MISH:
        gate = mish_gate(x);
        break;
    default:
        gate = silu_gate(x);
    }
    const Activated result = {at_least(z, -87.0f) * gate.value, gate.value + x * gate.slope};
    return result;
}

/* The angle is reduced by whole turns, with 2π in two parts so that the first product is exact. One
 * of millions of turns has no digits left, and the clamp only keeps its result within [-1, 1]. */
INLINE Activated activate_sine(vec z) {
    const vec n = as_vec(as_uvec(z * 0.159154943f + 12582912.0f)) - 12582912.0f;
    const vec angle = n * -1.93530718e-3f + (n * -6.28125f + z);
    const vec r = at_least(at_most(angle * 0.159154943f, 0.505f), -0.505f);
    const Activated result = {sin_of_turns(r), cos_of_turns(r)};
    return result;
}

/* For an activation that keeps its slope. */
INLINE Activated activate_with_slope(uint activation, vec z) {
    return activation == PERCL_SINE ? activate_sine(z) : activate_gated(activation, z);
}

/* The derivative of an activation that does not keep it, computed from its output h. */
INLINE vec slope(uint activation, vec h) {
    switch (activation) {
    case PERCL_TANH:
        return 1.0f - h * h;
    case PERCL_RELU:
        return h > 0.0f ? (vec)1.0f : (vec)0.0f;
    case PERCL_SIGMOID:
        return h - h * h;
    default:
        return (vec)1.0f;
    }
}

#endif
