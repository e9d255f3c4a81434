#include "train/measure/evaluation.h"

#include "base/error.h"
#include "base/sizes.h"
#include "train/measure/curves.h"

#include <string.h>

typedef struct {
    const percl_encoder *encoder;
    const size_t *list;
    const float *targets, *weights; /* of the listed rows, and of the data set's */
    const double *truths;           /* of the listed rows */
    size_t width;
    percl_meter *meter;
} metering;

static percl_status measure_row(void *context, size_t row, percl_prediction *prediction,
                                percl_error *error) {
    const metering *self = context;
    PERCL_TRY(percl_check_finite(prediction, self->list[row], error));
    const float weight = self->weights ? self->weights[self->list[row]] : 1;
    percl_meter_add_row(self->meter, prediction, self->targets + row * self->width,
                        self->truths + row * self->width, weight, weight, self->encoder);
    return PERCL_OK;
}

percl_status percl_meter_source(percl_predictor predictor, percl_row_source source, const float *z,
                                percl_meter *meter, percl_error *error) {
    const percl_model *model = predictor.model;
    float *targets = percl_allocate(source.rows, model->info.targets * sizeof *targets);
    double *truths = percl_allocate(source.rows, model->info.targets * sizeof *truths);
    /* All targets are encoded first, so that an unknown label is reported before any work. */
    percl_status status = targets && truths
                              ? percl_encode_targets(model->encoder, source.data,
                                                     (percl_rows){source.list, 0, source.rows},
                                                     targets, truths, error)
                              : PERCL_OUT_OF_MEMORY(error);
    metering self = {model->encoder, source.list,         targets, percl_data_weights(source.data),
                     truths,         model->info.targets, meter};
    if (status == PERCL_OK && z) {
        status = percl_visit_outputs(percl_model_head(model), model->members,
                                     (percl_range){0, source.rows}, z, measure_row, &self, error);
    } else if (status == PERCL_OK && source.rows > 0) {
        status = percl_predictor_visit(&predictor, source, measure_row, &self, error);
    }
    free(targets);
    free(truths);
    return status;
}

percl_status percl_evaluation_begin(const percl_data *data, size_t pieces, size_t rows,
                                    percl_evaluation **evaluation, percl_error *error) {
    percl_evaluation *made = percl_allocate(1, sizeof *made);
    if (made) {
        made->data = data;
        made->pieces = percl_allocate(pieces, sizeof *made->pieces);
        made->row_indices = percl_allocate(rows, sizeof *made->row_indices);
    }
    if (!made || !made->pieces || !made->row_indices) {
        percl_evaluation_free(made);
        return PERCL_OUT_OF_MEMORY(error);
    }
    *evaluation = made;
    return PERCL_OK;
}

void percl_evaluation_add(percl_evaluation *evaluation, percl_piece piece, percl_rows rows) {
    const size_t width = percl_data_about(evaluation->data)->targets, first = evaluation->info.rows;
    const float *targets = percl_data_targets(evaluation->data);
    const float *weights = percl_data_weights(evaluation->data);
    for (size_t i = 0; width > 0 && i < rows.count; i++) {
        const size_t row = percl_row_at(rows, i);
        if (percl_all_finite(targets + row * width, width) && (!weights || weights[row] > 0)) {
            evaluation->row_indices[evaluation->info.rows++] = row;
        }
    }
    piece.rows = (percl_range){first, evaluation->info.rows - first};
    evaluation->pieces[evaluation->piece_count++] = piece;
}

static percl_status measure(percl_evaluation *self, percl_error *error) {
    const percl_model *model = self->pieces->predictor.model;
    if (self->info.rows == 0) {
        const char *name = percl_model_target(model, 0);
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "no row has a target to compare with; add the column \"%s\" or the labels",
            name ? name : "target");
    }
    PERCL_TRY(percl_meter_create(model->network, model->encoder, model->info.positive,
                                 self->info.rows, &self->meter, error));
    for (bool again = true; again;) {
        for (const percl_piece *piece = self->pieces; piece < self->pieces + self->piece_count;
             piece++) {
            const percl_row_source source = {piece->rows.count, self->data,
                                             .list = self->row_indices + piece->rows.first};
            PERCL_TRY(percl_meter_source(piece->predictor, source, piece->z, self->meter, error));
        }
        PERCL_TRY(percl_meter_rewind(self->meter, &again, error));
    }
    PERCL_TRY(percl_meter_read(self->meter, &self->metrics, &self->guess, error));
    self->metrics.constant_guess = &self->guess;
    const percl_judged_rows *rows = percl_meter_rows(self->meter);
    const size_t quantiles = rows->rows * rows->quantiles.count;
    if (quantiles && rows->scores) {
        self->quantiles = percl_allocate(quantiles, sizeof *self->quantiles);
        PERCL_TRY(self->quantiles ? PERCL_OK : PERCL_OUT_OF_MEMORY(error));
        for (size_t i = 0; i < quantiles; i++) {
            self->quantiles[i] = rows->origin + rows->scores[i];
        }
    }
    self->info = (percl_evaluation_info){.size = sizeof self->info,
                                         .metrics = &self->metrics,
                                         .rows = rows->rows,
                                         .row_indices = self->row_indices,
                                         .predictions = rows->predicted,
                                         .probabilities = quantiles ? NULL : rows->scores,
                                         .quantiles = self->quantiles};
    return PERCL_OK;
}

