#include "train/score.h"

#include "backend/engines/engines.h"
#include "base/error.h"
#include "base/sizes.h"
#include "train/state.h"

#include <math.h>
#include <string.h>

/* Meters keep their rows, so a large sweep is measured about this many values at a time. */
enum { METERED_VALUES = 1 << 24 };
/* Under a time limit, a model gives about this many outputs for its training rows. They come from
 * evenly spaced blocks of rows, as an engine takes ranges. */
enum { HURRIED_OUTPUTS = 1 << 24, BLOCK_ROWS = 32 };

typedef struct {
    percl_engine *engine;
    const percl_model_list *models;
    const percl_encoded_rows *rows;
    percl_outcomes *outcomes;
    percl_row_kind kind;
    percl_measure threshold_for; /* PERCL_BY_LOSS unless these rows choose the thresholds */
    const percl_leave_one_out *leave_one_out;
    size_t blocks; /* that stand for the training rows; 0 to measure all */
} scoring;

size_t percl_count_pieces(const percl_model_list *models, percl_row_kind kind) {
    const bool bagged = kind == PERCL_ON_VALIDATION && models->parts->bags;
    return kind == PERCL_ON_FOLDS ? models->part_count : bagged ? models->members : 1;
}

percl_measurement percl_piece_at(const percl_model_list *models, percl_row_kind kind,
                                 size_t index) {
    const size_t members = models->members;
    const percl_part *part = &models->parts[kind == PERCL_ON_FOLDS ? index : 0];
    percl_measurement piece = {{0, members}, part->train, .encoder = part->encoder};
    if (kind == PERCL_ON_FOLDS) {
        piece.members.first = index * members;
        piece.rows = part->held_out;
    } else if (kind == PERCL_ON_VALIDATION) {
        piece.members = part->bags ? percl_one(index) : piece.members;
        piece.rows = percl_validation_of(part, index);
    } else if (part->bags && members == 1) { /* no network trained on the only bag */
        piece.rows.first += part->bags[0];
        piece.rows.count -= part->bags[0];
    }
    return piece;
}

static size_t blocks_in_a_hurry(const percl_model_list *models) {
    const size_t outputs = models->members * models->recipes->network->outputs;
    const size_t blocks = percl_divide_up(HURRIED_OUTPUTS, outputs * BLOCK_ROWS);
    return blocks * BLOCK_ROWS < percl_piece_at(models, PERCL_ON_TRAIN, 0).rows.count ? blocks : 0;
}

static size_t count_pieces(const scoring *self) {
    return self->blocks ? self->blocks : percl_count_pieces(self->models, self->kind);
}

static percl_measurement piece_at(const scoring *self, size_t index) {
    percl_measurement piece = percl_piece_at(self->models, self->kind, self->blocks ? 0 : index);
    if (self->blocks) {
        piece.rows =
            (percl_range){piece.rows.first + index * piece.rows.count / self->blocks, BLOCK_ROWS};
    }
    return piece;
}

static size_t count_rows(const scoring *self) {
    size_t count = 0;
    for (size_t p = 0; p < count_pieces(self); p++) {
        count += piece_at(self, p).rows.count;
    }
    return count;
}

/* `guess` is the same for all candidates, and is measured with the first. */
static percl_status read_meter(const scoring *self, percl_meter *meter, percl_metrics *guess,
                               percl_outcome *outcome, percl_error *error) {
    if (self->threshold_for != PERCL_BY_LOSS) {
        PERCL_TRY(percl_best_threshold(percl_meter_rows(meter), self->threshold_for,
                                       &outcome->threshold, error));
    }
    percl_meter_decide(meter, outcome->threshold);
    PERCL_TRY(
        percl_meter_read(meter, &outcome->metrics[self->kind], guess->rows ? NULL : guess, error));
    outcome->guesses[self->kind] = *guess;
    return PERCL_OK;
}

/* Each candidate has one meter, which pools its pieces. `list` has room for all of those. */
static percl_status measure_some(const scoring *self, percl_range some, percl_meter **meters,
                                 percl_measurement *list, percl_metrics *guess,
                                 percl_error *error) {
    const percl_model_list *models = self->models;
    size_t count = 0;
    for (size_t owned = some.first; owned < some.first + some.count; owned++) {
        if (self->outcomes->list[models->owned[owned]].diverged_epoch) {
            continue;
        }
        PERCL_TRY(percl_meter_create(models->recipes->network, models->parts[0].encoder,
                                     self->outcomes->positive, count_rows(self), &meters[owned],
                                     error));
        for (size_t p = 0; p < count_pieces(self); p++, count++) {
            list[count] = piece_at(self, p);
            if (self->kind == PERCL_ON_VALIDATION && self->leave_one_out) {
                list[count].z =
                    percl_leave_one_out_z(self->leave_one_out, models->parts, models->owned[owned],
                                          list[count].members.first);
            }
            list[count].members.first += owned * models->each;
            list[count].weights = self->rows->own_weights;
            list[count].truths = self->rows->truths;
            list[count].meter = meters[owned];
        }
    }
    /* The meters are alike, so all or none need a second pass. The training rows are the most and
     * say the least, so they get one only if no rows are held out. */
    const bool spared = self->kind == PERCL_ON_TRAIN &&
                        (models->part_count > 1 || models->parts->validation.count > 0);
    for (bool again = count > 0; again;) {
        PERCL_TRY(percl_meter_run(self->engine, list, count, error));
        again = false;
        for (size_t owned = some.first; !spared && owned < some.first + some.count; owned++) {
            PERCL_TRY(meters[owned] ? percl_meter_rewind(meters[owned], &again, error) : PERCL_OK);
        }
    }
    for (size_t owned = some.first; owned < some.first + some.count; owned++) {
        if (meters[owned]) {
            PERCL_TRY(read_meter(self, meters[owned], guess,
                                 &self->outcomes->list[models->owned[owned]], error));
        }
    }
    return PERCL_OK;
}

