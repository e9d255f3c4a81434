/* Scoring a job's candidates on their training, validation, held-out and test rows. This file only
 * decides which networks predict which rows. measure/meter.c turns the predictions into measures,
 * as it does for a saved model. */
#include "backend/engines/engines.h"
#include "train/job.h"
#include "train/measure/evaluation.h"
#include "train/state.h"

#include <math.h>

/* Meters keep their rows, so a large sweep is measured about this many values at a time. */
enum { METERED_VALUES = 1 << 24 };
/* Under a time limit, a model is measured on a sample of its training rows that gives about this
 * many outputs. An engine takes ranges of rows, so the sample is made of evenly spaced blocks. */
enum { SAMPLED_OUTPUTS = 1 << 24, BLOCK_ROWS = 32 };

/* The rows of one kind, on which every candidate is measured. */
typedef struct {
    const percl_job *job;
    percl_row_kind kind;
    size_t blocks;               /* of the sample of the training rows; 0 to measure all */
    bool at_best_epoch;          /* validation rows take the final weights, not leave-one-out */
    percl_measure threshold_for; /* PERCL_BY_LOSS unless these rows choose the thresholds */
} scoring;

static size_t count_pieces(const scoring *self) {
    const percl_job *job = self->job;
    if (self->kind == PERCL_ON_FOLDS) {
        return job->rows.part_count;
    }
    return self->kind == PERCL_ON_VALIDATION && job->rows.parts->bags ? job->members
                                                                      : percl_max(self->blocks, 1);
}

/* Each fold's networks predict the rows that it held out, of which part 0 has none. Each bag is
 * predicted by the one member that did not train on it, and other rows by the whole kept model. The
 * piece's members count from the candidate's first model. */
