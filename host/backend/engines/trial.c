/* Solving a trial's problem on a device and on the reference, and comparing the answers. */
#include "backend/engines/trial.h"

#include "backend/engines/device_head.h"
#include "backend/engines/device_stepper.h"
#include "backend/reference/reference.h"
#include "base/random.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Right kernels can miss by chance. A z that lies almost at a ReLU's kink may fall on the other
 * side in float32, as may a value almost halfway between two narrow numbers, and training then
 * spreads the difference. So a miss is tried again from other first weights, up to DRAWS times. A
 * faulty kernel misses from all of them. A fault that comes and goes would not, so the device must
 * also repeat each miss exactly. */
enum { DRAWS = 8 };

/* An answer is a list of parts, each of which is compared by itself. */
typedef struct {
    struct {
        const float *values;
        size_t count;
        double slack; /* a distance that does not count as an error */
    } parts[64];
    size_t part_count;
    float *values, *end; /* of all the parts */
} Answer;

static float *add_part(Answer *answer, size_t count) {
    answer->parts[answer->part_count].values = answer->end;
    answer->parts[answer->part_count++].count = count;
    answer->end += count;
    return answer->end - count;
}

static double norm(const float *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (double)values[i] * values[i];
    }
    return sqrt(sum);
}

/* Turns a model's parameters, which lie at the answer's end, into a part for each operation that
 * holds how they have changed. The changes may be so small that the parameters' own rounding to
 * float32 is a good part of them. */
static void add_changes(Answer *answer, const percl_trial_problem *p, size_t model) {
    const percl_network *network = p->recipes[model].network;
    const float *start = p->start[model];
    for (size_t o = 0; o < network->operation_count; o++) {
        size_t count = 0;
        for (size_t t = 0; t < network->operations[o].tensor_count; t++) {
            count += network->operations[o].tensors[t].count;
        }
        answer->parts[answer->part_count].slack = 2 * FLT_EPSILON * norm(start, count);
        float *change = add_part(answer, count);
        for (size_t i = 0; i < count; i++) {
            change[i] -= *start++;
        }
    }
}

/* NaN in the device's answer gives infinity. */
static double largest_error_of(const Answer *found, const Answer *expected) {
    double largest = 0;
    for (size_t p = 0; p < expected->part_count; p++) {
        const float *own = found->parts[p].values, *right = expected->parts[p].values;
        double miss = 0;
        for (size_t i = 0; i < expected->parts[p].count; i++) {
            miss += pow((double)own[i] - right[i], 2);
        }
        const double size = norm(right, expected->parts[p].count) +
                            expected->parts[p].slack / PERCL_TRIAL_TOLERANCE;
        largest = isnan(miss) ? INFINITY : miss > 0 ? fmax(largest, sqrt(miss) / size) : largest;
    }
    return largest;
}

/* ---- Through the interface that every engine has ---- */

/* `gradient` has room for any model's. */
static percl_status run_as_rank(percl_engine *engine, uint64_t first, uint64_t count,
                                const bool *active, float *gradient, percl_tally *tallies,
                                percl_error *error) {
    for (uint64_t step = first; step < first + count; step++) {
        for (size_t m = 0; m < engine->plan->model_count; m++) {
            if (active[m] && percl_plan_step(engine->plan, m, step).positions.count > 0) {
                PERCL_TRY(
                    engine->ops->gradient(engine, m, step, false, gradient, &tallies[m], error));
                PERCL_TRY(engine->ops->apply(engine, m, step, gradient, error));
            }
        }
    }
    return PERCL_OK;
}

/* All the models make the first epoch. The first makes the second alone, as it would once the
 * others had stopped early, and on a CPU it then has a team. `setup` is NULL for the reference. */
static percl_status train(percl_engine *engine, percl_setup *setup, const percl_trial_problem *p,
                          Answer *answer, percl_error *error) {
    static const bool active[2][PERCL_TRIAL_MODELS] = {{true, true, true}, {true}};
    const percl_engine_ops *ops = engine->ops;
    const uint64_t steps = percl_plan_batches(&p->plan);
    percl_tally tallies[PERCL_TRIAL_MODELS] = {{0}};
    for (uint64_t epoch = 0; epoch < 2; epoch++) {
        if (setup) {
            setup->least_team = 1 + epoch;
        }
        PERCL_TRY(p->plan.ranks > 1
                      ? run_as_rank(engine, epoch * steps, steps, active[epoch], answer->end,
                                    tallies, error)
                      : ops->run(engine, epoch * steps, steps, active[epoch], 0, tallies, error));
    }
    if (p->plan.algorithm != PERCL_POCKET) {
        PERCL_TRY(ops->keep_best(engine, active[0], error));
    }
    for (size_t m = 0; m < p->plan.model_count; m++) {
        PERCL_TRY(ops->read(engine, percl_one(m), PERCL_STATE_BEST, answer->end, error));
        add_changes(answer, p, m);
        *add_part(answer, 1) = tallies[m].loss;
    }
    return PERCL_OK;
}

