/* The forward pass on the host: a function for each kind of operation, and the loop that runs a
 * network's list of them. To add a kind, write its function `STEM_forward`, where STEM is from its
 * row of PERCL_OPERATIONS. serve/predict/packed.h gives the layouts.
 *
 * The library compiles this file once for each instruction set, from a file that first defines
 * WIDTH, the floats in a vector, and TALL, the rows of a block of sums that fits in the registers.
 * Exported C headers are made of it too, with vectors of one float, so it follows the rules at the
 * top of serve/export/c_source.c. */
#ifndef PERCL_SERVE_FORWARD_H
#define PERCL_SERVE_FORWARD_H

#include "serve/predict/packed.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

/* The kernels' activations and waves are also C when their `vec` is one float. These lines take the
 * place of shared/common.cl, and the compiler vectorises the loops around the calls. An exported
 * header has plainer versions of them in serve/export/header/stand_ins.h. */
#define COMMON_CL
#define INLINE static inline __attribute__((always_inline))
#define PRAGMA(text) _Pragma(#text)
#define UNROLL(times) PRAGMA(GCC unroll times)
#ifdef __clang__ /* given a count, an older one unrolls before it knows the block's size */
#define UNROLL_BLOCK
#else
#define UNROLL_BLOCK UNROLL(8)
#endif
#define M_LOG2E_F ((float)M_LOG2E)
#define as_uvec(x) ((percl_float_bits){.value = (x)}.bits)
#define as_vec(x) ((percl_float_bits){.bits = (x)}.value)
typedef union {
    float value;
    uint32_t bits;
} percl_float_bits;
typedef float vec;
typedef unsigned uint;
typedef float lanes __attribute__((vector_size(WIDTH * sizeof(float)), may_alias));
enum { LINE = PERCL_CACHE_LINE };

#include "shared/activation.cl"
#include "shared/waves.cl"

/* The floats that a row of `count` values takes. */
INLINE size_t padded(size_t count) {
    return (count + LINE - 1) / LINE * LINE;
}

/* z = x W + b for a block of `rows` rows and `vectors` vectors of outputs, starting at `row` and
 * `vector`. Both sizes are constants where this is called, so the sums stay in registers. */
