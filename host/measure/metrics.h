/* Measuring networks against their targets. A meter adds up any number of blocks of rows, each
 * from its own engine and encoder, so one meter can cover every fold of a cross-validation. */
#ifndef PERCL_MEASURE_METRICS_H
#define PERCL_MEASURE_METRICS_H

#include "model/head.h"

#include <percl/predict.h>

typedef struct percl_meter percl_meter;

percl_status percl_meter_create(const percl_encoder *encoder, percl_meter **meter,
                                percl_error *error);
void percl_meter_free(percl_meter *meter);

/* Adds rows of the engine's matrix, as predicted by the mean of the engine's models `members` at
 * their WEIGHTS. `encoder` is the one that made the matrix. Works for perceptrons too. */
percl_status percl_meter_add(percl_meter *meter, percl_engine *engine, percl_range members,
                             percl_range rows, const percl_encoder *encoder, percl_error *error);

/* Adds one row that a head has loaded. */
void percl_meter_add_row(percl_meter *meter, percl_head *head, size_t row, const float *targets,
                         double weight, const percl_encoder *encoder);

/* The loss is the mean under the matrix's row weights, without penalties or smoothing. The other
 * measures count every row once. With no rows, all are NaN. */
percl_metrics percl_meter_read(const percl_meter *meter);

#endif
