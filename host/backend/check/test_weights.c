#include "backend/check/test_weights.h"

#include "backend/reference/reference.h"
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

/* How far a ReLU's input is kept from 0, relative to the size of its terms: further than float32
 * can round it in any row, and further than a difference's step can move it in the first rows. */
#define ROUNDING_MARGIN 2e-6
#define DIFFERENCE_MARGIN 2e-4

enum { BIAS_SHIFTS = 64 };

typedef struct {
    const percl_matrix *data;
    const percl_recipe *recipe;
    percl_step step;
    double *parameters;
    percl_unit *units;
    double *scales; /* for each input of an operation, the factor on the values that multiply it */
    uint64_t *blocked; /* for each of its units, the bias shifts that would leave it at a kink */
} drawing;

/* Runs the row at a position of the step, and returns the units of an operation. */
static percl_operands run_row(const drawing *self, size_t position, size_t operation) {
    const size_t row = percl_step_row(self->recipe, &self->step, position);
    percl_reference_forward(self->recipe, self->parameters, self->data, row, &self->step, position,
                            self->units);
    return percl_operands_of(self->recipe->network, operation, self->parameters, self->units);
}

/* A hidden activation's outputs are of order 1, once dropout's gain is undone. Any other input may
 * be as large as the data, so it is measured. */
static void choose_scales(drawing *self, size_t o) {
    const percl_operation *all = self->recipe->network->operations, *op = &all[o];
    const bool measured = op->input[0] == 0 || !all[op->input[0] - 1].dropout;
    const size_t rows = self->step.positions.count;
    memset(self->scales, 0, op->inputs * sizeof *self->scales);
    for (size_t position = 0; measured && position < rows; position++) {
        const percl_unit *x = run_row(self, position, o).x;
        for (size_t i = 0; i < op->inputs; i++) {
            self->scales[i] += x[i].h * x[i].h;
        }
    }
    for (size_t i = 0; i < op->inputs; i++) {
        self->scales[i] = measured ? 1 / fmax(sqrt(self->scales[i] / (double)rows), 1)
                                   : sqrt(1 - self->recipe->dropout);
    }
}

/* The factor on value k of a tensor, if its values multiply the operation's inputs. */
static double scale_of(const drawing *self, const percl_operation *op, const percl_tensor *tensor,
                       size_t k) {
    if (tensor->detail) {
        return self->scales[k / (tensor->count / op->numbers)];
    }
    /* The usual weights are large in a layer with few inputs. */
    return tensor->matrix ? self->scales[k % op->inputs] * fmin(sqrt((double)op->inputs / 8), 1)
                          : 1;
}

/* The usual first values, scaled so that no unit saturates: there float32 has no digits left for
 * the derivative. A tensor that usually starts as a constant is moved off it, or a kernel that
 * ignored the tensor would pass. */
static void draw_tensors(drawing *self, size_t o, const float *usual) {
    const percl_operation *op = &self->recipe->network->operations[o];
    const uint32_t key =
        percl_random_key(self->recipe->seed, PERCL_STREAM_WEIGHTS, PERCL_MAX_LAYERS);
    choose_scales(self, o);
    for (const percl_tensor *tensor = op->tensors; tensor < op->tensors + op->tensor_count;
         tensor++) {
        for (size_t k = 0, at = tensor->offset; k < tensor->count; k++, at++) {
            const double u = percl_random_uniform(key, (uint32_t)at) - 0.5;
            const double shift =
                tensor->initialiser == PERCL_START_CONSTANT ? copysign(0.05, u) + 0.4 * u : 0;
            self->parameters[at] = (float)((usual[at] + shift) * scale_of(self, op, tensor, k));
        }
    }
}

static bool is_last(const percl_network *network, size_t o) {
    return o + 1 == network->operation_count;
}

