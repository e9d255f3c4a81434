/* The periodic embedding of one number u, a row a lane; docs/maths.md has the equations.
 *
 * Angles count turns, so that reducing one to [-1/2, 1/2] is exact. The layer's outputs are the
 * values of each number, those of shared/lookup.cl, and then all its inputs. Each number is one of
 * its `blocks`. A program whose parameters are in local memory defines WEIGHT_SPACE. */
#ifndef PERIODIC_CL
#define PERIODIC_CL

#include "shared/layout.cl"
#include "shared/waves.cl"

#ifndef WEIGHT_SPACE
#define WEIGHT_SPACE global
#endif

/* One number's parameters. */
typedef struct {
    WEIGHT_SPACE const float *frequency, *phase, *weight, *bias;
} Periodic;

/* How many floats of a tensor belong to one number. */
INLINE uint periodic_share(uint tensor) {
    return tensor == PERIODIC_BIAS     ? ROW_PADDING
           : tensor == PERIODIC_WEIGHT ? PERIODIC_VALUES * PERIODIC_WAVES
                                       : PERIODIC_WAVES;
}

INLINE uint periodic_at(global const Layer *layer, uint tensor, uint number) {
    return layer->tensors[tensor].first + number * periodic_share(tensor);
}

/* `parameters` starts at the offset `first`. */
INLINE Periodic periodic_of(WEIGHT_SPACE const float *parameters, uint first,
                            global const Layer *layer, uint number) {
    const Periodic p = {parameters + (periodic_at(layer, PERIODIC_FREQUENCY, number) - first),
                        parameters + (periodic_at(layer, PERIODIC_PHASE, number) - first),
                        parameters + (periodic_at(layer, PERIODIC_WEIGHT, number) - first),
                        parameters + (periodic_at(layer, PERIODIC_BIAS, number) - first)};
    return p;
}

/* PoCL's rint takes as long as the cosine does. */
INLINE vec nearest_whole(vec x) {
#if __clang_major__ >= 14 && (defined(__SSE4_1__) || defined(__aarch64__))
    return __builtin_elementwise_roundeven(x);
#else
    return rint(x);
#endif
}

INLINE vec turns_of(Periodic p, uint wave, vec u) {
    const vec turns = p.frequency[wave] * u + p.phase[wave] * (0.5f * M_1_PI_F);
    return turns - nearest_whole(turns);
}

typedef struct {
    vec value[PERIODIC_VALUES];
} Embedded;

INLINE Embedded embed(Periodic p, vec u) {
    Embedded e;
#pragma unroll
    for (int m = 0; m < PERIODIC_VALUES; m++) {
        e.value[m] = p.bias[m];
    }
#pragma unroll 4
    for (int j = 0; j < PERIODIC_WAVES; j++) {
        const vec wave = cos_of_turns(turns_of(p, j, u));
#pragma unroll
        for (int m = 0; m < PERIODIC_VALUES; m++) {
            e.value[m] += p.weight[m * PERIODIC_WAVES + j] * wave;
        }
    }
    return e;
}

/* The gradient of one wave's parameters. A bias's is the sum of its deltas. */
typedef struct {
    vec frequency, phase, weight[PERIODIC_VALUES];
} WaveGradient;

INLINE void add_wave_gradient(Periodic p, uint wave, vec u, Embedded deltas, WaveGradient *sums) {
    const vec r = turns_of(p, wave, u), cosine = cos_of_turns(r);
    vec by_wave = -0.0f;
#pragma unroll
    for (int m = 0; m < PERIODIC_VALUES; m++) {
        sums->weight[m] += deltas.value[m] * cosine;
        by_wave += deltas.value[m] * p.weight[m * PERIODIC_WAVES + wave];
    }
    const vec by_angle = -by_wave * sin_of_turns(r);
    sums->phase += by_angle;
    sums->frequency += by_angle * (2 * M_PI_F * u);
}

#endif
