/* A caller's optimiser, such as L-BFGS, can take the place of the epochs. The engine then only
 * computes the objective and its gradient. */
#include "base/os/clock.h"
#include "train/job.h"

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

percl_status percl_run_solver(percl_job *job, percl_error *error) {
    percl_engine *engine = job->engine;
    if (job->ranks || job->request.checkpoint || job->request.time_limit > 0 ||
        job->learner_count != 1 || job->round.plan.algorithm != PERCL_BACKPROP ||
        percl_plan_batches(&job->round.plan) != 1) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a solver trains one network on a full batch; leave out sweeps, folds, "
                          "ensembles, checkpoints, a time limit, ranks and the perceptron rule");
    }
    const size_t count = job->round.recipes->network->parameters;
    float *parameters = NULL;
    PERCL_TRY_ALLOCATE(&job->arena, parameters, count, error);
    const double start = percl_now();
    PERCL_TRY(engine->ops->read(engine, percl_one(0), PERCL_STATE_WEIGHTS, parameters, error));
    const int stopped =
        job->solver(&(percl_objective){engine}, parameters, count, job->solver_context);
    job->info.train_seconds = percl_now() - start;
    PERCL_TRY(set_weights(engine, parameters, error));
    PERCL_TRY(percl_end_round(job, error));
    return stopped ? PERCL_FAIL(error, PERCL_ERROR_INTERRUPTED, "the solver stopped") : PERCL_OK;
}
