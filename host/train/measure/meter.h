/* Measuring networks against their targets. A meter takes any number of blocks of rows, each from
 * its own engine and encoder, so one meter can cover every fold of a cross-validation. */
#ifndef PERCL_MEASURE_METER_H
#define PERCL_MEASURE_METER_H

#include "data/encode/encoder.h"
#include "train/measure/ensembles.h"
#include "train/measure/metrics.h"

/* The loss of the mean, given the row's targets as a matrix holds them. */
double percl_prediction_loss(percl_prediction *prediction, const float *targets);

typedef struct percl_meter percl_meter;

/* Has room for `rows` rows. It keeps their probabilities, unless many classes make those too many:
 * percl_evaluation_info has the limits. */
percl_status percl_meter_create(const percl_network *network, const percl_encoder *encoder,
                                size_t positive, size_t rows, percl_meter **meter,
                                percl_error *error);
void percl_meter_free(percl_meter *meter);

/* `targets` are as a matrix holds them, and a regression's `truths` as the data does. `weight` is
 * the row's own, and `loss_weight` its weight in the objective, which may include its class's. */
void percl_meter_add_row(percl_meter *meter, percl_prediction *prediction, const float *targets,
                         const double *truths, float weight, double loss_weight,
                         const percl_encoder *encoder);

/* Rows of an engine's matrix, as predicted by the mean of some of its models at their WEIGHTS. */
typedef struct {
    percl_range members;
    percl_range rows;             /* may be empty */
    const percl_encoder *encoder; /* the one that made those rows */
    const float *weights;         /* the own weights of the matrix's rows; NULL for all 1 */
    percl_meter *meter;           /* gets them; measurements may share one */
    const double *truths;         /* of a regression: the matrix's targets as the data has them */
    const float *z; /* NULL, or [members, rows, outputs] to take in place of the engine's */
} percl_measurement;

/* Makes the measurements with few calls of the engine. Works for perceptrons too. */
percl_status percl_meter_run(percl_engine *engine, const percl_measurement *list, size_t count,
                             percl_error *error);

/* Before the first row: saves the work of AUC and average precision, which are then NaN. */
void percl_meter_skip_ranking(percl_meter *meter);

/* After the last row. A meter that does not keep the probabilities needs every row a second time,
 * for AUC and average precision. `again` says whether to add them once more. */
percl_status percl_meter_rewind(percl_meter *meter, bool *again, percl_error *error);

const percl_judged_rows *percl_meter_rows(const percl_meter *meter);

/* Decides between two classes afresh, at a threshold. 0 changes nothing. */
void percl_meter_decide(percl_meter *meter, float threshold);

/* The loss has no penalties or smoothing. `guess` may be NULL, or gets the measures of the best
 * constant guess. With no rows, all are NaN. */
percl_status percl_meter_read(const percl_meter *meter, percl_metrics *metrics,
                              percl_metrics *guess, percl_error *error);

#endif
