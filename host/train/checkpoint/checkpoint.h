/* Saving the whole state of a run between two steps, and resuming from it. docs/long-runs.md gives
 * the format of the file. */
#ifndef PERCL_CHECKPOINT_CHECKPOINT_H
#define PERCL_CHECKPOINT_CHECKPOINT_H

#include "base/error.h"
#include "serve/model/safetensors.h"
#include "train/job.h"

/* A checkpoint that has been read from its file. */
typedef struct {
    unsigned char *bytes;
    percl_safetensors tensors;
    int format; /* 1 or 2 */
} percl_checkpoint;

percl_status percl_save_checkpoint(const percl_job *job, percl_error *error);

/* Checks the version and the checksum. `file` starts zeroed; close it also after a failure. */
percl_status percl_checkpoint_open(const char *path, percl_checkpoint *file, percl_error *error);
void percl_checkpoint_close(percl_checkpoint *file);

/* Whether the run began in a release that guessed its columns differently; see percl_schema. False
 * also if `path` is NULL, or is no checkpoint. */
bool percl_checkpoint_has_old_guesses(const char *path);

/* Fails unless a run that does not resume may write its checkpoint there. Of the files that have
 * any content, it may replace only the checkpoint of a finished run. */
percl_status percl_check_new_checkpoint(const char *path, percl_error *error);

/* Resuming has three stages. The first opens the file, and compares what is known before the
 * settings: the options given, the data and the model to start from. It also replaces the preset by
 * one that gives back the file's settings. Close the file also after a failure. */
percl_status percl_begin_resume(const percl_job *job, percl_checkpoint *file, percl_preset *preset,
                                percl_error *error);

/* The second gives a job that has its first learners all the later ones, and the results of those
 * that trained in earlier rounds. It leaves the round's number at 0 if the file has only one. */
percl_status percl_recall_learners(percl_job *job, const percl_checkpoint *file,
                                   percl_error *error);

/* The third stage compares the settings, and restores the history and the engine's state. */
percl_status percl_finish_resume(percl_job *job, const percl_checkpoint *file, percl_error *error);

/* Which of two devices wrote the file; NULL if neither did, or if the file is NULL. */
percl_status percl_device_of_run(const percl_checkpoint *file, percl_device *first,
                                 percl_device *second, percl_device **device, percl_error *error);

/* The tuning for a run on the device: the one that `file` began with, or the device's own if the
 * file is NULL or from another device. A file that has none began with the defaults. */
percl_status percl_tuning_for_run(const percl_checkpoint *file, percl_device *device,
                                  percl_tuning *tuning, percl_error *error);

#define PERCL_MISSHAPEN(error, name)                                                               \
    PERCL_FAIL(error, PERCL_ERROR_DATA, "it is damaged: \"%s\" is missing or misshapen", name)

/* learners.c */

void percl_add_learners(percl_safetensors *to, const percl_job *job);
percl_status percl_read_learners(const percl_safetensors *file, percl_job *job, percl_error *error);

/* fingerprint.c */

/* Fills in all of the job's fingerprint but the settings, which are known only later. */
percl_status percl_fingerprint_inputs(percl_job *job, percl_error *error);
uint32_t percl_fingerprint_settings(const percl_job *job);

/* format1.c. All but the first of those that take a file need a whole one. */

bool percl_format1_is_whole(const percl_safetensors *file);
bool percl_format1_has_data(const percl_safetensors *file, const percl_data *data);
bool percl_format1_has_settings(const percl_safetensors *file, const percl_job *job);
percl_status percl_format1_read_history(const percl_safetensors *file, percl_job *job,
                                        percl_error *error);
percl_status percl_format1_read_state(const percl_safetensors *file, percl_engine *engine,
                                      percl_state_part part, percl_error *error);

/* What the presets of 0.1.0 chose besides the file's notes; `automatic` is for the auto preset. */
void percl_format1_choose(const percl_setting_flags *fixed, percl_settings *settings,
                          bool automatic);
/* That auto preset's `adjust`. */
void percl_format1_adjust(const void *context, size_t candidate, percl_recipe *recipe);

#endif
