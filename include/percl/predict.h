/* Running a model on a device. The caller provides every output array. */
#ifndef PERCL_PREDICT_H
#define PERCL_PREDICT_H

#include <percl/device.h>
#include <percl/model.h>

/* Writes [rows, targets]: a class's index, a 0 or 1 a label, or values in the targets' units.
 * `probabilities` is [rows, classes], or [rows, targets] for multi-label. A model of quantiles
 * predicts the median, and writes [rows, quantiles] there. Either array may be NULL. */
PERCL_API percl_status percl_predict(percl_device *device, const percl_model *model,
                                     const percl_data *data, float *predictions,
                                     float *probabilities, percl_error *error);

/* Writes [rows, width]: the outputs of a hidden layer, counted from 1. An ensemble gives its first
 * member's. */
PERCL_API percl_status percl_embed(percl_device *device, const percl_model *model,
                                   const percl_data *data, size_t layer, float *outputs,
                                   percl_error *error);

/* A measure that does not apply to the task, or that these rows do not define, is NaN. */
typedef struct percl_metrics {
    size_t size;
    size_t rows;
    double loss;     /* that the model trains by, under row weights, and in a job class weights */
    double accuracy; /* counts every row once, as do the next two */
    double rmse;     /* in the targets' units */
    double r2;
    /* The rest are under row weights, and never class weights. Of two classes the second is the
     * positive one. More classes, or labels, give the mean of each against the others. */
    double log_loss, auc, average_precision, balanced_accuracy, precision, recall, f1;
    double mae;
    double pinball_loss; /* of quantiles, in the target's units: the mean over the levels */
    double coverage;     /* the share of the targets from the lowest quantile to the highest */
    /* The measures of the best constant guess for the same rows, without `loss`. It belongs to the
     * job or evaluation that these metrics do; percl_evaluate gives NULL. */
    const struct percl_metrics *constant_guess;
} percl_metrics;

/* Measures the rows that have a target. The loss has no penalties. */
PERCL_API percl_status percl_evaluate(percl_device *device, const percl_model *model,
                                      const percl_data *data, percl_metrics *metrics,
                                      percl_error *error);

#endif
