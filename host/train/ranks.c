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

void percl_deal_models(const percl_job *job) {
    const percl_plan *plan = &job->round.plan;
    const size_t ranks = percl_rank_count(job);
    double left = 0;
    for (size_t m = 0; m < plan->model_count; m++) {
        left += percl_epoch_work(plan->models[m].network);
    }
    /* Each rank takes one model, and then those that bring it nearer to its share of what is left.
     */
    for (size_t rank = 0, next = 0; rank < ranks; rank++) {
        const double share = left / (double)(ranks - rank);
        for (double taken = 0; next < plan->model_count; next++) {
            const double work = percl_epoch_work(plan->models[next].network);
            if (taken > 0 && taken + work / 2 > share && rank + 1 < ranks) {
                break;
            }
            taken += work;
            left -= work;
        }
        job->round.shares[rank + 1] = next;
    }
}

/* Each rank sends its own models' items of an array. Model m's begin at item `firsts[m]`, or at
 * item m if that is NULL. */
static percl_status share_array(const percl_job *job, void *array, size_t size,
                                const size_t *firsts, percl_status status, percl_error *error) {
    const size_t *shares = job->round.shares;
    for (size_t rank = 0; rank < job->ranks->count; rank++) {
        const size_t first = firsts ? firsts[shares[rank]] : shares[rank];
        const size_t end = firsts ? firsts[shares[rank + 1]] : shares[rank + 1];
        if (first < end) {
            status = percl_ranks_broadcast(job->ranks, (char *)array + first * size,
                                           (end - first) * size, rank, status, error);
        }
    }
    return status;
}

static percl_status allocate_state(percl_arena *arena, const percl_plan *plan, size_t **firsts,
                                   float **values, percl_error *error) {
    PERCL_TRY_ALLOCATE(arena, *firsts, plan->model_count + 1, error);
    for (size_t m = 0; m < plan->model_count; m++) {
        (*firsts)[m + 1] = percl_plus((*firsts)[m], plan->models[m].network->parameters);
    }
    PERCL_TRY_ALLOCATE(arena, *values, (*firsts)[plan->model_count], error);
    return PERCL_OK;
}

static percl_status share_state(percl_job *job, percl_error *error) {
    percl_engine *engine = job->engine;
    const percl_range all = {0, job->round.plan.model_count};
    const percl_leave_one_out *left = &job->leave_one_out;
    PERCL_SCRATCH(scratch);
    size_t *firsts = NULL;
    float *values = NULL;
    percl_status status = allocate_state(&scratch, &job->round.plan, &firsts, &values, error);
    PERCL_TRY(percl_ranks_agree(job->ranks, status, error));
    for (percl_state_part part = 0; part < PERCL_STATE_PARTS; part++) {
        /* Ranks that split the batches have made the same steps, but only one kept the best. */
        const bool differs = job->round.plan.ranks == 1 || part == PERCL_STATE_BEST;
        if (differs && percl_uses_state(job, part)) {
            status = status ? status : engine->ops->read(engine, all, part, values, error);
            status = share_array(job, values, sizeof *values, firsts, status, error);
            status = status ? status : engine->ops->write(engine, all, part, values, error);
        }
    }
    if (left->slots > 0) {
        status = share_array(job, left->z, job->setup.outputs * sizeof *left->z, left->first_slots,
                             status, error);
        status = share_array(job, left->others_loss, sizeof *left->others_loss, left->first_slots,
                             status, error);
    }
    return percl_ranks_agree(job->ranks, status, error);
}

percl_status percl_share_models(percl_job *job, bool state, percl_status status,
                                percl_error *error) {
    const percl_history *history = &job->history;
    if (!job->ranks) {
        return status;
    }
    PERCL_TRY(percl_ranks_agree(job->ranks, status, error));
    status = share_array(job, history->records, sizeof *history->records, NULL, PERCL_OK, error);
    PERCL_TRY(share_array(job, history->tallies, sizeof *history->tallies, NULL, status, error));
    return state ? share_state(job, error) : PERCL_OK;
}

percl_status percl_ranks_check(const percl_job *job, percl_error *error) {
    const percl_settings *settings = &job->setup.settings;
    if (job->ranks && settings->algorithm != PERCL_BACKPROP && settings->folds == 0 &&
        percl_grid_size(&job->request) == 1) {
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
        {job->request.time_limit > 0,
         "it alone has --time-limit, or lacks it; give every rank the same options"},
        {job->request.checkpoint != NULL,
         "it alone has --checkpoint, or lacks it; give every rank the same options"},
        {job->resumed + job->history.step + ((uint64_t)job->round.number << 48),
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
