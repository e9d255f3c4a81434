/* Scoring a job's candidates on their training, validation, held-out and test rows. This file only
 * decides which networks predict which rows. measure/meter.c turns the predictions into measures,
 * as it does for a saved model. */
#include "backend/engines/engines.h"
#include "train/job.h"
#include "train/measure/evaluation.h"
#include "train/state.h"

#include <math.h>
#include <string.h>

/* Meters keep their rows, so a large sweep is measured about this many values at a time. */
enum { METERED_VALUES = 1 << 24 };
/* Under a time limit, a model is measured on a sample of its training rows that gives about this
 * many outputs. An engine takes ranges of rows, so the sample is made of evenly spaced blocks. */
enum { SAMPLED_OUTPUTS = 1 << 24, BLOCK_ROWS = 32 };
enum { SHARED_PIECES = 8 };

/* The rows of one kind, on which every candidate is measured. */
typedef struct {
    const percl_job *job;
    percl_row_kind kind;
    size_t blocks;               /* of the sample of the training rows; 0 to measure all */
    bool at_best_epoch;          /* validation rows take the final weights, not leave-one-out */
    percl_measure threshold_for; /* PERCL_BY_LOSS unless these rows choose the thresholds */
} scoring;

/* Whether the engine has all that the models are made of. Otherwise the models themselves predict.
 */
static bool scores_on_engine(const percl_job *job) {
    return job->round.number == 1 && job->learner_count == job->round.plan.model_count &&
           !job->rows.residuals && !job->rows.parts->encoder->held_out.data &&
           !(job->init && percl_is_blend(job->init));
}

/* Validation rows that all the members share are cut up only so that a blend can be weighted
 * without each piece. */
static size_t count_pieces(const scoring *self) {
    const percl_job *job = self->job;
    if (self->kind == PERCL_ON_FOLDS) {
        return job->rows.part_count;
    }
    if (self->kind != PERCL_ON_VALIDATION) {
        return percl_max(self->blocks, 1);
    }
    return job->rows.parts->bags ? job->members : job->variation_count > 1 ? SHARED_PIECES : 1;
}

static size_t part_of_piece(const scoring *self, size_t index) {
    return self->kind == PERCL_ON_FOLDS ? index : 0;
}

/* Each fold's networks predict the rows that it held out, of which part 0 has none. Each bag is
 * predicted by the members that did not train on it, and other rows by the whole kept model. The
 * piece's members count within their ensemble. */
static percl_piece piece_at(const scoring *self, size_t index) {
    const percl_job *job = self->job;
    const percl_encoded_rows *rows = self->kind == PERCL_ON_TEST ? &job->test_rows : &job->rows;
    const percl_part *part = &rows->parts[part_of_piece(self, index)];
    percl_piece piece = {&rows->known, part->train, part->encoder, .members = {0, job->members}};
    if (self->kind == PERCL_ON_FOLDS) {
        piece.rows = part->held_out;
    } else if (self->kind == PERCL_ON_VALIDATION && part->bags) {
        piece.members = percl_one(index);
        piece.rows = percl_validation_of(part, index);
    } else if (self->kind == PERCL_ON_VALIDATION) {
        const size_t all = part->validation.count, pieces = count_pieces(self);
        const size_t first = index * all / pieces;
        piece.rows =
            (percl_range){part->validation.first + first, (index + 1) * all / pieces - first};
    } else if (part->bags && job->members == 1) { /* no network trained on the only bag */
        piece.rows.first += part->bags[0];
        piece.rows.count -= part->bags[0];
    }
    if (self->blocks) {
        piece.rows =
            (percl_range){piece.rows.first + index * piece.rows.count / self->blocks, BLOCK_ROWS};
    }
    return piece;
}

