/* Each kind of operation in the reference, and the table of them. */
#include "backend/reference/reference.h"

#include <math.h>
#include <string.h>

/* Dense: z = W x + b. */

/* An operand of a product. A narrow precision rounds the float32 that a device would hold to the
 * nearest number that it has, with ties to even. */
static double operand(percl_precision precision, double x) {
    if (precision == PERCL_FLOAT32 || isnan(x)) {
        return x;
    }
    const uint64_t spacing = (uint64_t)1 << (52 - PERCL_FRACTION_BITS(precision));
    uint64_t bits = 0;
    x = (float)x;
    memcpy(&bits, &x, sizeof bits);
    const uint64_t excess = bits & (spacing - 1), below = bits - excess;
    const bool up = 2 * excess > spacing || (2 * excess == spacing && (below & spacing));
    bits = up ? below + spacing : below;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static double times(percl_operands on, double a, double b) {
    return operand(on.precision, a) * operand(on.precision, b);
}

static void dense_forward(percl_operands on) {
    const percl_operation *op = on.op;
    const double *w = on.parameters + op->tensors[DENSE_WEIGHT].offset;
    const double *b = on.parameters + op->tensors[DENSE_BIAS].offset;
    for (size_t j = 0; j < op->outputs; j++) {
        double sum = 0;
        for (size_t i = 0; i < op->inputs; i++) {
            sum += times(on, on.x[i].h, w[j * op->inputs + i]);
        }
        on.y[j].z = sum + b[j];
    }
}

static void dense_input_gradient(percl_operands on) {
    const percl_operation *op = on.op;
    const double *w = on.parameters + op->tensors[DENSE_WEIGHT].offset;
    for (size_t i = 0; i < op->inputs; i++) {
        for (size_t j = 0; j < op->outputs; j++) {
            on.x[i].delta += times(on, on.y[j].delta, w[j * op->inputs + i]);
        }
    }
}

static void dense_parameter_gradient(percl_operands on, double *gradient) {
    const percl_operation *op = on.op;
    double *w = gradient + op->tensors[DENSE_WEIGHT].offset;
    double *b = gradient + op->tensors[DENSE_BIAS].offset;
    for (size_t j = 0; j < op->outputs; j++) {
        const double delta = on.y[j].delta;
        for (size_t i = 0; i < op->inputs; i++) {
            w[j * op->inputs + i] += times(on, delta, on.x[i].h);
        }
        b[j] += delta;
    }
}

/* The embedding. Its outputs are the values of each number, then the table's entry for each index,
 * and then its inputs again, with 0 in place of each index. */

/* Where a tensor's part for one number starts. */
static size_t for_number(percl_operands on, size_t tensor, size_t number) {
    const percl_tensor *row = &on.op->tensors[tensor];
    return row->offset + number * (row->count / row->shape[0]);
}

/* Where the table's entry for one of the row's indices starts. */
static size_t for_lookup(percl_operands on, size_t lookup) {
    const percl_operation *op = on.op;
    const double index = fmin(fmax(on.x[op->numbers + lookup].h, 0), (double)op->entries - 1);
    return op->tensors[op->tensor_count - 1].offset + (size_t)index * LOOKUP_VALUES;
}

static double angle(percl_operands on, size_t number, size_t term) {
    const double frequency = on.parameters[for_number(on, PERIODIC_FREQUENCY, number) + term];
    const double phase = on.parameters[for_number(on, PERIODIC_PHASE, number) + term];
    return 2 * M_PI * frequency * on.x[number].h + phase;
}

static void embedding_forward(percl_operands on) {
    const percl_operation *op = on.op;
    percl_unit *y = on.y;
    for (size_t n = 0; n < op->numbers; n++, y += EMBEDDING_VALUES) {
        const double *v = on.parameters + for_number(on, PERIODIC_WEIGHT, n);
        for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
            y[m].z = on.parameters[for_number(on, PERIODIC_BIAS, n) + m];
        }
        for (size_t j = 0; j < EMBEDDING_TERMS; j++) {
            const double wave = cos(angle(on, n, j));
            for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
                y[m].z += v[m * EMBEDDING_TERMS + j] * wave;
            }
        }
    }
    for (size_t k = 0; k < op->lookups; k++, y += LOOKUP_VALUES) {
        for (size_t m = 0; m < LOOKUP_VALUES; m++) {
            y[m].z = on.parameters[for_lookup(on, k) + m];
        }
    }
    for (size_t i = 0; i < op->inputs; i++) {
        y[i].z = i >= op->numbers && i < op->numbers + op->lookups ? 0 : on.x[i].h;
    }
}

