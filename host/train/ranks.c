#include "train/ranks.h"

#include "base/error.h"
#include "train/checkpoint.h"

#include <string.h>

static percl_status exchanged(int code, percl_status status, percl_error *error) {
    if (status == PERCL_OK && code != 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "the ranks could not exchange data (error %d); check the network", code);
    }
    return status;
}

percl_status percl_ranks_sum(const percl_ranks *ranks, float *values, size_t count,
                             percl_status status, percl_error *error) {
    return exchanged(ranks->sum(ranks->context, values, count), status, error);
}

percl_status percl_ranks_broadcast(const percl_ranks *ranks, void *bytes, size_t size, size_t root,
                                   percl_status status, percl_error *error) {
    return exchanged(ranks->broadcast(ranks->context, bytes, size, root), status, error);
}

percl_status percl_ranks_agree(const percl_ranks *ranks, percl_status status, percl_error *error) {
    if (!ranks) {
        return status;
    }
    float failures = (float)(status != PERCL_OK);
    PERCL_TRY(percl_ranks_sum(ranks, &failures, 1, PERCL_OK, error));
    for (size_t root = 0; failures > 0 && root < ranks->count; root++) {
        struct {
            percl_status status;
            percl_error error;
        } first = {.status = status};
        if (status != PERCL_OK && error) {
            first.error = *error;
        }
        PERCL_TRY(percl_ranks_broadcast(ranks, &first, sizeof first, root, PERCL_OK, error));
        if (first.status != PERCL_OK && failures < (float)ranks->count) {
            return PERCL_FAIL(error, first.status, "rank %zu: %s", root, first.error.message);
        }
        if (first.status != PERCL_OK) {
            return PERCL_FAIL(error, first.status, "%s", first.error.message);
        }
    }
    return PERCL_OK;
}

bool percl_job_deals(const percl_job *job) {
    return job->ranks && job->settings.candidates > 1;
}

/* Back and forth, so that a grid of growing networks gives every rank about the same work. */
size_t percl_job_owner(const percl_job *job, size_t candidate) {
    const size_t count = job->ranks->count;
    return candidate / count % 2 == 0 ? candidate % count : count - 1 - candidate % count;
}

percl_status percl_job_check_ranks(const percl_job *job, percl_error *error) {
    if (percl_job_deals(job) && percl_checkpoint_path(job)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a sweep on several ranks cannot keep a checkpoint, since no rank holds "
                          "all its models; leave out --checkpoint or --mpi");
    }
    if (job->ranks && !percl_job_deals(job) && job->settings.algorithm != PERCL_BACKPROP) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "perceptrons take one row a step, which ranks cannot share; leave out "
                          "--mpi");
    }
    return PERCL_OK;
}

percl_status percl_job_compare_ranks(const percl_job *job, percl_error *error) {
    if (!job->ranks) {
        return PERCL_OK;
    }
    static const char *const causes[] = {
        "its data differs from rank 0's; give every rank the same file",
        "its options differ from rank 0's; give every rank the same ones",
        "its checkpoint differs from rank 0's; put the file where every rank can read it",
    };
    const uint64_t own[] = {job->fingerprint, percl_job_fingerprint(job), job->step};
    uint64_t first[sizeof own / sizeof *own];
    memcpy(first, own, sizeof first);
    percl_status status =
        percl_ranks_broadcast(job->ranks, first, sizeof first, 0, PERCL_OK, error);
    for (size_t i = 0; status == PERCL_OK && i < sizeof own / sizeof *own; i++) {
        if (own[i] != first[i]) {
            status = PERCL_FAIL(error, PERCL_ERROR_DATA, "%s", causes[i]);
        }
    }
    return percl_ranks_agree(job->ranks, status, error);
}

percl_status percl_job_share_candidates(percl_job *job, percl_error *error) {
    percl_status status = PERCL_OK;
    for (size_t c = 0; job->ranks && c < job->settings.candidates; c++) {
        percl_candidate *candidate = &job->candidates[c];
        const size_t root = percl_job_owner(job, c);
        const size_t parameters = job->settings.members * candidate->recipe.network->parameters;
        status = percl_ranks_broadcast(job->ranks, &candidate->outcome, sizeof candidate->outcome,
                                       root, status, error);
        status = percl_ranks_broadcast(job->ranks, candidate->parameters,
                                       parameters * sizeof(float), root, status, error);
        status =
            percl_ranks_broadcast(job->ranks, percl_job_curve(job, c, 0),
                                  PERCL_CURVES * job->points * sizeof(double), root, status, error);
    }
    return status;
}
