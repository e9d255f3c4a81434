/* Each kind of layer's forward pass on the host. One file for each instruction set includes this,
 * and first defines WIDTH, the floats in its vectors, and TALL, the rows of a register block.
 * serve/predict/packed.h gives the layouts. */
#ifndef PERCL_INFER_LAYERS_H
#define PERCL_INFER_LAYERS_H

#include "base/sizes.h"
#include "serve/predict/packed.h"

#include <math.h>
#include <string.h>

/* The kernels' activations and waves are also C when their `vec` is one float. These lines stand
 * in for shared/common.cl, and the compiler vectorises the loops around them. */
#define COMMON_CL
#define INLINE static inline __attribute__((always_inline))
#define M_LOG2E_F ((float)M_LOG2E)
typedef float vec;
typedef unsigned uint;
typedef union {
    float value;
    uint32_t bits;
} percl_float_bits;
#define as_uvec(x) ((percl_float_bits){.value = (x)}.bits)
#define as_vec(x) ((percl_float_bits){.bits = (x)}.value)

#include "shared/activation.cl"
#include "shared/waves.cl"

typedef float lanes __attribute__((vector_size(WIDTH * sizeof(float)), may_alias));

/* z = x W + b for a block of rows by vectors, which stays in registers. */
INLINE void multiply_block(const size_t rows, const size_t vectors, const float *x, size_t x_pitch,
                           size_t inputs, const lanes *weights, const lanes *biases, lanes *z,
                           size_t z_pitch) {
    lanes sums[TALL][PERCL_PANEL_VECTORS];
    for (size_t r = 0; r < rows; r++) {
        for (size_t v = 0; v < vectors; v++) {
            sums[r][v] = (lanes){0};
        }
    }
    for (size_t i = 0; i < inputs; i++, weights += vectors) {
#pragma GCC unroll 8
        for (size_t r = 0; r < rows; r++) {
#pragma GCC unroll 4
            for (size_t v = 0; v < vectors; v++) {
                sums[r][v] += weights[v] * x[r * x_pitch + i];
            }
        }
    }
    for (size_t r = 0; r < rows; r++) {
        for (size_t v = 0; v < vectors; v++) {
            z[r * z_pitch + v] = sums[r][v] + biases[v];
        }
    }
}

INLINE void multiply_panel(size_t rows, const size_t vectors, const float *x, size_t x_pitch,
                           size_t inputs, const lanes *weights, const lanes *biases, lanes *z,
                           size_t z_pitch) {
    size_t r = 0;
    for (; r + TALL <= rows; r += TALL) {
        multiply_block(TALL, vectors, x + r * x_pitch, x_pitch, inputs, weights, biases,
                       z + r * z_pitch, z_pitch);
    }
    for (; r < rows; r++) {
        multiply_block(1, vectors, x + r * x_pitch, x_pitch, inputs, weights, biases,
                       z + r * z_pitch, z_pitch);
    }
}

static void dense(const percl_operation *layer, const float *const *tensors, const float *x,
                  size_t pitch, size_t rows, float *y) {
    const size_t inputs = layer->inputs;
    const size_t vectors = percl_round_up(layer->outputs, PERCL_LINE) / WIDTH;
    for (size_t v = 0; v < vectors; v += PERCL_PANEL_VECTORS) {
        const lanes *weights = (const lanes *)tensors[DENSE_WEIGHT] + v * inputs;
        const lanes *biases = (const lanes *)tensors[DENSE_BIAS] + v;
        lanes *z = (lanes *)y + v;
        /* Each width of panel gets its own copy of the loops. */
        if (vectors - v == 1) {
            multiply_panel(rows, 1, x, pitch, inputs, weights, biases, z, vectors);
        } else if (vectors - v == 2) {
            multiply_panel(rows, 2, x, pitch, inputs, weights, biases, z, vectors);
        } else if (vectors - v == 3) {
            multiply_panel(rows, 3, x, pitch, inputs, weights, biases, z, vectors);
        } else {
            multiply_panel(rows, 4, x, pitch, inputs, weights, biases, z, vectors);
        }
    }
}

/* An embedding adds its terms to the values of a vector of one row's numbers u, from the number
 * `first` on. A lane is a number, so no sum crosses lanes. A tensor has `pitch` floats for each of
 * a number's parameters. */
INLINE void periodic_terms(const float *const *tensors, size_t pitch, size_t first, const float *u,
                           float (*values)[WIDTH]) {
    for (size_t j = 0; j < EMBEDDING_TERMS; j++) {
        const float *frequency = tensors[PERIODIC_FREQUENCY] + j * pitch + first;
        const float *phase = tensors[PERIODIC_PHASE] + j * pitch + first;
        const float *weight = tensors[PERIODIC_WEIGHT] + j * pitch + first;
#pragma GCC unroll 1
        for (size_t n = 0; n < WIDTH; n++) {
            const float turns = frequency[n] * u[n] + phase[n] * (float)(0.5 * M_1_PI);
            const float wave = cos_of_turns(turns - rintf(turns));
            for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
                values[m][n] += weight[m * EMBEDDING_TERMS * pitch + n] * wave;
            }
        }
    }
}