INLINE void multiply_block(const percl_host_operands *op, size_t row, const size_t rows,
                           size_t vector, const size_t vectors) {
    const size_t inputs = op->inputs, x_pitch = op->x_pitch[0], z_pitch = op->y_pitch / WIDTH;
    const float *x = op->x[0] + row * x_pitch;
    const lanes *weights = (const lanes *)op->tensors[DENSE_WEIGHT] + vector * inputs;
    const lanes *biases = (const lanes *)op->tensors[DENSE_BIAS] + vector, zero = {0};
    lanes *z = (lanes *)op->y + row * z_pitch + vector;
    lanes sums[TALL][PERCL_PANEL_VECTORS];
    for (size_t r = 0; r < rows; r++) {
        for (size_t v = 0; v < vectors; v++) {
            sums[r][v] = zero;
        }
    }
    for (size_t i = 0; i < inputs; i++, weights += vectors) {
        UNROLL_BLOCK
        for (size_t r = 0; r < rows; r++) {
            UNROLL_BLOCK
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

INLINE void multiply_panel(const percl_host_operands *op, size_t vector, const size_t vectors) {
    size_t row = 0;
    for (; row + TALL <= op->rows; row += TALL) {
        multiply_block(op, row, TALL, vector, vectors);
    }
    for (; row < op->rows; row++) {
        multiply_block(op, row, 1, vector, vectors);
    }
}

/* Calls a function for each panel of outputs. Each width of panel gets its own copy of the loops.
 */
#define FOR_EACH_PANEL(multiply, op)                                                               \
    for (size_t v = 0, vectors = (op)->y_pitch / WIDTH; v < vectors; v += PERCL_PANEL_VECTORS) {   \
        if (vectors - v == 1) {                                                                    \
            multiply(op, v, 1);                                                                    \
        } else if (vectors - v == 2) {                                                             \
            multiply(op, v, 2);                                                                    \
        } else if (vectors - v == 3) {                                                             \
            multiply(op, v, 3);                                                                    \
        } else {                                                                                   \
            multiply(op, v, 4);                                                                    \
        }                                                                                          \
    }

static void dense_forward(const percl_host_operands *op) {
    FOR_EACH_PANEL(multiply_panel, op);
}

/* The same for sparse rows, which add up the weights of only the inputs that they store. */
INLINE void multiply_sparse_panel(const percl_host_operands *op, size_t vector,
                                  const size_t vectors) {
    const percl_entry *entries = (const percl_entry *)op->sparse_entries;
    const lanes *weights = (const lanes *)op->tensors[DENSE_WEIGHT] + vector * op->inputs;
    const lanes *biases = (const lanes *)op->tensors[DENSE_BIAS] + vector;
    for (size_t row = 0; row < op->rows; row++) {
        const percl_span span = percl_span_at(op->x[0], row);
        lanes sums[PERCL_PANEL_VECTORS] = {0};
        for (size_t e = span.first; e < span.first + span.count; e++) {
            UNROLL_BLOCK
            for (size_t v = 0; v < vectors; v++) {
                sums[v] += weights[entries[e].index * vectors + v] * entries[e].value;
            }
        }
        lanes *z = (lanes *)(op->y + row * op->y_pitch) + vector;
        for (size_t v = 0; v < vectors; v++) {
            z[v] = sums[v] + biases[v];
        }
    }
}

static void sparse_dense_forward(const percl_host_operands *op) {
    FOR_EACH_PANEL(multiply_sparse_panel, op);
}

/* The periodic embedding of up to WIDTH of one row's numbers, from the number `first` on. Each lane
 * of a vector works on its own number, so no sum crosses lanes. */
INLINE void embed_numbers(const percl_host_operands *op, size_t first, const float *x, float *y) {
    const size_t pitch = padded(op->numbers), left = op->numbers - first;
    const size_t count = left < WIDTH ? left : (size_t)WIDTH;
    float u[WIDTH] = {0}, values[EMBEDDING_VALUES][WIDTH];
    memcpy(u, x + first, count * sizeof *u);
    for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
        memcpy(values[m], op->tensors[PERIODIC_BIAS] + m * pitch + first, sizeof *values);
    }
    for (size_t j = 0; j < EMBEDDING_TERMS; j++) {
        const float *frequency = op->tensors[PERIODIC_FREQUENCY] + j * pitch + first;
        const float *phase = op->tensors[PERIODIC_PHASE] + j * pitch + first;
        const float *weight = op->tensors[PERIODIC_WEIGHT] + j * pitch + first;
        UNROLL(1)
        for (size_t n = 0; n < WIDTH; n++) {
            const float turns = frequency[n] * u[n] + phase[n] * 0.159154943F; /* 1 / (2 pi) */
            const float wave = cos_of_turns(turns - rintf(turns));
            for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
                values[m][n] += weight[m * EMBEDDING_TERMS * pitch + n] * wave;
            }
        }
    }
    for (size_t n = 0; n < count; n++) {
        for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
            y[(first + n) * EMBEDDING_VALUES + m] = values[m][n];
        }
    }
}

/* A row's outputs are the values of each number, then each index's row of the table, and then all
 * the inputs unchanged, but for a 0 in place of each index. */
static void embedding_forward(const percl_host_operands *op) {
    const size_t numbers = op->numbers;
    const float *table = op->tensors[numbers > 0 ? EMBEDDING_TENSORS : 0];
    for (size_t row = 0; row < op->rows; row++) {
        const float *x = op->x[0] + row * op->x_pitch[0];
        float *y = op->y + row * op->y_pitch, *passed_on = y + op->outputs - op->inputs;
        for (size_t n = 0; n < numbers; n += WIDTH) {
            embed_numbers(op, n, x, y);
        }
        memcpy(passed_on, x, op->inputs * sizeof *y);
        for (size_t k = 0; k < op->lookups; k++) {
            const float index = x[numbers + k];
            const size_t entry = index > 0 ? (size_t)at_most(index, (float)(op->entries - 1)) : 0;
            memcpy(y + numbers * EMBEDDING_VALUES + k * LOOKUP_VALUES,
                   table + entry * LOOKUP_VALUES, LOOKUP_VALUES * sizeof *y);
            passed_on[numbers + k] = 0;
        }
    }
}

/* Up to WIDTH of a grid's levels, with one in each lane of a vector. Spare lanes repeat the first.
 */
typedef struct {
    size_t count;
    float cells[WIDTH];
    uint first[WIDTH], stride[GRID_MOST_INPUTS][WIDTH];
    uint mask[WIDTH]; /* entries - 1 where the level is hashed, and otherwise 0 */
} percl_level_lanes;

/* Interpolates those levels at the point `x`. `numbers` is a constant where this is called, so the
 * loops over the inputs and the corners unroll. */
