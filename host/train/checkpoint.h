/* Checkpoints: the whole state of a job between two steps. docs/long-runs.md gives the format. */
#ifndef PERCL_TRAIN_CHECKPOINT_H
#define PERCL_TRAIN_CHECKPOINT_H

#include "formats/safetensors.h"
#include "train/job.h"

/* A checksum of all that the options and the preset came to. */
uint32_t percl_job_fingerprint(const percl_job *job);

/* NULL if the job keeps no checkpoint. The functions below then do nothing. */
const char *percl_checkpoint_path(const percl_job *job);

percl_status percl_checkpoint_check_path(const percl_job *job, percl_error *error);
percl_status percl_checkpoint_write(percl_job *job, percl_error *error);

typedef struct {
    unsigned char *bytes;
    percl_safetensors *file; /* NULL if there is nothing to resume */
} percl_checkpoint;

/* If the options ask to resume and the file exists, compares its options with the job's, and gives
 * the job its preset's choices. Refuses a path that holds a model. Close it whatever the result. */
percl_status percl_checkpoint_open(percl_job *job, percl_checkpoint *saved, percl_error *error);
void percl_checkpoint_close(percl_checkpoint *saved);

/* Restores the state of a job whose engine is open. */
percl_status percl_checkpoint_resume(percl_job *job, const percl_checkpoint *saved,
                                     percl_error *error);

#endif
