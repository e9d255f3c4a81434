/* What train and sweep share: running a job, and describing its results. */
#ifndef PERCL_CLI_TRAINING_H
#define PERCL_CLI_TRAINING_H

#include "output.h"

#define PERCL_TRAINING_FLAGS "data network training output report test test-labels init mpi"

typedef struct {
    percl_invocation *call;
    percl_ranks *ranks; /* NULL without --mpi, as `test` and `init` are without their flags */
    percl_device *device;
    percl_data *data;
    percl_data *test;
    percl_model *init;
    percl_job *job;
    percl_model *best;
    double load_seconds;
} percl_training;

/* Loads, trains and saves, has `print` give the results, and writes the report. */
percl_status percl_run_training(percl_invocation *call,
                                percl_status (*print)(const percl_training *training));

/* Joins the ranks of mpirun, and gives this one its own device. */
percl_status percl_join_ranks(percl_invocation *call, percl_ranks **ranks);
/* Rank 0 prints the message of a failure, and all clear it. Takes NULL. */
void percl_leave_ranks(percl_invocation *call, percl_ranks *ranks, percl_status status);

/* The rows that a result was measured on: "training", "validation", "cross-validation", "test". */
enum { PERCL_ROW_SETS = 4 };
extern const char *const percl_row_sets[PERCL_ROW_SETS];
/* NULL where there are no such rows, or the model diverged. */
const percl_metrics *percl_result_metrics(const percl_result *result, size_t set);

bool percl_is_perceptron(const percl_job *job);

/* Writes the hidden sizes, and the settings in which the job's models differ: "64, lr 0.1". */
void percl_write_model_name(const percl_job *job, size_t rank, char *text, size_t size);

/* Two columns without headings: the best network, its training, the device and the time. */
percl_table percl_summary_table(const percl_training *training);
/* The best model's measures. */
percl_table percl_metrics_table(const percl_job *job);
percl_table percl_ranking_table(const percl_job *job, size_t most_rows);

/* Both add keys to an object: those of the whole job, and those of one model. */
void percl_json_add_job(json_t **object, const percl_training *training);
void percl_json_add_result(json_t **object, const percl_job *job, size_t rank);

#endif
