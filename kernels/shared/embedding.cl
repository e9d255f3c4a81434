/* Each kind of embedding of one number u, whose lanes are rows of data; docs/maths.md has the
 * equations.
 *
 * The layer's outputs are the values of each number, those of shared/lookup.cl, and then all its
 * inputs. Each number is one of its `blocks`. A program whose parameters are in local memory
 * defines WEIGHT_SPACE. */
#ifndef EMBEDDING_CL
#define EMBEDDING_CL

#include "shared/layout.cl"
#include "shared/waves.cl"

#ifndef WEIGHT_SPACE
#define WEIGHT_SPACE global
#endif

/* One number's part of each tensor. The slots past the bias point at it too, so the last is always
 * the bias. In the tensors before it, term j has the floats j, j + EMBEDDING_TERMS and so on. */
typedef struct {
    uint kind;
    WEIGHT_SPACE const float *tensors[EMBEDDING_TENSORS];
} Number;

typedef struct {
    vec value[EMBEDDING_VALUES];
} Embedded;

/* The gradient of one term's floats, in the order of their tensors. At most a term has a weight for
 * each value, and one float in each other tensor but the bias. */
enum { MOST_TERM_FLOATS = EMBEDDING_VALUES + EMBEDDING_TENSORS - 2 };

typedef struct {
    vec of[MOST_TERM_FLOATS];
} TermSums;

/* A kind has three functions:
 *
 *   _floats     how many a term has in a tensor, and 0 for the bias and beyond
 *   _term       adds term j to the values
 *   _gradient   adds to term j's sums, and gives the term's part of the gradient of u
 *
 * The periodic kind's angles count turns, so that reducing one to [-1/2, 1/2] is exact. */
INLINE uint periodic_floats(uint tensor) {
    return tensor == PERIODIC_WEIGHT ? EMBEDDING_VALUES : tensor < PERIODIC_BIAS;
}

/* PoCL's rint takes as long as the cosine does. */
INLINE vec nearest_whole(vec x) {
#if __clang_major__ >= 14 && (defined(__SSE4_1__) || defined(__aarch64__))
    return __builtin_elementwise_roundeven(x);
#else
    return rint(x);
#endif
}

INLINE vec turns_of(Number p, uint j, vec u) {
    const vec turns =
        p.tensors[PERIODIC_FREQUENCY][j] * u + p.tensors[PERIODIC_PHASE][j] * (0.5f * M_1_PI_F);
    return turns - nearest_whole(turns);
}

INLINE Embedded periodic_term(Number p, uint j, vec u, Embedded e) {
    const vec wave = cos_of_turns(turns_of(p, j, u));
#pragma unroll
    for (int m = 0; m < EMBEDDING_VALUES; m++) {
        e.value[m] += p.tensors[PERIODIC_WEIGHT][m * EMBEDDING_TERMS + j] * wave;
    }
    return e;
}

INLINE vec periodic_gradient(Number p, uint j, vec u, Embedded deltas, TermSums *sums) {
    enum { FREQUENCY, PHASE, FIRST_WEIGHT }; /* among the sums */
    const vec r = turns_of(p, j, u), cosine = cos_of_turns(r);
    vec by_wave = -0.0f;
#pragma unroll
    for (int m = 0; m < EMBEDDING_VALUES; m++) {
        sums->of[FIRST_WEIGHT + m] += deltas.value[m] * cosine;
        by_wave += deltas.value[m] * p.tensors[PERIODIC_WEIGHT][m * EMBEDDING_TERMS + j];
    }
    const vec by_angle = -by_wave * sin_of_turns(r);
    sums->of[PHASE] += by_angle;
    sums->of[FREQUENCY] += by_angle * (2 * M_PI_F * u);
    return by_angle * (2 * M_PI_F * p.tensors[PERIODIC_FREQUENCY][j]);
}

/* The rest serves every kind. The first kind is the default case, so one kind alone costs no
 * branch. */
#define RETURN_FOR(kind, CASE)                                                                     \
    switch (kind) {                                                                                \
    default:                                                                                       \
        PERCL_EMBEDDINGS(CASE)                                                                     \
    }
#define FLOATS_CASE(constant, name, stem)                                                          \
    case constant:                                                                                 \
        return stem##_floats(tensor);
#define TERM_CASE(constant, name, stem)                                                            \
    case constant:                                                                                 \
        return stem##_term(p, j, u, e);
#define GRADIENT_CASE(constant, name, stem)                                                        \
    case constant:                                                                                 \
        return stem##_gradient(p, j, u, deltas, sums);

INLINE uint term_floats(uint kind, uint tensor) {
    RETURN_FOR(kind, FLOATS_CASE);
}

INLINE Embedded add_term(Number p, uint j, vec u, Embedded e) {
    RETURN_FOR(p.kind, TERM_CASE);
}

INLINE vec add_term_gradient(Number p, uint j, vec u, Embedded deltas, TermSums *sums) {
    RETURN_FOR(p.kind, GRADIENT_CASE);
}

INLINE uint bias_tensor(uint kind) {
    uint tensor = 0;
#pragma unroll
    for (uint t = 0; t < EMBEDDING_TENSORS; t++) {
        tensor += term_floats(kind, t) > 0;
    }
    return tensor;
}

/* How many floats of a tensor belong to one number. */
INLINE uint number_share(uint kind, uint tensor) {
    return term_floats(kind, tensor) ? term_floats(kind, tensor) * EMBEDDING_TERMS : ROW_PADDING;
}

INLINE uint number_at(global const Layer *layer, uint tensor, uint number) {
    return layer->tensors[tensor].first + number * number_share(layer->kind, tensor);
}

/* `parameters` starts at the offset `first`. */
INLINE Number number_of(WEIGHT_SPACE const float *parameters, uint first, global const Layer *layer,
                        uint number) {
    Number p;
    p.kind = layer->kind;
#pragma unroll
    for (uint t = 0; t < EMBEDDING_TENSORS; t++) {
        p.tensors[t] = parameters + (number_at(layer, min(t, bias_tensor(p.kind)), number) - first);
    }
    return p;
}

INLINE Embedded embed(Number p, vec u) {
    Embedded e;
#pragma unroll
    for (int m = 0; m < EMBEDDING_VALUES; m++) {
        e.value[m] = p.tensors[EMBEDDING_TENSORS - 1][m];
    }
#pragma unroll 4
    for (int j = 0; j < EMBEDDING_TERMS; j++) {
        e = add_term(p, j, u, e);
    }
    return e;
}

#endif
