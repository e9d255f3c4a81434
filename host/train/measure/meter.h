/* The one path from predictions and targets to measures. A job's results, an evaluation of a saved
 * model and the importance of columns all take it: create a meter, make it the receiver of some
 * pieces, measure those, and read it. */
#ifndef PERCL_MEASURE_METER_H
#define PERCL_MEASURE_METER_H

#include "train/measure/metrics.h"
#include "train/measure/pieces.h"

typedef struct percl_meter percl_meter;

/* AUC and average precision need the rows ranked by their probabilities. A meter keeps those,
 * unless many classes make them too many; percl_evaluation_info has the limits. It then needs to
 * see every row a second time. Where it does not rank, both measures are NaN. */
typedef enum { PERCL_RANK_ALWAYS, PERCL_RANK_IN_ONE_PASS, PERCL_RANK_NEVER } percl_ranking_effort;

/* Has room for `rows` rows. */
percl_status percl_meter_create(percl_arena *arena, const percl_network *network,
                                const percl_encoder *encoder, size_t positive, size_t rows,
                                percl_ranking_effort effort, percl_meter **meter,
                                percl_error *error);

/* Predicts the pieces, and adds each one's rows to the meter that is its receiver. Pieces may share
 * a meter. The meters must be new, and made with the same rows and effort. */
percl_status percl_measure_pieces(percl_engine *engine, percl_piece *pieces, size_t count,
                                  percl_error *error);

/* These are the steps of that, for predictions that are made in another way. Add every row of the
 * pieces in order, and do so again for as long as percl_meter_end_pass asks for it. `row` counts
 * from the piece's first. */
percl_status percl_meter_add(percl_meter *meter, const percl_piece *piece, size_t row,
                             percl_prediction *prediction, percl_error *error);
bool percl_meter_end_pass(percl_meter *meter);

const percl_judged_rows *percl_meter_rows(const percl_meter *meter);

/* Decides again between two classes, at a threshold. 0 changes nothing. */
void percl_meter_apply_threshold(percl_meter *meter, float threshold);

/* The loss has no penalties or smoothing. `guess` may be NULL, or gets the measures of the best
 * constant guess. With no rows, all are NaN. */
percl_status percl_meter_read(const percl_meter *meter, percl_metrics *metrics,
                              percl_metrics *guess, percl_error *error);

/* Writes a regression's RMSE of each target, then the MAE of each, and then the R² of each. It does
 * nothing if `values` is NULL. */
enum { PERCL_TARGET_MEASURES = 3 };
void percl_meter_read_targets(const percl_meter *meter, double *values);

/* Points the metrics at such values, or at none. */
static inline void percl_link_targets(percl_metrics *metrics, const double *values,
                                      size_t targets) {
    metrics->rmse_by_target = values;
    metrics->mae_by_target = values ? values + targets : NULL;
    metrics->r2_by_target = values ? values + 2 * targets : NULL;
}

/* A regression's loss on one output, whose value has been through the link. */
double percl_value_loss(const percl_head *head, size_t output, double value, double target);

/* The loss of the members' mean on one row, given that row's encoded targets. */
double percl_prediction_loss(percl_prediction *prediction, const float *targets);

#endif
