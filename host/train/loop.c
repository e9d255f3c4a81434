/* The training loop. It cuts the plan's steps into short calls of the engine. Between them it
 * measures finished epochs, stops the models that are done, reports progress, writes checkpoints
 * and hears from the other ranks. No result depends on where the cuts fall. */
#include "base/os/clock.h"
#include "train/checkpoint/checkpoint.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const double CALL_SECONDS = 0.05;
/* Ranks with their own models meet after each measured epoch, and after this many steps. */
enum { MEETING_STEPS = 1024 };

/* Measuring an epoch ends a call of the engine, which would dominate a long run of short epochs.
 * Such a run measures only the points of its curves, unless a decision depends on every epoch. */
static bool measures_every_epoch(const percl_settings *settings) {
    return settings->epochs <= 1000 || settings->validation > 0 || settings->patience > 0 ||
           settings->algorithm != PERCL_BACKPROP;
}

/* The epoch of the curves' next point. Checkpoints hold the curves without their epochs, so they
 * depend on this rule. */
static uint64_t next_point(const percl_settings *settings, uint64_t epoch) {
    uint64_t gap = percl_max(epoch / 4, 1);
    if (measures_every_epoch(settings)) {
        gap = epoch < 10000 ? 1 : epoch / 100;
    }
    return percl_min(epoch + gap, settings->epochs);
}

percl_status percl_curves_create(percl_job *job, percl_error *error) {
    const percl_settings *settings = &job->setup.settings;
    size_t points = 0;
    for (uint64_t epoch = 0; epoch < settings->epochs; epoch = next_point(settings, epoch)) {
        points++;
    }
    percl_history *history = &job->history;
    history->points = points;
    PERCL_TRY_ALLOCATE(&job->arena, history->epochs, points, error);
    PERCL_TRY_ALLOCATE(&job->arena, history->curves, job->candidates.count * PERCL_CURVES * points,
                       error);
    for (size_t p = 0; p < points; p++) {
        history->epochs[p] = next_point(settings, p > 0 ? history->epochs[p - 1] : 0);
    }
    return PERCL_OK;
}

/* One round's loop. */
typedef struct {
    percl_job *job;
    uint64_t batches, steps; /* of an epoch, and of the plan */
    uint64_t first_step;     /* of this process, after resuming */
    uint64_t call_steps;     /* that the next call of the engine may make */
    size_t point;            /* the next one of the curves */
    double started, reported;
    /* Working memory, with a place for each model. */
    percl_range *validation_rows;
    percl_score *scores;
    bool *chosen;
    float *gradient; /* only where ranks split batches: one model's, followed by its loss */
} loop;

/* What lasts from one round to the next. */
typedef struct {
    double started, first_fraction;
    double fraction;     /* the highest that was reported, since the foreseen work may grow */
    double checkpointed; /* when; 0 before the first checkpoint */
    bool interrupted;
} course;

static bool trains_here(const percl_job *job, size_t model) {
    return job->history.active[model] && percl_owns_model(job, model);
}

static percl_status validate(const loop *self, percl_error *error) {
    const percl_job *job = self->job;
    percl_range *rows = self->validation_rows;
    for (size_t m = 0; m < job->round.plan.model_count; m++) {
        rows[m] = trains_here(job, m) ? job->round.validation[m] : (percl_range){0};
    }
    PERCL_TRY(job->engine->ops->evaluate(job->engine, rows, self->scores, error));
    for (size_t m = 0; m < job->round.plan.model_count; m++) {
        if (trains_here(job, m)) {
            percl_record *record = &job->history.records[m];
            record->validation_loss = self->scores[m].loss / (double)rows[m].count;
            record->validation_accuracy = self->scores[m].correct / (double)rows[m].count;
        }
    }
    return PERCL_OK;
}

