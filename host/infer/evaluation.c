#include "infer/evaluation.h"

#include "base/error.h"
#include "base/sizes.h"
#include "measure/curves.h"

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

percl_status percl_meter_source(percl_venue venue, percl_row_source source, const float *z,
                                percl_meter *meter, percl_error *error) {
    const percl_model *model = venue.model;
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
        status = percl_infer(
            venue, &(percl_inference){source, .visit = measure_row, .context = &self}, error);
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
    const percl_model *model = self->pieces->venue.model;
    if (self->info.rows == 0) {
        const char *name = percl_model_target(model, 0);
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "no row has a target to compare with; add the column \"%s\" or the labels",
            name ? name : "target");
    }
    PERCL_TRY(percl_meter_create(model->network, model->encoder, model->info.positive,
                                 self->info.rows, &self->meter, error));
    for (const percl_piece *piece = self->pieces; piece < self->pieces + self->piece_count;
         piece++) {
        const percl_row_source source = {piece->rows.count, self->data,
                                         .list = self->row_indices + piece->rows.first};
        PERCL_TRY(percl_meter_source(piece->venue, source, piece->z, self->meter, error));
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

percl_status percl_evaluate_at(percl_venue venue, const percl_data *data,
                               percl_evaluation **evaluation, percl_error *error) {
    const size_t rows = percl_data_about(data)->rows;
    PERCL_TRY(percl_evaluation_begin(data, 1, rows, evaluation, error));
    percl_evaluation_add(*evaluation, (percl_piece){.venue = venue}, (percl_rows){.count = rows});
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
    return percl_evaluate_at(percl_venue_of(predictor), data, evaluation, error);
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
