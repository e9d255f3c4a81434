/* From what a job was given to a run that is ready for its next step. */
#ifndef PERCL_TRAIN_PREPARE_H
#define PERCL_TRAIN_PREPARE_H

#include "data/table/counted.h"
#include "train/checkpoint.h"

/* Rows in a caller's device buffers. The host never reads them, so the job gives no metrics. */
typedef struct {
    percl_facts facts;
    void *features, *targets;
} percl_device_rows;

/* All but the request are borrowed from the caller, and all but it and the device may be NULL. */
typedef struct {
    percl_device *device;
    percl_training_request request;
    const percl_data *data, *test;
    const percl_device_rows *device_rows; /* in place of `data` */
    const percl_model *init;
    bool incremental;
    const percl_ranks *ranks;
    percl_counted counted, counted_test; /* its own: what `data` and `test` may come to point at */
} percl_job_inputs;

/* Each field is made from those above it. */
typedef struct {
    double deadline; /* by percl_now; infinite without a time limit */
    bool shortened;  /* the plan is smaller than it would be without one */
    percl_training_setup setup;
    percl_model *extended_init; /* or NULL */
    percl_encoded_rows rows, test_rows;
    percl_candidates candidates;
    percl_fingerprint fingerprint; /* only with a checkpoint or several ranks */
    percl_model_list models;
    percl_history history;
    percl_tuning tuning;
    percl_device *device; /* the job's, or the one that it hands the job to */
    percl_engine *engine; /* NULL if this rank has no models */
    double compile_seconds;
} percl_run;

/* Takes a zeroed run, which must then stay where it is. Free it also after a failure. */
percl_status percl_prepare_run(percl_job_inputs *inputs, percl_run *run, percl_error *error);
void percl_run_close_engine(percl_run *run);
void percl_run_free(percl_run *run);

static inline percl_checkpoint percl_checkpoint_of(const percl_job_inputs *inputs, percl_run *run) {
    return (percl_checkpoint){&inputs->request,  &run->setup.settings, &run->candidates,
                              &run->fingerprint, inputs->device,       &run->tuning,
                              run->engine,       &run->history};
}

static inline bool percl_writes_checkpoint(const percl_job_inputs *inputs) {
    return inputs->request.checkpoint && (!inputs->ranks || inputs->ranks->rank == 0);
}

#endif
