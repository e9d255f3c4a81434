/* Ranking the candidates, and handing out their results and models. */
#include "base/error.h"
#include "base/sizes.h"
#include "train/job.h"

#include <math.h>
#include <string.h>

static percl_result describe(const percl_job *job, size_t index) {
    const percl_candidate *candidate = &job->candidates[index];
    const percl_recipe *recipe = &candidate->recipe;
    const percl_outcome *outcome = &candidate->outcome;
    const percl_counters *counters = &outcome->counters;
    const bool validated = job->settings.validation > 0;
    const bool regression =
        percl_encoder_about(job->layout.parts[0].encoder).task == PERCL_TASK_REGRESSION;
    size_t points = 0;
    while (points < job->points && job->curve_epochs[points] <= counters->epochs &&
           isfinite(percl_job_curve(job, index, PERCL_CURVE_LOSS)[points])) {
        points++;
    }
    return (percl_result){
        .size = sizeof(percl_result),
        .hidden_layers = recipe->network->architecture.layers - 1,
        .hidden = recipe->network->architecture.width + 1,
        .lr = recipe->lr,
        .l2 = recipe->l2,
        .l1 = recipe->l1,
        .weight_elimination = recipe->weight_elimination,
        .weight_decay = recipe->weight_decay,
        .dropout = recipe->dropout,
        .seed = recipe->seed,
        .engine = outcome->engine,
        .epochs = counters->epochs,
        .best_epoch = counters->best_epoch,
        .diverged_epoch = counters->diverged_epoch,
        .updates = counters->updates,
        .converged = counters->converged != 0,
        .train = &outcome->train,
        .validation = validated ? &outcome->validation : NULL,
        .cross_validation = job->settings.folds > 0 ? &outcome->cross_validation : NULL,
        .test = job->test ? &outcome->test : NULL,
        .points = points,
        .curve_epochs = job->curve_epochs,
        .curve_loss = percl_job_curve(job, index, PERCL_CURVE_LOSS),
        .curve_validation_loss =
            validated ? percl_job_curve(job, index, PERCL_CURVE_VALIDATION_LOSS) : NULL,
        .curve_validation_accuracy =
            validated && !regression ? percl_job_curve(job, index, PERCL_CURVE_ACCURACY) : NULL,
    };
}

/* The loss on the most independent rows that were measured. */
static double ranking_loss(const percl_result *result, const char **name) {
    const percl_metrics *held_out[] = {result->cross_validation, result->validation, result->test};
    static const char *const names[] = {"cross-validation", "validation", "test"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (held_out[i] && held_out[i]->rows > 0) {
            *name = names[i];
            return held_out[i]->loss;
        }
    }
    return result->train->loss;
}

static int by_rank(const void *left, const void *right) {
    const percl_candidate *a = *(percl_candidate *const *)left;
    const percl_candidate *b = *(percl_candidate *const *)right;
    const int diverged = (a->result.diverged_epoch != 0) - (b->result.diverged_epoch != 0);
    const int loss = (a->rank_key > b->rank_key) - (a->rank_key < b->rank_key);
    return diverged ? diverged : loss ? loss : (a > b) - (a < b);
}

static percl_status report_divergence(const percl_job *job, const percl_result *result,
                                      percl_error *error) {
    return PERCL_FAIL(error, PERCL_ERROR_DIVERGED,
                      "training diverged by epoch %zu%s: the loss or a weight overflowed at the "
                      "rate %g; use a lower --lr",
                      (size_t)result->diverged_epoch,
                      job->settings.candidates > 1 ? " in this model" : "", result->lr);
}

percl_status percl_job_rank(percl_job *job, percl_error *error) {
    const size_t count = job->settings.candidates;
    job->ranking = percl_allocate(count, sizeof(percl_candidate *));
    if (!job->ranking) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t c = 0; c < count; c++) {
        percl_candidate *candidate = job->ranking[c] = &job->candidates[c];
        candidate->result = describe(job, c);
        candidate->rank_key =
            fmin(ranking_loss(&candidate->result, &job->info.ranked_on), INFINITY);
    }
    qsort(job->ranking, count, sizeof(percl_candidate *), by_rank);
    job->info.results = count;
    const percl_result *best = &job->ranking[0]->result;
    if (best->diverged_epoch && count > 1) {
        return PERCL_FAIL(error, PERCL_ERROR_DIVERGED,
                          "training diverged in all %zu models, one of them by epoch %zu; use a "
                          "lower --lr",
                          count, (size_t)best->diverged_epoch);
    }
    return best->diverged_epoch ? report_divergence(job, best, error) : PERCL_OK;
}

const percl_job_info *percl_job_about(const percl_job *job) {
    return job ? &job->info : NULL;
}

const percl_result *percl_job_result(const percl_job *job, size_t rank) {
    return job && rank < job->info.results ? &job->ranking[rank]->result : NULL;
}

percl_status percl_job_model(const percl_job *job, size_t rank, percl_model **model,
                             percl_error *error) {
    const percl_result *result = percl_job_result(job, rank);
    if (model) {
        *model = NULL;
    }
    if (!result || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the job has no model of rank %zu", rank);
    }
    if (result->diverged_epoch) {
        return report_divergence(job, result, error);
    }
    const percl_candidate *candidate = job->ranking[rank];
    const percl_network *network = candidate->recipe.network;
    const size_t bytes = job->settings.members * network->parameters * sizeof(float);
    percl_model *made = NULL;
    PERCL_TRY(percl_model_assemble(&network->architecture, job->layout.parts[0].encoder,
                                   job->settings.members, &made, error));
    memcpy(made->parameters, candidate->parameters, bytes);
    made->optimizer = candidate->recipe.optimizer;
    made->steps = candidate->outcome.steps;
    if (job->moments) {
        made->moments = percl_allocate(2, bytes);
        if (!made->moments) {
            percl_model_free(made);
            return PERCL_OUT_OF_MEMORY(error);
        }
        memcpy(made->moments, job->moments, 2 * bytes);
    }
    *model = made;
    return PERCL_OK;
}
