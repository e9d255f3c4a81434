/* Dual numbers, and the matrices that hold them.
 *
 * A dual number is a value together with its tangent: the rate at which it changes as the network's
 * inputs and parameters move in a given direction. Arithmetic on duals carries the tangents along
 * by the chain rule. */
#ifndef DERIVATIVES_DUAL_CL
#define DERIVATIVES_DUAL_CL

#include "shared/lanes.cl"

typedef struct {
    vec value, tangent;
} Dual;

INLINE Dual dual(vec value, vec tangent) {
    Dual made;
    made.value = value;
    made.tangent = tangent;
    return made;
}

INLINE Dual constant_dual(float value) {
    return dual((vec)value, (vec)0.0f);
}

INLINE Dual plus(Dual a, Dual b) {
    return dual(a.value + b.value, a.tangent + b.tangent);
}

INLINE Dual minus(Dual a, Dual b) {
    return dual(a.value - b.value, a.tangent - b.tangent);
}

INLINE Dual times(Dual a, Dual b) {
    return dual(a.value * b.value, a.value * b.tangent + a.tangent * b.value);
}

INLINE Dual times_constant(Dual a, vec factor) {
    return dual(a.value * factor, a.tangent * factor);
}

/* A function of x, given its value and its slope there. */
INLINE Dual function_of(Dual x, vec value, vec slope) {
    return dual(value, slope * x.tangent);
}

/* What a launch works on. Each of its matrices is in the panel layout. It has the values in its
 * first rows, and in the second order the tangents from the row `k.tangents` on. */
typedef struct {
    DerivativeConstants k;
    global const Operation *op;
    global const float *weights, *directions;
    global float *gradient;
    global float *x, *x2; /* the operation's inputs */
    global float *z, *y;  /* its outputs, before and after the epilogue */
    /* The gradients of the inputs and of the outputs. Going backward, the last turns from that of y
     * into that of z. */
    global float *by_x, *by_x2, *by_y;
} Stage;

INLINE global float *element(const Stage *s, global float *matrix, uint row, uint column) {
    return matrix + panel_index(s->k.height, row, column);
}

/* These take one column of WIDTH rows. */

INLINE Dual read_dual(const Stage *s, global float *matrix, uint row, uint column) {
    global const float *at = element(s, matrix, row, column);
    return dual(read_down(at), s->k.tangents ? read_down(at + s->k.tangents * PANEL) : (vec)0.0f);
}

INLINE void write_dual(const Stage *s, global float *matrix, uint row, uint column, Dual x) {
    global float *at = element(s, matrix, row, column);
    write_down(at, x.value);
    if (s->k.tangents) {
        write_down(at + s->k.tangents * PANEL, x.tangent);
    }
}

INLINE void add_dual(const Stage *s, global float *matrix, uint row, uint column, Dual x) {
    write_dual(s, matrix, row, column, plus(read_dual(s, matrix, row, column), x));
}

/* These take WIDTH columns of one row. */

INLINE Dual read_across(const Stage *s, global float *matrix, uint row, uint column) {
    global const float *at = element(s, matrix, row, column);
    return dual(load(at), s->k.tangents ? load(at + s->k.tangents * PANEL) : (vec)0.0f);
}

INLINE void write_across(const Stage *s, global float *matrix, uint row, uint column, Dual x) {
    global float *at = element(s, matrix, row, column);
    store(x.value, at);
    if (s->k.tangents) {
        store(x.tangent, at + s->k.tangents * PANEL);
    }
}

/* The parameter at that offset, in every lane. */
INLINE Dual parameter(const Stage *s, uint at) {
    return dual((vec)s->weights[at], (vec)(s->k.has_directions ? s->directions[at] : 0));
}

/* The part of a dual gradient that the caller asked for. */
INLINE vec wanted_part(const Stage *s, Dual gradient) {
    return s->k.tangents ? gradient.tangent : gradient.value;
}

/* Stores a parameter's gradient, whose lanes hold the sums of different rows. */
INLINE void store_gradient(const Stage *s, uint at, Dual sums) {
    s->gradient[at] = (s->k.adds_gradient ? s->gradient[at] : 0) + sum_lanes(wanted_part(s, sums));
}

#endif