static percl_status measure(const scoring *self, percl_error *error) {
    const size_t count = self->models->owned_count;
    const size_t each = count_rows(self) * (self->models->recipes->network->outputs + 3);
    if (each == 0) {
        return PERCL_OK;
    }
    const size_t together = percl_divide_up(METERED_VALUES, each);
    percl_meter **meters = percl_allocate(count, sizeof(percl_meter *));
    percl_measurement *list = percl_allocate(count * count_pieces(self), sizeof *list);
    percl_metrics guess = percl_no_metrics();
    percl_status status = meters && list ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    for (size_t first = 0; status == PERCL_OK && first < count; first += together) {
        const percl_range some = {first, percl_min(together, count - first)};
        status = measure_some(self, some, meters, list, &guess, error);
        for (size_t owned = first; owned < first + some.count; owned++) {
            percl_meter_free(meters[owned]);
        }
    }
    free(meters);
    free(list);
    return status;
}

/* The training loss is the objective, so it has the mean of the members' penalties. */
static void add_penalties(const percl_recipe *recipe, const float *parameters, size_t members,
                          percl_outcome *outcome) {
    double sum = 0;
    for (size_t member = 0; member < members; member++) {
        sum += percl_penalties(recipe, parameters + member * recipe->network->parameters);
    }
    outcome->metrics[PERCL_ON_TRAIN].loss += sum / (double)members;
    if (!isfinite((float)outcome->metrics[PERCL_ON_TRAIN].loss)) {
        outcome->diverged_epoch = percl_max(outcome->epochs, 1);
    }
}

percl_status percl_score_candidates(percl_engine *engine, const percl_encoded_rows *rows,
                                    const percl_candidates *candidates,
                                    const percl_model_list *models,
                                    const percl_leave_one_out *leave_one_out,
                                    const percl_training_request *request, percl_outcomes *outcomes,
                                    percl_error *error) {
    percl_measure threshold_for = request->threshold_for;
    /* A sweep chooses among the weights that were kept, so those rank it. Leaving rows out would
     * only add noise to the choice. */
    if (candidates->count > 1 && models->part_count == 1 && leave_one_out->epochs > 0) {
        PERCL_TRY(measure(&(scoring){engine, models, rows, outcomes, PERCL_ON_VALIDATION,
                                     .threshold_for = threshold_for},
                          error));
        for (size_t c = 0; c < outcomes->count; c++) {
            outcomes->list[c].at_best_epoch = outcomes->list[c].metrics[PERCL_ON_VALIDATION];
        }
    }
    /* The first kind that has rows chooses the thresholds, which the others then use. */
    const percl_row_kind kinds[] = {PERCL_ON_FOLDS, PERCL_ON_VALIDATION, PERCL_ON_TRAIN};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const bool hurried = kinds[i] == PERCL_ON_TRAIN && request->time_limit > 0;
        const scoring self = {
            engine,   models,        rows,          outcomes,
            kinds[i], threshold_for, leave_one_out, hurried ? blocks_in_a_hurry(models) : 0};
        PERCL_TRY(measure(&self, error));
        threshold_for = count_rows(&self) > 0 ? PERCL_BY_LOSS : threshold_for;
    }
    for (size_t owned = 0; owned < models->owned_count; owned++) {
        const size_t c = models->owned[owned];
        if (!outcomes->list[c].diverged_epoch) {
            add_penalties(&candidates->recipes[c], outcomes->parameters[c], models->members,
                          &outcomes->list[c]);
        }
    }
    return PERCL_OK;
}

typedef struct {
    const percl_model_list *models;
    const percl_outcomes *outcomes;
} trained_weights;

static void fill_trained(void *context, size_t model, float *values) {
    const trained_weights *from = context;
    const percl_model_list *models = from->models;
    const size_t count = models->recipes[model].network->parameters;
    const float *parameters = from->outcomes->parameters[models->owned[model / models->members]];
    memcpy(values, parameters + model % models->members * count, count * sizeof *values);
}

percl_status percl_test_candidates(percl_device *device, const percl_tuning *tuning,
                                   const percl_encoded_rows *test,
                                   const percl_candidates *candidates,
                                   const percl_model_list *models, percl_outcomes *outcomes,
                                   percl_error *error) {
    const size_t count = models->owned_count * models->members;
    percl_recipe *recipes = percl_allocate(count, sizeof *recipes);
    if (!recipes) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t m = 0; m < count; m++) {
        recipes[m].network = candidates->recipes[models->owned[m / models->members]].network;
    }
    const percl_model_list kept = {.plan = {.data = test->matrix,
                                            .models = recipes,
                                            .model_count = count,
                                            .batch = percl_min(test->matrix.rows, 256),
                                            .ranks = 1},
                                   .recipes = recipes,
                                   .owned = models->owned,
                                   .owned_count = models->owned_count,
                                   .parts = test->parts,
                                   .part_count = 1,
                                   .members = models->members,
                                   .each = models->members};
    percl_engine *engine = NULL;
    percl_status status = percl_tuned_engine_open(device, &kept.plan, tuning, &engine, error);
    if (status == PERCL_OK) {
        status = percl_write_state(engine, PERCL_STATE_WEIGHTS, fill_trained,
                                   &(trained_weights){&kept, outcomes}, error);
    }
    if (status == PERCL_OK) {
        status = measure(
            &(scoring){engine, &kept, test, outcomes, PERCL_ON_TEST, PERCL_BY_LOSS, NULL, 0},
            error);
    }
    if (engine) {
        engine->ops->close(engine);
    }
    free(recipes);
    return status;
}
