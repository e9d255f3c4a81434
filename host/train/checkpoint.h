/* Checkpoints: the whole state of a job between two steps. docs/long-runs.md gives the format. */
#ifndef PERCL_TRAIN_CHECKPOINT_H
#define PERCL_TRAIN_CHECKPOINT_H

#include "train/job.h"

/* Checksums of the rows, and of all that the options and the preset came to. */
uint32_t percl_data_fingerprint(const percl_data *data);
uint32_t percl_job_fingerprint(const percl_job *job);

/* NULL if the job keeps no checkpoint. The functions below then do nothing. */
const char *percl_checkpoint_path(const percl_job *job);

percl_status percl_checkpoint_check_path(const percl_job *job, percl_error *error);
percl_status percl_checkpoint_write(percl_job *job, percl_error *error);

/* Restores the state, if the options ask for that and the file exists. */
percl_status percl_checkpoint_resume(percl_job *job, percl_error *error);

#endif
