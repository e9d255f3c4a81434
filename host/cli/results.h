/* A job's results as tables and as JSON. */
#ifndef PERCL_CLI_RESULTS_H
#define PERCL_CLI_RESULTS_H

#include "training.h"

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
percl_table percl_summary_table(const percl_training *training);
/* The best model's measures, on the most independent rows first. */
percl_table percl_metrics_table(const percl_training *training);
percl_table percl_ranking_table(const percl_training *training, size_t most_rows);
/* Writes "12 models, ranked by loss on the validation rows". */
void percl_write_ranking_title(const percl_training *training, char *text, size_t size);
/* Prints the summary, and then the best model's measures. */
percl_status percl_print_best(const percl_training *training);

/* Both add keys to an object: those of the whole job, and those of one model. */
void percl_json_add_job(json_t **object, const percl_training *training);
void percl_json_add_result(json_t **object, const percl_training *training, size_t rank);

#endif
