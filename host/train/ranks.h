/* Sharing a job among several processes. `ranks` is NULL for one process. */
#ifndef PERCL_TRAIN_RANKS_H
#define PERCL_TRAIN_RANKS_H

#include "options/request.h"
#include "train/fingerprint.h"

#include <percl/train.h>

/* A rank that has failed still takes part, so these pass on an earlier `status`. They need
 * `ranks`. */
percl_status percl_ranks_sum(const percl_ranks *ranks, float *values, size_t count,
                             percl_status status, percl_error *error);
percl_status percl_ranks_broadcast(const percl_ranks *ranks, void *bytes, size_t size, size_t root,
                                   percl_status status, percl_error *error);

/* Ranks split each batch of a lone candidate. Several candidates each have a rank that owns them.
 */
static inline bool percl_ranks_split_batches(const percl_ranks *ranks, size_t candidates) {
    return ranks && candidates == 1;
}
size_t percl_owning_rank(const percl_ranks *ranks, size_t candidate);

/* Refuses what several ranks cannot do. */
percl_status percl_ranks_check(const percl_ranks *ranks, const percl_training_request *request,
                               const percl_settings *settings, percl_error *error);

/* Every rank calls this, to check that all have prepared the same job and are at the same step. */
percl_status percl_ranks_compare(const percl_ranks *ranks, const percl_fingerprint *fingerprint,
                                 uint64_t step, percl_error *error);

#endif
