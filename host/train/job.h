/* The part of the job's interface that is not public. */
#ifndef PERCL_TRAIN_JOB_H
#define PERCL_TRAIN_JOB_H

#include "train/prepare.h"
#include "train/results.h"
#include "train/solver.h"

struct percl_job {
    percl_job_inputs inputs;
    percl_progress_fn progress;
    void *progress_context;
    void (*trained)(void *context);
    void *trained_context;
    percl_solver solver;
    bool has_run;
    percl_run run;
    percl_outcomes outcomes;
    percl_ranking ranking;
    percl_names notices;
    percl_job_info info;
};

/* As percl_train, on rows that stay on the device. */
percl_status percl_train_device_rows(percl_device *device, const percl_device_rows *rows,
                                     const percl_options *options, percl_model **model,
                                     percl_error *error);

#endif
