/* The training loop. It cuts the plan's steps into short engine calls, between which it reports
 * progress, writes checkpoints and hears from the other ranks. No result depends on the cuts. */
#ifndef PERCL_TRAIN_LOOP_H
#define PERCL_TRAIN_LOOP_H

#include "train/checkpoint.h"

typedef struct {
    percl_engine *engine; /* NULL on a rank that has no models */
    const percl_settings *settings;
    const percl_model_list *models;
    percl_history *history;
    const percl_ranks *ranks;           /* NULL for one process, */
    const percl_checkpoint *checkpoint; /* if this process writes none, */
    percl_progress_fn progress;         /* and for no reports */
    void *progress_context;
    double deadline; /* by percl_now: the first measured epoch that ends after it is the last */
} percl_loop;

/* A failure that need not stop the run. */
typedef struct {
    percl_status status;
    percl_error error;
} percl_mishap;

/* Trains from the history's step until the end, or PERCL_ERROR_INTERRUPTED. `unsaved` is zeroed,
 * and gets the first failure to write a checkpoint. */
percl_status percl_run_loop(const percl_loop *loop, double *seconds, percl_mishap *unsaved,
                            percl_error *error);

#endif
