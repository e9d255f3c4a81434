/* Running a model. The caller provides every output array. Few rows run on the host, in float32,
 * and many on a device; where an option names a device, all run there. */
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
/* The same, for targets such as 1000000012.5, whose last digits a float would lose. */
PERCL_API percl_status percl_predict_f64(percl_device *device, const percl_model *model,
                                         const percl_data *data, double *predictions,
                                         double *probabilities, percl_error *error);

/* Writes [rows, width]: the outputs of a hidden layer, counted from 1. An ensemble or a blend
 * gives its first member's. */
PERCL_API percl_status percl_embed(percl_device *device, const percl_model *model,
                                   const percl_data *data, size_t layer, float *outputs,
                                   percl_error *error);

/* Every measure is under row weights. One that does not apply to the task, or that these rows do
 * not define, is NaN. */
typedef struct percl_metrics {
    size_t size;
    size_t rows;
    double loss; /* that the model trains by; in a job it alone is under class weights too */
    double accuracy;
    double rmse; /* in the targets' units */
    double r2;
    /* Of two classes these describe the positive one. More classes, or labels, give the mean of
     * each against the others. */
    double log_loss, auc, average_precision, balanced_accuracy, precision, recall, f1;
    double mae;
    double pinball_loss; /* of quantiles, in the target's units: the mean over the levels */
    double coverage;     /* the share of the targets from the lowest quantile to the highest */
    /* The measures of the best constant guess for the same rows, without `loss`. It belongs to the
     * job or evaluation that these metrics do; percl_evaluate gives NULL. */
    const struct percl_metrics *constant_guess;
    /* In regression, these have a value for each of the model's targets. They belong to the job or
     * evaluation too, and are NULL for other tasks, for a constant guess, and from percl_evaluate.
     */
    const double *rmse_by_target, *mae_by_target, *r2_by_target;
    /* Under the poisson, tweedie and gamma losses: the mean deviance, in the targets' units. */
    double deviance;
} percl_metrics;

/* Measures the rows that have a target, and no weight of 0. The loss has no penalties. */
PERCL_API percl_status percl_evaluate(percl_device *device, const percl_model *model,
                                      const percl_data *data, percl_metrics *metrics,
                                      percl_error *error);

/* A model that is ready to serve. Any number of threads may use one predictor at once. Unless a
 * device is named it needs no OpenCL platform, and works on in a forked process. */
typedef struct percl_predictor percl_predictor;

/* Reads the options of the group "device". It borrows `model`, which must not change. */
PERCL_API percl_status percl_predictor_open(const percl_model *model, const percl_options *options,
                                            percl_predictor **predictor, percl_error *error);
PERCL_API void percl_predictor_close(percl_predictor *predictor);

/* Predicts raw rows, and writes what percl_predict_f64 does. `numbers` and `texts` are both
 * [rows, columns], in the order of percl_model_column, and either may be NULL. A cell is its text,
 * read as in a file, or its number where the text is NULL. A date's number is its seconds since
 * 1970 UTC. NaN and "" are missing. On the host it allocates nothing, for up to 32 calls at once.
 */
PERCL_API percl_status percl_predictor_predict(const percl_predictor *predictor,
                                               const double *numbers, const char *const *texts,
                                               size_t rows, double *predictions,
                                               double *probabilities, percl_error *error);

/* How many cells of those raw rows hold a category that was rare or absent in training. Such a cell
 * is predicted all the same. `counts` is NULL, or gets that number for each column. */
PERCL_API size_t percl_predictor_count_unseen(const percl_predictor *predictor,
                                              const double *numbers, const char *const *texts,
                                              size_t rows, size_t *counts);

/* As percl_predict_f64, percl_embed and percl_evaluate, which prepare the model anew in each call.
 */
PERCL_API percl_status percl_predictor_predict_data(const percl_predictor *predictor,
                                                    const percl_data *data, double *predictions,
                                                    double *probabilities, percl_error *error);
PERCL_API percl_status percl_predictor_embed(const percl_predictor *predictor,
                                             const percl_data *data, size_t layer, float *outputs,
                                             percl_error *error);
PERCL_API percl_status percl_predictor_evaluate(const percl_predictor *predictor,
                                                const percl_data *data, percl_metrics *metrics,
                                                percl_error *error);

/* Writes [rows, outputs, the model's columns + 1]: each column's contribution, an estimate of its
 * Shapley value, and then the base value. They add up to a regression's prediction, or else to the
 * log odds (under the squared loss, to z). There is one output for two classes, that of the
 * positive one, and otherwise one for each class, label or target. Unless a device is named, it
 * runs on all the host's cores. */
PERCL_API percl_status percl_predictor_contributions(const percl_predictor *predictor,
                                                     const percl_data *data, double *contributions,
                                                     percl_error *error);

#endif
