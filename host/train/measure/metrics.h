/* The measures of a set of predictions, as scikit-learn defines them. docs/judging.md has the
 * definitions. */
#ifndef PERCL_MEASURE_METRICS_H
#define PERCL_MEASURE_METRICS_H

#include "options/choices.h"
#include "train/measure/ranking.h"

#include <math.h>
#include <percl/predict.h>

/* A network learns a target over its exposure, which is a rate. The deviance of that rate, times
 * this weight, equals the deviance of the target itself. */
static inline double percl_exposure_weight(double exposure, double power) {
    return exposure == 1 ? 1 : pow(exposure, 2 - power);
}

/* Rows with their predictions, as percl_predict writes them. */
typedef struct {
    percl_task task;
    size_t rows, targets, classes;
    size_t positive; /* the value of a positive row: one of two classes, or 1 for a label */
    percl_quantiles quantiles;
    size_t width;               /* of the scores */
    double *actual, *predicted; /* [rows, targets] */
    float *scores;              /* [rows, width]: probabilities or quantiles; may be NULL */
    double origin;              /* is left out of the quantiles, so that float32 holds them */
    float *weights;             /* [rows] */
    double power;               /* of the deviance, as percl_power_of gives it */
    float *exposures;           /* [rows], or NULL */
    bool constant;              /* `predicted` and `scores` hold one row, which stands for all */
} percl_judged_rows;

/* The outputs whose rankings are measured: the positive one of two classes, or else all. */
static inline bool percl_is_ranked(const percl_judged_rows *rows, size_t output) {
    return rows->classes != 2 || output == rows->positive;
}

/* The deviance of one target from a predicted mean. */
double percl_deviance(double power, double target, double predicted);

/* No rows, and NaN for every measure. */
percl_metrics percl_no_metrics(void);

double percl_metric(const percl_metrics *metrics, percl_measure measure);
/* The same, negated if higher is better. */
double percl_cost(const percl_metrics *metrics, percl_measure measure);

/* Sets the measures that follow from the arrays: all but the losses, RMSE and R². */
percl_status percl_measure_rows(const percl_judged_rows *rows, percl_metrics *metrics,
                                percl_error *error);

/* The same, and the log loss, for the best constant guess on these rows. */
percl_status percl_measure_guess(const percl_judged_rows *rows, percl_metrics *metrics,
                                 percl_error *error);

/* Sorts the rows by the probability of a class or label. `items` has room for twice the rows. */
percl_cut percl_rank_rows(const percl_judged_rows *rows, size_t output, percl_weighed *items);

/* The positive class's probability from which calling a row positive is best for a measure. */
percl_status percl_best_threshold(const percl_judged_rows *rows, percl_measure measure,
                                  float *threshold, percl_error *error);

#endif
