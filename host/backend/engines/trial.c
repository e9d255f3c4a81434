/* Solving a trial's problem on a device and on the reference, and comparing the answers. */
#include "backend/engines/trial.h"

#include "backend/engines/trial_answer.h"
#include "backend/reference/reference.h"

/* Right kernels can miss by chance. A z that lies almost at a ReLU's kink may fall on the other
 * side in float32, as may a value almost halfway between two narrow numbers, and training then
 * spreads the difference. So a miss is tried again from other first weights, up to DRAWS times. A
 * faulty kernel misses from all of them. A fault that comes and goes would not, so the device must
 * also repeat each miss exactly. */
enum { DRAWS = 8 };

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
                          percl_answer *answer, percl_error *error) {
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
        percl_add_changes(answer, p, m);
        *percl_add_part(answer, 1) = tallies[m].loss;
    }
    return PERCL_OK;
}

/* Adds each model's loss and outputs on all rows, and the outputs of the first one's first
 * operation. */
static percl_status infer(percl_engine *engine, const percl_trial_problem *p, percl_answer *answer,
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
        const size_t m = q < models ? q : 0;
        const percl_network *network = p->recipes[m].network;
        const size_t operations = q < models ? network->operation_count : 1;
        *percl_add_part(answer, 1) = (float)scores[m].loss;
        queries[q] = (percl_query){
            m, all, operations,
            percl_add_part(answer, all.count * percl_buffer_width(network, operations))};
    }
    return engine->ops->outputs(engine, queries, models + 1, error);
}

/* `on_device` is the same engine, or NULL if that is the reference. */
static percl_status solve(percl_engine *engine, percl_device_engine *on_device,
                          const percl_trial_problem *p, percl_answer *answer, percl_error *error) {
    for (size_t m = 0; m < p->plan.model_count; m++) {
        PERCL_TRY(
            engine->ops->write(engine, percl_one(m), PERCL_STATE_WEIGHTS, p->start[m], error));
    }
    if (p->trial.use != PERCL_USE_INFERENCE) {
        PERCL_TRY(train(engine, on_device ? &on_device->setup : NULL, p, answer, error));
    }
    return infer(engine, p, answer, error);
}

/* ---- The comparison ---- */

/* A NULL device stands for the reference. The arena gets the answer's values. */
static percl_status find_answer(percl_arena *arena, percl_device *device,
                                const percl_trial_problem *p, percl_answer *answer,
                                percl_error *error) {
    size_t room = 0;
    for (size_t m = 0; m < p->plan.model_count; m++) {
        const percl_network *network = p->recipes[m].network;
        room += network->parameters + 4 * p->plan.data.rows * percl_widest_buffer(network) + 3;
    }
    *answer = (percl_answer){0};
    PERCL_TRY_ALLOCATE(arena, answer->values, room, error);
    answer->end = answer->values;
    if (p->trial.use == PERCL_USE_STEPPER || p->trial.use == PERCL_USE_HEAD) {
        return percl_answer_for_caller(device, p, answer, error);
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
        percl_answer expected, found, again;
        PERCL_TRY(percl_pose_trial(&scratch, device, variant, trial, draw, &problem, error));
        PERCL_TRY(find_answer(&scratch, NULL, problem, &expected, error));
        PERCL_TRY(find_answer(&scratch, device, problem, &found, error));
        *largest_error = percl_largest_error_of(&found, &expected);
        if (*largest_error <= PERCL_TRIAL_TOLERANCE) {
            return PERCL_OK;
        }
        PERCL_TRY(find_answer(&scratch, device, problem, &again, error));
        repeats = percl_largest_error_of(&found, &again) == 0;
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
