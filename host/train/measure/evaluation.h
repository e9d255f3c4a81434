/* The inside of an evaluation. Its rows come in pieces, each with its own model, so that one
 * evaluation can cover every fold of a cross-validation. */
#ifndef PERCL_INFER_EVALUATION_H
#define PERCL_INFER_EVALUATION_H

#include "serve/predict/predictor.h"
#include "train/measure/meter.h"

#include <percl/evaluation.h>

typedef struct {
    percl_predictor predictor;
    percl_model *own; /* the predictor's model, if the evaluation is to free it */
    percl_range rows; /* of `row_indices` */
    const float *z;   /* NULL, or [members, rows, outputs] to measure in place of the model's */
} percl_piece;

struct percl_evaluation {
    const percl_data *data;
    percl_piece *pieces;
    size_t piece_count;
    size_t *row_indices;
    percl_meter *meter;
    double *quantiles;
    percl_metrics metrics, guess;
    percl_importance *importances;
    size_t importance_count;
    percl_evaluation_info info;
};

/* An evaluation without pieces, with room for this many of them and of rows. */
percl_status percl_evaluation_begin(const percl_data *data, size_t pieces, size_t rows,
                                    percl_evaluation **evaluation, percl_error *error);
/* Takes over the piece's `own`, and sets its rows. It passes over the rows that have no target, or
 * the weight 0; a piece with `z` must have none such. */
void percl_evaluation_add(percl_evaluation *evaluation, percl_piece piece, percl_rows rows);
/* If `status` is PERCL_OK, predicts and measures. On any failure the evaluation is freed, and
 * becomes NULL. */
percl_status percl_evaluation_finish(percl_evaluation **evaluation, percl_status status,
                                     percl_error *error);

percl_status percl_evaluate_at(percl_predictor predictor, const percl_data *data,
                               percl_evaluation **evaluation, percl_error *error);

/* Predicts the data set's rows in the source's list, and adds them to the meter. `z` is as in a
 * piece. */
percl_status percl_meter_source(percl_predictor predictor, percl_row_source source, const float *z,
                                percl_meter *meter, percl_error *error);

#endif
