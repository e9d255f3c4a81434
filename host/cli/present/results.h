/* A job's results as tables. */
#ifndef PERCL_PRESENT_RESULTS_H
#define PERCL_PRESENT_RESULTS_H

#include "cli/present/measures.h"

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

static inline double percl_hidden_units(const percl_result *result) {
    double units = 0;
    for (size_t i = 0; i < result->hidden_layers; i++) {
        units += result->hidden[i];
    }
    return units;
}

/* Writes the hidden sizes, and the settings in which the job's models differ: "64, lr 0.1". */
void percl_write_model_name(const percl_job *job, size_t rank, char *text, size_t size);

/* Two columns without headings: the best network, its training, the device and the time. */
percl_table percl_summary_table(const percl_trained *trained);
/* The best model's measures, on the most independent rows first. */
percl_table percl_metrics_table(const percl_trained *trained);
percl_table percl_ranking_table(const percl_trained *trained, size_t most_rows);
/* Writes "12 models, ranked by loss on the validation rows". */
void percl_write_ranking_title(const percl_trained *trained, char *text, size_t size);

#endif