/* Enters a model's epoch, and decides whether the model stops. */
static void record_epoch(const percl_settings *settings, uint64_t epoch, const percl_tally *tally,
                         size_t rows, percl_record *record) {
    record->epochs = epoch;
    if (settings->algorithm == PERCL_BACKPROP) {
        record->loss = percl_tally_loss(tally) / (double)rows;
    } else {
        record->loss = tally->updates / (double)rows;
        record->updates += tally->updates;
        record->stopped = record->converged = tally->updates == 0;
    }
    const double watched = settings->validation > 0 ? record->validation_loss : record->loss;
    if (!isfinite(record->loss) || !isfinite(watched)) {
        record->diverged_epoch = epoch;
    } else if (settings->patience > 0) {
        const bool fell = watched < record->best_loss - settings->tolerance;
        record->stale_epochs = fell ? 0 : record->stale_epochs + 1;
        record->stopped |=
            record->stale_epochs >=
            settings->patience + (settings->growing_patience ? record->best_epoch : 0);
        if (watched < record->best_loss) {
            record->best_loss = watched;
            record->best_epoch = epoch;
        }
    }
}

/* The models from `first` on that are of one candidate and one variation. */
static percl_range alike_from(const percl_job *job, size_t first) {
    const percl_learner *learner = percl_learner_at(job, first);
    size_t end = first + 1;
    while (end < job->round.plan.model_count &&
           percl_learner_at(job, end)->candidate == learner->candidate &&
           percl_learner_at(job, end)->variation == learner->variation) {
        end++;
    }
    return (percl_range){first, end - first};
}

/* One network that diverges stops all these. */
static void record_models(const percl_job *job, percl_range models, uint64_t epoch) {
    const percl_history *history = &job->history;
    const size_t end = models.first + models.count;
    bool diverged = false;
    for (size_t m = models.first; m < end; m++) {
        if (history->active[m]) {
            record_epoch(&job->setup.settings, epoch, &history->tallies[m],
                         job->round.recipes[m].train.count, &history->records[m]);
            history->tallies[m] = (percl_tally){0};
            diverged |= history->records[m].diverged_epoch != 0;
        }
    }
    for (size_t m = models.first; m < end; m++) {
        history->records[m].stopped |= diverged;
        history->active[m] = !history->records[m].stopped;
    }
}

/* A candidate's curves follow the mean of those among its models that are not a fold's. */
static void record_point(const percl_job *job, percl_range models, size_t point) {
    double sums[PERCL_CURVES] = {0}, count = 0;
    for (size_t m = models.first; m < models.first + models.count; m++) {
        if (percl_learner_at(job, m)->part == 0) {
            const percl_record *record = &job->history.records[m];
            sums[PERCL_CURVE_LOSS] += record->loss;
            sums[PERCL_CURVE_VALIDATION_LOSS] += record->validation_loss;
            sums[PERCL_CURVE_ACCURACY] += record->validation_accuracy;
            count++;
        }
    }
    const size_t candidate = percl_learner_at(job, models.first)->candidate;
    for (size_t curve = 0; curve < PERCL_CURVES; curve++) {
        percl_curve(&job->history, candidate, curve)[point] = sums[curve] / count;
    }
}

/* Measures the epoch that just ended, and stops the models that are done. It takes the status so
 * far, because a rank that failed must still join the others' exchange. */
static percl_status end_epoch(const loop *self, percl_status status, percl_error *error) {
    percl_job *job = self->job;
    const percl_history *history = &job->history;
    const size_t models = job->round.plan.model_count;
    const uint64_t epoch = history->step / self->batches;
    if (job->setup.settings.validation > 0) {
        status = status ? status : percl_leave_one_out_record(job, epoch, error);
        status = status ? status : validate(self, error);
    }
    /* Two devices could round a close decision differently, so only the owner's losses count. */
    PERCL_TRY(percl_share_models(job, false, status, error));
    for (percl_range alike = {0}; alike.first < models; alike.first += alike.count) {
        alike = alike_from(job, alike.first);
        record_models(job, alike, epoch);
        if (job->round.number == 1 && history->epochs[self->point] == epoch) {
            record_point(job, alike, self->point);
        }
    }
    for (size_t m = 0; m < models; m++) {
        self->chosen[m] = history->records[m].best_epoch == epoch && percl_owns_model(job, m);
    }
    return job->round.plan.keeps_best && memchr(self->chosen, true, models)
               ? job->engine->ops->keep_best(job->engine, self->chosen, error)
               : PERCL_OK;
}

