/* Keeping to --time-limit. The first round's plan is made smaller before it starts, since a shorter
 * plan runs its schedule to the end, and so gives a much better model than a long one that is cut
 * off. Later rounds start only if the pace so far says that they will end in time. */
#include "base/os/clock.h"
#include "train/job.h"

#include <math.h>

/* Doubles the steps until a call is long enough to time. This spoils the engine's state. */
static percl_status time_epoch(const percl_job *job, double *seconds, percl_error *error) {
    percl_engine *engine = job->engine;
    const percl_history *history = &job->history;
    const percl_plan *plan = &job->round.plan;
    const uint64_t batches = percl_plan_batches(plan), steps = batches * plan->epochs;
    for (size_t m = 0; m < plan->model_count; m++) {
        history->active[m] = percl_owns_model(job, m);
    }
    /* Drivers finish building a kernel at its first launch, so the first call does not count. */
    PERCL_TRY(engine->ops->run(engine, 0, 1, history->active, steps, history->tallies, error));
    for (uint64_t count = 1;; count *= 2) {
        const double start = percl_now();
        PERCL_TRY(
            engine->ops->run(engine, 0, count, history->active, steps, history->tallies, error));
        const double taken = percl_now() - start;
        *seconds = taken / (double)count * (double)batches;
        if (taken > fmin(job->request.time_limit / 100, 0.1) || 2 * count > steps) {
            return PERCL_OK;
        }
    }
}

percl_plan_size percl_fit_plan(const percl_settings *settings, const percl_setting_flags *fixed,
                               double affordable) {
    /* Validation slows every epoch, and scoring at the end takes about as long as one. */
    double epochs = fmax(0.85 * affordable, 0);
    uint64_t ensemble = settings->ensemble;
    /* Networks and epochs share the cut. Two networks stay, since they use two cores. */
    const double share = epochs / (double)settings->epochs;
    if (!fixed->ensemble && ensemble > 2 && share < 1) {
        const double networks = (double)ensemble * (fixed->epochs ? share : sqrt(share));
        ensemble = percl_min(2 * (size_t)fmax(round(networks / 2), 1), ensemble);
        epochs *= (double)settings->ensemble / (double)ensemble;
    }
    return (percl_plan_size){fixed->epochs
                                 ? settings->epochs
                                 : (uint64_t)fmin(fmax(epochs - 1, 1), (double)settings->epochs),
                             ensemble};
}

/* Ranks must decide alike, so all go by a figure of rank 0's. */
static percl_status take_first_ranks(const percl_job *job, double *figure, percl_error *error) {
    return job->ranks
               ? percl_ranks_broadcast(job->ranks, figure, sizeof *figure, 0, PERCL_OK, error)
               : PERCL_OK;
}

percl_status percl_fit_time_limit(percl_job *job, percl_error *error) {
    const double start = job->deadline - job->request.time_limit;
    const double reopening = percl_now() - start - job->info.compile_seconds;
    double epoch = 0;
    const percl_status status = percl_rank_of(job) == 0 ? time_epoch(job, &epoch, error) : PERCL_OK;
    PERCL_TRY(percl_ranks_agree(job->ranks, status, error));
    /* The members of a blend that is continued may need more rounds than this one. */
    epoch *= (double)job->learner_count / (double)job->round.plan.model_count;
    double affordable = (job->deadline - percl_now() - reopening) / epoch;
    PERCL_TRY(take_first_ranks(job, &affordable, error));
    percl_settings *settings = &job->setup.settings;
    percl_setting_flags fixed = job->request.given;
    fixed.ensemble |= job->init != NULL;
    const percl_plan_size size = percl_fit_plan(settings, &fixed, affordable);
    job->shortened = size.epochs < settings->epochs || size.ensemble < settings->ensemble;
    settings->epochs = size.epochs;
    settings->ensemble = size.ensemble;
    return PERCL_OK;
}

percl_status percl_affordable_work(percl_job *job, double *work, percl_error *error) {
    *work = INFINITY;
    if (job->request.time_limit == 0) {
        return PERCL_OK;
    }
    double units =
        (double)(percl_max(job->used_device->info.compute_units, 1) * percl_rank_count(job));
    PERCL_TRY(take_first_ranks(job, &units, error));
    job->compute_units = (size_t)units;
    /* A run that has only just resumed knows no pace, so only its deadline stops it. */
    const double seconds = job->deadline - percl_now();
    *work = seconds <= 0         ? 0
            : job->work_done > 0 ? 0.9 * seconds * job->work_done / job->info.train_seconds
                                 : INFINITY;
    /* Scoring takes about as long as an epoch of the networks that may be kept. */
    for (const percl_learner *at = job->learners; at < job->learners + job->learner_count; at++) {
        *work -= at->lost ? 0 : percl_epoch_work(at->network);
    }
    return take_first_ranks(job, work, error);
}
