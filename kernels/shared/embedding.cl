/* The periodic embedding of one numeric input u, for both families.
 *
 *   value m = bias[m] + the sum over the terms j of weight[m][j] cos(2π frequency[j] u + phase[j])
 *
 * The operation's outputs are these values for each number, then the table's entry for each
 * category (shared/lookup.cl), and then a copy of its inputs. A program that keeps the parameters
 * in local memory defines WEIGHT_SPACE as `local`. */
#ifndef EMBEDDING_CL
#define EMBEDDING_CL

#include "shared/layout.cl"
#include "shared/waves.cl"

#ifndef WEIGHT_SPACE
#define WEIGHT_SPACE global
#endif

/* The parameters that embed one numeric input. */
typedef struct {
    WEIGHT_SPACE const float *frequency, *phase, *weight, *bias;
} Number;

typedef struct {
    vec value[EMBEDDING_VALUES];
} Embedded;

/* Running sums of the gradients of one term's parameters: its frequency, its phase, and its weight
 * in each value. */
enum { TERM_FREQUENCY, TERM_PHASE, TERM_WEIGHTS, TERM_FLOATS = TERM_WEIGHTS + EMBEDDING_VALUES };

typedef struct {
    vec of[TERM_FLOATS];
} TermSums;

/* How many floats of a tensor belong to one numeric input, including the padding of the biases. */
INLINE uint number_share(uint tensor) {
    return tensor == PERIODIC_BIAS     ? ROW_PADDING
           : tensor == PERIODIC_WEIGHT ? EMBEDDING_VALUES * EMBEDDING_TERMS
                                       : EMBEDDING_TERMS;
}

INLINE uint number_at(global const Operation *op, uint tensor, uint number) {
    return op->tensors[tensor].first + number * number_share(tensor);
}

/* Finds a numeric input's parameters. parameters[0] is the parameter at the offset `first`, which
 * is not 0 when they are a copy in local memory. */
INLINE Number number_of(WEIGHT_SPACE const float *parameters, uint first,
                        global const Operation *op, uint number) {
    Number p;
    p.frequency = parameters + (number_at(op, PERIODIC_FREQUENCY, number) - first);
    p.phase = parameters + (number_at(op, PERIODIC_PHASE, number) - first);
    p.weight = parameters + (number_at(op, PERIODIC_WEIGHT, number) - first);
    p.bias = parameters + (number_at(op, PERIODIC_BIAS, number) - first);
    return p;
}

/* Rounds to the nearest whole number. PoCL's rint takes as long as the cosine does, so this uses
 * the processor's own instruction where it can. */
INLINE vec nearest_whole(vec x) {
#if HAS_BUILTIN(__builtin_elementwise_roundeven) && (defined(__SSE4_1__) || defined(__aarch64__))
    return __builtin_elementwise_roundeven(x);
#else
    return rint(x);
#endif
}

/* A term's angle, reduced to [-1/2, 1/2]. It is measured in turns (1 turn = 2π radians), because
 * the reduction is then an exact subtraction. */
INLINE vec turns_of(vec frequency, vec phase, vec u) {
    const vec turns = frequency * u + phase * (0.5f * M_1_PI_F);
    return turns - nearest_whole(turns);
}

/* Embeds the value in each lane of u. */
INLINE Embedded embed(Number p, vec u) {
    Embedded e;
#pragma unroll
    for (int m = 0; m < EMBEDDING_VALUES; m++) {
        e.value[m] = p.bias[m];
    }
#pragma unroll 4
    for (int j = 0; j < EMBEDDING_TERMS; j++) {
        const vec wave = cos_of_turns(turns_of(p.frequency[j], p.phase[j], u));
#pragma unroll
        for (int m = 0; m < EMBEDDING_VALUES; m++) {
            e.value[m] += p.weight[m * EMBEDDING_TERMS + j] * wave;
        }
    }
    return e;
}

/* Given one u and the deltas of its values, adds to the gradients of the terms from j on,
 * with one term in each lane. */
INLINE void add_term_gradient(Number p, uint j, float u, Embedded deltas, TermSums *sums) {
    const vec frequency = load(p.frequency + j);
    const vec r = turns_of(frequency, load(p.phase + j), u), cosine = cos_of_turns(r);
    vec by_wave = -0.0f; /* adding to -0 changes nothing, so the compiler leaves the addition out */
#pragma unroll
    for (int m = 0; m < EMBEDDING_VALUES; m++) {
        sums->of[TERM_WEIGHTS + m] += deltas.value[m] * cosine;
        by_wave += deltas.value[m] * load(p.weight + m * EMBEDDING_TERMS + j);
    }
    const vec by_angle = -by_wave * sin_of_turns(r);
    sums->of[TERM_PHASE] += by_angle;
    sums->of[TERM_FREQUENCY] += by_angle * (2 * M_PI_F * u);
}

#endif
