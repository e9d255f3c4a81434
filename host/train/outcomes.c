#include "train/outcomes.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "train/measure/metrics.h"
#include "train/ranks.h"
#include "train/state.h"

#include <string.h>

static bool has_best_epoch(const percl_settings *settings, const percl_record *record) {
    return percl_keeps_best(settings) && record->best_epoch > 0;
}

/* A model ends with the weights of its best epoch, or of its pocket, where it kept those. */
static percl_status restore_final_weights(percl_engine *engine, const percl_settings *settings,
                                          const percl_record *records, percl_error *error) {
    const size_t count = engine->plan->model_count;
    bool *chosen = percl_allocate(count, sizeof *chosen);
    if (!chosen) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t m = 0; m < count; m++) {
        chosen[m] = has_best_epoch(settings, &records[m]) ||
                    (settings->algorithm == PERCL_POCKET && !records[m].converged);
    }
    const percl_status status = percl_restore_best(engine, chosen, error);
    free(chosen);
    return status;
}

typedef struct {
    const percl_candidates *candidates;
    const percl_model_list *models;
    percl_outcomes *outcomes;
    size_t moment; /* 0 or 1: the one being read */
} destination;

/* The model that is kept loses the weights of the matrix's zero columns. */
static void keep_weights(void *context, size_t model, float *values) {
    const destination *to = context;
    const size_t candidate = to->models->owned[model / to->models->each];
    const size_t member = model % to->models->each;
    const percl_network *network = to->candidates->recipes[candidate].network;
    if (member < to->models->members) {
        percl_copy_tensors(to->models->recipes[model].network, values, network,
                           network->tensor_count,
                           to->outcomes->parameters[candidate] + member * network->parameters);
    } else {
        const size_t count = to->models->recipes[model].network->parameters;
        memcpy(to->outcomes->fold_parameters[candidate] + (member - to->models->members) * count,
               values, count * sizeof *values);
    }
}

static void keep_moment(void *context, size_t member, float *values) {
    const destination *to = context;
    const percl_network *network = to->candidates->recipes[0].network;
    percl_copy_tensors(to->models->recipes[member].network, values, network, network->tensor_count,
                       to->outcomes->moments + (2 * member + to->moment) * network->parameters);
}

static percl_status read_moments(percl_engine *engine, destination *to, percl_error *error) {
    const percl_recipe *recipe = &to->candidates->recipes[0];
    const percl_range members = {0, to->models->members};
    to->outcomes->moments =
        percl_allocate(recipe->network->parameters, 2 * members.count * sizeof(float));
    if (!to->outcomes->moments) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (; to->moment < percl_optimizers[recipe->optimizer].moments; to->moment++) {
        const percl_state_part part = to->moment ? PERCL_STATE_MOMENT2 : PERCL_STATE_MOMENT1;
        PERCL_TRY(percl_read_state(engine, members, part, keep_moment, to, error));
    }
    return PERCL_OK;
}

/* `records` are those of one candidate's models. */
static void summarise(const percl_settings *settings, const percl_model_list *models,
                      const percl_record *records, percl_outcome *outcome) {
    for (size_t m = 0; m < models->each; m++) {
        const percl_record *record = &records[m];
        outcome->diverged_epoch = percl_max(outcome->diverged_epoch, record->diverged_epoch);
        if (m < models->members) {
            const uint64_t best =
                has_best_epoch(settings, record) ? record->best_epoch : record->epochs;
            outcome->epochs = percl_max(outcome->epochs, record->epochs);
            outcome->best_epoch = percl_max(outcome->best_epoch, best);
            outcome->updates = record->updates;
            outcome->converged = record->converged;
        }
    }
    outcome->steps =
        models->recipes[0].prior_steps +
        outcome->epochs * percl_divide_up(models->recipes[0].train.count, models->plan.batch);
    for (size_t kind = 0; kind < PERCL_ROW_KINDS; kind++) {
        outcome->metrics[kind] = outcome->guesses[kind] = percl_no_metrics();
    }
    outcome->metrics[PERCL_ON_TRAIN].rows = models->parts[0].train.count;
    outcome->metrics[PERCL_ON_TRAIN].loss = records[0].loss;
}

static size_t parameters_of(const percl_candidates *candidates, size_t candidate, size_t members) {
    return percl_times(candidates->recipes[candidate].network->parameters, members);
}

static size_t fold_parameters_of(const percl_candidates *candidates, size_t candidate,
                                 const percl_model_list *models) {
    const percl_shared_network *shared = percl_network_of(candidates, candidate);
    return percl_times((shared->padded ? shared->padded : shared->network)->parameters,
                       models->each - models->members);
}