/* Gives a piece of validation rows the outputs that training kept for them, if it kept any. */
static percl_status add_outputs(percl_arena *arena, const percl_job *job, size_t candidate,
                                percl_piece *piece, percl_error *error) {
    const percl_learner *first = job->learners + candidate * job->each;
    if (!first->z || piece->rows.count == 0) {
        return PERCL_OK;
    }
    const size_t outputs = job->setup.outputs, each = piece->rows.count * outputs;
    double *of_variations = NULL, *weights = NULL;
    PERCL_TRY_ALLOCATE(arena, of_variations, job->variation_count, error);
    PERCL_TRY(percl_weigh_without(job, piece->rows, of_variations, error));
    size_t most = 0;
    for (size_t v = 0; v < job->variation_count; v++) {
        most += of_variations[v] > 0 ? piece->members.count : 0;
    }
    float *z = NULL;
    PERCL_TRY_ALLOCATE(arena, weights, most, error);
    PERCL_TRY_ALLOCATE(arena, z, percl_times(most, each), error);
    for (const percl_learner *at = first;
         at < job->learners + job->learner_count && piece->z_members < most; at++) {
        if (at->part == 0 && at->z && of_variations[at->variation] > 0 &&
            at->member - piece->members.first < piece->members.count) {
            const size_t skipped = piece->rows.first - percl_validation_rows(job, at).first;
            memcpy(z + piece->z_members * each, at->z + skipped * outputs, each * sizeof *z);
            weights[piece->z_members++] =
                of_variations[at->variation] / (double)piece->members.count;
        }
    }
    piece->z = piece->z_members ? z : NULL;
    piece->z_weights = job->variation_count > 1 ? weights : NULL;
    return PERCL_OK;
}

/* Makes a piece that is ready to be predicted, by a model of its own if that is asked for. The
 * piece before it may lend it that model. */
static percl_status make_piece(percl_arena *arena, const scoring *self, size_t candidate,
                               size_t index, bool with_model, percl_piece *piece,
                               percl_error *error) {
    const percl_job *job = self->job;
    const size_t part = part_of_piece(self, index);
    *piece = piece_at(self, index);
    if (self->kind == PERCL_ON_VALIDATION && !self->at_best_epoch) {
        PERCL_TRY(add_outputs(arena, job, candidate, piece, error));
    }
    if (!with_model) {
        const size_t parts = self->kind == PERCL_ON_TEST ? 1 : job->rows.part_count;
        piece->members.first += (candidate * parts + part) * job->members;
    } else if (index > 0 && self->kind != PERCL_ON_FOLDS && piece->members.count == job->members) {
        piece->predictor = piece[-1].predictor;
    } else {
        percl_model *model = NULL;
        PERCL_TRY(percl_model_of_members(job, candidate, part, piece->members, &model, error));
        PERCL_TRY(percl_arena_keep(arena, model, percl_release_model, error));
        /* The words' weights were fitted to the bags too, so those take their held-out scores. */
        if (self->kind == PERCL_ON_VALIDATION) {
            model->encoder->held_out = piece->encoder->held_out;
        }
        piece->predictor = (percl_predictor){model, .device = job->device};
    }
    return PERCL_OK;
}

static size_t count_rows(const scoring *self) {
    size_t count = 0;
    for (size_t p = 0; p < count_pieces(self); p++) {
        count += piece_at(self, p).rows.count;
    }
    return count;
}

/* The constant `guess` is the same for all candidates, and is measured with the first. */
static percl_status read_meter(const scoring *self, percl_meter *meter, percl_metrics *guess,
                               percl_outcome *outcome, percl_error *error) {
    float threshold = (float)outcome->result.threshold;
    if (self->threshold_for != PERCL_BY_LOSS) {
        PERCL_TRY(
            percl_best_threshold(percl_meter_rows(meter), self->threshold_for, &threshold, error));
        outcome->result.threshold = threshold;
    }
    percl_meter_apply_threshold(meter, threshold);
    percl_metrics *metrics =
        self->at_best_epoch ? &outcome->at_best_epoch : &outcome->metrics[self->kind];
    PERCL_TRY(percl_meter_read(meter, metrics, guess->rows ? NULL : guess, error));
    outcome->guesses[self->kind] = *guess;
    return PERCL_OK;
}

static bool is_scored_here(const percl_job *job, size_t candidate) {
    return percl_scoring_rank(job, candidate) == percl_rank_of(job) &&
           !job->outcomes[candidate].result.diverged_epoch;
}

