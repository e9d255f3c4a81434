/* What training has done so far, besides the engine's state, and how an epoch adds to it: losses,
 * curves, and each model's reasons to stop. */
#ifndef PERCL_TRAIN_HISTORY_H
#define PERCL_TRAIN_HISTORY_H

#include "backend/graph/engine.h"
#include "train/curves.h"
#include "train/leave_one_out.h"

/* One model's. The watched loss is the validation loss if there is one, else the training loss. */
typedef struct {
    uint64_t epochs, best_epoch, diverged_epoch;
    uint64_t stale_epochs; /* since the watched loss last fell */
    uint64_t updates;      /* perceptrons only, as is `converged` */
    bool converged, stopped;
    double loss, validation_loss, validation_accuracy; /* of the last measured epoch */
    double best_loss;                                  /* the lowest watched one */
} percl_record;

typedef struct {
    uint64_t step;         /* the next one */
    percl_record *records; /* [models], as are the next two */
    percl_tally *tallies;  /* of the unfinished epoch */
    bool *active;          /* not stopped, in the form that the engine takes */
    percl_curves curves;
    percl_leave_one_out leave_one_out; /* zeroed, until it is created by itself */
} percl_history;

/* Free the history also after a failure. */
percl_status percl_history_create(const percl_settings *settings, size_t candidates, size_t models,
                                  percl_history *history, percl_error *error);
void percl_history_free(percl_history *history);

/* Measures the epoch that just ended, and stops the models that are done. It takes the status so
 * far, because a rank that failed must still join the others' exchange. */
percl_status percl_end_epoch(percl_engine *engine, const percl_settings *settings,
                             const percl_model_list *models, const percl_ranks *ranks,
                             percl_history *history, percl_status status, percl_error *error);

#endif
