/* What training made of each candidate: its final weights, its place in the ranking, and the model
 * that a caller gets. */
#include "base/text.h"
#include "train/job.h"
#include "train/measure/meter.h"
#include "train/state.h"

#include <math.h>
#include <string.h>

static size_t padded_size(const percl_job *job, size_t candidate) {
    return job->candidates.padded[candidate]->parameters;
}

static bool has_best_epoch(const percl_job *job, size_t model) {
    return job->plan.keeps_best && job->history.records[model].best_epoch > 0;
}

/* A model ends with the weights of its best epoch, or of its pocket, where it kept those. */
static bool ends_with_best(const percl_job *job, size_t model) {
    return has_best_epoch(job, model) ||
           (job->plan.algorithm == PERCL_POCKET && !job->history.records[model].converged);
}

/* Copies between the job's weights and the engine's. From the engine's best weights it takes only
 * those that their models end with. */
static percl_status copy_weights(const percl_job *job, percl_state_part part, bool to_engine,
                                 percl_error *error) {
    percl_state_visit visit = {job->engine, part, .writes = to_engine};
    while (percl_visit_next(&visit, error)) {
        const size_t count = visit.network->parameters;
        float *own =
            job->weights[job->owned[visit.model / job->each]] + visit.model % job->each * count;
        if (to_engine) {
            memcpy(visit.values, own, count * sizeof *own);
        } else if (part != PERCL_STATE_BEST || ends_with_best(job, visit.model)) {
            memcpy(own, visit.values, count * sizeof *own);
        }
    }
    return visit.status;
}

static percl_status read_final_weights(percl_job *job, percl_error *error) {
    PERCL_TRY(copy_weights(job, PERCL_STATE_WEIGHTS, false, error));
    for (size_t m = 0; m < job->plan.model_count; m++) {
        if (ends_with_best(job, m)) {
            PERCL_TRY(copy_weights(job, PERCL_STATE_BEST, false, error));
            return copy_weights(job, PERCL_STATE_WEIGHTS, true, error);
        }
    }
    return PERCL_OK;
}

void percl_copy_final_weights(const percl_job *job, size_t candidate, size_t model,
                              const percl_network *network, float *values) {
    const percl_network *padded = job->candidates.padded[candidate];
    percl_copy_tensors(padded, job->weights[candidate] + model * padded->parameters, network,
                       network->tensor_count, values);
}

/* A lone candidate's model keeps its optimiser's state, so that it can be trained further. */
static percl_status read_moments(percl_job *job, percl_error *error) {
    const percl_recipe *recipe = job->candidates.recipes;
    const percl_network *network = recipe->network;
    PERCL_TRY_ALLOCATE(&job->arena, job->moments,
                       percl_times(network->parameters, 2 * job->members), error);
    for (size_t moment = 0; moment < percl_optimizers[recipe->optimizer].moments; moment++) {
        percl_state_visit visit = {job->engine, percl_moment_part(moment), .writes = false};
        while (percl_visit_next(&visit, error)) {
            if (visit.model < job->members) {
                percl_copy_tensors(visit.network, visit.values, network, network->tensor_count,
                                   job->moments + (2 * visit.model + moment) * network->parameters);
            }
        }
        PERCL_TRY(visit.status);
    }
    return PERCL_OK;
}