/* Each rank computes its share of the lone model's gradient, and all apply the sum. */
static percl_status step_together(const loop *self, percl_error *error) {
    percl_job *job = self->job;
    percl_engine *engine = job->engine;
    float *gradient = self->gradient;
    const uint64_t step = job->history.step++;
    const size_t count = job->round.recipes->network->parameters;
    percl_tally share = {0};
    percl_status status = engine->ops->gradient(engine, 0, step, false, gradient, &share, error);
    gradient[count] = share.loss - share.carry;
    PERCL_TRY(percl_ranks_sum(job->ranks, gradient, count + 1, status, error));
    percl_tally_add(job->history.tallies, gradient[count]);
    return engine->ops->apply(engine, 0, step, gradient, error);
}

/* Makes as many of the steps before `until` as should take CALL_SECONDS. The tallies take in the
 * epoch that ends at `measured`. */
static percl_status step_alone(loop *self, uint64_t until, uint64_t measured, percl_error *error) {
    percl_job *job = self->job;
    percl_history *history = &job->history;
    const size_t models = job->round.plan.model_count;
    for (size_t m = 0; m < models; m++) {
        self->chosen[m] = trains_here(job, m);
    }
    if (!memchr(self->chosen, true, models)) {
        history->step = until;
        return PERCL_OK;
    }
    const uint64_t count = percl_min(self->call_steps, until - history->step);
    const double start = percl_now();
    PERCL_TRY(job->engine->ops->run(job->engine, history->step, count, self->chosen,
                                    measured - self->batches, history->tallies, error));
    history->step += count;
    /* A short call is mostly overhead, so it may raise the estimate but not lower it. */
    const double seconds = fmax(percl_now() - start, CALL_SECONDS / 64);
    const uint64_t fitting = percl_max((uint64_t)((double)count * CALL_SECONDS / seconds), 1);
    self->call_steps = seconds > CALL_SECONDS ? fitting : percl_max(self->call_steps, fitting);
    return PERCL_OK;
}

double percl_fraction_done(const percl_job *job) {
    const percl_plan *plan = &job->round.plan;
    const double of_round =
        (double)job->history.step / (double)(percl_plan_batches(plan) * plan->epochs);
    if (plan->model_count == job->learner_count && !job->setup.settings.blends) {
        return of_round;
    }
    double done = 0, all = 0;
    for (const percl_learner *at = job->learners; at < job->learners + job->learner_count; at++) {
        const double work = percl_epoch_work(at->network) * (double)percl_epochs_of(job, at);
        done += at->round == job->round.number ? work * of_round : at->round ? work : 0;
        all += work;
    }
    return job->finished ? 1 : done / (all + percl_foreseen_work(job));
}

static void report(loop *self, course *run) {
    const percl_job *job = self->job;
    const uint64_t step = job->history.step;
    const double now = percl_now();
    const double steps_per_second = (double)(step - self->first_step) / (now - self->started);
    const bool by_clock = job->setup.settings.searches;
    const double fraction =
        by_clock ? (now - run->started) / (job->deadline - run->started) : percl_fraction_done(job);
    run->fraction = fmin(fmax(run->fraction, fraction), 1);
    percl_progress progress = {
        .size = sizeof progress,
        .epoch = step / self->batches,
        .epochs = job->round.plan.epochs,
        .fraction = run->fraction,
        .loss = NAN,
        .validation_loss = NAN,
        .seconds_left = by_clock ? fmax(job->deadline - now, 0)
                                 : (1 - run->fraction) * (now - run->started) /
                                       fmax(run->fraction - run->first_fraction, DBL_EPSILON),
        .checkpoint_error = job->checkpoint_status ? job->checkpoint_error.message : NULL,
    };
    for (size_t m = 0; m < job->round.plan.model_count; m++) {
        const percl_record *record = &job->history.records[m];
        progress.loss = fmin(progress.loss, record->loss);
        progress.validation_loss = fmin(progress.validation_loss, record->validation_loss);
        if (!record->stopped || record->epochs == progress.epoch) {
            progress.rows_per_second += steps_per_second *
                                        (double)job->round.recipes[m].train.count /
                                        (double)self->batches;
        }
    }
    self->reported = now;
    run->interrupted |= job->progress(&progress, job->progress_context) != 0;
}