INLINE void interpolate(const percl_level_lanes *levels, const float *table, const size_t numbers,
                        const float *x, float *y) {
    const size_t corner_count = (size_t)1 << numbers;
    /* Along each input: how far into its cell the point lies, and that cell's part of an entry. */
    float share[GRID_MOST_INPUTS][WIDTH];
    uint part[GRID_MOST_INPUTS][WIDTH];
    for (size_t d = 0; d < numbers; d++) {
        const float inside = x[d] > 0 ? at_most(x[d], 1) : 0;
        UNROLL(1)
        for (size_t n = 0; n < WIDTH; n++) {
            const float position = inside * levels->cells[n];
            const int cell = (int)at_most(position, levels->cells[n] - 1);
            share[d][n] = position - (float)cell;
            part[d][n] = (uint)cell * levels->stride[d][n];
        }
    }
    float weights[1 << GRID_MOST_INPUTS][WIDTH];
    uint entries[1 << GRID_MOST_INPUTS][WIDTH];
    UNROLL(16)
    for (size_t corner = 0; corner < corner_count; corner++) {
        UNROLL(1)
        for (size_t n = 0; n < WIDTH; n++) {
            float weight = 1;
            uint sum = 0, hash = 0;
            UNROLL_BLOCK
            for (size_t d = 0; d < numbers; d++) {
                const size_t above = corner >> d & 1;
                const uint term = part[d][n] + (above ? levels->stride[d][n] : 0);
                weight *= above ? share[d][n] : 1 - share[d][n];
                sum += term;
                hash ^= term;
            }
            weights[corner][n] = weight;
            entries[corner][n] =
                levels->first[n] + (hash & levels->mask[n]) + (levels->mask[n] ? 0 : sum);
        }
    }
    for (size_t n = 0; n < levels->count; n++) {
        float values[GRID_VALUES] = {0};
        UNROLL(16)
        for (size_t corner = 0; corner < corner_count; corner++) {
            for (size_t v = 0; v < GRID_VALUES; v++) {
                values[v] +=
                    weights[corner][n] * table[(size_t)entries[corner][n] * GRID_VALUES + v];
            }
        }
        memcpy(y + n * GRID_VALUES, values, sizeof values);
    }
}

/* Fills the lanes from the level `first` on. */
INLINE void load_levels(const percl_host_operands *op, size_t first, percl_level_lanes *levels) {
    const size_t left = op->level_count - first;
    levels->count = left < WIDTH ? left : (size_t)WIDTH;
    for (size_t n = 0; n < WIDTH; n++) {
        const GridLevel *level = &op->levels[first + (n < left ? n : 0)];
        levels->cells[n] = (float)level->cells;
        levels->first[n] = level->first;
        levels->mask[n] = level->hashed ? level->entries - 1 : 0;
        for (size_t d = 0; d < GRID_MOST_INPUTS; d++) {
            levels->stride[d][n] = level->stride[d];
        }
    }
}

/* A row's outputs are each level's values, and then the inputs that the grid does not take. */
static void grid_forward(const percl_host_operands *op) {
    const size_t numbers = op->numbers;
    for (size_t first = 0; first < op->level_count; first += WIDTH) {
        percl_level_lanes levels;
        load_levels(op, first, &levels);
        for (size_t row = 0; row < op->rows; row++) {
            const float *x = op->x[0] + row * op->x_pitch[0];
            float *y = op->y + row * op->y_pitch + first * GRID_VALUES;
            /* Each number of inputs gets its own copy of the loops. */
            if (numbers == 1) {
                interpolate(&levels, op->tensors[0], 1, x, y);
            } else if (numbers == 2) {
                interpolate(&levels, op->tensors[0], 2, x, y);
            } else if (numbers == 3) {
                interpolate(&levels, op->tensors[0], 3, x, y);
            } else {
                interpolate(&levels, op->tensors[0], 4, x, y);
            }
        }
    }
    for (size_t row = 0; row < op->rows && numbers < op->inputs; row++) {
        memcpy(op->y + row * op->y_pitch + op->level_count * GRID_VALUES,
               op->x[0] + row * op->x_pitch[0] + numbers, (op->inputs - numbers) * sizeof *op->y);
    }
}

static void add_forward(const percl_host_operands *op) {
    for (size_t row = 0; row < op->rows; row++) {
        const float *x = op->x[0] + row * op->x_pitch[0], *x2 = op->x[1] + row * op->x_pitch[1];
        float *y = op->y + row * op->y_pitch;
        for (size_t j = 0; j < op->outputs; j++) {
            y[j] = x[j] + (j < op->second_inputs ? x2[j] : 0);
        }
    }
}

/* The same where the second input is sparse rows. */
static void sparse_add_forward(const percl_host_operands *op) {
    const percl_entry *entries = (const percl_entry *)op->sparse_entries;
    for (size_t row = 0; row < op->rows; row++) {
        const percl_span span = percl_span_at(op->x[1], row);
        float *y = op->y + row * op->y_pitch;
        memcpy(y, op->x[0] + row * op->x_pitch[0], op->outputs * sizeof *y);
        for (size_t e = span.first; e < span.first + span.count; e++) {
            y[entries[e].index] += entries[e].value;
        }
    }
}