/* How far a unit's z is from where it has no derivative, or under Huber's loss no second one. */
static double from_kink(const drawing *self, size_t o, size_t position, size_t unit, double z) {
    const percl_network *network = self->recipe->network;
    if (!is_last(network, o)) {
        return fabs(z);
    }
    const percl_loss loss = network->architecture.loss;
    const size_t row = percl_step_row(self->recipe, &self->step, position);
    const double miss = z - percl_matrix_target(self->data, row, loss == PERCL_PINBALL ? 0 : unit);
    return fabs(fabs(miss) - (loss == PERCL_HUBER));
}

static bool has_kinks(const percl_network *network, size_t o) {
    const percl_loss loss = network->architecture.loss;
    return is_last(network, o)
               ? loss == PERCL_ABSOLUTE || loss == PERCL_HUBER || loss == PERCL_PINBALL
               : network->operations[o].activation == PERCL_RELU;
}

/* The size of the terms that add up to a unit's z, which sets how far rounding can move it. Those
 * of an operation that is not a product came from one, and are taken to be as large as usual. */
static double size_of_terms(percl_operands on, size_t unit) {
    const percl_operation *op = on.op;
    double size = op->product ? 1 : 8 + fabs(on.y[unit].z);
    for (size_t i = 0; op->product && i < op->inputs; i++) {
        size += fabs(on.parameters[op->tensors->offset + unit * op->inputs + i] * on.x[i].h);
    }
    return size;
}

/* At a ReLU's or a loss's kink, rounding decides the derivative and differences mean nothing. So
 * each unit's bias moves by the least of some growing shifts that keeps every row clear of it. The
 * bias of an operation's z is the last tensor up to that operation. */
static void avoid_kinks(drawing *self, size_t o) {
    const percl_operation *op = &self->recipe->network->operations[o];
    double *bias = self->parameters + (op->tensors + op->tensor_count - 1)->offset;
    double shifts[BIAS_SHIFTS];
    for (size_t k = 0; k < BIAS_SHIFTS; k++) {
        shifts[k] = 0.01 * (pow(1.1, (double)k) - 1);
    }
    memset(self->blocked, 0, op->outputs * sizeof *self->blocked);
    for (size_t p = 0; p < self->step.positions.count; p++) {
        const percl_operands on = run_row(self, p, o);
        for (size_t j = 0; j < op->outputs; j++) {
            const double margin = size_of_terms(on, j) *
                                  (p < PERCL_DIFFERENCE_ROWS ? DIFFERENCE_MARGIN : ROUNDING_MARGIN);
            for (size_t k = 0; k < BIAS_SHIFTS; k++) {
                self->blocked[j] |=
                    (uint64_t)(from_kink(self, o, p, j, on.y[j].z + shifts[k]) < margin) << k;
            }
        }
    }
    for (size_t j = 0; j < op->outputs; j++) {
        size_t k = 0;
        while (k + 1 < BIAS_SHIFTS && self->blocked[j] >> k & 1) {
            k++;
        }
        bias[j] = (float)(bias[j] + shifts[k]);
    }
}

percl_status percl_draw_test_weights(const percl_plan *plan, float *parameters, double *exact,
                                     percl_error *error) {
    const percl_network *network = plan->models->network;
    drawing self = {
        .data = &plan->data,
        .recipe = plan->models,
        .step = percl_plan_step(plan, 0, 0),
        .parameters = memset(exact, 0, network->parameters * sizeof *exact),
        .units = percl_allocate(percl_unit_count(network), sizeof(percl_unit)),
        .scales = percl_allocate(percl_widest_buffer(network), sizeof(double)),
        .blocked = percl_allocate(percl_widest_buffer(network), sizeof(uint64_t)),
    };
    const bool allocated = self.units && self.scales && self.blocked;
    percl_initialise(network, self.recipe->seed, parameters);
    for (size_t o = 0; allocated && o < network->operation_count; o++) {
        draw_tensors(&self, o, parameters);
        if (has_kinks(network, o)) {
            avoid_kinks(&self, o);
        }
    }
    for (size_t i = 0; i < network->parameters; i++) {
        parameters[i] = (float)exact[i];
    }
    free(self.units);
    free(self.scales);
    free(self.blocked);
    return allocated ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}