/* Only a failure of the device ends the run. After any other, later checkpoints are still tried. */
static percl_status save_checkpoint(percl_job *job, course *run, percl_error *error) {
    percl_error cause;
    percl_status status =
        percl_writes_checkpoint(job) ? percl_save_checkpoint(job, &cause) : PERCL_OK;
    run->checkpointed = percl_now();
    if (status == PERCL_ERROR_DEVICE) {
        status = PERCL_FAIL(error, status, "%s", cause.message);
    } else if (status != PERCL_OK) {
        if (job->checkpoint_status == PERCL_OK) {
            job->checkpoint_status = status;
            job->checkpoint_error = cause;
        }
        status = PERCL_OK;
    }
    return percl_ranks_agree(job->ranks, status, error);
}

/* The first one does not wait beyond the first epoch, so that a fault shows early. */
static bool is_checkpoint_due(const loop *self, const course *run) {
    const percl_job *job = self->job;
    const double waited = percl_now() - fmax(run->started, run->checkpointed);
    return percl_writes_checkpoint(job) &&
           ((run->checkpointed == 0 && job->history.step >= self->batches) ||
            waited >= job->request.checkpoint_interval);
}

/* The step that ends the next epoch to be measured. */
static uint64_t next_measured_step(loop *self) {
    const percl_history *history = &self->job->history;
    const uint64_t finished = history->step / self->batches;
    while (self->point + 1 < history->points && history->epochs[self->point] <= finished) {
        self->point++;
    }
    const bool every = measures_every_epoch(&self->job->setup.settings);
    return (every ? finished + 1 : history->epochs[self->point]) * self->batches;
}

/* Makes one call of the engine, which ends at the step `measured` or before it. Ranks that train
 * their own models go on until they meet, so that all return at the same step. */
static percl_status make_steps(loop *self, course *run, uint64_t measured, percl_error *error) {
    const percl_job *job = self->job;
    if (self->gradient) {
        return step_together(self, error);
    }
    const uint64_t until =
        job->ranks ? percl_min(measured, job->history.step + MEETING_STEPS) : measured;
    PERCL_TRY(step_alone(self, until, measured, error));
    while (job->ranks && job->history.step < until) {
        if (job->progress) {
            report(self, run);
        }
        PERCL_TRY(step_alone(self, until, measured, error));
    }
    return PERCL_OK;
}

/* Makes some steps, and does whatever is then due. All ranks return the same status. */
static percl_status advance(loop *self, course *run, percl_error *error) {
    percl_job *job = self->job;
    const uint64_t measured = next_measured_step(self);
    const bool meets_at_end =
        job->ranks && !self->gradient && measured - job->history.step <= MEETING_STEPS;
    percl_status status = make_steps(self, run, measured, error);
    const bool ends_epoch = meets_at_end || job->history.step == measured;
    status = ends_epoch ? end_epoch(self, status, error) : status;
    if (status == PERCL_OK && job->progress &&
        (ends_epoch || percl_now() - self->reported > CALL_SECONDS / 2)) {
        report(self, run);
    }
    enum { FAILED, INTERRUPTED, LATE, DUE, SIGNALS };
    float signals[SIGNALS] = {[FAILED] = (float)(status != PERCL_OK),
                              [INTERRUPTED] = (float)run->interrupted,
                              [LATE] = (float)(ends_epoch && percl_now() > job->deadline),
                              [DUE] = (float)is_checkpoint_due(self, run)};
    status = job->ranks ? percl_ranks_sum(job->ranks, signals, SIGNALS, status, error) : status;
    PERCL_TRY(signals[FAILED] > 0 ? percl_ranks_agree(job->ranks, status, error) : status);
    run->interrupted = signals[INTERRUPTED] > 0;
    job->cut_off = signals[LATE] > 0;
    if (signals[DUE] > 0) {
        PERCL_TRY(percl_share_models(job, true, PERCL_OK, error));
        PERCL_TRY(save_checkpoint(job, run, error));
    }
    return PERCL_OK;
}

static bool has_work(const loop *self) {
    const percl_job *job = self->job;
    return job->history.step < self->steps &&
           memchr(job->history.active, true, job->round.plan.model_count);
}

