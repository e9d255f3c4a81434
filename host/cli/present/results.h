/* Data, measures and a job's results as tables and sentences. The command prints them, and the
 * report puts the same ones on its page. */
#ifndef PERCL_PRESENT_RESULTS_H
#define PERCL_PRESENT_RESULTS_H

#include "cli/present/table.h"

#include <percl/evaluation.h>

/* measures.c: how well a model does. A measure is named by its key in JSON, such as "log_loss". */

/* The options that change how measures are shown. The texts may be NULL. */
typedef struct {
    const char *rank_by, *threshold;
    bool class_weights;
} percl_judging;

/* Lists the measures that apply to a model, "loss" first. Gives NULL past the last. */
const char *percl_measure_key(const percl_model *model, size_t index);
/* These give a measure's name for people, its value, and its value as text. */
const char *percl_measure_label(const char *key);
double percl_measure_value(const percl_metrics *metrics, const char *key);
percl_phrase percl_measure_text(const percl_metrics *metrics, const char *key);

/* The few measures that suit a model, and those that options name. The main one is first, and a
 * NULL ends the list. */
typedef struct {
    const char *keys[12];
} percl_shown_measures;
percl_shown_measures percl_measures_for(percl_judging judging, const percl_model *model);

/* Adds a row of measures. The first call also adds the headings, a row for each target if there are
 * several, and the constant guess. */
void percl_table_metrics(percl_table *table, const percl_model *model,
                         const percl_shown_measures *shown, const char *name,
                         const percl_metrics *metrics);
/* What a reader of that table must know: the positive class, the threshold and the weights. It may
 * be empty. */
percl_phrase percl_measures_caption(percl_judging judging, const percl_model *model,
                                    const percl_data *data);
/* Adds a sentence that names the positive class and its threshold, if the model has two classes. */
void percl_describe_positive(const percl_model *model, percl_phrase *caption);
/* Whether a column holds the rows' weights. */
bool percl_has_weights(const percl_data *data);

/* The default number of rows to find the columns' importance on. That is `most`, or fewer if the
 * model has many outputs. */
size_t percl_rows_to_explain(const percl_model *model, size_t most);
percl_phrase percl_importance_caption(const percl_evaluation *evaluation, size_t repeats);
/* The number of decimals that shows `largest` with four digits. */
int percl_decimals_for(double largest);

/* results.c: how the data was understood, and what a job made of it. */

const char *percl_task_name(percl_task task);
/* Gives "200 rows, 2 features; classification into 2 classes: no, yes". */
percl_phrase percl_task_text(const percl_data *data);

/* "kernels cpu", and after it any narrow precision with its matrix unit: ", bf16 on amd-mfma". */
percl_phrase percl_kernels_text(const percl_device_info *device);
/* Each column's name, role and details. If there are more than `most`, the columns of a role share
 * a row. */
percl_table percl_columns_table(const percl_data *data, size_t most);

/* A job that has run. */
typedef struct {
    const percl_job *job;
    const percl_model *best;
    const percl_data *data;
    const percl_device_info *device;
    percl_judging judging;
    double load_seconds; /* NaN if it is not known */
} percl_trained;

/* The settings that a sweep varies, besides the hidden sizes. */
enum { PERCL_SWEPT = 7, PERCL_SEED = PERCL_SWEPT - 1 };
typedef struct {
    const char *flag, *key;
} percl_swept_setting;
extern const percl_swept_setting percl_swept[PERCL_SWEPT];
double percl_setting_of(const percl_result *result, size_t setting);

/* The rows that a result was measured on: "training", "validation", "cross-validation", "test". */
enum { PERCL_ROW_SETS = 4 };
extern const char *const percl_row_sets[PERCL_ROW_SETS];
/* NULL where there are no such rows, or the model diverged. */
const percl_metrics *percl_result_metrics(const percl_result *result, size_t set);

bool percl_is_perceptron(const percl_job *job);

/* Gives the hidden sizes, and the settings in which the job's models differ: "hidden 64, lr 0.1".
 */
percl_phrase percl_model_name(const percl_job *job, size_t rank);

/* Two columns without headings: the best network, its training, the device and the time. */
percl_table percl_summary_table(const percl_trained *trained);
/* The best model's measures, on the most independent rows first. */
percl_table percl_metrics_table(const percl_trained *trained);
percl_table percl_ranking_table(const percl_trained *trained, size_t most_rows);
/* Gives "12 models, ranked by loss on the validation rows". */
percl_phrase percl_ranking_title(const percl_trained *trained);

#endif