/* Gives a meter to each of some candidates that is scored here. */
static percl_status measure_some(const scoring *self, percl_range some, percl_metrics *guess,
                                 percl_error *error) {
    const percl_job *job = self->job;
    const size_t each = count_pieces(self), end = some.first + some.count;
    PERCL_SCRATCH(scratch);
    percl_piece *pieces = NULL;
    PERCL_TRY_ALLOCATE(&scratch, pieces, some.count * each, error);
    /* The training rows are the most and say the least, so they get a second pass only if no rows
     * are held out. */
    const bool held_out = job->rows.part_count > 1 || job->rows.parts->validation.count > 0;
    const percl_ranking_effort effort =
        self->kind == PERCL_ON_TRAIN && held_out ? PERCL_RANK_IN_ONE_PASS : PERCL_RANK_ALWAYS;
    percl_piece *next = pieces;
    for (size_t c = some.first; c < end; c++) {
        if (!is_scored_here(job, c)) {
            continue;
        }
        percl_meter *meter = NULL;
        PERCL_TRY(percl_meter_create(&scratch, job->learners->network, job->rows.parts->encoder,
                                     job->positive, count_rows(self), effort, &meter, error));
        for (size_t p = 0; p < each; p++, next++) {
            PERCL_TRY(make_piece(&scratch, self, c, p, !scores_on_engine(job), next, error));
            next->receiver = meter;
        }
    }
    PERCL_TRY(percl_measure_pieces(job->engine, pieces, (size_t)(next - pieces), error));
    for (size_t c = some.first; c < end; c++) {
        if (is_scored_here(job, c)) {
            PERCL_TRY(read_meter(self, pieces->receiver, guess, &job->outcomes[c], error));
            percl_meter_read_targets(pieces->receiver, percl_by_target(job, c, self->kind));
            pieces += each;
        }
    }
    return PERCL_OK;
}

static percl_status measure(const scoring *self, percl_error *error) {
    const percl_job *job = self->job;
    const size_t count = job->candidates.count;
    const size_t values_each = count_rows(self) * (job->setup.outputs * job->members + 3);
    if (values_each == 0) {
        return PERCL_OK;
    }
    const size_t together =
        scores_on_engine(job) ? percl_min(percl_divide_up(METERED_VALUES, values_each), count) : 1;
    percl_metrics guess = percl_no_metrics();
    for (size_t first = 0; first < count; first += together) {
        const percl_range some = {first, percl_min(together, count - first)};
        PERCL_TRY(measure_some(self, some, &guess, error));
    }
    return PERCL_OK;
}

/* The training loss is the objective, so it includes the weighted mean of the members' penalties.
 */
static percl_status add_penalties(const percl_job *job, percl_error *error) {
    for (const percl_learner *at = job->learners; at < job->learners + job->learner_count; at++) {
        if (at->part > 0 || at->weight == 0 || !is_scored_here(job, at->candidate)) {
            continue;
        }
        const percl_member_design design = percl_design_of(job, at, job->rows.parts->encoder);
        PERCL_SCRATCH(scratch);
        percl_network *network = NULL;
        float *weights = NULL;
        PERCL_TRY(percl_network_create(&design.architecture, &network, error));
        PERCL_TRY(percl_arena_keep(&scratch, network, free, error));
        PERCL_TRY_ALLOCATE(&scratch, weights, network->parameters, error);
        percl_copy_final_weights(at, network, weights);
        percl_recipe recipe = percl_recipe_of(job, at);
        recipe.network = network;
        percl_outcome *outcome = &job->outcomes[at->candidate];
        outcome->metrics[PERCL_ON_TRAIN].loss += at->weight * percl_penalties(&recipe, weights);
        if (!isfinite((float)outcome->metrics[PERCL_ON_TRAIN].loss)) {
            outcome->result.diverged_epoch = percl_max(outcome->result.epochs, 1);
        }
    }
    return PERCL_OK;
}

/* Gives the engine's models the final weights of the first `each` learners of every candidate. */
static percl_status write_final_weights(const percl_job *job, size_t each, percl_error *error) {
    percl_state_visit visit = {job->engine, PERCL_STATE_WEIGHTS, .writes = true};
    while (percl_visit_next(&visit, error)) {
        const size_t learner = visit.model / each * job->each + visit.model % each;
        percl_copy_final_weights(&job->learners[learner], visit.network, visit.values);
    }
    return visit.status;
}

/* The test rows get an engine of their own, so that neither data set has to be copied. */
static percl_status open_test_engine(percl_job *job, percl_error *error) {
    const size_t count = job->candidates.count * job->members;
    percl_recipe *recipes = NULL;
    PERCL_TRY_ALLOCATE(&job->arena, recipes, count, error);
    for (size_t m = 0; m < count; m++) {
        recipes[m].network = job->candidates.recipes[m / job->members].network;
    }
    job->test_plan = (percl_plan){.data = job->test_rows.matrix,
                                  .models = recipes,
                                  .model_count = count,
                                  .batch = percl_min(job->test_rows.matrix.rows, 256),
                                  .ranks = 1};
    PERCL_TRY(percl_tuned_engine_open(job->used_device, &job->test_plan, &job->tuning, &job->engine,
                                      error));
    return write_final_weights(job, job->members, error);
}