static percl_status allocate_outcomes(const percl_candidates *candidates,
                                      const percl_model_list *models, percl_outcomes *outcomes,
                                      percl_error *error) {
    outcomes->list = percl_allocate(candidates->count, sizeof *outcomes->list);
    outcomes->parameters = percl_allocate(candidates->count, sizeof *outcomes->parameters);
    outcomes->fold_parameters =
        percl_allocate(candidates->count, sizeof *outcomes->fold_parameters);
    if (!outcomes->list || !outcomes->parameters || !outcomes->fold_parameters) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    outcomes->count = candidates->count;
    for (size_t c = 0; c < candidates->count; c++) {
        outcomes->parameters[c] =
            percl_allocate(parameters_of(candidates, c, models->members), sizeof(float));
        outcomes->fold_parameters[c] =
            percl_allocate(fold_parameters_of(candidates, c, models), sizeof(float));
        if (!outcomes->parameters[c] || !outcomes->fold_parameters[c]) {
            return PERCL_OUT_OF_MEMORY(error);
        }
    }
    return PERCL_OK;
}

percl_status percl_collect_outcomes(percl_engine *engine, const percl_settings *settings,
                                    const percl_candidates *candidates,
                                    const percl_model_list *models, const percl_history *history,
                                    percl_outcomes *outcomes, percl_error *error) {
    PERCL_TRY(allocate_outcomes(candidates, models, outcomes, error));
    if (models->owned_count == 0) {
        return PERCL_OK;
    }
    destination to = {candidates, models, outcomes, 0};
    PERCL_TRY(restore_final_weights(engine, settings, history->records, error));
    PERCL_TRY(percl_read_state(engine, percl_all_models(engine), PERCL_STATE_WEIGHTS, keep_weights,
                               &to, error));
    for (size_t owned = 0; owned < models->owned_count; owned++) {
        const size_t c = models->owned[owned], first = owned * models->each;
        percl_outcome *outcome = &outcomes->list[c];
        summarise(settings, models, history->records + first, outcome);
        if (!outcome->diverged_epoch &&
            !percl_all_finite(outcomes->parameters[c],
                              parameters_of(candidates, c, models->members))) {
            outcome->diverged_epoch = percl_max(outcome->epochs, 1);
        }
        percl_format(outcome->engine, sizeof outcome->engine, "%s",
                     engine->ops->name(engine, first));
    }
    const bool trains_on = candidates->count == 1 && settings->algorithm == PERCL_BACKPROP;
    return trains_on ? read_moments(engine, &to, error) : PERCL_OK;
}

percl_status percl_share_outcomes(const percl_ranks *ranks, percl_outcomes *outcomes,
                                  percl_error *error) {
    percl_status status = PERCL_OK;
    for (size_t c = 0; ranks && c < outcomes->count; c++) {
        status = percl_ranks_broadcast(ranks, &outcomes->list[c], sizeof *outcomes->list,
                                       percl_owning_rank(ranks, c), status, error);
    }
    return status;
}

percl_status percl_share_weights(const percl_ranks *ranks, const percl_candidates *candidates,
                                 const percl_model_list *models, percl_outcomes *outcomes,
                                 percl_history *history, percl_error *error) {
    if (!ranks) {
        return PERCL_OK;
    }
    const percl_curves *curves = &history->curves;
    percl_leave_one_out *left = &history->leave_one_out;
    const size_t values = left->slots * left->outputs;
    percl_status status =
        percl_ranks_broadcast(ranks, &left->epochs, sizeof left->epochs, 0, PERCL_OK, error);
    for (size_t c = 0; c < candidates->count; c++) {
        const size_t root = percl_owning_rank(ranks, c);
        status = percl_ranks_broadcast(
            ranks, outcomes->parameters[c],
            parameters_of(candidates, c, models->members) * sizeof(float), root, status, error);
        status = percl_ranks_broadcast(ranks, outcomes->fold_parameters[c],
                                       fold_parameters_of(candidates, c, models) * sizeof(float),
                                       root, status, error);
        status = percl_ranks_broadcast(ranks, percl_curve(curves, c, 0),
                                       PERCL_CURVES * curves->points * sizeof(double), root, status,
                                       error);
        if (values > 0) {
            status = percl_ranks_broadcast(ranks, left->z + c * values, values * sizeof(float),
                                           root, status, error);
        }
    }
    return status;
}

void percl_outcomes_free(percl_outcomes *outcomes) {
    for (size_t c = 0; c < outcomes->count; c++) {
        free(outcomes->parameters[c]);
        free(outcomes->fold_parameters[c]);
    }
    free(outcomes->fold_parameters);
    free(outcomes->parameters);
    free(outcomes->list);
    free(outcomes->moments);
}