/* Adds each model's loss and outputs on all rows, and the outputs of the first one's first
 * operation. */
static percl_status infer(percl_engine *engine, const percl_trial_problem *p, Answer *answer,
                          percl_error *error) {
    const size_t models = p->plan.model_count;
    const percl_range all = {0, p->plan.data.rows}, rows[PERCL_TRIAL_MODELS] = {all, all, all};
    percl_score scores[PERCL_TRIAL_MODELS] = {{0}};
    if (p->trial.has_targets && p->trial.algorithm == PERCL_BACKPROP &&
        p->trial.output != PERCL_STEP) {
        PERCL_TRY(engine->ops->evaluate(engine, rows, scores, error));
    }
    percl_query queries[PERCL_TRIAL_MODELS + 1];
    for (size_t q = 0; q <= models; q++) {
        const percl_network *network = p->recipes[q % models].network;
        const size_t operations = q < models ? network->operation_count : 1;
        *add_part(answer, 1) = (float)scores[q % models].loss;
        queries[q] =
            (percl_query){q % models, all, operations,
                          add_part(answer, all.count * percl_buffer_width(network, operations))};
    }
    return engine->ops->outputs(engine, queries, models + 1, error);
}

/* ---- A head ---- */

static percl_head head_of(const percl_trial_problem *p) {
    const bool classifies = p->trial.loss == PERCL_SOFTMAX || p->trial.loss == PERCL_LOGISTIC;
    percl_head head = percl_head_of(p->recipes[0].network,
                                    classifies ? PERCL_TASK_CLASSIFICATION : PERCL_TASK_REGRESSION);
    head.threshold = p->trial.threshold ? 0.4375F : 0;
    head.positive = p->trial.threshold == 2;
    return head;
}

