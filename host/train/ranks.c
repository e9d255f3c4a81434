/* Sharing a job among several processes, through the two exchanges of a percl_ranks. */
#include "base/error.h"
#include "train/job.h"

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

/* Candidates are dealt out forwards and then backwards, so that a grid of growing networks gives
 * every rank about the same work. */
size_t percl_owning_rank(const percl_ranks *ranks, size_t candidate) {
    const size_t count = ranks->count;
    return candidate / count % 2 == 0 ? candidate % count : count - 1 - candidate % count;
}

percl_status percl_ranks_check(const percl_job *job, percl_error *error) {
    const percl_ranks *ranks = job->ranks;
    const percl_training_request *request = &job->request;
    const bool splits = ranks && percl_grid_size(request) == 1;
    if (ranks && !splits && request->checkpoint) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a sweep on several ranks cannot keep a checkpoint, since no rank holds "
                          "all its models; leave out --checkpoint or --mpi");
    }
    if (ranks && request->time_limit > 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "ranks would each fit another plan to the time; leave out --time-limit "
                          "or --mpi");
    }
    if (splits && job->setup.settings.algorithm != PERCL_BACKPROP) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "perceptrons take one row a step, which ranks cannot share; leave out "
                          "--mpi");
    }
    return PERCL_OK;
}

percl_status percl_ranks_compare(const percl_job *job, percl_error *error) {
    const percl_ranks *ranks = job->ranks;
    if (!ranks) {
        return PERCL_OK;
    }
    const struct {
        uint64_t own;
        const char *cause;
    } checks[] = {
        {job->fingerprint.data, "its data differs from rank 0's; give every rank the same file"},
        {job->fingerprint.init,
         "its model to start from differs from rank 0's; give every rank the same --init"},
        {job->fingerprint.settings,
         "its options differ from rank 0's; give every rank the same ones"},
        {job->fingerprint.test,
         "its test data differs from rank 0's; give every rank the same file"},
        {job->history.step,
         "its checkpoint differs from rank 0's; put the file where every rank can read it"},
    };
    enum { CHECKS = sizeof checks / sizeof *checks };
    uint64_t first[CHECKS];
    for (size_t i = 0; i < CHECKS; i++) {
        first[i] = checks[i].own;
    }
    percl_status status = percl_ranks_broadcast(ranks, first, sizeof first, 0, PERCL_OK, error);
    for (size_t i = 0; status == PERCL_OK && i < CHECKS; i++) {
        if (checks[i].own != first[i]) {
            status = PERCL_FAIL(error, PERCL_ERROR_DATA, "%s", checks[i].cause);
        }
    }
    return percl_ranks_agree(ranks, status, error);
}