percl_status percl_evaluation_finish(percl_evaluation **evaluation, percl_status status,
                                     percl_error *error) {
    status = status == PERCL_OK ? measure(*evaluation, error) : status;
    if (status != PERCL_OK) {
        percl_evaluation_free(*evaluation);
        *evaluation = NULL;
    }
    return status;
}

percl_status percl_evaluate_at(percl_predictor predictor, const percl_data *data,
                               percl_evaluation **evaluation, percl_error *error) {
    const size_t rows = percl_data_about(data)->rows;
    PERCL_TRY(percl_evaluation_begin(data, 1, rows, evaluation, error));
    percl_evaluation_add(*evaluation, (percl_piece){.predictor = predictor},
                         (percl_rows){.count = rows});
    return percl_evaluation_finish(evaluation, PERCL_OK, error);
}

percl_status percl_evaluation_create(const percl_predictor *predictor, const percl_data *data,
                                     percl_evaluation **evaluation, percl_error *error) {
    if (evaluation) {
        *evaluation = NULL;
    }
    if (!predictor || !data || !evaluation) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_evaluation_create was given NULL");
    }
    return percl_evaluate_at(*predictor, data, evaluation, error);
}

void percl_evaluation_free(percl_evaluation *evaluation) {
    if (!evaluation) {
        return;
    }
    for (size_t i = 0; i < evaluation->piece_count; i++) {
        percl_model_free(evaluation->pieces[i].own);
    }
    percl_meter_free(evaluation->meter);
    free(evaluation->pieces);
    free(evaluation->quantiles);
    free(evaluation->row_indices);
    free(evaluation->importances);
    free(evaluation);
}

const percl_evaluation_info *percl_evaluation_about(const percl_evaluation *evaluation) {
    return evaluation ? &evaluation->info : NULL;
}

/* Where the probabilities of some of a piece's rows go. */
typedef struct {
    float *probabilities;
    size_t classes;
    size_t *positions; /* of each row, in the caller's array */
    size_t *list;      /* the same rows in the data set */
} destination;

static percl_status write_probabilities(void *context, size_t row, percl_prediction *prediction,
                                        percl_error *error) {
    (void)error;
    const destination *to = context;
    for (size_t c = 0; c < to->classes; c++) {
        to->probabilities[to->positions[row] * to->classes + c] =
            percl_prediction_probability(prediction, c);
    }
    return PERCL_OK;
}

/* Gathers the piece's stored outputs for the `count` rows that `to` lists. */
static percl_status replay_some(const percl_piece *piece, const size_t *places, size_t count,
                                destination *to, percl_error *error) {
    const percl_model *model = piece->predictor.model;
    const size_t outputs = model->network->outputs;
    float *z = percl_allocate(count, model->members * outputs * sizeof *z);
    if (!z) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t m = 0; m < model->members; m++) {
        for (size_t i = 0; i < count; i++) {
            const size_t slot =
                m * piece->rows.count + places[to->positions[i]] - piece->rows.first;
            memcpy(z + (m * count + i) * outputs, piece->z + slot * outputs, outputs * sizeof *z);
        }
    }
    const percl_status status =
        percl_visit_outputs(percl_model_head(model), model->members, (percl_range){0, count}, z,
                            write_probabilities, to, error);
    free(z);
    return status;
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
    destination to = {.classes = classes, .positions = percl_allocate(count, 2 * sizeof(size_t))};
    if (!to.positions) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    to.probabilities = probabilities;
    to.list = to.positions + count;
    percl_status status = PERCL_OK;
    for (size_t p = 0; status == PERCL_OK && p < evaluation->piece_count; p++) {
        const percl_piece *piece = &evaluation->pieces[p];
        percl_row_source source = {0, evaluation->data, .list = to.list};
        for (size_t i = 0; i < count; i++) {
            if (places[i] - piece->rows.first < piece->rows.count) {
                to.positions[source.rows] = i;
                to.list[source.rows++] = evaluation->row_indices[places[i]];
            }
        }
        if (source.rows > 0) {
            status = piece->z ? replay_some(piece, places, source.rows, &to, error)
                              : percl_predictor_visit(&piece->predictor, source,
                                                      write_probabilities, &to, error);
        }
    }
    free(to.positions);
    return status;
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
    PERCL_TRY(percl_evaluate_at(*predictor, data, &evaluation, error));
    percl_metrics measured = evaluation->metrics;
    measured.size = metrics->size;
    measured.constant_guess = NULL;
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
