/* What training made of each candidate: its result, its place in the ranking, and the model that a
 * caller gets. */
#include "base/text.h"
#include "train/job.h"
#include "train/measure/meter.h"
#include "train/state.h"
#include "train/trend.h"

#include <math.h>
#include <string.h>

void percl_copy_final_weights(const percl_learner *learner, const percl_network *network,
                              float *values) {
    percl_copy_tensors(learner->network, learner->weights, network, network->tensor_count, values);
}

/* Fills in all but the pointers and the measures, from the learners of the unchanged recipe. Each
 * epoch is the greatest among the members. */
static void summarise(const percl_job *job, size_t candidate) {
    const percl_recipe *recipe = &job->candidates.recipes[candidate];
    const percl_learner *first = job->learners + candidate * job->each;
    percl_outcome *outcome = &job->outcomes[candidate];
    percl_result *result = &outcome->result;
#define FROM_RECIPE(type, field, name) .field = recipe->field,
    *result = (percl_result){.size = sizeof *result,
                             .seed = recipe->seed,
                             .threshold = job->threshold,
                             PERCL_SWEPT_SETTINGS(FROM_RECIPE)};
    bool finite = true;
    for (const percl_learner *learner = first; learner < first + job->each; learner++) {
        const percl_record *record = &learner->record;
        result->diverged_epoch = percl_max(result->diverged_epoch, record->diverged_epoch);
        if (learner->part == 0 && learner->weights) {
            const bool kept_best = percl_keeps_best(&job->setup.settings) && record->best_epoch > 0;
            result->epochs = percl_max(result->epochs, record->epochs);
            result->best_epoch =
                percl_max(result->best_epoch, kept_best ? record->best_epoch : record->epochs);
            result->updates = record->updates;
            result->converged = record->converged;
            finite &= percl_all_finite(learner->weights, learner->network->parameters);
        }
    }
    if (!result->diverged_epoch && !finite) {
        result->diverged_epoch = percl_max(result->epochs, 1);
    }
    const size_t rows = percl_recipe_of(job, first).train.count;
    outcome->steps =
        recipe->prior_steps + result->epochs * percl_divide_up(rows, job->round.plan.batch);
    for (size_t kind = 0; kind < PERCL_ROW_KINDS; kind++) {
        outcome->metrics[kind] = outcome->guesses[kind] = percl_no_metrics();
    }
    outcome->metrics[PERCL_ON_TRAIN].rows = job->rows.parts[0].train.count;
    outcome->metrics[PERCL_ON_TRAIN].loss = first->record.loss;
    /* The last round stands for all. */
    const size_t model = percl_min(candidate * job->each, job->round.plan.model_count - 1);
    percl_format(outcome->engine, sizeof outcome->engine, "%s",
                 job->engine->ops->name(job->engine, model));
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

static percl_status collect(percl_job *job, percl_error *error) {
    const size_t count = job->candidates.count;
    PERCL_TRY_ALLOCATE(&job->arena, job->outcomes, count, error);
    PERCL_TRY_ALLOCATE(&job->arena, job->ranked, count, error);
    PERCL_TRY_ALLOCATE(&job->arena, job->by_target, count * count_by_target(job), error);
    for (size_t i = 0; i < count * count_by_target(job); i++) {
        job->by_target[i] = NAN;
    }
    for (size_t c = 0; c < count; c++) {
        summarise(job, c);
    }
    return percl_weigh_learners(job, error);
}

percl_status percl_collect_results(percl_job *job, percl_error *error) {
    PERCL_TRY(percl_ranks_agree(job->ranks, collect(job, error), error));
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
                                           percl_scoring_rank(job, c), status, error);
        }
        if (job->ranks && count_by_target(job) > 0) {
            status = percl_ranks_broadcast(job->ranks, percl_by_target(job, c, 0),
                                           count_by_target(job) * sizeof(double),
                                           percl_scoring_rank(job, c), status, error);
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

/* The next of a candidate's learners, from `from` on, that is among some members of a part's
 * model; or the end of the learners. */
static const percl_learner *next_member(const percl_job *job, const percl_learner *from,
                                        size_t candidate, size_t part, percl_range members) {
    const percl_learner *end = job->learners + job->learner_count;
    /* A sweep has no variations, and may have very many learners. */
    if (job->candidates.count > 1) {
        end = job->learners + (candidate + 1) * job->each;
    }
    while (from < end && !(from->part == part && from->weight > 0 &&
                           from->member - members.first < members.count)) {
        from++;
    }
    return from < end ? from : NULL;
}

/* Loops with `learner` as each of them. */
#define FOR_EACH_MEMBER(job, candidate, part, members)                                             \
    for (const percl_learner *learner = next_member(                                               \
             job, (job)->learners + (candidate) * (job)->each, candidate, part, members);          \
         learner; learner = next_member(job, learner + 1, candidate, part, members))

/* Takes from the encoder the sections that no design needs, and from the views the sections that
 * are then empty. A plain ensemble so comes to take whole rows. */
static void drop_unused_sections(percl_encoder *encoder, percl_member_design *designs,
                                 size_t count) {
    percl_view unused = ~(percl_view)0;
    for (size_t m = 0; m < count; m++) {
        unused &= designs[m].view;
    }
    percl_encoder_drop(encoder, unused);
    for (percl_section section = 0; section < PERCL_SECTIONS; section++) {
        for (size_t m = 0; encoder->sections[section] == 0 && m < count; m++) {
            designs[m].view &= ~((percl_view)1 << section);
        }
    }
}

percl_status percl_model_of_members(const percl_job *job, size_t candidate, size_t part,
                                    percl_range members, percl_model **model, percl_error *error) {
    const percl_part *rows = &job->rows.parts[part];
    size_t count = 0;
    double total = 0;
    FOR_EACH_MEMBER(job, candidate, part, members) {
        count++;
        total += learner->weight;
    }
    PERCL_SCRATCH(scratch);
    percl_member_design *designs = NULL;
    PERCL_TRY_ALLOCATE(&scratch, designs, count + 1, error);
    percl_member_design *design = designs;
    FOR_EACH_MEMBER(job, candidate, part, members) {
        *design = percl_design_of(job, learner, rows->encoder);
        design++->weight = learner->weight / total;
    }
    if (rows->trend) {
        *design++ = percl_trend_design(rows->encoder, &designs->architecture);
    }
    percl_encoder *encoder = NULL;
    PERCL_TRY(percl_encoder_copy(rows->encoder, &encoder, error));
    PERCL_TRY(percl_arena_keep(&scratch, encoder, percl_release_encoder, error));
    drop_unused_sections(encoder, designs, (size_t)(design - designs));
    PERCL_TRY(percl_model_assemble(designs, (size_t)(design - designs), encoder, model, error));
    percl_model *made = *model;
    percl_member *member = made->members;
    FOR_EACH_MEMBER(job, candidate, part, members) {
        percl_copy_final_weights(learner, member->network, member->parameters);
        member++;
    }
    if (rows->trend) {
        percl_write_trend(encoder, rows->trend, member);
    }
    made->optimizer = job->setup.settings.optimizer;
    made->steps = job->outcomes[candidate].steps;
    made->info.threshold = job->outcomes[candidate].result.threshold;
    made->info.positive = job->positive;
    made->chose_positive = made->info.classes == 2;
    return PERCL_OK;
}

/* A lone candidate's model keeps its optimiser's state, so that it can be trained further. */
static percl_status add_moments(const percl_job *job, percl_model *model, percl_error *error) {
    percl_member *member = model->members;
    FOR_EACH_MEMBER(job, 0, 0, ((percl_range){0, job->members})) {
        const percl_network *network = member->network;
        member->moments = percl_allocate(2 * network->parameters, sizeof(float));
        PERCL_TRY(member->moments ? PERCL_OK : PERCL_OUT_OF_MEMORY(error));
        for (size_t moment = 0; moment < 2; moment++) {
            percl_copy_tensors(
                learner->network, learner->moments + moment * learner->network->parameters, network,
                network->tensor_count, member->moments + moment * network->parameters);
        }
        member++;
    }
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
    PERCL_CLEARED_BY(percl_discard_model) percl_model *made = NULL;
    PERCL_TRY(
        percl_model_of_members(job, candidate, 0, (percl_range){0, job->members}, &made, error));
    PERCL_TRY(job->learners->moments ? add_moments(job, made, error) : PERCL_OK);
    *model = made;
    made = NULL;
    return PERCL_OK;
}
