/* The gradient check. It draws parameters at which a check is reliable, compares the reference with
 * central differences, and then the device with the reference. */
#include "backend/check/gradcheck.h"

#include "backend/reference/reference.h"
#include "base/arena.h"
#include "base/random.h"
#include "base/text.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define TOLERANCE 1e-5
/* The device's tolerance in a narrow precision. The reference rounds at the same places, but a
 * value that lies almost halfway between two numbers may go the other way in float32. A deep
 * network can spread that beyond the tolerance, so a miss is tried again with other test weights.
 */
#define NARROW_TOLERANCE 2e-3
enum { NARROW_DRAWS = 6 };
#define STEP 4e-6 /* of the differences, relative to each parameter */

/* How far a ReLU's input is kept from 0, relative to the size of its terms: further than float32
 * can round it in any row, and further than a difference's step can move it in the first rows.
 * A narrow precision needs the wider margin in every row. */
#define ROUNDING_MARGIN 2e-6
#define DIFFERENCE_MARGIN 2e-4

enum { DIRECTIONS = 4, BIAS_SHIFTS = 64 };
/* Central differences may use this many of the step's first rows. */
enum { DIFFERENCE_ROWS = 8 };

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
    uint64_t seed;                 /* of the test weights */
    percl_precision precision;     /* at which the reference now runs */
    size_t count;                  /* of parameters, which is the length of the next five arrays */
    double *parameters, *gradient; /* the reference's */
    double *moved, *moved_gradient;
    float *device; /* the parameters on their way in, and then the device's gradient */
    float *row_weights;
    percl_unit *units;
    double *scales; /* for each input of an operation, the factor on the values that multiply it */
    uint64_t *blocked; /* for each of its units, the bias shifts that would leave it at a kink */
} checker;

/* Purpose 0 is that of the test weights. */
static uint32_t key_for(const checker *self, uint64_t purpose) {
    return percl_random_key(self->seed, PERCL_STREAM_WEIGHTS, PERCL_MAX_LAYERS + purpose);
}

static percl_reference_model model_with(const checker *self, const double *parameters) {
    return (percl_reference_model){self->recipe, parameters, self->precision};
}

/* Runs the row at a position of the step, and returns the units of an operation. */
static percl_operands run_row(const checker *self, size_t position, size_t operation) {
    const size_t row = percl_step_row(self->recipe, &self->step, position);
    percl_reference_forward(model_with(self, self->parameters), self->data, row, &self->step,
                            position, self->units);
    return percl_operands_of(self->recipe->network, operation, self->parameters, self->units);
}

/* A hidden activation's outputs are of order 1, once dropout's gain is undone. Any other input may
 * be as large as the data, so it is measured. */
