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
    percl_explain_fn progress;
    void *progress_context;
    percl_evaluation_info info;
    percl_arena arena; /* once it is finished, this owns the evaluation and all its parts */
};

/* Makes an evaluation without pieces, with room for this many of them and of rows. */
percl_status percl_evaluation_begin(percl_arena *arena, const percl_data *data, size_t pieces,
                                    size_t rows, percl_evaluation **evaluation, percl_error *error);

/* Adds a piece. It passes over the rows that have no target, or the weight 0. `z` and the two
 * after it are as in percl_piece, and with `z` there must be no such rows. */
percl_status percl_evaluation_add(percl_evaluation *evaluation, percl_predictor predictor,
                                  percl_rows rows, const float *z, size_t z_members,
                                  const double *z_weights, percl_error *error);

/* Predicts and measures. If that succeeds, the evaluation takes over all that the arena has, and
 * becomes `*finished`. */
percl_status percl_evaluation_finish(percl_arena *arena, percl_evaluation *self,
                                     percl_evaluation **finished, percl_error *error);

#endif