#define PERCL_ADD_TERMS(constant, name, stem)                                                      \
    if (layer->kind == (constant)) {                                                               \
        stem##_terms(tensors, pitch, first, u, values);                                            \
    }

INLINE void embed_numbers(const percl_operation *layer, const float *const *tensors, size_t first,
                          const float *x, float *y) {
    const size_t pitch = percl_round_up(layer->numbers, PERCL_LINE);
    const size_t count = percl_min(layer->numbers - first, WIDTH);
    const float *bias = tensors[layer->tensor_count - 1 - (layer->lookups > 0)];
    float u[WIDTH] = {0}, values[EMBEDDING_VALUES][WIDTH];
    memcpy(u, x + first, count * sizeof *u);
    for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
        memcpy(values[m], bias + m * pitch + first, sizeof *values);
    }
    PERCL_EMBEDDINGS(PERCL_ADD_TERMS)
    for (size_t n = 0; n < count; n++) {
        for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
            y[(first + n) * EMBEDDING_VALUES + m] = values[m][n];
        }
    }
}

static void embedding(const percl_operation *layer, const float *const *tensors, const float *x,
                      size_t pitch, size_t rows, float *y) {
    const size_t numbers = layer->numbers;
    for (; rows > 0; rows--, x += pitch, y += percl_round_up(layer->outputs, PERCL_LINE)) {
        for (size_t n = 0; n < numbers; n += WIDTH) {
            embed_numbers(layer, tensors, n, x, y);
        }
        memcpy(y + layer->trained, x, layer->inputs * sizeof *y);
        for (size_t k = 0; k < layer->lookups; k++) {
            const size_t entry =
                (size_t)fminf(fmaxf(x[numbers + k], 0), (float)(layer->entries - 1));
            memcpy(y + numbers * EMBEDDING_VALUES + k * LOOKUP_VALUES,
                   tensors[layer->tensor_count - 1] + entry * LOOKUP_VALUES,
                   LOOKUP_VALUES * sizeof *y);
            y[layer->trained + numbers + k] = 0;
        }
    }
}

INLINE void activate_all(const uint activation, float *z, size_t lines) {
    for (size_t i = 0; i < lines * PERCL_LINE; i++) {
        z[i] = PERCL_KEEPS_SLOPE(activation) ? activate_gated(activation, z[i]).value
                                             : activate(activation, z[i]);
    }
}

/* Each activation gets a copy of the loop with no branch inside. */
#define PERCL_ACTIVATE_ALL(constant, ...)                                                          \
    if (activation == (constant)) {                                                                \
        activate_all(constant, z, lines);                                                          \
    }

static void activate_lines(percl_activation activation, float *z, size_t lines) {
    PERCL_ACTIVATIONS(PERCL_ACTIVATE_ALL)
    PERCL_ACTIVATE_ALL(PERCL_STEP, "step")
}

static void forward(const percl_operation *layer, const float *const *tensors, const float *x,
                    size_t pitch, size_t rows, float *y) {
    (layer->kind == PERCL_DENSE ? dense : embedding)(layer, tensors, x, pitch, rows, y);
    activate_lines(layer->activation, y, rows * percl_divide_up(layer->outputs, PERCL_LINE));
}

static void forward_sparse(const percl_operation *layer, const float *const *tensors,
                           const float *spans, const percl_entry *entries, size_t rows, float *y) {
    const size_t vectors = percl_round_up(layer->outputs, PERCL_LINE) / WIDTH;
    for (size_t v = 0; v < vectors; v++) {
        const size_t panel = v - v % PERCL_PANEL_VECTORS;
        const size_t pitch = percl_min(vectors - panel, PERCL_PANEL_VECTORS);
        const lanes *weights =
            (const lanes *)tensors[DENSE_WEIGHT] + panel * layer->inputs + (v - panel);
        for (size_t row = 0; row < rows; row++) {
            const percl_span span = percl_span_at(spans, row);
            lanes sum = {0};
            for (size_t e = span.first; e < span.first + span.count; e++) {
                sum += weights[entries[e].index * pitch] * entries[e].value;
            }
            ((lanes *)y)[row * vectors + v] = sum + ((const lanes *)tensors[DENSE_BIAS])[v];
        }
    }
    activate_lines(layer->activation, y, rows * percl_divide_up(layer->outputs, PERCL_LINE));
}

#endif
