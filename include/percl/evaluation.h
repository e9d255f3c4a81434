/* Judging a model on rows whose targets are known: its measures beside a constant guess, its
 * predictions, its curves, and the columns that it depends on. */
#ifndef PERCL_EVALUATION_H
#define PERCL_EVALUATION_H

#include <percl/train.h>

typedef struct percl_evaluation percl_evaluation;

/* Predicts the rows of `data` that have a target. It borrows both until it is freed. */
PERCL_API percl_status percl_evaluation_create(const percl_predictor *predictor,
                                               const percl_data *data,
                                               percl_evaluation **evaluation, percl_error *error);

/* The same for one of a finished job's results, on its "test", "cross-validation", "validation" or
 * "training" rows. A held-out row is predicted only by networks that did not train on it. The
 * evaluation borrows the job. */
PERCL_API percl_status percl_job_evaluation(const percl_job *job, size_t rank, const char *rows,
                                            percl_evaluation **evaluation, percl_error *error);

PERCL_API void percl_evaluation_free(percl_evaluation *evaluation);

typedef struct percl_evaluation_info {
    size_t size;
    const percl_metrics *metrics; /* the loss has no penalties and no class weights */
    size_t rows;
    const size_t *row_indices; /* [rows]: each one's place in the data set; not always rising */
    const double *predictions; /* as percl_predict_f64 writes them, as are the next two */
    /* NULL if there are none, or over 2^27 of more than 2 classes, or over 2^24 of more than 256.
     */
    const float *probabilities;
    const double *quantiles; /* NULL if there are none */
    /* Of the latest percl_evaluation_explain; NULL and 0 before it. */
    const char *explained_by;
    size_t explained_rows;
} percl_evaluation_info;

/* The result belongs to the evaluation. */
PERCL_API const percl_evaluation_info *percl_evaluation_about(const percl_evaluation *evaluation);

/* Writes [count, classes] for the rows at these places, which count from 0 in the order of
 * `row_indices`. It predicts them again, so it serves where there are too many to keep. */
PERCL_API percl_status percl_evaluation_probabilities(const percl_evaluation *evaluation,
                                                      const size_t *places, size_t count,
                                                      float *probabilities, percl_error *error);

/* Traces one class or label against the others. `*points` is the room in `x` and `y`, at least 2,
 * and becomes the number written, which is 0 if these rows do not define the curve.
 *   "roc"               the false positive rate, and the true positive rate
 *   "precision_recall"  the recall, and the precision
 *   "calibration"       for bins of equal weight: the mean probability, and the share of positives
 */
PERCL_API percl_status percl_evaluation_curve(const percl_evaluation *evaluation, const char *curve,
                                              size_t output, double *x, double *y, size_t *points,
                                              percl_error *error);

/* Finds each column's permutation importance, on an even sample of at most `most_rows` rows.
 * `measure` is a word of the option "rank-by", or NULL for the main measure of the task. */
PERCL_API percl_status percl_evaluation_explain(percl_evaluation *evaluation, const char *measure,
                                                size_t repeats, size_t most_rows,
                                                percl_error *error);

/* Has later calls of percl_evaluation_explain report the share of their work that is done, from
 * time to time, on the caller's thread. A result other than 0 interrupts them. */
typedef int (*percl_explain_fn)(double fraction, void *context);
PERCL_API void percl_evaluation_on_progress(percl_evaluation *evaluation, percl_explain_fn progress,
                                            void *context);

typedef struct percl_importance {
    size_t size;
    const char *column;
    double mean;   /* how much worse the measure gets when the column is shuffled among the rows */
    double spread; /* the standard deviation of that over the repeats; NaN for one repeat */
} percl_importance;

/* Belongs to the evaluation. Rank 0 is the most important; a rank past the end gives NULL. */
PERCL_API const percl_importance *percl_evaluation_importance(const percl_evaluation *evaluation,
                                                              size_t rank);

/* Makes the report of a finished job: one HTML page, with no script and no outside file. The caller
 * releases the text with percl_free. */
PERCL_API percl_status percl_job_report(const percl_job *job, const char *title, char **html,
                                        percl_error *error);

#endif
