/* The inside of an evaluation. Its rows come in pieces, each with its own model, so that one
 * evaluation can cover every fold of a cross-validation. */
#ifndef PERCL_MEASURE_EVALUATION_H
#define PERCL_MEASURE_EVALUATION_H

#include "train/measure/meter.h"

#include <percl/evaluation.h>

struct percl_evaluation {
    percl_known_rows known;
    percl_piece *pieces;
    size_t piece_count;
    percl_meter *meter;
    double *quantiles;
    percl_metrics metrics, guess;
    percl_importance *importances;
    size_t importance_count;
    percl_evaluation_info info;
    percl_model *own_models[]; /* for each piece, NULL or a model that the evaluation frees */
};

/* Makes an evaluation without pieces, with room for this many of them and of rows. Finish or free
 * it also after a failure. */
percl_status percl_evaluation_begin(const percl_data *data, size_t pieces, size_t rows,
                                    percl_evaluation **evaluation, percl_error *error);

/* Adds a piece. It passes over the rows that have no target, or the weight 0. `z` is as in
 * percl_piece, and with it there must be no such rows. */
percl_status percl_evaluation_add(percl_evaluation *evaluation, percl_predictor predictor,
                                  percl_rows rows, const float *z, percl_error *error);

/* Predicts every piece into a new meter, which replaces any earlier one. */
percl_status percl_evaluation_predict(percl_evaluation *evaluation, percl_ranking_effort effort,
                                      percl_error *error);

/* If `status` is PERCL_OK, predicts and measures. On any failure the evaluation is freed, and
 * becomes NULL. */
percl_status percl_evaluation_finish(percl_evaluation **evaluation, percl_status status,
                                     percl_error *error);

#endif