/* An index has no gradient. */
static void embedding_input_gradient(percl_operands on) {
    const percl_operation *op = on.op;
    const percl_unit *y = on.y;
    for (size_t n = 0; n < op->numbers; n++, y += EMBEDDING_VALUES) {
        const double *v = on.parameters + for_number(on, PERIODIC_WEIGHT, n);
        const double *frequency = on.parameters + for_number(on, PERIODIC_FREQUENCY, n);
        for (size_t j = 0; j < EMBEDDING_TERMS; j++) {
            const double slope = -2 * M_PI * frequency[j] * sin(angle(on, n, j));
            for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
                on.x[n].delta += y[m].delta * v[m * EMBEDDING_TERMS + j] * slope;
            }
        }
    }
    y += op->lookups * LOOKUP_VALUES;
    for (size_t i = 0; i < op->inputs; i++) {
        on.x[i].delta += i >= op->numbers && i < op->numbers + op->lookups ? 0 : y[i].delta;
    }
}

static void embedding_parameter_gradient(percl_operands on, double *gradient) {
    const percl_unit *y = on.y;
    for (size_t n = 0; n < on.op->numbers; n++, y += EMBEDDING_VALUES) {
        const size_t v = for_number(on, PERIODIC_WEIGHT, n);
        for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
            gradient[for_number(on, PERIODIC_BIAS, n) + m] += y[m].delta;
        }
        for (size_t j = 0; j < EMBEDDING_TERMS; j++) {
            const double a = angle(on, n, j);
            double by_wave = 0;
            for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
                gradient[v + m * EMBEDDING_TERMS + j] += y[m].delta * cos(a);
                by_wave += y[m].delta * on.parameters[v + m * EMBEDDING_TERMS + j];
            }
            const double by_angle = -by_wave * sin(a);
            gradient[for_number(on, PERIODIC_PHASE, n) + j] += by_angle;
            gradient[for_number(on, PERIODIC_FREQUENCY, n) + j] += by_angle * 2 * M_PI * on.x[n].h;
        }
    }
    for (size_t k = 0; k < on.op->lookups; k++, y += LOOKUP_VALUES) {
        for (size_t m = 0; m < LOOKUP_VALUES; m++) {
            gradient[for_lookup(on, k) + m] += y[m].delta;
        }
    }
}

/* The grid. Its outputs are each level's values at the point, and then its other inputs. A point
 * outside the unit cube counts as the nearest one inside. */

typedef struct {
    size_t values;                   /* where they are among the parameters */
    double weight;                   /* in the interpolation */
    double slopes[GRID_MOST_INPUTS]; /* of the weight, by each input */
} grid_corner;

/* Bit d of `corner` tells on which side of the point's cell it lies along input d. */
static grid_corner corner_of(percl_operands on, const GridLevel *level, size_t corner) {
    grid_corner found = {0, 1, {1, 1, 1, 1}};
    uint32_t sum = 0, hash = 0;
    for (size_t d = 0; d < on.op->numbers; d++) {
        const double x = on.x[d].h, inside = fmin(fmax(x, 0), 1), position = inside * level->cells;
        const double cell = fmin(floor(position), level->cells - 1);
        const bool above = corner >> d & 1;
        const double factor = above ? position - cell : 1 - (position - cell);
        const double slope = x != inside ? 0 : above ? (double)level->cells : -(double)level->cells;
        found.weight *= factor;
        for (size_t other = 0; other < on.op->numbers; other++) {
            found.slopes[other] *= other == d ? slope : factor;
        }
        sum += ((uint32_t)cell + above) * level->stride[d];
        hash ^= ((uint32_t)cell + above) * level->stride[d];
    }
    const size_t entry = level->first + (level->hashed ? hash % level->entries : sum);
    found.values = on.op->tensors->offset + GRID_VALUES * entry;
    return found;
}

static void grid_forward(percl_operands on) {
    const percl_operation *op = on.op;
    for (size_t j = 0; j < op->outputs; j++) {
        on.y[j].z = j < op->trained ? 0 : on.x[op->numbers + j - op->trained].h;
    }
    for (size_t j = 0; j < op->trained; j++) {
        for (size_t c = 0; c < (size_t)1 << op->numbers; c++) {
            const grid_corner corner = corner_of(on, &op->levels[j / GRID_VALUES], c);
            on.y[j].z += corner.weight * on.parameters[corner.values + j % GRID_VALUES];
        }
    }
}