static void choose_scales(checker *self, size_t o) {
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
static double scale_of(const checker *self, const percl_operation *op, const percl_tensor *tensor,
                       size_t k) {
    if (tensor->detail) {
        return self->scales[k / (tensor->count / op->numbers)];
    }
    /* The usual weights are large in a layer with few inputs. */
    return tensor->matrix ? self->scales[k % op->inputs] * fmin(sqrt((double)op->inputs / 8), 1)
                          : 1;
}

/* The usual first values, scaled so that no unit saturates: there float32 has no digits left for
 * the derivative. A tensor that usually starts flat is moved off it, or a kernel that
 * ignored the tensor would pass. */
static void draw_tensors(checker *self, size_t o, const float *usual) {
    const percl_operation *op = &self->recipe->network->operations[o];
    const uint32_t key = key_for(self, 0);
    choose_scales(self, o);
    for (const percl_tensor *tensor = op->tensors; tensor < op->tensors + op->tensor_count;
         tensor++) {
        for (size_t k = 0, at = tensor->offset; k < tensor->count; k++, at++) {
            const double u = percl_random_uniform(key, (uint32_t)at) - 0.5;
            const double shift = percl_starts_flat(tensor) ? copysign(0.05, u) + 0.4 * u : 0;
            self->parameters[at] = (float)((usual[at] + shift) * scale_of(self, op, tensor, k));
        }
    }
}

static bool is_last(const percl_network *network, size_t o) {
    return o + 1 == network->operation_count;
}

/* How far a unit's z is from where it has no derivative, or under Huber's loss no second one. */
static double from_kink(const checker *self, size_t o, size_t position, size_t unit, double z) {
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
static void avoid_kinks(checker *self, size_t o) {
    const percl_operation *op = &self->recipe->network->operations[o];
    double *bias = self->parameters + (op->tensors + op->tensor_count - 1)->offset;
    double shifts[BIAS_SHIFTS];
    for (size_t k = 0; k < BIAS_SHIFTS; k++) {
        shifts[k] = 0.01 * (pow(1.1, (double)k) - 1);
    }
    memset(self->blocked, 0, op->outputs * sizeof *self->blocked);
    for (size_t p = 0; p < self->step.positions.count; p++) {
        const percl_operands on = run_row(self, p, o);
        const bool wide = p < DIFFERENCE_ROWS || self->precision != PERCL_FLOAT32;
        for (size_t j = 0; j < op->outputs; j++) {
            const double margin =
                size_of_terms(on, j) * (wide ? DIFFERENCE_MARGIN : ROUNDING_MARGIN);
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

/* Draws random parameters at which the check is reliable: a right gradient passes, and a wrong one
 * fails. The reference and the device get the same values. */
static void draw_test_weights(checker *self) {
    const percl_network *network = self->recipe->network;
    percl_initialise(network, self->seed, self->device);
    for (size_t o = 0; o < network->operation_count; o++) {
        draw_tensors(self, o, self->device);
        if (has_kinks(network, o)) {
            avoid_kinks(self, o);
        }
    }
    for (size_t i = 0; i < self->count; i++) {
        self->device[i] = (float)self->parameters[i];
    }
}

static double objective(checker *self, const percl_step *step, const double *parameters,
                        double *gradient) {
    const double loss = percl_reference_batch(model_with(self, parameters), self->data, step,
                                              self->units, gradient);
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
    step.positions.count = step.share.count = percl_min(step.share.count, DIFFERENCE_ROWS);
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
        percl_reference_batch(model_with(self, self->moved), &data, &self->step, self->units,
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
    const double tolerance = check->info.tolerance;
    check->info.max_error = 0;
    check->info.passed = true;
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
                        : sqrt(miss) / fmax(sqrt(size), (tensor->rounding + underflow) / tolerance);
        const double worst = isnan(result->reference_error)
                                 ? INFINITY
                                 : fmax(result->reference_error, result->device_error);
        result->passed = worst <= tolerance && result->reference_error <= TOLERANCE;
        check->info.passed &= result->passed;
        check->info.max_error = fmax(check->info.max_error, worst);
    }
    return check->info.passed;
}

static percl_gradcheck *create_check(const percl_engine *engine, size_t rows) {
    const percl_network *network = engine->plan->models[0].network;
    const size_t count = network->tensor_count;
    percl_gradcheck *check = percl_allocate(1, sizeof *check + count * sizeof *check->tensors);
    if (!check) {
        return NULL;
    }
    percl_format(check->engine, sizeof check->engine, "%s", engine->ops->name(engine, 0));
    check->info = (percl_gradcheck_info){
        .size = sizeof check->info,
        .tolerance = engine->precision == PERCL_FLOAT32 ? TOLERANCE : NARROW_TOLERANCE,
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

static percl_status check_device(checker *self, percl_engine *engine, percl_gradcheck *check,
                                 percl_error *error) {
    percl_tally tally = {0};
    PERCL_TRY(engine->ops->write(engine, percl_one(0), PERCL_STATE_WEIGHTS, self->device, error));
    PERCL_TRY(engine->ops->gradient(engine, 0, 0, true, self->device, &tally, error));
    objective(self, &self->step, self->parameters, self->gradient);
    /* In a narrow precision, moving the last digits would measure the rounding of the operands. */
    if (!compare_device(self, check) && self->precision == PERCL_FLOAT32) {
        measure_rounding(self, check);
        compare_device(self, check);
    }
    return PERCL_OK;
}

/* Rounded products have no derivative, so the differences are taken without rounding. Rounding then
 * moves every z, and the test weights must be drawn again to stay clear of the kinks. */
static percl_status run_check(checker *self, percl_engine *engine, percl_gradcheck *check,
                              percl_error *error) {
    draw_test_weights(self);
    check_reference(self, check);
    if (engine->precision == PERCL_FLOAT32) {
        return check_device(self, engine, check, error);
    }
    self->precision = engine->precision;
    for (size_t draw = 0; draw < NARROW_DRAWS && !check->info.passed; draw++, self->seed++) {
        draw_test_weights(self);
        PERCL_TRY(check_device(self, engine, check, error));
    }
    return PERCL_OK;
}

percl_status percl_gradcheck_engine(percl_engine *engine, percl_gradcheck **check,
                                    percl_error *error) {
    const percl_plan *plan = engine->plan;
    const percl_network *network = plan->models[0].network;
    const size_t count = network->parameters;
    const size_t widest = percl_widest_buffer(network);
    checker self = {&plan->data, &plan->models[0], percl_plan_step(plan, 0, 0),
                    plan->models[0].seed, .count = count};
    *check = NULL;
    PERCL_SCRATCH(scratch);
    PERCL_TRY_ALLOCATE(&scratch, self.parameters, count, error);
    PERCL_TRY_ALLOCATE(&scratch, self.gradient, count, error);
    PERCL_TRY_ALLOCATE(&scratch, self.moved, count, error);
    PERCL_TRY_ALLOCATE(&scratch, self.moved_gradient, count, error);
    PERCL_TRY_ALLOCATE(&scratch, self.device, count, error);
    PERCL_TRY_ALLOCATE(&scratch, self.row_weights, plan->data.rows, error);
    PERCL_TRY_ALLOCATE(&scratch, self.units, percl_unit_count(network), error);
    PERCL_TRY_ALLOCATE(&scratch, self.scales, widest, error);
    PERCL_TRY_ALLOCATE(&scratch, self.blocked, widest, error);

    *check = create_check(engine, self.step.positions.count);
    if (!*check) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const percl_status status = run_check(&self, engine, *check, error);
    if (status != PERCL_OK) {
        percl_gradcheck_free(*check);
        *check = NULL;
    }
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
