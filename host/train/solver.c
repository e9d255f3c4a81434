#include "train/solver.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "base/sizes.h"

struct percl_objective {
    percl_engine *engine;
};

static percl_status set_weights(percl_engine *engine, const float *parameters, percl_error *error) {
    return engine->ops->write(engine, percl_one(0), PERCL_STATE_WEIGHTS, parameters, error);
}

percl_status percl_objective_at(percl_objective *objective, const float *parameters, double *value,
                                float *gradient, percl_error *error) {
    if (!objective || !parameters || !value || !gradient) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_objective_at was given NULL");
    }
    percl_engine *engine = objective->engine;
    const percl_recipe *recipe = &engine->plan->models[0];
    percl_tally tally = {0};
    PERCL_TRY(set_weights(engine, parameters, error));
    PERCL_TRY(engine->ops->gradient(engine, 0, 0, true, gradient, &tally, error));
    *value = percl_tally_loss(&tally) / (double)recipe->train.count +
             percl_penalties(recipe, parameters);
    return PERCL_OK;
}

static percl_status solve(percl_solver solver, percl_engine *engine, float *parameters,
                          percl_error *error) {
    PERCL_TRY(engine->ops->read(engine, percl_one(0), PERCL_STATE_WEIGHTS, parameters, error));
    const int stopped = solver.solve(&(percl_objective){engine}, parameters,
                                     engine->plan->models[0].network->parameters, solver.context);
    PERCL_TRY(set_weights(engine, parameters, error));
    return stopped ? PERCL_FAIL(error, PERCL_ERROR_INTERRUPTED, "the solver stopped") : PERCL_OK;
}

percl_status percl_run_solver(percl_solver solver, const percl_job_inputs *inputs, percl_run *run,
                              double *seconds, percl_error *error) {
    const percl_plan *plan = &run->models.plan;
    if (inputs->ranks || inputs->request.checkpoint || inputs->request.time_limit > 0 ||
        plan->model_count != 1 || plan->algorithm != PERCL_BACKPROP ||
        percl_plan_batches(plan) != 1) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a solver trains one network on a full batch; leave out sweeps, folds, "
                          "ensembles, checkpoints, a time limit, ranks and the perceptron rule");
    }
    float *parameters = percl_allocate(plan->models[0].network->parameters, sizeof *parameters);
    if (!parameters) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const double start = percl_now();
    const percl_status status = solve(solver, run->engine, parameters, error);
    *seconds = percl_now() - start;
    free(parameters);
    return status;
}
