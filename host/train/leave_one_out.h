/* Validation scores that the choice of the epoch does not flatter.
 *
 * A network keeps the epoch with the lowest loss on its validation rows. With few rows that epoch
 * is partly a lucky one for just those rows, so they would show skill even on noise. Each row is
 * therefore scored with the outputs that it had in the epoch that was best for the network's other
 * validation rows. A group's rows are left out together. Training itself is not affected. */
#ifndef PERCL_TRAIN_LEAVE_ONE_OUT_H
#define PERCL_TRAIN_LEAVE_ONE_OUT_H

#include "backend/graph/engine.h"
#include "train/model_list.h"

typedef struct {
    bool needed;     /* the rows are few enough to be flattered */
    uint64_t epochs; /* that were recorded: all so far, or none */
    /* A candidate has a slot for each validation row of each member, member by member. There are
     * none unless they are needed and fit in memory. */
    size_t candidates, slots, outputs;
    float *z;               /* [candidates, slots, outputs] */
    double *others_loss;    /* [candidates, slots]: the other rows' loss in the epoch of that z */
    size_t *first_of_group; /* for each validation row, as a place among those rows */
} percl_leave_one_out;

/* `data` is NULL for rows in a caller's buffers. Free the result also after a failure. */
percl_status percl_leave_one_out_create(const percl_data *data, const percl_encoded_rows *rows,
                                        const percl_training_setup *setup, size_t candidates,
                                        percl_leave_one_out *self, percl_error *error);
void percl_leave_one_out_free(percl_leave_one_out *self);

/* Records the epoch that just ended, for the `active` models among those that are kept. */
percl_status percl_leave_one_out_record(percl_leave_one_out *self, percl_engine *engine,
                                        const percl_model_list *models, const bool *active,
                                        uint64_t epoch, percl_error *error);

/* The outputs to score a member's validation rows with, which the later members' follow. NULL if
 * nothing was recorded. */
const float *percl_leave_one_out_z(const percl_leave_one_out *self, const percl_part *part,
                                   size_t candidate, size_t member);

#endif
