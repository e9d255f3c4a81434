#include "train/loop.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "base/sizes.h"
#include "train/ranks.h"

#include <math.h>
#include <string.h>

static const double CALL_SECONDS = 0.05;
/* Ranks with their own candidates wait for each other whenever they synchronise. */
static const double SYNCHRONISE_SECONDS = 0.5;

typedef struct {
    uint64_t batches, steps; /* of an epoch, and of the plan */
    uint64_t first_step;     /* of this process, after resuming */
    uint64_t call_steps;     /* that the next engine call may make */
    /* When each last happened; `checkpointed` is 0 before the first checkpoint. */
    double started, reported, synchronised, checkpointed;
    bool interrupted;
    percl_mishap *unsaved;
    float *gradient; /* where ranks split batches: any model's, and then its loss */
} loop_state;

static bool has_work(const percl_loop *loop, const loop_state *state) {
    return loop->history->step < state->steps &&
           memchr(loop->history->active, true, loop->models->plan.model_count);
}

/* Each rank computes its share of the gradient; all apply the sum. */
static percl_status step_together(percl_engine *engine, const percl_ranks *ranks,
                                  percl_history *history, float *gradient, percl_error *error) {
    const percl_plan *plan = engine->plan;
    const uint64_t step = history->step++;
    percl_status status = PERCL_OK;
    for (size_t m = 0; m < plan->model_count; m++) {
        if (!history->active[m] || percl_plan_step(plan, m, step).positions.count == 0) {
            continue;
        }
        const size_t count = plan->models[m].network->parameters;
        percl_tally share = {0};
        if (status == PERCL_OK) {
            status = engine->ops->gradient(engine, m, step, false, gradient, &share, error);
        }
        gradient[count] = share.loss - share.carry;
        status = percl_ranks_sum(ranks, gradient, count + 1, status, error);
        if (status == PERCL_OK) {
            status = engine->ops->apply(engine, m, step, gradient, error);
        }
        percl_tally_add(&history->tallies[m], gradient[count]);
    }
    return status;
}

static percl_status step_alone(percl_engine *engine, percl_history *history, loop_state *state,
                               uint64_t until, percl_error *error) {
    const uint64_t count = percl_min(state->call_steps, until - history->step);
    const double start = percl_now();
    PERCL_TRY(engine->ops->run(engine, history->step, count, history->active,
                               until - state->batches, history->tallies, error));
    history->step += count;
    /* A short call is mostly overhead, so it may raise the estimate but not lower it. */
    const double seconds = fmax(percl_now() - start, CALL_SECONDS / 64);
    const uint64_t fitting = percl_max((uint64_t)((double)count * CALL_SECONDS / seconds), 1);
    state->call_steps = seconds > CALL_SECONDS ? fitting : percl_max(state->call_steps, fitting);
    return PERCL_OK;
}

static void report(const percl_loop *loop, loop_state *state) {
    const percl_plan *plan = &loop->models->plan;
    const uint64_t step = loop->history->step;
    const double now = percl_now();
    const double steps_per_second = (double)(step - state->first_step) / (now - state->started);
    percl_progress progress = {
        .size = sizeof progress,
        .epoch = step / state->batches,
        .epochs = plan->epochs,
        .fraction = (double)step / (double)state->steps,
        .loss = NAN,
        .validation_loss = NAN,
        .seconds_left = (double)(state->steps - step) / steps_per_second,
        .checkpoint_error = state->unsaved->status ? state->unsaved->error.message : NULL,
    };
    for (size_t m = 0; m < plan->model_count; m++) {
        const percl_record *record = &loop->history->records[m];
        progress.loss = fmin(progress.loss, record->loss);
        progress.validation_loss = fmin(progress.validation_loss, record->validation_loss);
        if (!record->stopped || record->epochs == progress.epoch) {
            progress.rows_per_second +=
                steps_per_second * (double)plan->models[m].train.count / (double)state->batches;
        }
    }
    state->reported = now;
    state->interrupted |= loop->progress(&progress, loop->progress_context) != 0;
}

/* Only a failure of the device ends the run. After any other, later checkpoints are still tried. */
static percl_status save_checkpoint(const percl_loop *loop, loop_state *state, percl_error *error) {
    percl_mishap attempt;
    attempt.status = percl_save_checkpoint(loop->checkpoint, &attempt.error);
    state->checkpointed = percl_now();
    if (attempt.status == PERCL_ERROR_DEVICE) {
        return PERCL_FAIL(error, attempt.status, "%s", attempt.error.message);
    }
    if (attempt.status != PERCL_OK && state->unsaved->status == PERCL_OK) {
        *state->unsaved = attempt;
    }
    return PERCL_OK;
}