/* Fills in all but the pointers and the measures. Each epoch is the greatest among the members. */
static void summarise(const percl_job *job, size_t owned) {
    const size_t candidate = job->owned[owned], first = owned * job->each;
    const percl_recipe *recipe = &job->candidates.recipes[candidate];
    percl_outcome *outcome = &job->outcomes[candidate];
    percl_result *result = &outcome->result;
#define FROM_RECIPE(type, field, name) .field = recipe->field,
    *result = (percl_result){.size = sizeof *result,
                             .seed = recipe->seed,
                             .threshold = job->threshold,
                             PERCL_SWEPT_SETTINGS(FROM_RECIPE)};
    for (size_t m = first; m < first + job->each; m++) {
        const percl_record *record = &job->history.records[m];
        result->diverged_epoch = percl_max(result->diverged_epoch, record->diverged_epoch);
        if (m < first + job->members) {
            const uint64_t best = has_best_epoch(job, m) ? record->best_epoch : record->epochs;
            result->epochs = percl_max(result->epochs, record->epochs);
            result->best_epoch = percl_max(result->best_epoch, best);
            result->updates = record->updates;
            result->converged = record->converged;
        }
    }
    if (!result->diverged_epoch &&
        !percl_all_finite(job->weights[candidate], job->members * padded_size(job, candidate))) {
        result->diverged_epoch = percl_max(result->epochs, 1);
    }
    outcome->steps = recipe->prior_steps +
                     result->epochs * percl_divide_up(job->recipes->train.count, job->plan.batch);
    for (size_t kind = 0; kind < PERCL_ROW_KINDS; kind++) {
        outcome->metrics[kind] = outcome->guesses[kind] = percl_no_metrics();
    }
    outcome->metrics[PERCL_ON_TRAIN].rows = job->rows.parts[0].train.count;
    outcome->metrics[PERCL_ON_TRAIN].loss = job->history.records[first].loss;
    percl_format(outcome->engine, sizeof outcome->engine, "%s",
                 job->engine->ops->name(job->engine, first));
}

/* How many measures of single targets a candidate has, on all kinds of rows. */
static size_t count_by_target(const percl_job *job) {
    const percl_schema *schema = &job->rows.parts->encoder->schema;
    return schema->task == PERCL_TASK_REGRESSION
               ? schema->targets * PERCL_TARGET_MEASURES * PERCL_ROW_KINDS
               : 0;
}

double *percl_by_target(const percl_job *job, size_t candidate, size_t kind) {
    const size_t each = count_by_target(job) / PERCL_ROW_KINDS;
    return each ? job->by_target + (candidate * PERCL_ROW_KINDS + kind) * each : NULL;
}

static percl_status collect_owned(percl_job *job, percl_error *error) {
    const size_t count = job->candidates.count;
    PERCL_TRY_ALLOCATE(&job->arena, job->outcomes, count, error);
    PERCL_TRY_ALLOCATE(&job->arena, job->ranked, count, error);
    PERCL_TRY_ALLOCATE(&job->arena, job->weights, count, error);
    PERCL_TRY_ALLOCATE(&job->arena, job->by_target, count * count_by_target(job), error);
    for (size_t i = 0; i < count * count_by_target(job); i++) {
        job->by_target[i] = NAN;
    }
    for (size_t c = 0; c < count; c++) {
        PERCL_TRY_ALLOCATE(&job->arena, job->weights[c],
                           percl_times(padded_size(job, c), job->each), error);
    }
    if (job->owned_count == 0) {
        return PERCL_OK;
    }
    PERCL_TRY(read_final_weights(job, error));
    for (size_t owned = 0; owned < job->owned_count; owned++) {
        summarise(job, owned);
    }
    return count == 1 && job->plan.algorithm == PERCL_BACKPROP ? read_moments(job, error)
                                                               : PERCL_OK;
}

/* Every rank gets the weights, curves and validation outputs of the others' candidates. */
static percl_status share_arrays(percl_job *job, percl_error *error) {
    const percl_ranks *ranks = job->ranks;
    percl_leave_one_out *left = &job->leave_one_out;
    const size_t values = left->slots * job->setup.outputs;
    percl_status status =
        percl_ranks_broadcast(ranks, &left->epochs, sizeof left->epochs, 0, PERCL_OK, error);
    for (size_t c = 0; c < job->candidates.count; c++) {
        const size_t root = percl_owning_rank(ranks, c);
        status = percl_ranks_broadcast(ranks, job->weights[c],
                                       job->each * padded_size(job, c) * sizeof(float), root,
                                       status, error);
        status = percl_ranks_broadcast(ranks, percl_curve(&job->history, c, 0),
                                       PERCL_CURVES * job->history.points * sizeof(double), root,
                                       status, error);
        if (values > 0) {
            status = percl_ranks_broadcast(ranks, left->z + c * values, values * sizeof(float),
                                           root, status, error);
        }
    }
    return status;
}

