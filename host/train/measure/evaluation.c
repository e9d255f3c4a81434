#include "train/measure/evaluation.h"

#include <string.h>

percl_status percl_evaluation_begin(percl_arena *arena, const percl_data *data, size_t pieces,
                                    size_t rows, percl_evaluation **evaluation,
                                    percl_error *error) {
    PERCL_TRY_ALLOCATE(arena, *evaluation, 1, error);
    PERCL_TRY_ALLOCATE(arena, (*evaluation)->pieces, pieces, error);
    return percl_known_rows_create(arena, data, rows, &(*evaluation)->known, error);
}

percl_status percl_evaluation_add(percl_evaluation *evaluation, percl_predictor predictor,
                                  percl_rows rows, const float *z, size_t z_members,
                                  const double *z_weights, percl_error *error) {
    const percl_known_rows *known = &evaluation->known;
    const percl_data *data = known->data;
    const size_t width = data->info.targets, first = evaluation->info.rows;
    for (size_t i = 0; width > 0 && i < rows.count; i++) {
        const size_t row = percl_row_at(rows, i);
        if (percl_all_finite(data->targets + row * width, width) &&
            (!data->weights || data->weights[row] > 0)) {
            known->list[evaluation->info.rows++] = row;
        }
    }
    const percl_range added = {first, evaluation->info.rows - first};
    evaluation->pieces[evaluation->piece_count++] = (percl_piece){known,
                                                                  added,
                                                                  predictor.model->encoder,
                                                                  predictor,
                                                                  .z = z,
                                                                  .z_members = z_members,
                                                                  .z_weights = z_weights};
    /* The targets are encoded now, so that an unknown label is reported before any work. */
    return added.count > 0 ? percl_known_rows_encode(known, added, predictor.model->encoder, error)
                           : PERCL_OK;
}

static percl_status predict(percl_arena *arena, percl_evaluation *evaluation, percl_error *error) {
    const percl_model *model = evaluation->pieces->predictor.model;
    PERCL_TRY(percl_meter_create(arena, model->members->network, model->encoder,
                                 model->info.positive, evaluation->info.rows, PERCL_RANK_ALWAYS,
                                 &evaluation->meter, error));
    for (size_t p = 0; p < evaluation->piece_count; p++) {
        evaluation->pieces[p].receiver = evaluation->meter;
    }
    return percl_measure_pieces(NULL, evaluation->pieces, evaluation->piece_count, error);
}

percl_status percl_evaluation_finish(percl_arena *arena, percl_evaluation *self,
                                     percl_evaluation **finished, percl_error *error) {
    const percl_model *model = self->pieces->predictor.model;
    if (self->info.rows == 0) {
        const char *name = percl_model_target(model, 0);
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "no row has a target to compare with; add the column \"%s\" or the labels",
            name ? name : "target");
    }
    PERCL_TRY(predict(arena, self, error));
    PERCL_TRY(percl_meter_read(self->meter, &self->metrics, &self->guess, error));
    self->metrics.constant_guess = &self->guess;
    const percl_judged_rows *rows = percl_meter_rows(self->meter);
    if (rows->task == PERCL_TASK_REGRESSION) {
        double *by_target = NULL;
        PERCL_TRY_ALLOCATE(arena, by_target, PERCL_TARGET_MEASURES * rows->targets, error);
        percl_meter_read_targets(self->meter, by_target);
        percl_link_targets(&self->metrics, by_target, rows->targets);
    }
    const size_t quantiles = rows->rows * rows->quantiles.count;
    if (quantiles && rows->scores) {
        PERCL_TRY_ALLOCATE(arena, self->quantiles, quantiles, error);
        for (size_t i = 0; i < quantiles; i++) {
            self->quantiles[i] = rows->origin + rows->scores[i];
        }
    }
    self->info = (percl_evaluation_info){.size = sizeof self->info,
                                         .metrics = &self->metrics,
                                         .rows = rows->rows,
                                         .row_indices = self->known.list,
                                         .predictions = rows->predicted,
                                         .probabilities = quantiles ? NULL : rows->scores,
                                         .quantiles = self->quantiles};
    self->arena = percl_arena_move(arena);
    *finished = self;
    return PERCL_OK;
}

percl_status percl_evaluation_create(const percl_predictor *predictor, const percl_data *data,
                                     percl_evaluation **evaluation, percl_error *error) {
    if (evaluation) {
        *evaluation = NULL;
    }
    if (!predictor || !data || !evaluation) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_evaluation_create was given NULL");
    }
    const percl_rows all = {.count = data->info.rows};
    PERCL_SCRATCH(arena);
    percl_evaluation *made = NULL;
    PERCL_TRY(percl_evaluation_begin(&arena, data, 1, all.count, &made, error));
    PERCL_TRY(percl_evaluation_add(made, *predictor, all, NULL, 0, NULL, error));
    return percl_evaluation_finish(&arena, made, evaluation, error);
}

void percl_evaluation_free(percl_evaluation *evaluation) {
    if (evaluation) {
        percl_arena_clear(&evaluation->arena);
    }
}

const percl_evaluation_info *percl_evaluation_about(const percl_evaluation *evaluation) {
    return evaluation ? &evaluation->info : NULL;
}

