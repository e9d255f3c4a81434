#include "backend/check/fair_weights.h"

#include "backend/reference/backprop.h"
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
    double *scales;    /* for each input of a layer, the factor on the values that multiply it */
    uint64_t *blocked; /* for each unit of a layer, the bias shifts that would leave it at a kink */
} drawing;

/* Runs the row at a position of the step, and returns a layer's inputs. Its outputs follow them. */
static const percl_unit *run_row(const drawing *self, size_t position, size_t layer) {
    const size_t row = percl_step_row(self->recipe, &self->step, position);
    percl_reference_forward(self->recipe, self->parameters, self->data, row, &self->step, position,
                            self->units);
    return self->units + percl_unit_offset(self->recipe->network, layer);
}

/* A hidden layer's outputs are of order 1, once dropout's gain is undone. Any other input may be as
 * large as the data, so it is measured. */
static void choose_scales(drawing *self, size_t l) {
    const percl_layer *layer = &self->recipe->network->layers[l];
    const bool measured = l == 0 || !layer[-1].hidden;
    const size_t rows = self->step.positions.count;
    memset(self->scales, 0, layer->inputs * sizeof *self->scales);
    for (size_t position = 0; measured && position < rows; position++) {
        const percl_unit *x = run_row(self, position, l);
        for (size_t i = 0; i < layer->inputs; i++) {
            self->scales[i] += x[i].h * x[i].h;
        }
    }
    for (size_t i = 0; i < layer->inputs; i++) {
        self->scales[i] = measured ? 1 / fmax(sqrt(self->scales[i] / (double)rows), 1)
                                   : sqrt(1 - self->recipe->dropout);
    }
}

/* The factor on value k of a layer's first tensor, which is the one that multiplies its inputs. */
static double scale_of(const drawing *self, const percl_layer *layer, size_t k) {
    if (layer->kind != PERCL_DENSE) {
        return self->scales[k / (layer->tensors->count / layer->blocks)];
    }
    /* The usual weights are large in a layer with few inputs. */
    return self->scales[k % layer->inputs] * fmin(sqrt((double)layer->inputs / 8), 1);
}

/* The usual first values, scaled so that no unit saturates: there float32 has no digits left for
 * the derivative. Nothing stays at 0, or a kernel that ignored it would pass. */
static void draw_layer(drawing *self, size_t l, const float *usual) {
    const percl_layer *layer = &self->recipe->network->layers[l];
    const uint32_t key =
        percl_random_key(self->recipe->seed, PERCL_STREAM_WEIGHTS, PERCL_MAX_LAYERS);
    choose_scales(self, l);
    for (size_t t = 0; t < layer->tensor_count; t++) {
        const percl_tensor *tensor = &layer->tensors[t];
        for (size_t k = 0, at = tensor->offset; k < tensor->count; k++, at++) {
            const double u = percl_random_uniform(key, (uint32_t)at) - 0.5;
            const double value =
                tensor->initialiser == PERCL_START_ZERO
                    ? copysign(0.05, u) + 0.4 * u
                    : usual[at] * (t == 0 && !tensor->lazy ? scale_of(self, layer, k) : 1);
            self->parameters[at] = (float)value;
        }
    }
}

/* How far a unit's z is from where it has no derivative, or under Huber's loss no second one. */
static double from_kink(const drawing *self, size_t l, size_t position, size_t unit, double z) {
    const percl_network *network = self->recipe->network;
    if (l + 1 < network->layer_count) {
        return fabs(z);
    }
    const percl_loss loss = network->architecture.loss;
    const size_t row = percl_step_row(self->recipe, &self->step, position);
    const double miss = z - percl_matrix_target(self->data, row, loss == PERCL_PINBALL ? 0 : unit);
    return fabs(fabs(miss) - (loss == PERCL_HUBER));
}

static bool has_kinks(const percl_network *network, size_t l) {
    const percl_loss loss = network->architecture.loss;
    return l + 1 < network->layer_count
               ? network->layers[l].activation == PERCL_RELU
               : loss == PERCL_ABSOLUTE || loss == PERCL_HUBER || loss == PERCL_PINBALL;
}

/* At a ReLU's or a loss's kink, rounding decides the derivative and differences mean nothing. So
 * each unit's bias moves by the least of some growing shifts that keeps every row clear of it. */
static void avoid_kinks(drawing *self, size_t l) {
    const percl_layer *dense = &self->recipe->network->layers[l];
    const size_t in = dense->inputs, out = dense->outputs;
    const double *w = self->parameters + dense->tensors[DENSE_WEIGHT].offset;
    double *b = self->parameters + dense->tensors[DENSE_BIAS].offset;
    double shifts[BIAS_SHIFTS];
    for (size_t k = 0; k < BIAS_SHIFTS; k++) {
        shifts[k] = 0.01 * (pow(1.1, (double)k) - 1);
    }
    memset(self->blocked, 0, out * sizeof *self->blocked);
    for (size_t p = 0; p < self->step.positions.count; p++) {
        const percl_unit *x = run_row(self, p, l);
        for (size_t j = 0; j < out; j++) {
            double terms = 1;
            for (size_t i = 0; i < in; i++) {
                terms += fabs(w[j * in + i] * x[i].h);
            }
            const double margin =
                terms * (p < PERCL_DIFFERENCE_ROWS ? DIFFERENCE_MARGIN : ROUNDING_MARGIN);
            for (size_t k = 0; k < BIAS_SHIFTS; k++) {
                self->blocked[j] |=
                    (uint64_t)(from_kink(self, l, p, j, x[in + j].z + shifts[k]) < margin) << k;
            }
        }
    }
    for (size_t j = 0; j < out; j++) {
        size_t k = 0;
        while (k + 1 < BIAS_SHIFTS && self->blocked[j] >> k & 1) {
            k++;
        }
        b[j] = (float)(b[j] + shifts[k]);
    }
}

percl_status percl_draw_fair_weights(const percl_plan *plan, float *parameters, double *exact,
                                     percl_error *error) {
    const percl_network *network = plan->models->network;
    drawing self = {
        .data = &plan->data,
        .recipe = plan->models,
        .step = percl_plan_step(plan, 0, 0),
        .parameters = memset(exact, 0, network->parameters * sizeof *exact),
        .units = percl_allocate(percl_unit_offset(network, network->layer_count + 1),
                                sizeof(percl_unit)),
        .scales = percl_allocate(percl_widest_layer(network), sizeof(double)),
        .blocked = percl_allocate(percl_widest_layer(network), sizeof(uint64_t)),
    };
    const bool allocated = self.units && self.scales && self.blocked;
    percl_initialise(network, self.recipe->seed, parameters);
    for (size_t l = 0; allocated && l < network->layer_count; l++) {
        draw_layer(&self, l, parameters);
        if (has_kinks(network, l)) {
            avoid_kinks(&self, l);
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
