/* The gradient check compares the reference with central differences, and then the device with the
 * reference. */
#include "backend/check/gradcheck.h"

#include "backend/check/test_weights.h"
#include "backend/reference/reference.h"
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define TOLERANCE 1e-5
#define STEP 4e-6 /* of the differences, relative to each parameter */

enum { DIRECTIONS = 4 };

struct percl_gradcheck {
    percl_gradcheck_info info;
    char engine[32];
    struct checked_tensor {
        percl_tensor_check result;
        char name[sizeof((percl_tensor *)0)->name];
        percl_range range; /* among the parameters */
        double rounding;   /* how far float32's rounding may move the gradient */
    } tensors[];
};

typedef struct {
    const percl_matrix *data;
    const percl_recipe *recipe;
    percl_step step;
    size_t count;                  /* of parameters, which is the length of the next five arrays */
    double *parameters, *gradient; /* the reference's */
    double *moved, *moved_gradient;
    float *device; /* the parameters on their way in, and then the device's gradient */
    float *row_weights;
    percl_unit *units;
} checker;

/* Purpose 0 is that of the fair weights. */
static uint32_t key_for(const checker *self, uint64_t purpose) {
    return percl_random_key(self->recipe->seed, PERCL_STREAM_WEIGHTS, PERCL_MAX_LAYERS + purpose);
}

static double objective(checker *self, const percl_step *step, const double *parameters,
                        double *gradient) {
    const double loss =
        percl_reference_batch(self->data, self->recipe, step, parameters, self->units, gradient);
    return loss / (double)step->positions.count +
           percl_reference_penalties(self->recipe, parameters, gradient);
}

/* Moves each parameter by a random multiple of itself, so that none crosses L1's kink. */
static void move(checker *self, percl_range range, size_t direction, double step) {
    const uint32_t key = key_for(self, 1 + direction);
    for (size_t i = range.first; i < range.first + range.count; i++) {
        const double u = 2 * percl_random_uniform(key, (uint32_t)i) - 1;
        self->moved[i] = self->parameters[i] * (1 + step * (u + copysign(0.5, u)));
    }
}

/* Differences along a few random directions involve every value of a tensor, at a cost that does
 * not grow with its size. */
static double difference_error(checker *self, const percl_step *step, percl_range range) {
    double miss = 0;
    double size = 0;
    double noise = 0;
    for (size_t direction = 0; direction < DIRECTIONS; direction++) {
        move(self, range, direction, -STEP);
        const double below = objective(self, step, self->moved, NULL);
        move(self, range, direction, STEP);
        const double above = objective(self, step, self->moved, NULL);
        double expected = 0;
        for (size_t i = range.first; i < range.first + range.count; i++) {
            const double term = self->gradient[i] * 2 * (self->moved[i] - self->parameters[i]);
            expected += term;
            size += term * term;
        }
        miss += (above - below - expected) * (above - below - expected);
        /* A gradient smaller than the objective's own rounding cannot show in a difference. */
        noise = DBL_EPSILON * (fabs(above) + 1) * (32 + sqrt((double)self->count));
    }
    move(self, range, 0, 0);
    return sqrt(miss) / fmax(sqrt(size), noise / TOLERANCE);
}

static void check_reference(checker *self, percl_gradcheck *check) {
    percl_step step = self->step;
    step.positions.count = step.share.count = percl_min(step.share.count, PERCL_DIFFERENCE_ROWS);
    objective(self, &step, self->parameters, self->gradient);
    memcpy(self->moved, self->parameters, self->count * sizeof *self->moved);
    for (size_t t = 0; t < check->info.tensors; t++) {
        struct checked_tensor *tensor = &check->tensors[t];
        tensor->result.reference_error = difference_error(self, &step, tensor->range);
    }
}

/* A gradient whose terms cancel can be smaller than their rounding errors in float32. To estimate
 * those, this moves the parameters and the rows' weights by their last float32 digit. */
static void measure_rounding(checker *self, percl_gradcheck *check) {
    percl_matrix data = *self->data;
    data.weights = self->row_weights;
    for (size_t direction = 0; direction < DIRECTIONS; direction++) {
        const uint32_t key = key_for(self, 1 + DIRECTIONS + direction);
        for (uint32_t row = 0; row < data.rows; row++) {
            const double change = percl_random_bits(key, row) % 2 ? FLT_EPSILON : -FLT_EPSILON;
            self->row_weights[row] = (float)(percl_matrix_weight(self->data, row) * (1 + change));
        }
        move(self, (percl_range){0, self->count}, direction, FLT_EPSILON);
        percl_reference_batch(&data, self->recipe, &self->step, self->moved, self->units,
                              self->moved_gradient);
        percl_reference_penalties(self->recipe, self->moved, self->moved_gradient);
        for (size_t t = 0; t < check->info.tensors; t++) {
            struct checked_tensor *tensor = &check->tensors[t];
            double sum = 0;
            for (size_t i = 0; i < tensor->range.count; i++) {
                const size_t k = tensor->range.first + i;
                sum += pow(self->moved_gradient[k] - self->gradient[k], 2);
            }
            tensor->rounding = fmax(tensor->rounding, 24 * sqrt(sum));
        }
    }
}

