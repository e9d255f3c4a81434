/* What train and sweep share: running a job. */
#ifndef PERCL_CLI_TRAINING_H
#define PERCL_CLI_TRAINING_H

#include "results.h"

#define PERCL_TRAINING_FLAGS                                                                       \
    "data network training output report out-of-fold test test-labels init mpi"

typedef struct {
    percl_invocation *call;
    percl_ranks *ranks; /* NULL without --mpi */
    percl_device *device;
    const percl_device_info *used; /* that trains; NULL until that is known */
    percl_data *data;
    percl_data *test;  /* NULL without --test */
    percl_model *init; /* NULL without --init */
    percl_job *job;
    percl_model *best;
    char unscored[FILENAME_MAX]; /* the file that has the model from before scoring, or "" */
    double load_seconds;
} percl_training;

typedef percl_status percl_job_printer(percl_invocation *call, const percl_trained *trained);

/* Loads, trains and saves, has `print` give the results, and writes the report. */
percl_status percl_run_training(percl_invocation *call, percl_job_printer *print);

#endif