/* Where the probabilities of some of a piece's rows go. */
typedef struct {
    float *probabilities;
    size_t classes;
    size_t *positions; /* of each row, in the caller's array */
} destination;

static percl_status write_probabilities(void *piece, size_t row, percl_prediction *prediction,
                                        percl_error *error) {
    (void)error;
    const destination *to = ((const percl_piece *)piece)->receiver;
    for (size_t c = 0; c < to->classes; c++) {
        to->probabilities[to->positions[row] * to->classes + c] =
            percl_prediction_probability(prediction, c);
    }
    return PERCL_OK;
}

/* Gathers those of the places that lie in a piece into a piece of their own, and predicts that. */
static percl_status predict_places(const percl_piece *piece, const size_t *places, size_t count,
                                   destination to, percl_error *error) {
    const size_t members = percl_piece_members(piece);
    const size_t outputs = piece->predictor.model->members->network->outputs;
    PERCL_SCRATCH(scratch);
    percl_known_rows known = {.data = piece->known->data};
    float *z = NULL;
    PERCL_TRY_ALLOCATE(&scratch, known.list, count, error);
    PERCL_TRY_ALLOCATE(&scratch, to.positions, count, error);
    PERCL_TRY_ALLOCATE(&scratch, z, piece->z ? percl_times(count, members * outputs) : 0, error);
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        if (places[i] - piece->rows.first < piece->rows.count) {
            to.positions[rows] = i;
            known.list[rows++] = piece->known->list[places[i]];
        }
    }
    for (size_t m = 0; piece->z && m < members; m++) {
        for (size_t i = 0; i < rows; i++) {
            const size_t slot = m * piece->rows.count + places[to.positions[i]] - piece->rows.first;
            memcpy(z + (m * rows + i) * outputs, piece->z + slot * outputs, outputs * sizeof *z);
        }
    }
    percl_piece gathered = {&known,
                            {0, rows},
                            .predictor = piece->predictor,
                            .z = piece->z ? z : NULL,
                            .z_members = piece->z_members,
                            .z_weights = piece->z_weights,
                            .receiver = &to};
    return percl_predict_pieces(NULL, &gathered, 1, write_probabilities, error);
}

percl_status percl_evaluation_probabilities(const percl_evaluation *evaluation,
                                            const size_t *places, size_t count,
                                            float *probabilities, percl_error *error) {
    const size_t classes = evaluation ? evaluation->pieces->predictor.model->info.classes : 0;
    bool valid = classes > 0 && places && probabilities;
    for (size_t i = 0; valid && i < count; i++) {
        valid = places[i] < evaluation->info.rows;
    }
    if (!valid) {
        return PERCL_FAIL(
            error, PERCL_ERROR_ARGUMENT,
            "probabilities need an evaluation of classes, places among its rows, and room");
    }
    for (size_t p = 0; p < evaluation->piece_count; p++) {
        PERCL_TRY(predict_places(&evaluation->pieces[p], places, count,
                                 (destination){probabilities, classes, NULL}, error));
    }
    return PERCL_OK;
}

percl_status percl_evaluation_curve(const percl_evaluation *evaluation, const char *curve,
                                    size_t output, double *x, double *y, size_t *points,
                                    percl_error *error) {
    const int kind = percl_name_index(percl_curve_names, curve);
    if (!evaluation || kind < 0 || !x || !y || !points || *points < 2) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a curve needs an evaluation, room for 2 points or more, and one of the "
                          "names roc, precision_recall and calibration");
    }
    const percl_judged_rows *rows = percl_meter_rows(evaluation->meter);
    if (rows->task == PERCL_TASK_REGRESSION || !rows->scores || output >= rows->width) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a curve needs the probabilities of a class or label, and there are none "
                          "for output %zu",
                          output);
    }
    percl_weighed *items = percl_allocate(rows->rows, 2 * sizeof *items);
    if (!items) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *points = percl_trace_curve((percl_curve_kind)kind, percl_rank_rows(rows, output, items), x, y,
                                *points);
    free(items);
    return PERCL_OK;
}

static percl_status evaluate(const percl_predictor *predictor, const percl_data *data,
                             percl_metrics *metrics, const char *call, percl_error *error) {
    if (!percl_predictor_is_usable(predictor) || !data || !metrics) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "%s was given NULL", call);
    }
    if (metrics->size < offsetof(percl_metrics, r2) + sizeof metrics->r2) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "set metrics.size to sizeof(percl_metrics)");
    }
    percl_evaluation *evaluation = NULL;
    PERCL_TRY(percl_evaluation_create(predictor, data, &evaluation, error));
    percl_metrics measured = evaluation->metrics;
    measured.size = metrics->size;
    measured.constant_guess = NULL;
    percl_link_targets(&measured, NULL, 0);
    memcpy(metrics, &measured, percl_min(metrics->size, sizeof measured));
    percl_evaluation_free(evaluation);
    return PERCL_OK;
}

percl_status percl_evaluate(percl_device *device, const percl_model *model, const percl_data *data,
                            percl_metrics *metrics, percl_error *error) {
    return evaluate(&(percl_predictor){model, .device = device}, data, metrics, __func__, error);
}

percl_status percl_predictor_evaluate(const percl_predictor *predictor, const percl_data *data,
                                      percl_metrics *metrics, percl_error *error) {
    return evaluate(predictor, data, metrics, __func__, error);
}