percl_status percl_collect_results(percl_job *job, percl_error *error) {
    PERCL_TRY(percl_ranks_agree(job->ranks, collect_owned(job, error), error));
    PERCL_TRY(job->ranks ? share_arrays(job, error) : PERCL_OK);
    return percl_rank_results(job, error);
}

static void set_pointers(const percl_job *job, size_t candidate) {
    const percl_history *history = &job->history;
    const percl_architecture *network = &job->candidates.recipes[candidate].network->architecture;
    const bool validated = job->setup.settings.validation > 0;
    percl_outcome *outcome = &job->outcomes[candidate];
    for (size_t kind = 0; kind < PERCL_ROW_KINDS; kind++) {
        outcome->metrics[kind].constant_guess = &outcome->guesses[kind];
        percl_link_targets(&outcome->metrics[kind], percl_by_target(job, candidate, kind),
                           job->rows.parts->encoder->schema.targets);
    }
    percl_result *result = &outcome->result;
    result->hidden_layers = network->layers - 1;
    result->hidden = network->width + 1;
    result->engine = outcome->engine;
    result->train = &outcome->metrics[PERCL_ON_TRAIN];
    result->validation = validated ? &outcome->metrics[PERCL_ON_VALIDATION] : NULL;
    result->cross_validation = job->rows.part_count > 1 ? &outcome->metrics[PERCL_ON_FOLDS] : NULL;
    result->test = job->test ? &outcome->metrics[PERCL_ON_TEST] : NULL;
    result->curve_epochs = history->epochs;
    result->curve_loss = percl_curve(history, candidate, PERCL_CURVE_LOSS);
    result->curve_validation_loss =
        validated ? percl_curve(history, candidate, PERCL_CURVE_VALIDATION_LOSS) : NULL;
    result->curve_validation_accuracy =
        validated && job->rows.parts[0].encoder->schema.task != PERCL_TASK_REGRESSION
            ? percl_curve(history, candidate, PERCL_CURVE_ACCURACY)
            : NULL;
    while (result->points < history->points && history->epochs[result->points] <= result->epochs &&
           isfinite(result->curve_loss[result->points])) {
        result->points++;
    }
}

const char *const percl_row_kind_names[] = {"training", "validation", "cross-validation", "test",
                                            NULL};

/* The most independent rows that were measured. */
static percl_row_kind ranking_rows(const percl_outcome *outcome) {
    const percl_metrics *on = outcome->metrics;
    return on[PERCL_ON_FOLDS].rows        ? PERCL_ON_FOLDS
           : on[PERCL_ON_VALIDATION].rows ? PERCL_ON_VALIDATION
           : on[PERCL_ON_TEST].rows       ? PERCL_ON_TEST
                                          : PERCL_ON_TRAIN;
}

/* Candidates that tie keep their order in the grid. */
static int by_rank(const void *left, const void *right) {
    const percl_outcome *a = *(percl_outcome *const *)left, *b = *(percl_outcome *const *)right;
    const int diverged = (a->result.diverged_epoch != 0) - (b->result.diverged_epoch != 0);
    const int cost = (a->cost > b->cost) - (a->cost < b->cost);
    return diverged ? diverged : cost ? cost : (a > b) - (a < b);
}

static percl_status report_divergence(const percl_job *job, const percl_result *result,
                                      percl_error *error) {
    return PERCL_FAIL(error, PERCL_ERROR_DIVERGED,
                      "training diverged by epoch %zu%s: the loss or a weight overflowed at the "
                      "rate %g; use a lower --lr",
                      (size_t)result->diverged_epoch, job->info.results > 1 ? " in this model" : "",
                      result->lr);
}