/* The sums are in double precision, so that a row's mean does not round away its variance. */
static void layer_norm_forward(const percl_host_operands *op) {
    const float *weight = op->tensors[NORM_WEIGHT], *bias = op->tensors[NORM_BIAS];
    for (size_t row = 0; row < op->rows; row++) {
        const float *x = op->x[0] + row * op->x_pitch[0];
        float *y = op->y + row * op->y_pitch;
        double sum = 0, squares = 0;
        for (size_t j = 0; j < op->outputs; j++) {
            sum += (double)x[j];
            squares += (double)x[j] * (double)x[j];
        }
        const double mean = sum / (double)op->outputs;
        const double variance = fmax(squares / (double)op->outputs - mean * mean, 0);
        const float scale = 1 / sqrtf((float)variance + NORM_EPSILON);
        /* The padding of the weights and biases is 0, so that of the outputs becomes 0 too. */
        for (size_t j = 0; j < op->y_pitch; j++) {
            y[j] = weight[j] * ((x[j] - (float)mean) * scale) + bias[j];
        }
    }
}

INLINE void activate_all(const uint activation, float *z, size_t lines) {
    for (size_t i = 0; i < lines * LINE; i++) {
        z[i] = PERCL_KEEPS_SLOPE(activation) ? activate_with_slope(activation, z[i]).value
                                             : activate(activation, z[i]);
    }
}

/* Each activation gets its own copy of the loop, which then has no branch inside. */
#define ACTIVATE_IF(constant, ...)                                                                 \
    if (activation == (constant)) {                                                                \
        activate_all(constant, z, lines);                                                          \
    }

static void activate_lines(percl_activation activation, float *z, size_t lines){
    PERCL_ACTIVATIONS(ACTIVATE_IF) ACTIVATE_IF(PERCL_STEP, "step")}

/* Finds the buffers and the tensors of the operation at `index`. */
INLINE void find_operands(const percl_host_pass *pass, size_t index, percl_host_operands *op) {
    const percl_packed_operation *packed = &pass->operations[index];
    op->inputs = packed->inputs;
    op->second_inputs = packed->second_inputs;
    op->outputs = packed->outputs;
    op->numbers = packed->numbers;
    op->lookups = packed->lookups;
    op->entries = packed->entries;
    op->levels = packed->levels;
    op->level_count = packed->level_count;
    for (size_t k = 0; k < 2; k++) {
        op->x[k] = pass->inputs;
        op->x_pitch[k] = pass->input_pitch;
        if (packed->input[k] > 0) {
            const percl_packed_operation *writer = &pass->operations[packed->input[k] - 1];
            op->x[k] = pass->scratch + writer->column * pass->rows;
            op->x_pitch[k] = padded(writer->outputs);
        }
    }
    op->y = pass->scratch + packed->column * pass->rows;
    op->y_pitch = padded(packed->outputs);
    for (size_t t = 0; t < PERCL_MAX_OPERATION_TENSORS; t++) {
        op->tensors[t] = pass->parameters + packed->tensors[t];
    }
}

static void run_operations(const percl_host_pass *pass) {
    percl_host_operands op;
    op.rows = pass->rows;
    op.sparse_entries = pass->sparse_entries;
    size_t index = 0;
    do {
        const percl_packed_operation *packed = &pass->operations[index];
        find_operands(pass, index, &op);
        (pass->sparse_entries ? packed->sparse_forward : packed->forward)(&op);
        activate_lines(packed->activation, op.y, op.rows * op.y_pitch / LINE);
    } while (++index < pass->count);
    for (size_t row = 0; row < op.rows; row++) {
        memcpy(pass->outputs + row * op.outputs, op.y + row * op.y_pitch,
               op.outputs * sizeof *op.y);
    }
}

/* The table of operations. */
#define FORWARD_OF(constant, stem) [constant] = stem##_forward,
static percl_forward_function *const forward_of_kind[] = {PERCL_OPERATIONS(FORWARD_OF)};

/* The operations that can read the encoded rows when those are sparse. */
static percl_forward_function *const sparse_forward_of_kind[PERCL_OPERATION_KINDS] = {
    [PERCL_DENSE] = sparse_dense_forward, [PERCL_ADD] = sparse_add_forward};

#define INSTRUCTIONS(name)                                                                         \
    { name, WIDTH, LINE, run_operations, forward_of_kind, sparse_forward_of_kind }

#endif