static void grid_input_gradient(percl_operands on) {
    const percl_operation *op = on.op;
    for (size_t j = 0; j < op->trained; j++) {
        for (size_t c = 0; c < (size_t)1 << op->numbers; c++) {
            const grid_corner corner = corner_of(on, &op->levels[j / GRID_VALUES], c);
            for (size_t d = 0; d < op->numbers; d++) {
                on.x[d].delta += on.y[j].delta * corner.slopes[d] *
                                 on.parameters[corner.values + j % GRID_VALUES];
            }
        }
    }
    for (size_t i = op->numbers; i < op->inputs; i++) {
        on.x[i].delta += on.y[op->trained + i - op->numbers].delta;
    }
}

static void grid_parameter_gradient(percl_operands on, double *gradient) {
    for (size_t j = 0; j < on.op->trained; j++) {
        for (size_t c = 0; c < (size_t)1 << on.op->numbers; c++) {
            const grid_corner corner = corner_of(on, &on.op->levels[j / GRID_VALUES], c);
            gradient[corner.values + j % GRID_VALUES] += on.y[j].delta * corner.weight;
        }
    }
}

/* Add: z = x + x2. */

static void add_forward(percl_operands on) {
    for (size_t j = 0; j < on.op->outputs; j++) {
        on.y[j].z = on.x[j].h + (j < on.op->second_inputs ? on.x2[j].h : 0);
    }
}

static void add_input_gradient(percl_operands on) {
    for (size_t j = 0; j < on.op->outputs; j++) {
        on.x[j].delta += on.y[j].delta;
    }
    for (size_t j = 0; j < on.op->second_inputs; j++) {
        on.x2[j].delta += on.y[j].delta;
    }
}

/* Layer normalisation: z = weight n + bias, where n = (x - mean) / deviation over the row. */

typedef struct {
    double mean, deviation;
} row_statistics;

static row_statistics statistics_of(percl_operands on) {
    const double count = (double)on.op->outputs;
    double mean = 0, variance = 0;
    for (size_t j = 0; j < on.op->outputs; j++) {
        mean += on.x[j].h / count;
    }
    for (size_t j = 0; j < on.op->outputs; j++) {
        variance += (on.x[j].h - mean) * (on.x[j].h - mean) / count;
    }
    return (row_statistics){mean, sqrt(variance + NORM_EPSILON)};
}

static double normalised(percl_operands on, row_statistics row, size_t j) {
    return (on.x[j].h - row.mean) / row.deviation;
}

static void layer_norm_forward(percl_operands on) {
    const double *weight = on.parameters + on.op->tensors[NORM_WEIGHT].offset;
    const double *bias = on.parameters + on.op->tensors[NORM_BIAS].offset;
    const row_statistics row = statistics_of(on);
    for (size_t j = 0; j < on.op->outputs; j++) {
        on.y[j].z = weight[j] * normalised(on, row, j) + bias[j];
    }
}

/* With g the gradient of n, that of x is (g - mean(g) - n mean(g n)) / deviation. */
static void layer_norm_input_gradient(percl_operands on) {
    const double *weight = on.parameters + on.op->tensors[NORM_WEIGHT].offset;
    const row_statistics row = statistics_of(on);
    double mean_g = 0, mean_gn = 0;
    for (size_t j = 0; j < on.op->outputs; j++) {
        const double g = weight[j] * on.y[j].delta;
        mean_g += g / (double)on.op->outputs;
        mean_gn += g * normalised(on, row, j) / (double)on.op->outputs;
    }
    for (size_t j = 0; j < on.op->outputs; j++) {
        const double g = weight[j] * on.y[j].delta;
        on.x[j].delta += (g - mean_g - normalised(on, row, j) * mean_gn) / row.deviation;
    }
}

static void layer_norm_parameter_gradient(percl_operands on, double *gradient) {
    const row_statistics row = statistics_of(on);
    for (size_t j = 0; j < on.op->outputs; j++) {
        const double delta = on.y[j].delta;
        gradient[on.op->tensors[NORM_WEIGHT].offset + j] += delta * normalised(on, row, j);
        gradient[on.op->tensors[NORM_BIAS].offset + j] += delta;
    }
}

const percl_reference_operation percl_reference_operations[PERCL_OPERATION_KINDS] = {
    [PERCL_DENSE] = {dense_forward, dense_input_gradient, dense_parameter_gradient},
    [PERCL_GRID] = {grid_forward, grid_input_gradient, grid_parameter_gradient},
    [PERCL_EMBEDDING] = {embedding_forward, embedding_input_gradient, embedding_parameter_gradient},
    [PERCL_ADD] = {add_forward, add_input_gradient, NULL},
    [PERCL_LAYER_NORM] = {layer_norm_forward, layer_norm_input_gradient,
                          layer_norm_parameter_gradient},
};