/* The first one does not wait beyond the first epoch, so that a fault shows early. */
static percl_status checkpoint_if_due(const percl_loop *loop, loop_state *state,
                                      percl_error *error) {
    const bool due =
        loop->checkpoint && ((state->checkpointed == 0 && loop->history->step >= state->batches) ||
                             percl_now() - fmax(state->started, state->checkpointed) >=
                                 loop->checkpoint->request->checkpoint_interval);
    return due ? save_checkpoint(loop, state, error) : PERCL_OK;
}

/* Makes one engine call, which ends at the next measured epoch or before it. */
static percl_status advance(const percl_loop *loop, loop_state *state, percl_error *error) {
    percl_history *history = loop->history;
    const uint64_t until =
        percl_next_measured(&history->curves, history->step / state->batches) * state->batches;
    percl_status status =
        state->gradient ? step_together(loop->engine, loop->ranks, history, state->gradient, error)
                        : step_alone(loop->engine, history, state, until, error);
    if (history->step == until) {
        status = percl_end_epoch(loop->engine, loop->settings, loop->models, loop->ranks, history,
                                 status, error);
        /* The records do not say "stopped", so a run that resumes goes on. */
        if (percl_now() > loop->deadline) {
            memset(history->active, false, loop->models->plan.model_count);
        }
    }
    PERCL_TRY(status);
    PERCL_TRY(checkpoint_if_due(loop, state, error));
    if (loop->progress &&
        (history->step == until || percl_now() - state->reported > CALL_SECONDS / 2)) {
        report(loop, state);
    }
    return PERCL_OK;
}

/* All ranks learn whether any has failed, was interrupted or still has work. */
static percl_status synchronise(const percl_ranks *ranks, loop_state *state, percl_status status,
                                bool *work_left, percl_error *error) {
    const bool busy_alone =
        !state->gradient && status == PERCL_OK && *work_left && !state->interrupted;
    if (!ranks || (busy_alone && percl_now() - state->synchronised < SYNCHRONISE_SECONDS)) {
        return status;
    }
    float signals[] = {(float)(status != PERCL_OK), (float)state->interrupted, (float)*work_left};
    status = percl_ranks_sum(ranks, signals, sizeof signals / sizeof *signals, status, error);
    state->synchronised = percl_now();
    state->interrupted = signals[1] > 0;
    *work_left = signals[2] > 0;
    return signals[0] > 0 ? percl_ranks_agree(ranks, status, error) : status;
}

percl_status percl_run_loop(const percl_loop *loop, double *seconds, percl_mishap *unsaved,
                            percl_error *error) {
    const percl_plan *plan = &loop->models->plan;
    loop_state state = {.batches = percl_plan_batches(plan),
                        .first_step = loop->history->step,
                        .call_steps = 1,
                        .unsaved = unsaved};
    state.steps = state.batches * plan->epochs;
    percl_status status = PERCL_OK;
    if (plan->ranks > 1) {
        /* Such a plan has one candidate, so its models are of one size. */
        state.gradient =
            percl_allocate(percl_plus(plan->models[0].network->parameters, 1), sizeof(float));
        status = percl_ranks_agree(loop->ranks,
                                   state.gradient ? PERCL_OK : PERCL_OUT_OF_MEMORY(error), error);
    }
    state.started = state.reported = state.synchronised = percl_now();
    bool work_left = true;
    while (status == PERCL_OK && work_left && !state.interrupted) {
        if (has_work(loop, &state)) {
            status = advance(loop, &state, error);
        }
        work_left = has_work(loop, &state);
        status = synchronise(loop->ranks, &state, status, &work_left, error);
    }
    *seconds = percl_now() - state.started;
    free(state.gradient);
    PERCL_TRY(status);
    status = loop->checkpoint ? save_checkpoint(loop, &state, error) : PERCL_OK;
    PERCL_TRY(percl_ranks_agree(loop->ranks, status, error));
    if (work_left) {
        return PERCL_FAIL(error, PERCL_ERROR_INTERRUPTED, "interrupted in epoch %zu of %zu%s%s",
                          percl_min(loop->history->step / state.batches + 1, plan->epochs),
                          (size_t)plan->epochs, unsaved->status ? ", and " : "",
                          unsaved->error.message);
    }
    return PERCL_OK;
}
