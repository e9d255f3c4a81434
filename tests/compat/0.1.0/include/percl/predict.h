/* Running a model on a device. The caller provides every output array. */
#ifndef PERCL_PREDICT_H
#define PERCL_PREDICT_H

#include <percl/device.h>
#include <percl/model.h>

/* Writes [rows, targets]: a class's index, a 0 or 1 a label, or values in the targets' units.
 * `probabilities` is [rows, classes], or [rows, targets] for multi-label. Either may be NULL. */
PERCL_API percl_status percl_predict(percl_device *device, const percl_model *model,
                                     const percl_data *data, float *predictions,
                                     float *probabilities, percl_error *error);

/* Writes [rows, width]: the outputs of a hidden layer, counted from 1. An ensemble gives its first
 * member's. */
PERCL_API percl_status percl_embed(percl_device *device, const percl_model *model,
                                   const percl_data *data, size_t layer, float *outputs,
                                   percl_error *error);

/* A measure that does not apply to the task is NaN. */
typedef struct percl_metrics {
    size_t size;
    size_t rows;
    double loss;
    double accuracy;
    double rmse; /* in the targets' units */
    double r2;
} percl_metrics;

/* Measures the rows that have a target. The loss is their mean under any row weights, without
 * penalties; the other measures count every row once. */
PERCL_API percl_status percl_evaluate(percl_device *device, const percl_model *model,
                                      const percl_data *data, percl_metrics *metrics,
                                      percl_error *error);

#endif
