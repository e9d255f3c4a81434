/* Saving the whole state of a run between two steps, and resuming from it. */
#ifndef PERCL_TRAIN_CHECKPOINT_H
#define PERCL_TRAIN_CHECKPOINT_H

#include "backend/engines/tuning.h"
#include "train/checkpoint/checkpoint_file.h"
#include "train/fingerprint.h"
#include "train/history.h"

/* What goes into a checkpoint. */
typedef struct {
    const percl_training_request *request; /* it has the path */
    const percl_settings *settings;
    const percl_candidates *candidates;
    const percl_fingerprint *fingerprint;
    const percl_device *device;
    const percl_tuning *tuning;
    percl_engine *engine;
    percl_history *history;
} percl_checkpoint;

percl_status percl_save_checkpoint(const percl_checkpoint *checkpoint, percl_error *error);

/* Fails unless a run that does not resume may write its checkpoint there. Of the files that have
 * any content, it may replace only the checkpoint of a finished run. */
percl_status percl_check_new_checkpoint(const char *path, percl_error *error);

/* Resuming has two stages. The first opens the file, and compares what is known before the
 * settings: the options given, the data and the model to start from. It also makes the preset that
 * gives back the file's settings. Close the file also after a failure. */
percl_status percl_begin_resume(const percl_training_request *request, const percl_data *data,
                                const percl_fingerprint *fingerprint, percl_checkpoint_file **file,
                                percl_preset *preset, percl_error *error);

/* The tuning for a run on the device: the one that `file` began with, or the device's own if the
 * file is NULL or from another device. A file that has none began with the defaults. */
percl_status percl_tuning_for_run(const percl_checkpoint_file *file, percl_device *device,
                                  percl_tuning *tuning, percl_error *error);

/* The second stage compares the settings, and restores the engine's state and the history.
 * `encoding` is the one that the rows were encoded with. */
percl_status percl_finish_resume(const percl_checkpoint_file *file, percl_encoding encoding,
                                 const percl_checkpoint *checkpoint, percl_error *error);

#endif