percl_status percl_rank_results(percl_job *job, percl_error *error) {
    const size_t count = job->candidates.count;
    percl_status status = PERCL_OK;
    for (size_t c = 0; c < count; c++) {
        if (job->ranks) {
            status = percl_ranks_broadcast(job->ranks, &job->outcomes[c], sizeof *job->outcomes,
                                           percl_owning_rank(job->ranks, c), status, error);
        }
        if (job->ranks && count_by_target(job) > 0) {
            status = percl_ranks_broadcast(job->ranks, percl_by_target(job, c, 0),
                                           count_by_target(job) * sizeof(double),
                                           percl_owning_rank(job->ranks, c), status, error);
        }
        set_pointers(job, c);
    }
    PERCL_TRY(status);
    percl_row_kind ranked_on = PERCL_ON_TRAIN;
    for (size_t c = 0; c < count; c++) {
        percl_outcome *outcome = job->ranked[c] = &job->outcomes[c];
        const percl_row_kind kind = ranking_rows(outcome);
        /* A candidate that diverged was not measured on any other rows. */
        ranked_on = kind == PERCL_ON_TRAIN ? ranked_on : kind;
        const percl_metrics *metrics =
            outcome->at_best_epoch.rows ? &outcome->at_best_epoch : &outcome->metrics[kind];
        /* fmin turns NaN into infinity, which ranks last. */
        outcome->cost = fmin(percl_cost(metrics, job->request.rank_by), INFINITY);
    }
    qsort(job->ranked, count, sizeof(percl_outcome *), by_rank);
    job->info.results = count;
    job->info.ranked_on = percl_row_kind_names[ranked_on];
    const percl_result *best = percl_job_result(job, 0);
    if (best->diverged_epoch && count > 1) {
        return PERCL_FAIL(error, PERCL_ERROR_DIVERGED,
                          "training diverged in all %zu models, one of them by epoch %zu; use a "
                          "lower --lr",
                          count, (size_t)best->diverged_epoch);
    }
    return best->diverged_epoch ? report_divergence(job, best, error) : PERCL_OK;
}

const percl_result *percl_job_result(const percl_job *job, size_t rank) {
    return job && rank < job->info.results ? &job->ranked[rank]->result : NULL;
}

percl_status percl_model_of_members(const percl_job *job, size_t candidate, percl_range members,
                                    percl_model **model, percl_error *error) {
    const percl_encoder *encoder = percl_part_of(job, members.first)->encoder;
    percl_architecture architecture = job->candidates.recipes[candidate].network->architecture;
    architecture.nominal_inputs =
        encoder->inputs == architecture.width[0] ? 0 : architecture.width[0];
    architecture.width[0] = (uint32_t)encoder->inputs;
    architecture.entries = (uint32_t)encoder->entries;
    PERCL_TRY(percl_model_assemble_alike(&architecture, encoder, members.count, model, error));
    percl_model *made = *model;
    for (size_t m = 0; m < members.count; m++) {
        percl_copy_final_weights(job, candidate, members.first + m, made->members[m].network,
                                 made->members[m].parameters);
    }
    made->optimizer = job->setup.settings.optimizer;
    made->steps = job->outcomes[candidate].steps;
    made->info.threshold = job->outcomes[candidate].result.threshold;
    made->info.positive = job->positive;
    made->chose_positive = made->info.classes == 2;
    return PERCL_OK;
}

percl_status percl_job_model(const percl_job *job, size_t rank, percl_model **model,
                             percl_error *error) {
    if (model) {
        *model = NULL;
    }
    const percl_result *result = percl_job_result(job, rank);
    if (!result || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the job has no model of rank %zu", rank);
    }
    if (result->diverged_epoch) {
        return report_divergence(job, result, error);
    }
    const size_t candidate = (size_t)(job->ranked[rank] - job->outcomes);
    percl_model *made = NULL;
    PERCL_TRY(percl_model_of_members(job, candidate, (percl_range){0, job->members}, &made, error));
    for (size_t m = 0; job->moments && m < job->members; m++) {
        const size_t count = 2 * made->members[m].network->parameters;
        made->members[m].moments = percl_allocate(count, sizeof(float));
        if (!made->members[m].moments) {
            percl_model_free(made);
            return PERCL_OUT_OF_MEMORY(error);
        }
        memcpy(made->members[m].moments, job->moments + m * count, count * sizeof(float));
    }
    *model = made;
    return PERCL_OK;
}
