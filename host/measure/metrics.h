/* Measuring networks against their targets. A meter adds up any number of blocks of rows, each
 * from its own engine and encoder, so one meter can cover every fold of a cross-validation. */
#ifndef PERCL_MEASURE_METRICS_H
#define PERCL_MEASURE_METRICS_H

#include "encode/encoder.h"
#include "model/ensembles.h"

#include <percl/predict.h>

typedef struct percl_meter percl_meter;

percl_status percl_meter_create(const percl_encoder *encoder, percl_meter **meter,
                                percl_error *error);
void percl_meter_free(percl_meter *meter);

/* Rows of an engine's matrix, as predicted by the mean of some of its models at their WEIGHTS. */
typedef struct {
    percl_range members;
    percl_range rows;             /* may be empty */
    const percl_encoder *encoder; /* the one that made those rows */
    percl_meter *meter;           /* gets them; measurements may share one */
} percl_measurement;

/* Makes the measurements in order, with few calls of the engine. Works for perceptrons too. */
percl_status percl_measure(percl_engine *engine, const percl_measurement *list, size_t count,
                           percl_error *error);

void percl_meter_add_row(percl_meter *meter, percl_prediction *prediction, const float *targets,
                         double weight, const percl_encoder *encoder);

/* The loss is the mean under the matrix's row weights, without penalties or smoothing. The other
 * measures count every row once. With no rows, all are NaN. */
percl_metrics percl_meter_read(const percl_meter *meter);

#endif