static int ascending(const void *left, const void *right) {
    const float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

/* Turns a row's z into its predictions, and returns its class. */
static size_t predict_row(const percl_head *head, float *values) {
    const bool softmax = head->distribution == PERCL_SHARES_OF_EXP;
    size_t top = 0;
    double sum = 0;
    for (size_t o = 0; o < head->outputs; o++) {
        top = values[o] > values[top] ? o : top;
        sum += exp((double)values[o]);
    }
    for (size_t o = 0; o < head->outputs; o++) {
        values[o] =
            (float)(softmax || head->exponential ? exp((double)values[o]) / (softmax ? sum : 1)
                                                 : percl_activate(head->link, values[o]));
    }
    const float second = values[head->outputs - 1];
    if (head->sorted) {
        qsort(values, head->outputs, sizeof *values, ascending);
    }
    if (head->threshold > 0) {
        return head->positive ? second >= head->threshold : 1 - second < head->threshold;
    }
    return head->outputs > 1 ? top : second >= 0.5F;
}

static percl_status predict_on_reference(percl_engine *engine, const percl_trial_problem *p,
                                         Answer *answer, percl_error *error) {
    const percl_head head = head_of(p);
    const size_t rows = p->plan.data.rows;
    const percl_query z = {0,
                           {0, rows},
                           p->recipes[0].network->operation_count,
                           add_part(answer, rows * head.outputs)};
    PERCL_TRY(engine->ops->outputs(engine, &z, 1, error));
    float *classes = add_part(answer, rows);
    for (size_t row = 0; row < rows; row++) {
        classes[row] = (float)predict_row(&head, z.values + row * head.outputs);
    }
    return PERCL_OK;
}

static percl_status predict_on_device(percl_device_engine *engine, const percl_trial_problem *p,
                                      Answer *answer, percl_error *error) {
    percl_device *device = engine->store.device;
    const percl_head head = head_of(p);
    const size_t counts[2] = {p->plan.data.rows * head.outputs, p->plan.data.rows};
    percl_buffer buffers[2] = {{0}};
    percl_status status = PERCL_OK;
    for (size_t b = 0; b < 2 && status == PERCL_OK; b++) {
        status = percl_buffer_create(device, counts[b] * sizeof(float), "a test's results",
                                     &buffers[b], error);
    }
    if (status == PERCL_OK) {
        status =
            percl_predict_on_device(engine, &head, buffers[0].handle, buffers[1].handle, error);
    }
    for (size_t b = 0; b < 2; b++) {
        status = percl_buffer_receive(device, buffers[b], buffers[b].bytes,
                                      add_part(answer, counts[b]), status, error);
        percl_buffer_release(device, &buffers[b]);
    }
    return status;
}

/* `on_device` is the same engine, or NULL if that is the reference. */
static percl_status solve(percl_engine *engine, percl_device_engine *on_device,
                          const percl_trial_problem *p, Answer *answer, percl_error *error) {
    for (size_t m = 0; m < p->plan.model_count; m++) {
        PERCL_TRY(
            engine->ops->write(engine, percl_one(m), PERCL_STATE_WEIGHTS, p->start[m], error));
    }
    if (p->trial.use == PERCL_USE_HEAD) {
        return on_device ? predict_on_device(on_device, p, answer, error)
                         : predict_on_reference(engine, p, answer, error);
    }
    if (p->trial.use != PERCL_USE_INFERENCE) {
        PERCL_TRY(train(engine, on_device ? &on_device->setup : NULL, p, answer, error));
    }
    return infer(engine, p, answer, error);
}

/* ---- A stepper ----
 *
 * It goes forward on one batch, goes backward on it twice, so that the second gradient must add to
 * the first, and updates. The answer has the outputs, the inputs' gradient and the changes. */

static float output_gradient(const percl_trial_problem *p, size_t index) {
    return (float)(percl_random_uniform(3, (uint32_t)index) - 0.25) / (float)p->plan.batch;
}

static percl_status step_on_reference(const percl_trial_problem *p, Answer *answer,
                                      percl_error *error) {
    const percl_network *network = p->recipes[0].network;
    const size_t count = network->parameters, rows = p->plan.batch;
    PERCL_SCRATCH(scratch);
    double *parameters = NULL;
    percl_unit *units = NULL;
    PERCL_TRY_ALLOCATE(&scratch, parameters, 4 * count, error);
    PERCL_TRY_ALLOCATE(&scratch, units, percl_unit_count(network), error);
    double *gradient = parameters + count, *moments = gradient + count;
    percl_unit *last = units + percl_unit_offset(network, network->operation_count);
    for (size_t i = 0; i < count; i++) {
        parameters[i] = p->start[0][i];
    }
    const percl_reference_model model = {p->recipes, parameters, p->trial.precision};
    const percl_step step = {.strength = 1};
    float *z = add_part(answer, rows * network->outputs);
    float *input_gradient = add_part(answer, rows * network->inputs);
    for (size_t row = 0; row < rows; row++) {
        percl_reference_forward(model, &p->plan.data, row, &step, row, units);
        for (size_t o = 0; o < network->outputs; o++) {
            z[row * network->outputs + o] = (float)last[o].z;
            last[o].delta = 2 * output_gradient(p, row * network->outputs + o);
        }
        percl_reference_backward(model, &p->plan.data, true, units, gradient);
        for (size_t i = 0; i < network->inputs; i++) {
            input_gradient[row * network->inputs + i] = (float)(units[i].delta / 2);
        }
    }
    /* The device does not round the operands of the products that reach the inputs. */
    answer->parts[1].slack =
        ldexp(norm(input_gradient, rows * network->inputs), -PERCL_FRACTION_BITS(model.precision));
    percl_reference_update(p->recipes, &step, gradient, parameters, moments, moments + count);
    for (size_t i = 0; i < count; i++) {
        answer->end[i] = (float)parameters[i];
    }
    add_changes(answer, p, 0);
    return PERCL_OK;
}

static void close_stepper(percl_device_stepper **stepper) {
    percl_device_stepper_close(*stepper);
}

static percl_status step_on_device(percl_device *device, const percl_trial_problem *p,
                                   Answer *answer, percl_error *error) {
    const size_t rows = p->plan.batch;
    PERCL_CLEARED_BY(close_stepper) percl_device_stepper *stepper = NULL;
    PERCL_TRY(percl_device_stepper_open(device, p->recipes, rows, p->setup,
                                        percl_device_engine_open, &stepper, error));
    percl_engine *engine = &stepper->engine->base;
    const percl_buffer x = stepper->buffers[PERCL_INPUTS], z = stepper->buffers[PERCL_OUTPUTS];
    const percl_buffer by_x = stepper->buffers[PERCL_INPUT_GRADIENT];
    PERCL_TRY(engine->ops->write(engine, percl_one(0), PERCL_STATE_WEIGHTS, p->start[0], error));
    PERCL_TRY(percl_buffer_write(device, x, 0, x.bytes, p->plan.data.features, error));
    PERCL_TRY(percl_device_stepper_forward(stepper, x.handle, rows, z.handle, error));
    PERCL_TRY(
        percl_buffer_read(device, z, 0, z.bytes, add_part(answer, z.bytes / sizeof(float)), error));
    for (size_t i = 0; i < z.bytes / sizeof(float); i++) {
        answer->end[i] = output_gradient(p, i);
    }
    PERCL_TRY(percl_buffer_write(device, z, 0, z.bytes, answer->end, error));
    PERCL_TRY(percl_device_stepper_backward(stepper, x.handle, rows, z.handle, NULL, error));
    PERCL_TRY(percl_device_stepper_backward(stepper, x.handle, rows, z.handle, by_x.handle, error));
    PERCL_TRY(percl_buffer_read(device, by_x, 0, by_x.bytes,
                                add_part(answer, by_x.bytes / sizeof(float)), error));
    PERCL_TRY(percl_device_stepper_update(stepper, 1, error));
    PERCL_TRY(engine->ops->read(engine, percl_one(0), PERCL_STATE_WEIGHTS, answer->end, error));
    add_changes(answer, p, 0);
    return PERCL_OK;
}

/* ---- The comparison ---- */

/* A NULL device stands for the reference. The arena gets the answer's values. */
static percl_status find_answer(percl_arena *arena, percl_device *device,
                                const percl_trial_problem *p, Answer *answer, percl_error *error) {
    size_t room = 0;
    for (size_t m = 0; m < p->plan.model_count; m++) {
        const percl_network *network = p->recipes[m].network;
        room += network->parameters + 2 * p->plan.data.rows * percl_widest_buffer(network) + 3;
    }
    *answer = (Answer){0};
    PERCL_TRY_ALLOCATE(arena, answer->values, room, error);
    answer->end = answer->values;
    if (p->trial.use == PERCL_USE_STEPPER) {
        return device ? step_on_device(device, p, answer, error)
                      : step_on_reference(p, answer, error);
    }
    percl_device_engine *on_device = NULL;
    percl_engine *engine = NULL;
    PERCL_TRY(device ? percl_device_engine_open(device, &p->plan, p->setup, &on_device, error)
                     : percl_reference_open(&p->plan, p->trial.precision, &engine, error));
    engine = on_device ? &on_device->base : engine;
    const percl_status status = solve(engine, on_device, p, answer, error);
    engine->ops->close(engine);
    return status;
}

static percl_status compare(percl_device *device, const percl_variant *variant, percl_trial trial,
                            double *largest_error, percl_error *error) {
    bool repeats = true;
    for (uint32_t draw = 0; draw < DRAWS && repeats; draw++) {
        PERCL_SCRATCH(scratch);
        percl_trial_problem *problem = NULL;
        Answer expected, found, again;
        PERCL_TRY(percl_pose_trial(&scratch, device, variant, trial, draw, &problem, error));
        PERCL_TRY(find_answer(&scratch, NULL, problem, &expected, error));
        PERCL_TRY(find_answer(&scratch, device, problem, &found, error));
        *largest_error = largest_error_of(&found, &expected);
        if (*largest_error <= PERCL_TRIAL_TOLERANCE) {
            return PERCL_OK;
        }
        PERCL_TRY(find_answer(&scratch, device, problem, &again, error));
        repeats = largest_error_of(&found, &again) == 0;
    }
    return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                      "%s (driver %s) gave wrong answers in a test of the %s engine's %s kernels; "
                      "update the driver, or use another --device or --kernels",
                      device->info.name, device->info.driver, variant->engine,
                      device->info.kernels);
}

percl_status percl_run_trial(percl_device *device, const percl_variant *variant, percl_trial trial,
                             double *largest_error, percl_error *error) {
    /* The user's cap on memory does not apply to a trial. A CPU gives it two cores, so that three
     * models must queue for them. */
    const size_t memory_limit = device->memory_limit;
    const percl_cores cores = device->cores;
    const size_t two = percl_min(cores.usable, 2);
    device->memory_limit = SIZE_MAX;
    device->cores = (percl_cores){.usable = two, .for_teams = two, .fixed = true};
    const percl_status status = compare(device, variant, trial, largest_error, error);
    device->memory_limit = memory_limit;
    device->cores = cores;
    return status;
}
