#include "train/score.h"

#include "base/error.h"
#include "base/sizes.h"
#include "engines/engines.h"
#include "measure/metrics.h"
#include "train/state.h"

#include <math.h>
#include <string.h>

typedef enum { TRAIN, VALIDATION, HELD_OUT, TEST } row_kind;

/* Only the folds have held-out rows, and only part 0's models are measured on the other kinds. */
static size_t parts_with(const percl_model_list *models, row_kind kind) {
    return kind == HELD_OUT ? models->part_count : 1;
}

static percl_range rows_of(const percl_part *part, row_kind kind) {
    return kind == VALIDATION ? part->validation : kind == HELD_OUT ? part->held_out : part->train;
}

static percl_metrics *metrics_of(percl_outcome *outcome, row_kind kind) {
    percl_metrics *const metrics[] = {&outcome->train, &outcome->validation,
                                      &outcome->cross_validation, &outcome->test};
    return metrics[kind];
}

/* Each candidate has one meter, which pools its parts. `list` has room for all their parts. */
static percl_status measure_into(percl_engine *engine, const percl_model_list *models,
                                 row_kind kind, const percl_outcomes *outcomes,
                                 percl_meter **meters, percl_measurement *list,
                                 percl_error *error) {
    size_t count = 0;
    for (size_t owned = 0; owned < models->owned_count; owned++) {
        if (outcomes->list[models->owned[owned]].diverged_epoch) {
            continue;
        }
        PERCL_TRY(percl_meter_create(models->parts[0].encoder, &meters[owned], error));
        for (size_t p = 0; p < parts_with(models, kind); p++) {
            const percl_part *part = &models->parts[p];
            const percl_range members = {owned * models->each + p * models->members,
                                         models->members};
            list[count++] =
                (percl_measurement){members, rows_of(part, kind), part->encoder, meters[owned]};
        }
    }
    return percl_measure(engine, list, count, error);
}

static percl_status measure(percl_engine *engine, const percl_model_list *models, row_kind kind,
                            percl_outcomes *outcomes, percl_error *error) {
    const size_t count = models->owned_count;
    percl_meter **meters = percl_allocate(count, sizeof(percl_meter *));
    percl_measurement *list = percl_allocate(count * parts_with(models, kind), sizeof *list);
    const percl_status status =
        meters && list ? measure_into(engine, models, kind, outcomes, meters, list, error)
                       : PERCL_OUT_OF_MEMORY(error);
    for (size_t owned = 0; meters && owned < count; owned++) {
        if (status == PERCL_OK && meters[owned]) {
            *metrics_of(&outcomes->list[models->owned[owned]], kind) =
                percl_meter_read(meters[owned]);
        }
        percl_meter_free(meters[owned]);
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
    outcome->train.loss += sum / (double)members;
    if (!isfinite((float)outcome->train.loss)) {
        outcome->diverged_epoch = percl_max(outcome->epochs, 1);
    }
}

percl_status percl_score_candidates(percl_engine *engine, const percl_candidates *candidates,
                                    const percl_model_list *models, percl_outcomes *outcomes,
                                    percl_error *error) {
    PERCL_TRY(measure(engine, models, TRAIN, outcomes, error));
    if (models->parts[0].validation.count > 0) {
        PERCL_TRY(measure(engine, models, VALIDATION, outcomes, error));
    }
    if (models->part_count > 1) {
        PERCL_TRY(measure(engine, models, HELD_OUT, outcomes, error));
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
        status = measure(engine, &kept, TEST, outcomes, error);
    }
    if (engine) {
        engine->ops->close(engine);
    }
    free(recipes);
    return status;
}
