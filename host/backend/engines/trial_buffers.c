/* The trials of the kernels that work on a caller's own buffers: a head's, and a stepper's. The
 * problem's models are the members of one ensemble. */
#include "backend/engines/device_stepper.h"
#include "backend/engines/trial_answer.h"
#include "backend/reference/reference.h"
#include "base/random.h"

#include <math.h>

/* A scaled trial's caller has the columns SPREAD x + CENTER, and gets the outputs SPREAD z +
 * CENTER. Both are exact in float32. */
static const float SPREAD = 2, CENTER = 0.5F;

typedef struct {
    const percl_trial_problem *p;
    size_t members, rows, inputs, outputs;
    float spread, center;
    percl_scaling scaling;
    float *x; /* the caller's rows */
} Caller;

static percl_status make_caller(percl_arena *arena, const percl_trial_problem *p, size_t rows,
                                Caller *c, percl_error *error) {
    const percl_network *network = p->recipes->network;
    *c = (Caller){p,
                  p->plan.model_count,
                  rows,
                  network->inputs,
                  network->outputs,
                  p->trial.scaled ? SPREAD : 1,
                  .center = p->trial.scaled ? CENTER : 0};
    c->scaling = (percl_scaling){c->inputs, c->inputs, c->outputs, .members = c->members};
    PERCL_TRY(percl_plain_scaling(arena, 0, &c->scaling, error));
    PERCL_TRY_ALLOCATE(arena, c->x, rows * c->inputs, error);
    for (size_t i = 0; i < rows * c->inputs; i++) {
        c->x[i] = c->spread * p->plan.data.features[i] + c->center;
        c->scaling.scales[i % c->inputs].center = c->center;
        c->scaling.scales[i % c->inputs].scale = 1 / c->spread;
    }
    for (size_t o = 0; o < c->outputs; o++) {
        percl_scale_output(&c->scaling, o, c->spread, c->center);
    }
    return PERCL_OK;
}

static percl_status write_start(percl_engine *engine, const percl_trial_problem *p,
                                percl_error *error) {
    for (size_t m = 0; m < p->plan.model_count; m++) {
        PERCL_TRY(
            engine->ops->write(engine, percl_one(m), PERCL_STATE_WEIGHTS, p->start[m], error));
    }
    return PERCL_OK;
}

/* ---- A head. The answer has the predictions and the classes. ---- */

static percl_head head_of(const percl_trial_problem *p) {
    const bool classifies = p->trial.loss == PERCL_SOFTMAX || p->trial.loss == PERCL_LOGISTIC;
    percl_head head = percl_head_of(p->recipes->network,
                                    classifies ? PERCL_TASK_CLASSIFICATION : PERCL_TASK_REGRESSION);
    head.threshold = p->trial.threshold ? 0.4375F : 0;
    head.positive = p->trial.threshold == 2;
    return head;
}

static void add_member(const percl_head *head, const float *z, size_t members, float *mean) {
    const bool softmax = head->distribution == PERCL_SHARES_OF_EXP;
    double sum = 0;
    for (size_t o = 0; o < head->outputs; o++) {
        sum += exp((double)z[o]);
    }
    for (size_t o = 0; o < head->outputs; o++) {
        const double value = softmax             ? exp((double)z[o]) / sum
                             : head->exponential ? exp((double)z[o])
                                                 : percl_activate(head->link, z[o]);
        mean[o] += (float)(value / (double)members);
    }
}

/* `scores` are what the classes are ranked by. */
static size_t class_of(const percl_head *head, const float *mean, const float *scores) {
    const float second = mean[head->outputs - 1];
    if (head->threshold > 0) {
        return head->positive ? second >= head->threshold : 1 - second < head->threshold;
    }
    size_t top = 0;
    for (size_t o = 0; o < head->outputs; o++) {
        top = scores[o] > scores[top] ? o : top;
    }
    return head->outputs > 1 ? top : second >= 0.5F;
}

