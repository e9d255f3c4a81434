/* Sharing a job among several processes. */
#ifndef PERCL_TRAIN_RANKS_H
#define PERCL_TRAIN_RANKS_H

#include "train/job.h"

/* A rank that has failed still takes part, so these pass on an earlier `status`. */
percl_status percl_ranks_sum(const percl_ranks *ranks, float *values, size_t count,
                             percl_status status, percl_error *error);
percl_status percl_ranks_broadcast(const percl_ranks *ranks, void *bytes, size_t size, size_t root,
                                   percl_status status, percl_error *error);

/* Whether the ranks train different candidates, instead of splitting each batch. */
bool percl_job_deals(const percl_job *job);
size_t percl_job_owner(const percl_job *job, size_t candidate);

/* Refuses what several ranks cannot do. */
percl_status percl_job_check_ranks(const percl_job *job, percl_error *error);

/* Every rank calls these two. The first checks that all have prepared the same job, and the second
 * gives each the others' candidates. */
percl_status percl_job_compare_ranks(const percl_job *job, percl_error *error);
percl_status percl_job_share_candidates(percl_job *job, percl_error *error);

#endif