/* Sets the results, and returns whether all passed. */
static bool compare_device(const checker *self, percl_gradcheck *check) {
    check->info.max_error = 0;
    for (size_t t = 0; t < check->info.tensors; t++) {
        struct checked_tensor *tensor = &check->tensors[t];
        percl_tensor_check *result = &tensor->result;
        double miss = 0;
        double size = 0;
        for (size_t i = tensor->range.first; i < tensor->range.first + result->values; i++) {
            miss += (self->device[i] - self->gradient[i]) * (self->device[i] - self->gradient[i]);
            size += self->gradient[i] * self->gradient[i];
        }
        const double underflow = FLT_MIN * (double)result->values * (double)check->info.rows;
        result->device_error =
            isnan(miss) ? INFINITY
                        : sqrt(miss) / fmax(sqrt(size), (tensor->rounding + underflow) / TOLERANCE);
        const double worst = isnan(result->reference_error)
                                 ? INFINITY
                                 : fmax(result->reference_error, result->device_error);
        result->passed = worst <= TOLERANCE;
        check->info.max_error = fmax(check->info.max_error, worst);
    }
    check->info.passed = check->info.max_error <= TOLERANCE;
    return check->info.passed;
}

static percl_status run_checks(checker *self, percl_engine *engine, percl_gradcheck *check,
                               percl_error *error) {
    PERCL_TRY(percl_draw_test_weights(engine->plan, self->device, self->parameters, error));
    percl_tally tally = {0};
    PERCL_TRY(engine->ops->write(engine, percl_one(0), PERCL_STATE_WEIGHTS, self->device, error));
    PERCL_TRY(engine->ops->gradient(engine, 0, 0, true, self->device, &tally, error));
    check_reference(self, check);
    objective(self, &self->step, self->parameters, self->gradient);
    if (!compare_device(self, check)) {
        measure_rounding(self, check);
        compare_device(self, check);
    }
    return PERCL_OK;
}

static percl_gradcheck *create_check(const percl_engine *engine, size_t rows) {
    const percl_network *network = engine->plan->models[0].network;
    const size_t count = network->tensor_count;
    percl_gradcheck *check = percl_allocate(1, sizeof *check + count * sizeof *check->tensors);
    if (!check) {
        return NULL;
    }
    percl_format(check->engine, sizeof check->engine, "%s", engine->ops->name(engine, 0));
    check->info = (percl_gradcheck_info){.size = sizeof check->info,
                                         .tolerance = TOLERANCE,
                                         .tensors = count,
                                         .rows = rows,
                                         .engine = check->engine};
    for (size_t t = 0; t < count; t++) {
        const percl_tensor *row = &network->tensors[t];
        struct checked_tensor *tensor = &check->tensors[t];
        memcpy(tensor->name, row->name, sizeof tensor->name);
        tensor->result =
            (percl_tensor_check){sizeof tensor->result, tensor->name, .values = row->count};
        tensor->range = (percl_range){row->offset, row->count};
    }
    return check;
}

percl_status percl_gradcheck_engine(percl_engine *engine, percl_gradcheck **check,
                                    percl_error *error) {
    const percl_plan *plan = engine->plan;
    const percl_network *network = plan->models[0].network;
    const size_t count = network->parameters;
    checker self = {
        .data = &plan->data,
        .recipe = &plan->models[0],
        .step = percl_plan_step(plan, 0, 0),
        .count = count,
        .parameters = percl_allocate(count, 4 * sizeof(double)),
        .device = percl_allocate(count, sizeof(float)),
        .row_weights = percl_allocate(plan->data.rows, sizeof(float)),
        .units = percl_allocate(percl_unit_count(network), sizeof(percl_unit)),
    };
    *check = create_check(engine, self.step.positions.count);
    percl_status status = PERCL_OK;
    if (*check && self.parameters && self.device && self.row_weights && self.units) {
        self.gradient = self.parameters + count;
        self.moved = self.gradient + count;
        self.moved_gradient = self.moved + count;
        status = run_checks(&self, engine, *check, error);
    } else {
        status = PERCL_OUT_OF_MEMORY(error);
    }
    if (status != PERCL_OK) {
        percl_gradcheck_free(*check);
        *check = NULL;
    }
    free(self.parameters);
    free(self.device);
    free(self.row_weights);
    free(self.units);
    return status;
}

void percl_gradcheck_free(percl_gradcheck *check) {
    free(check);
}

const percl_gradcheck_info *percl_gradcheck_about(const percl_gradcheck *check) {
    return check ? &check->info : NULL;
}

const percl_tensor_check *percl_gradcheck_tensor(const percl_gradcheck *check, size_t index) {
    return check && index < check->info.tensors ? &check->tensors[index].result : NULL;
}