static percl_status allocate_memory(loop *self, percl_error *error) {
    const percl_plan *plan = &self->job->round.plan;
    percl_arena *arena = &self->job->round.arena;
    PERCL_TRY_ALLOCATE(arena, self->validation_rows, plan->model_count, error);
    PERCL_TRY_ALLOCATE(arena, self->scores, plan->model_count, error);
    PERCL_TRY_ALLOCATE(arena, self->chosen, plan->model_count, error);
    if (plan->ranks > 1) {
        PERCL_TRY_ALLOCATE(arena, self->gradient,
                           percl_plus(plan->models[0].network->parameters, 1), error);
    }
    return PERCL_OK;
}

/* Trains the round until it has no work left, is interrupted or is cut off. */
static percl_status run_round(percl_job *job, course *run, bool *work_left, percl_error *error) {
    const percl_plan *plan = &job->round.plan;
    const uint64_t batches = percl_plan_batches(plan);
    loop *self = &(loop){job, batches, batches * plan->epochs, .first_step = job->history.step,
                         .call_steps = 1};
    PERCL_TRY(percl_ranks_agree(job->ranks, allocate_memory(self, error), error));
    self->started = self->reported = percl_now();
    while (has_work(self) && !run->interrupted && !job->cut_off) {
        PERCL_TRY(advance(self, run, error));
    }
    *work_left = has_work(self);
    for (size_t m = 0; m < plan->model_count; m++) {
        const double epochs = (double)(self->steps - self->first_step) / (double)batches;
        job->work_done += percl_epoch_work(plan->models[m].network) * epochs;
    }
    PERCL_TRY(percl_share_models(job, true, PERCL_OK, error));
    return percl_ranks_agree(job->ranks, percl_end_round(job, error), error);
}

static bool has_waiting_learner(const percl_job *job) {
    bool waits = false;
    for (size_t l = 0; l < job->learner_count; l++) {
        waits |= job->learners[l].round == 0;
    }
    return waits;
}

static percl_status begin_next_round(percl_job *job, percl_error *error) {
    percl_close_job_engine(job);
    percl_gather_round(job);
    PERCL_TRY(percl_plan_round(job, error));
    PERCL_TRY(percl_open_round_engine(job, error));
    return percl_write_first_state(job, error);
}

percl_status percl_run_loop(percl_job *job, percl_error *error) {
    const double compiled = job->info.compile_seconds;
    course *run = &(course){percl_now(), percl_fraction_done(job), .interrupted = false};
    for (bool goes_on = true; goes_on;) {
        bool work_left = false;
        const percl_status status = run_round(job, run, &work_left, error);
        job->info.train_seconds =
            percl_now() - run->started - (job->info.compile_seconds - compiled);
        PERCL_TRY(status);
        if (!work_left && job->setup.settings.blends && !has_waiting_learner(job)) {
            double affordable = 0;
            PERCL_TRY(percl_affordable_work(job, &affordable, error));
            PERCL_TRY(percl_ranks_agree(job->ranks, percl_add_challengers(job, affordable, error),
                                        error));
        }
        work_left |= has_waiting_learner(job);
        /* A search has no end but its deadline. */
        job->finished = !work_left || (job->cut_off && job->setup.settings.searches);
        job->shortened |= !job->finished && job->cut_off;
        goes_on = work_left && !job->cut_off && !run->interrupted;
        PERCL_TRY(goes_on ? percl_ranks_agree(job->ranks, begin_next_round(job, error), error)
                          : PERCL_OK);
    }
    PERCL_TRY(job->request.checkpoint ? save_checkpoint(job, run, error) : PERCL_OK);
    if (run->interrupted && !job->finished && !job->cut_off) {
        const percl_plan *plan = &job->round.plan;
        return PERCL_FAIL(error, PERCL_ERROR_INTERRUPTED, "interrupted in epoch %zu of %zu%s%s",
                          percl_min(job->history.step / percl_plan_batches(plan) + 1, plan->epochs),
                          (size_t)plan->epochs, job->checkpoint_status ? ", and " : "",
                          job->checkpoint_error.message);
    }
    return PERCL_OK;
}