percl_status percl_score_job(percl_job *job, percl_error *error) {
    if (percl_rank_of(job) >= job->candidates.count) {
        return PERCL_OK;
    }
    if (!scores_on_engine(job)) {
        percl_close_job_engine(job);
    } else if (percl_uses_state(job, PERCL_STATE_BEST)) {
        PERCL_TRY(write_final_weights(job, job->each, error));
    }
    scoring self = {.job = job, .threshold_for = job->request.threshold_for};
    /* A sweep chooses among the weights that were kept, so those rank it. Leaving rows out would
     * only add noise to the choice. */
    if (job->candidates.count > 1 && job->rows.part_count == 1 && job->leaves_one_out) {
        PERCL_TRY(measure(&(scoring){job, PERCL_ON_VALIDATION, .at_best_epoch = true,
                                     .threshold_for = self.threshold_for},
                          error));
    }
    /* The first kind that has rows chooses the thresholds, which the others then use. */
    const percl_row_kind kinds[] = {PERCL_ON_FOLDS, PERCL_ON_VALIDATION, PERCL_ON_TRAIN};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        self.kind = kinds[i];
        if (self.kind == PERCL_ON_TRAIN && job->request.time_limit > 0) {
            const size_t blocks =
                percl_divide_up(SAMPLED_OUTPUTS, job->members * job->setup.outputs * BLOCK_ROWS);
            self.blocks =
                scores_on_engine(job) && blocks * BLOCK_ROWS < count_rows(&self) ? blocks : 0;
        }
        PERCL_TRY(measure(&self, error));
        self.threshold_for = count_rows(&self) > 0 ? PERCL_BY_LOSS : self.threshold_for;
    }
    PERCL_TRY(add_penalties(job, error));
    percl_close_job_engine(job);
    PERCL_TRY(job->test && scores_on_engine(job) ? open_test_engine(job, error) : PERCL_OK);
    return job->test ? measure(&(scoring){.job = job, .kind = PERCL_ON_TEST}, error) : PERCL_OK;
}

/* The engine is closed by now, so each piece gets a model of its networks, which predicts its rows
 * from the data set. */
percl_status percl_job_evaluation(const percl_job *job, size_t rank, const char *rows,
                                  percl_evaluation **evaluation, percl_error *error) {
    if (evaluation) {
        *evaluation = NULL;
    }
    const percl_result *result = percl_job_result(job, rank);
    if (!result || !job->info.scored || result->diverged_epoch || !evaluation) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the job has no finished model of rank %zu to evaluate", rank);
    }
    const size_t candidate = (size_t)(job->ranked[rank] - job->outcomes);
    const int kind = percl_name_index(percl_row_kind_names, rows);
    if (kind < 0 || job->outcomes[candidate].metrics[kind].rows == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the job has no \"%s\" rows; its results were ranked on its \"%s\" rows",
                          rows ? rows : "", job->info.ranked_on);
    }
    const scoring self = {.job = job, .kind = (percl_row_kind)kind};
    PERCL_SCRATCH(arena);
    percl_evaluation *made = NULL;
    PERCL_TRY(percl_evaluation_begin(&arena, kind == PERCL_ON_TEST ? job->test : job->data,
                                     count_pieces(&self), count_rows(&self), &made, error));
    percl_piece *pieces = NULL;
    PERCL_TRY_ALLOCATE(&arena, pieces, count_pieces(&self), error);
    for (size_t p = 0; p < count_pieces(&self); p++) {
        const percl_piece *piece = &pieces[p];
        PERCL_TRY(make_piece(&arena, &self, candidate, p, true, &pieces[p], error));
        const percl_rows listed = {piece->known->list, piece->rows.first, piece->rows.count};
        PERCL_TRY(percl_evaluation_add(made, piece->predictor, listed, piece->z, piece->z_members,
                                       piece->z_weights, error));
    }
    return percl_evaluation_finish(&arena, made, evaluation, error);
}
