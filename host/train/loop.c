/* The training loop. It cuts the plan's steps into short engine calls, between which it reports
 * progress, writes checkpoints and hears from the other ranks. No result depends on the cuts. */
#include "base/error.h"
#include "base/sizes.h"
#include "options/options.h"
#include "os/clock.h"
#include "train/checkpoint.h"
#include "train/job.h"
#include "train/ranks.h"

#include <math.h>
#include <string.h>

static const double CALL_SECONDS = 0.05;
/* Ranks with their own candidates wait for each other whenever they meet. */
static const double MEETING_SECONDS = 0.5;

typedef struct {
    uint64_t batches, steps; /* of an epoch, and of the plan */
    uint64_t first_step;     /* of this process, after resuming */
    uint64_t call_steps;
    double started, reported, met;
    double checkpointed; /* 0 before the first checkpoint */
    bool interrupted;
} course;

static bool has_work(const percl_job *job, const course *run) {
    return job->step < run->steps && memchr(job->active, true, job->plan.model_count);
}

/* Each rank computes its share of the gradient; all apply the sum. */
static percl_status step_together(percl_job *job, percl_error *error) {
    percl_engine *engine = job->engine;
    percl_status status = PERCL_OK;
    for (size_t m = 0; m < job->plan.model_count; m++) {
        if (!job->active[m] || percl_plan_step(&job->plan, m, job->step).positions.count == 0) {
            continue;
        }
        const size_t count = job->recipes[m].network->parameters;
        percl_tally share = {0};
        if (status == PERCL_OK) {
            status =
                engine->ops->gradient(engine, m, job->step, false, job->scratch, &share, error);
        }
        job->scratch[count] = share.loss - share.carry;
        status = percl_ranks_sum(job->ranks, job->scratch, count + 1, status, error);
        if (status == PERCL_OK) {
            status = engine->ops->apply(engine, m, job->step, job->scratch, error);
        }
        percl_tally_add(&job->tallies[m], job->scratch[count]);
    }
    job->step++;
    return status;
}

static percl_status step_alone(percl_job *job, course *run, uint64_t until, percl_error *error) {
    const uint64_t count = percl_min(run->call_steps, until - job->step);
    const double start = percl_now();
    PERCL_TRY(job->engine->ops->run(job->engine, job->step, count, job->active,
                                    until - run->batches, job->tallies, error));
    job->step += count;
    /* A short call is mostly overhead, so it may raise the estimate but not lower it. */
    const double seconds = fmax(percl_now() - start, CALL_SECONDS / 64);
    const uint64_t fitting = percl_max((uint64_t)((double)count * CALL_SECONDS / seconds), 1);
    run->call_steps = seconds > CALL_SECONDS ? fitting : percl_max(run->call_steps, fitting);
    return PERCL_OK;
}

static void report(const percl_job *job, course *run) {
    const double now = percl_now();
    const double steps_per_second = (double)(job->step - run->first_step) / (now - run->started);
    percl_progress progress = {
        .size = sizeof progress,
        .epoch = job->step / run->batches,
        .epochs = job->plan.epochs,
        .fraction = (double)job->step / (double)run->steps,
        .loss = NAN,
        .validation_loss = NAN,
        .seconds_left = (double)(run->steps - job->step) / steps_per_second,
    };
    for (size_t m = 0; m < job->plan.model_count; m++) {
        progress.loss = fmin(progress.loss, job->losses[m].loss);
        progress.validation_loss = fmin(progress.validation_loss, job->losses[m].validation_loss);
        if (job->active[m] || job->counters[m].epochs == progress.epoch) {
            progress.rows_per_second +=
                steps_per_second * (double)job->recipes[m].train.count / (double)run->batches;
        }
    }
    run->reported = now;
    run->interrupted |= job->progress(&progress, job->progress_context) != 0;
}

static percl_status checkpoint_if_due(percl_job *job, course *run, percl_error *error) {
    if (!percl_checkpoint_path(job) || job->step < run->batches) {
        return PERCL_OK;
    }
    const double interval = percl_options_number(job->options, "checkpoint-interval", 0);
    if (run->checkpointed > 0 && percl_now() - run->checkpointed < interval) {
        return PERCL_OK;
    }
    PERCL_TRY(percl_checkpoint_write(job, error));
    run->checkpointed = percl_now();
    return PERCL_OK;
}

static percl_status advance(percl_job *job, course *run, percl_error *error) {
    const uint64_t until = percl_job_next_measured(job, job->step / run->batches) * run->batches;
    percl_status status =
        job->plan.ranks > 1 ? step_together(job, error) : step_alone(job, run, until, error);
    if (job->step == until) {
        status = percl_job_end_epoch(job, status, error);
    }
    PERCL_TRY(status);
    PERCL_TRY(checkpoint_if_due(job, run, error));
    if (job->progress && (job->step == until || percl_now() - run->reported > CALL_SECONDS / 2)) {
        report(job, run);
    }
    return PERCL_OK;
}

/* All ranks learn whether any has failed, was interrupted or still has work. */
static percl_status meet(const percl_job *job, course *run, percl_status status, bool *work_left,
                         percl_error *error) {
    const bool busy = status == PERCL_OK && *work_left && !run->interrupted;
    if (!job->ranks || (busy && percl_job_deals(job) && percl_now() - run->met < MEETING_SECONDS)) {
        return status;
    }
    float signals[] = {(float)(status != PERCL_OK), (float)run->interrupted, (float)*work_left};
    status = percl_ranks_sum(job->ranks, signals, sizeof signals / sizeof *signals, status, error);
    run->met = percl_now();
    run->interrupted = signals[1] > 0;
    *work_left = signals[2] > 0;
    return signals[0] > 0 ? percl_ranks_agree(job->ranks, status, error) : status;
}

percl_status percl_job_train(percl_job *job, percl_error *error) {
    course run = {.batches = percl_plan_batches(&job->plan), .first_step = job->step};
    run.steps = run.batches * job->plan.epochs;
    run.call_steps = 1;
    run.started = run.reported = run.met = percl_now();
    job->info.resumed_from = job->step > 0 ? (double)job->step / (double)run.steps : 0;
    percl_status status = PERCL_OK;
    bool work_left = true;
    while (status == PERCL_OK && work_left && !run.interrupted) {
        if (has_work(job, &run)) {
            status = advance(job, &run, error);
        }
        work_left = has_work(job, &run);
        status = meet(job, &run, status, &work_left, error);
    }
    job->info.train_seconds = percl_now() - run.started;
    PERCL_TRY(status);
    PERCL_TRY(percl_ranks_agree(job->ranks, percl_checkpoint_write(job, error), error));
    if (work_left) {
        return PERCL_FAIL(error, PERCL_ERROR_INTERRUPTED, "interrupted in epoch %zu of %zu",
                          percl_min(job->step / run.batches + 1, job->plan.epochs),
                          (size_t)job->plan.epochs);
    }
    return PERCL_OK;
}