static int ascending(const void *left, const void *right) {
    const float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static percl_status predict_on_reference(const Caller *c, percl_answer *answer,
                                         percl_error *error) {
    const percl_head head = head_of(c->p);
    PERCL_SCRATCH(scratch);
    percl_engine *engine = NULL;
    PERCL_TRY(percl_reference_open(&c->p->plan, c->p->trial.precision, &engine, error));
    PERCL_TRY(percl_arena_keep(&scratch, engine, percl_release_engine, error));
    PERCL_TRY(write_start(engine, c->p, error));
    float *means = percl_add_part(answer, c->rows * c->outputs),
          *classes = percl_add_part(answer, c->rows);
    float *z = answer->end;
    for (size_t m = 0; m < c->members; m++) {
        const percl_query all = {m, {0, c->rows}, c->p->recipes[m].network->operation_count, z};
        PERCL_TRY(engine->ops->outputs(engine, &all, 1, error));
        for (size_t at = 0; at < c->rows * c->outputs; at += c->outputs) {
            add_member(&head, z + at, c->members, means + at);
        }
    }
    for (size_t row = 0; row < c->rows; row++) {
        float *mean = means + row * c->outputs;
        classes[row] = (float)class_of(&head, mean, c->members > 1 ? mean : z + row * c->outputs);
        for (size_t o = 0; o < c->outputs; o++) {
            mean[o] = c->spread * mean[o] + c->center;
        }
        qsort(mean, head.sorted ? c->outputs : 0, sizeof *mean, ascending);
    }
    return PERCL_OK;
}

typedef struct {
    percl_scaler scaler;
    percl_buffer rows, outputs, classes;
} Predictor;

static void close_predictor(Predictor *self) {
    percl_buffer_release(self->scaler.device, &self->rows);
    percl_buffer_release(self->scaler.device, &self->outputs);
    percl_buffer_release(self->scaler.device, &self->classes);
    percl_scaler_close(&self->scaler);
}

static percl_status predict_on_device(percl_device *device, const Caller *c, percl_answer *answer,
                                      percl_error *error) {
    static const char what[] = "a test's results";
    const percl_head head = head_of(c->p);
    const size_t column = c->rows * sizeof(float);
    PERCL_CLEARED_BY(close_predictor) Predictor self = {.scaler.device = device};
    PERCL_TRY(percl_scaler_open(device, &c->scaling, c->rows, false, &self.scaler, error));
    PERCL_TRY(percl_buffer_create(device, column * c->inputs, what, &self.rows, error));
    PERCL_TRY(percl_buffer_create(device, column * c->outputs, what, &self.outputs, error));
    PERCL_TRY(percl_buffer_create(device, column, what, &self.classes, error));
    PERCL_TRY(percl_buffer_write(device, self.rows, 0, self.rows.bytes, c->x, error));
    cl_mem rows = self.rows.handle;
    PERCL_TRY(percl_scale_rows(&self.scaler, c->rows, &rows, error));
    percl_plan plan = c->p->plan;
    plan.data = (percl_matrix){c->rows, c->inputs, .device_features = rows};
    PERCL_SCRATCH(scratch);
    percl_device_engine *engine = NULL;
    PERCL_TRY(percl_device_engine_open(device, &plan, c->p->setup, &engine, error));
    PERCL_TRY(percl_arena_keep(&scratch, engine, percl_release_engine, error));
    PERCL_TRY(write_start(&engine->base, c->p, error));
    PERCL_TRY(percl_predict_on_device(&self.scaler, engine, &head, self.outputs.handle,
                                      self.classes.handle, error));
    PERCL_TRY(percl_buffer_read(device, self.outputs, 0, self.outputs.bytes,
                                percl_add_part(answer, c->rows * c->outputs), error));
    return percl_buffer_read(device, self.classes, 0, column, percl_add_part(answer, c->rows),
                             error);
}

/* ---- A stepper ----
 *
 * On one batch it goes forward, and then backward four times: twice with the training kernels, of
 * which only the first finds the forward pass in the workspace, then with the inputs' gradient, and
 * then in the second order. It updates with the sum of those gradients. The answer has the outputs,
 * the inputs' gradient, the second order's two results, and the changes. */

static float output_gradient(const Caller *c, size_t index) {
    return (float)(percl_random_uniform(3, (uint32_t)index) - 0.25) / (float)c->rows;
}

/* The direction of an input, whose `kind` is 0, or of a parameter of member `kind` - 1. */
static float direction(size_t kind, size_t index) {
    return ((float)(percl_random_bits(20 + (uint32_t)kind, (uint32_t)index) % 3) - 1) /
           (kind ? 8.0F : 1.0F);
}

/* The reference's second derivatives are central differences of its first. The step is small enough
 * to cross hardly any kink, and still moves each feature exactly. */
static const double STEP = 0x1p-22;

/* One of the reference's passes over the batch, and how much it counts in each result. */
typedef struct {
    bool rounds;  /* in the device's precision, as the training kernels do */
    double moved; /* along the directions */
    double in_outputs, in_input_gradient, in_second_order, in_gradient;
} Sweep;

typedef struct {
    double *outputs, *input_gradient, *by_inputs, *by_output_gradient;
    double *parameters, *gradient; /* of one member; the moments follow */
    float *features;
    percl_unit *units;
} Sums;

static void sweep_reference(const Caller *c, size_t member, Sweep sweep, const Sums *sums) {
    const percl_trial_problem *p = c->p;
    const percl_network *network = p->recipes[member].network;
    const double share = c->spread / (double)c->members;
    for (size_t i = 0; i < network->parameters; i++) {
        sums->parameters[i] = p->start[member][i] + sweep.moved * direction(1 + member, i);
    }
    for (size_t i = 0; i < c->rows * c->inputs; i++) {
        sums->features[i] =
            (float)(p->plan.data.features[i] + sweep.moved * direction(0, i) / c->spread);
    }
    const percl_matrix data = {c->rows, c->inputs, .features = sums->features};
    const percl_reference_model model = {&p->recipes[member], sums->parameters,
                                         sweep.rounds ? p->trial.precision : PERCL_FLOAT32};
    percl_unit *last = sums->units + percl_unit_offset(network, network->operation_count);
    for (size_t row = 0; row < c->rows; row++) {
        percl_reference_forward(model, &data, row, &(percl_step){.strength = 1}, row, sums->units);
        for (size_t o = 0, at = row * c->outputs; o < c->outputs; o++, at++) {
            sums->outputs[at] += sweep.in_outputs * share * last[o].z;
            sums->by_output_gradient[at] += sweep.in_second_order * share * last[o].z;
            last[o].delta = sweep.in_gradient * share * output_gradient(c, at);
        }
        percl_reference_backward(model, &data, true, sums->units, sums->gradient);
        for (size_t i = 0, at = row * c->inputs; i < c->inputs; i++, at++) {
            const double by_input = sums->units[i].delta / sweep.in_gradient / c->spread;
            sums->input_gradient[at] += sweep.in_input_gradient * by_input;
            sums->by_inputs[at] += sweep.in_second_order * by_input;
        }
    }
}

static void fill(float *to, const double *from, size_t count, double shift) {
    for (size_t i = 0; i < count; i++) {
        to[i] = (float)(from[i] + shift);
    }
}

static percl_status step_on_reference(const Caller *c, percl_answer *answer, percl_error *error) {
    const Sweep sweeps[] = {{false, STEP, 0, 0, 0.5 / STEP, 0.5 / STEP},
                            {false, -STEP, 0, 0, -0.5 / STEP, -0.5 / STEP},
                            {true, 0, 1, 0, 0, 2},
                            {false, 0, 0, 1, 0, 1}};
    const size_t wide = c->rows * c->inputs, narrow = c->rows * c->outputs;
    PERCL_SCRATCH(scratch);
    Sums sums = {0};
    PERCL_TRY_ALLOCATE(&scratch, sums.features, wide, error);
    PERCL_TRY_ALLOCATE(&scratch, sums.outputs, 2 * (wide + narrow), error);
    sums.input_gradient = sums.outputs + narrow;
    sums.by_inputs = sums.input_gradient + wide;
    sums.by_output_gradient = sums.by_inputs + wide;
    float *outputs = percl_add_part(answer, narrow);
    percl_add_part(answer, wide);
    percl_add_part(answer, wide);
    percl_add_part(answer, narrow);
    for (size_t m = 0; m < c->members; m++) {
        const percl_recipe *recipe = &c->p->recipes[m];
        const size_t count = recipe->network->parameters;
        PERCL_TRY_ALLOCATE(&scratch, sums.parameters, 4 * count, error);
        PERCL_TRY_ALLOCATE(&scratch, sums.units, percl_unit_count(recipe->network), error);
        sums.gradient = sums.parameters + count;
        for (size_t s = 0; s < sizeof sweeps / sizeof *sweeps; s++) {
            sweep_reference(c, m, sweeps[s], &sums);
        }
        percl_reference_update(recipe, &(percl_step){.strength = 1}, sums.gradient, sums.parameters,
                               sums.gradient + count, sums.gradient + 2 * count);
        fill(answer->end, sums.parameters, count, 0);
        percl_add_changes(answer, c->p, m);
    }
    fill(outputs, sums.outputs, narrow, c->center);
    fill(outputs + narrow, sums.input_gradient, 2 * wide + narrow, 0);
    return PERCL_OK;
}

static void close_stepper(percl_device_stepper **stepper) {
    percl_device_stepper_close(*stepper);
}

/* Writes the weights and all that the calls read. `room` can hold any one of them. */
static percl_status prepare_stepper(percl_device_stepper *stepper, const Caller *c, float *room,
                                    percl_error *error) {
    for (size_t m = 0; m < c->members; m++) {
        for (size_t i = 0; i < c->p->recipes[m].network->parameters; i++) {
            room[i] = direction(1 + m, i);
        }
        PERCL_TRY(percl_device_stepper_write(stepper, percl_one(m), PERCL_STATE_BEST, room, error));
        PERCL_TRY(percl_device_stepper_write(stepper, percl_one(m), PERCL_STATE_WEIGHTS,
                                             c->p->start[m], error));
    }
    for (size_t i = 0; i < c->rows * c->inputs; i++) {
        room[i] = direction(0, i);
    }
    PERCL_TRY(percl_stepper_upload(stepper, PERCL_TANGENT, room, c->rows, error));
    for (size_t i = 0; i < c->rows * c->outputs; i++) {
        room[i] = output_gradient(c, i);
    }
    PERCL_TRY(percl_stepper_upload(stepper, PERCL_OUTPUT_GRADIENT, room, c->rows, error));
    return percl_stepper_upload(stepper, PERCL_INPUTS, c->x, c->rows, error);
}

static percl_status add_matrix(percl_device_stepper *stepper, percl_stepper_matrix matrix,
                               size_t rows, percl_answer *answer, percl_error *error) {
    float *values = percl_add_part(answer, rows * percl_stepper_width(stepper, matrix));
    return percl_stepper_download(stepper, matrix, values, rows, error);
}

static percl_status step_on_device(percl_device *device, const Caller *c, percl_answer *answer,
                                   percl_error *error) {
    PERCL_CLEARED_BY(close_stepper) percl_device_stepper *stepper = NULL;
    PERCL_TRY(percl_device_stepper_open(device, c->p->recipes, &c->scaling, c->rows, c->p->setup,
                                        percl_device_engine_open, &stepper, error));
    PERCL_TRY(prepare_stepper(stepper, c, answer->end, error));
    const percl_buffer *own = stepper->buffers;
    percl_derivative_call call = {c->rows, own[PERCL_INPUTS].handle,
                                  own[PERCL_OUTPUT_GRADIENT].handle,
                                  .parameters = PERCL_ADD_GRADIENT};
    PERCL_TRY(percl_device_stepper_forward(stepper, call.inputs, c->rows, own[PERCL_OUTPUTS].handle,
                                           error));
    PERCL_TRY(add_matrix(stepper, PERCL_OUTPUTS, c->rows, answer, error));
    PERCL_TRY(percl_device_stepper_backward(stepper, call, error));
    PERCL_TRY(percl_device_stepper_backward(stepper, call, error));
    call.by_inputs = own[PERCL_BY_INPUTS].handle;
    PERCL_TRY(percl_device_stepper_backward(stepper, call, error));
    PERCL_TRY(add_matrix(stepper, PERCL_BY_INPUTS, c->rows, answer, error));
    call.second_order = call.has_directions = true;
    call.tangent = own[PERCL_TANGENT].handle;
    call.by_output_gradient = own[PERCL_OUTPUTS].handle;
    PERCL_TRY(percl_device_stepper_backward(stepper, call, error));
    PERCL_TRY(add_matrix(stepper, PERCL_BY_INPUTS, c->rows, answer, error));
    PERCL_TRY(add_matrix(stepper, PERCL_OUTPUTS, c->rows, answer, error));
    PERCL_TRY(percl_device_stepper_update(stepper, 1, error));
    percl_engine *engine = &stepper->engine->base;
    for (size_t m = 0; m < c->members; m++) {
        PERCL_TRY(engine->ops->read(engine, percl_one(m), PERCL_STATE_WEIGHTS, answer->end, error));
        percl_add_changes(answer, c->p, m);
    }
    return PERCL_OK;
}

percl_status percl_answer_for_caller(percl_device *device, const percl_trial_problem *p,
                                     percl_answer *answer, percl_error *error) {
    PERCL_SCRATCH(scratch);
    Caller caller;
    PERCL_TRY(make_caller(&scratch, p, p->plan.batch, &caller, error));
    if (p->trial.use == PERCL_USE_HEAD) {
        return device ? predict_on_device(device, &caller, answer, error)
                      : predict_on_reference(&caller, answer, error);
    }
    return device ? step_on_device(device, &caller, answer, error)
                  : step_on_reference(&caller, answer, error);
}