static percl_piece piece_at(const scoring *self, size_t candidate, size_t index) {
    const percl_job *job = self->job;
    const percl_encoded_rows *rows = self->kind == PERCL_ON_TEST ? &job->test_rows : &job->rows;
    const percl_part *part = &rows->parts[self->kind == PERCL_ON_FOLDS ? index : 0];
    percl_piece piece = {&rows->known, part->train, part->encoder, .members = {0, job->members}};
    if (self->kind == PERCL_ON_FOLDS) {
        piece.members.first = index * job->members;
        piece.rows = part->held_out;
    } else if (self->kind == PERCL_ON_VALIDATION) {
        piece.members = part->bags ? percl_one(index) : piece.members;
        piece.rows = percl_validation_of(part, index);
        piece.z = self->at_best_epoch ? NULL : percl_leave_one_out_z(job, candidate, index);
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

static size_t count_rows(const scoring *self) {
    size_t count = 0;
    for (size_t p = 0; p < count_pieces(self); p++) {
        count += piece_at(self, 0, p).rows.count;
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

/* Gives each of some owned candidates a meter, unless it diverged. */
static percl_status measure_some(const scoring *self, percl_range some, percl_metrics *guess,
                                 percl_error *error) {
    const percl_job *job = self->job;
    PERCL_SCRATCH(scratch);
    percl_piece *pieces = NULL;
    PERCL_TRY_ALLOCATE(&scratch, pieces, some.count * count_pieces(self), error);
    const size_t models_each = job->engine->plan->model_count / job->owned_count;
    /* The training rows are the most and say the least, so they get a second pass only if no rows
     * are held out. */
    const bool held_out = job->rows.part_count > 1 || job->rows.parts->validation.count > 0;
    const percl_ranking_effort effort =
        self->kind == PERCL_ON_TRAIN && held_out ? PERCL_RANK_IN_ONE_PASS : PERCL_RANK_ALWAYS;
    size_t count = 0;
    for (size_t owned = some.first; owned < some.first + some.count; owned++) {
        if (job->outcomes[job->owned[owned]].result.diverged_epoch) {
            continue;
        }
        percl_meter *meter = NULL;
        PERCL_TRY(percl_meter_create(&scratch, job->recipes->network, job->rows.parts->encoder,
                                     job->positive, count_rows(self), effort, &meter, error));
        for (size_t p = 0; p < count_pieces(self); p++, count++) {
            pieces[count] = piece_at(self, job->owned[owned], p);
            pieces[count].members.first += owned * models_each;
            pieces[count].receiver = meter;
        }
    }
    PERCL_TRY(percl_measure_pieces(job->engine, pieces, count, error));
    for (size_t p = 0; p < count; p += count_pieces(self)) {
        const size_t candidate = job->owned[pieces[p].members.first / models_each];
        PERCL_TRY(read_meter(self, pieces[p].receiver, guess, &job->outcomes[candidate], error));
        percl_meter_read_targets(pieces[p].receiver, percl_by_target(job, candidate, self->kind));
    }
    return PERCL_OK;
}

static percl_status measure(const scoring *self, percl_error *error) {
    const size_t count = self->job->owned_count;
    const size_t values_each = count_rows(self) * (self->job->setup.outputs + 3);
    if (values_each == 0) {
        return PERCL_OK;
    }
    const size_t together = percl_min(percl_divide_up(METERED_VALUES, values_each), count);
    percl_metrics guess = percl_no_metrics();
    for (size_t first = 0; first < count; first += together) {
        const percl_range some = {first, percl_min(together, count - first)};
        PERCL_TRY(measure_some(self, some, &guess, error));
    }
    return PERCL_OK;
}

/* The training loss is the objective, so it includes the mean of the members' penalties. */
static percl_status add_penalties(const percl_job *job, size_t candidate, percl_error *error) {
    const percl_recipe *recipe = &job->candidates.recipes[candidate];
    percl_outcome *outcome = &job->outcomes[candidate];
    if (outcome->result.diverged_epoch) {
        return PERCL_OK;
    }
    PERCL_SCRATCH(scratch);
    float *weights = NULL;
    PERCL_TRY_ALLOCATE(&scratch, weights, recipe->network->parameters, error);
    double sum = 0;
    for (size_t member = 0; member < job->members; member++) {
        percl_copy_final_weights(job, candidate, member, recipe->network, weights);
        sum += percl_penalties(recipe, weights);
    }
    outcome->metrics[PERCL_ON_TRAIN].loss += sum / (double)job->members;
    if (!isfinite((float)outcome->metrics[PERCL_ON_TRAIN].loss)) {
        outcome->result.diverged_epoch = percl_max(outcome->result.epochs, 1);
    }
    return PERCL_OK;
}

/* The test rows get an engine of their own, so that neither data set has to be copied. */
static percl_status score_test_rows(percl_job *job, percl_error *error) {
    const size_t count = job->owned_count * job->members;
    percl_recipe *recipes = NULL;
    PERCL_TRY_ALLOCATE(&job->arena, recipes, count, error);
    for (size_t m = 0; m < count; m++) {
        recipes[m].network = job->candidates.recipes[job->owned[m / job->members]].network;
    }
    job->test_plan = (percl_plan){.data = job->test_rows.matrix,
                                  .models = recipes,
                                  .model_count = count,
                                  .batch = percl_min(job->test_rows.matrix.rows, 256),
                                  .ranks = 1};
    PERCL_TRY(percl_tuned_engine_open(job->used_device, &job->test_plan, &job->tuning, &job->engine,
                                      error));
    percl_state_visit visit = {job->engine, PERCL_STATE_WEIGHTS, .writes = true};
    while (percl_visit_next(&visit, error)) {
        percl_copy_final_weights(job, job->owned[visit.model / job->members],
                                 visit.model % job->members, visit.network, visit.values);
    }
    PERCL_TRY(visit.status);
    return measure(&(scoring){.job = job, .kind = PERCL_ON_TEST}, error);
}

percl_status percl_score_job(percl_job *job, percl_error *error) {
    if (job->owned_count == 0) {
        return PERCL_OK;
    }
    scoring self = {.job = job, .threshold_for = job->request.threshold_for};
    /* A sweep chooses among the weights that were kept, so those rank it. Leaving rows out would
     * only add noise to the choice. */
    if (job->candidates.count > 1 && job->rows.part_count == 1 && job->leave_one_out.epochs > 0) {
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
            self.blocks = blocks * BLOCK_ROWS < count_rows(&self) ? blocks : 0;
        }
        PERCL_TRY(measure(&self, error));
        self.threshold_for = count_rows(&self) > 0 ? PERCL_BY_LOSS : self.threshold_for;
    }
    for (size_t owned = 0; owned < job->owned_count; owned++) {
        PERCL_TRY(add_penalties(job, job->owned[owned], error));
    }
    percl_close_job_engine(job);
    return job->test ? score_test_rows(job, error) : PERCL_OK;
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
    for (size_t p = 0; p < count_pieces(&self); p++) {
        const percl_piece piece = piece_at(&self, candidate, p);
        const percl_rows listed = {piece.known->list, piece.rows.first, piece.rows.count};
        percl_model *model = NULL;
        PERCL_TRY(percl_model_of_members(job, candidate, piece.members, &model, error));
        PERCL_TRY(percl_arena_keep(&arena, model, percl_release_model, error));
        PERCL_TRY(percl_evaluation_add(made, (percl_predictor){model, .device = job->device},
                                       listed, piece.z, piece.z_members, piece.z_weights, error));
    }
    return percl_evaluation_finish(&arena, made, evaluation, error);
}
