#include "train/results.h"

#include "base/error.h"
#include "base/sizes.h"
#include "train/measure/metrics.h"

#include <math.h>
#include <string.h>

static percl_result describe(const percl_recipe *recipe, const percl_hidden *hidden,
                             const percl_outcome *outcome) {
    return (percl_result){
        .size = sizeof(percl_result),
        .hidden_layers = hidden->count,
        .hidden = hidden->widths,
        .lr = recipe->lr,
        .l2 = recipe->l2,
        .l1 = recipe->l1,
        .weight_elimination = recipe->weight_elimination,
        .weight_decay = recipe->weight_decay,
        .dropout = recipe->dropout,
        .seed = recipe->seed,
        .engine = outcome->engine,
        .epochs = outcome->epochs,
        .best_epoch = outcome->best_epoch,
        .diverged_epoch = outcome->diverged_epoch,
        .updates = outcome->updates,
        .converged = outcome->converged,
        .train = &outcome->metrics[PERCL_ON_TRAIN],
        .threshold = outcome->threshold,
    };
}

static void add_curves(const percl_curves *curves, size_t candidate, percl_task task,
                       percl_result *result) {
    result->curve_epochs = curves->epochs;
    result->curve_loss = percl_curve(curves, candidate, PERCL_CURVE_LOSS);
    while (result->points < curves->points && curves->epochs[result->points] <= result->epochs &&
           isfinite(result->curve_loss[result->points])) {
        result->points++;
    }
    if (result->validation) {
        result->curve_validation_loss = percl_curve(curves, candidate, PERCL_CURVE_VALIDATION_LOSS);
    }
    if (result->validation && task != PERCL_TASK_REGRESSION) {
        result->curve_validation_accuracy = percl_curve(curves, candidate, PERCL_CURVE_ACCURACY);
    }
}

/* Those of the most independent rows that were measured. */
static const percl_metrics *ranking_metrics(const percl_result *result, const char **name) {
    const percl_metrics *held_out[] = {result->cross_validation, result->validation, result->test};
    static const char *const names[] = {"cross-validation", "validation", "test"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (held_out[i] && held_out[i]->rows > 0) {
            *name = names[i];
            return held_out[i];
        }
    }
    return result->train;
}

static int by_rank(const void *left, const void *right) {
    const percl_ranked *a = left, *b = right;
    const int diverged = (a->result.diverged_epoch != 0) - (b->result.diverged_epoch != 0);
    const int cost = (a->cost > b->cost) - (a->cost < b->cost);
    const int order = (a->candidate > b->candidate) - (a->candidate < b->candidate);
    return diverged ? diverged : cost ? cost : order;
}

static percl_status report_divergence(uint64_t epoch, double lr, size_t candidates,
                                      percl_error *error) {
    return PERCL_FAIL(error, PERCL_ERROR_DIVERGED,
                      "training diverged by epoch %zu%s: the loss or a weight overflowed at the "
                      "rate %g; use a lower --lr",
                      (size_t)epoch, candidates > 1 ? " in this model" : "", lr);
}

percl_status percl_rank_outcomes(const percl_settings *settings, percl_measure by, percl_task task,
                                 bool tested, const percl_candidates *candidates,
                                 percl_outcomes *outcomes, const percl_curves *curves,
                                 percl_ranking *ranking, percl_error *error) {
    const size_t count = candidates->count;
    ranking->list = ranking->list ? ranking->list : percl_allocate(count, sizeof *ranking->list);
    if (!ranking->list) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    ranking->count = count;
    for (size_t c = 0; c < count; c++) {
        percl_outcome *outcome = &outcomes->list[c];
        for (size_t kind = 0; kind < PERCL_ROW_KINDS; kind++) {
            outcome->metrics[kind].constant_guess = &outcome->guesses[kind];
        }
        percl_result result =
            describe(&candidates->recipes[c], &percl_network_of(candidates, c)->hidden, outcome);
        result.validation =
            settings->validation > 0 ? &outcome->metrics[PERCL_ON_VALIDATION] : NULL;
        result.cross_validation = settings->folds > 0 ? &outcome->metrics[PERCL_ON_FOLDS] : NULL;
        result.test = tested ? &outcome->metrics[PERCL_ON_TEST] : NULL;
        add_curves(curves, c, task, &result);
        const percl_metrics *held_out = ranking_metrics(&result, &ranking->ranked_on);
        const double value =
            percl_metric(outcome->at_best_epoch.rows ? &outcome->at_best_epoch : held_out, by);
        /* fmin turns NaN into infinity, which ranks last. */
        ranking->list[c] = (percl_ranked){
            result, c, fmin(percl_measures[by].higher_is_better ? -value : value, INFINITY)};
    }
    qsort(ranking->list, count, sizeof *ranking->list, by_rank);
    const percl_result *best = &ranking->list[0].result;
    if (best->diverged_epoch && count > 1) {
        return PERCL_FAIL(error, PERCL_ERROR_DIVERGED,
                          "training diverged in all %zu models, one of them by epoch %zu; use a "
                          "lower --lr",
                          count, (size_t)best->diverged_epoch);
    }
    return best->diverged_epoch ? report_divergence(best->diverged_epoch, best->lr, count, error)
                                : PERCL_OK;
}

percl_status percl_outcome_model(const percl_candidates *candidates, const percl_outcomes *outcomes,
                                 size_t candidate, size_t members, const percl_encoder *encoder,
                                 percl_model **model, percl_error *error) {
    const percl_recipe *recipe = &candidates->recipes[candidate];
    const percl_outcome *outcome = &outcomes->list[candidate];
    if (outcome->diverged_epoch) {
        return report_divergence(outcome->diverged_epoch, recipe->lr, candidates->count, error);
    }
    const size_t bytes = members * recipe->network->parameters * sizeof(float);
    percl_model *made = NULL;
    PERCL_TRY(percl_model_assemble(&recipe->network->architecture, encoder, members, &made, error));
    memcpy(made->parameters, outcomes->parameters[candidate], bytes);
    made->optimizer = recipe->optimizer;
    made->info.threshold = outcome->threshold;
    made->info.positive = outcomes->positive;
    made->chose_positive = made->info.classes == 2;
    made->steps = outcome->steps;
    if (outcomes->moments) {
        made->moments = percl_allocate(2, bytes);
        if (!made->moments) {
            percl_model_free(made);
            return PERCL_OUT_OF_MEMORY(error);
        }
        memcpy(made->moments, outcomes->moments, 2 * bytes);
    }
    *model = made;
    return PERCL_OK;
}
