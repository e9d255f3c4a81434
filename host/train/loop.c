/* The training loop. It cuts the plan's steps into short calls of the engine. Between them it
 * measures finished epochs, stops the models that are done, reports progress, writes checkpoints
 * and hears from the other ranks. No result depends on where the cuts fall. */
#include "base/os/clock.h"
#include "train/checkpoint/checkpoint.h"

#include <math.h>
#include <string.h>

static const double CALL_SECONDS = 0.05;
/* Ranks with their own candidates wait for each other whenever they synchronise. */
static const double SYNCHRONISE_SECONDS = 0.5;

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

percl_status percl_history_create(percl_job *job, percl_error *error) {
    const percl_settings *settings = &job->setup.settings;
    const size_t models = job->plan.model_count;
    size_t points = 0;
    for (uint64_t epoch = 0; epoch < settings->epochs; epoch = next_point(settings, epoch)) {
        points++;
    }
    percl_history *history = &job->history;
    history->points = points;
    PERCL_TRY_ALLOCATE(&job->arena, history->records, models, error);
    PERCL_TRY_ALLOCATE(&job->arena, history->tallies, models, error);
    PERCL_TRY_ALLOCATE(&job->arena, history->active, models, error);
    PERCL_TRY_ALLOCATE(&job->arena, history->epochs, points, error);
    PERCL_TRY_ALLOCATE(&job->arena, history->curves, job->candidates.count * PERCL_CURVES * points,
                       error);
    for (size_t m = 0; m < models; m++) {
        history->records[m] = (percl_record){
            .loss = NAN, .validation_loss = NAN, .validation_accuracy = NAN, .best_loss = INFINITY};
        history->active[m] = true;
    }
    for (size_t p = 0; p < points; p++) {
        history->epochs[p] = next_point(settings, p > 0 ? history->epochs[p - 1] : 0);
    }
    return PERCL_OK;
}

typedef struct {
    percl_job *job;
    uint64_t batches, steps; /* of an epoch, and of the plan */
    uint64_t first_step;     /* of this process, after resuming */
    uint64_t call_steps;     /* that the next call of the engine may make */
    size_t point;            /* the next one of the curves */
    /* When each last happened; `checkpointed` is 0 before the first checkpoint. */
    double started, reported, synchronised, checkpointed;
    bool interrupted;
    /* Working memory, with a place for each model. */
    percl_range *validation_rows;
    percl_score *scores;
    bool *improved;
    float *gradient; /* only where ranks split batches: one model's, followed by its loss */
} loop;

static percl_status validate(const loop *self, percl_error *error) {
    const percl_job *job = self->job;
    const percl_history *history = &job->history;
    percl_range *rows = self->validation_rows;
    for (size_t m = 0; m < job->plan.model_count; m++) {
        rows[m] = history->active[m] ? percl_validation_of(percl_part_of(job, m), m % job->members)
                                     : (percl_range){0};
    }
    PERCL_TRY(job->engine->ops->evaluate(job->engine, rows, self->scores, error));
    for (size_t m = 0; m < job->plan.model_count; m++) {
        if (history->active[m]) {
            percl_record *record = &history->records[m];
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

/* One network that diverges ends its whole candidate. */
static void record_candidate(const percl_job *job, size_t owned, uint64_t epoch) {
    const percl_history *history = &job->history;
    const size_t first = owned * job->each, end = first + job->each;
    bool diverged = false;
    for (size_t m = first; m < end; m++) {
        if (history->active[m]) {
            record_epoch(&job->setup.settings, epoch, &history->tallies[m],
                         job->recipes[m].train.count, &history->records[m]);
            history->tallies[m] = (percl_tally){0};
            diverged |= history->records[m].diverged_epoch != 0;
        }
    }
    for (size_t m = first; m < end; m++) {
        history->records[m].stopped |= diverged;
        history->active[m] = !history->records[m].stopped;
    }
}

/* A curve follows the mean of the members of the model that is kept. */
static void record_point(const percl_job *job, size_t owned, size_t point) {
    const percl_record *records = job->history.records + owned * job->each;
    double sums[PERCL_CURVES] = {0};
    for (size_t m = 0; m < job->members; m++) {
        sums[PERCL_CURVE_LOSS] += records[m].loss;
        sums[PERCL_CURVE_VALIDATION_LOSS] += records[m].validation_loss;
        sums[PERCL_CURVE_ACCURACY] += records[m].validation_accuracy;
    }
    for (size_t curve = 0; curve < PERCL_CURVES; curve++) {
        percl_curve(&job->history, job->owned[owned], curve)[point] =
            sums[curve] / (double)job->members;
    }
}

/* Measures the epoch that just ended, and stops the models that are done. It takes the status so
 * far, because a rank that failed must still join the others' exchange. */
static percl_status end_epoch(const loop *self, percl_status status, percl_error *error) {
    percl_job *job = self->job;
    const percl_history *history = &job->history;
    const size_t models = job->plan.model_count;
    const uint64_t epoch = history->step / self->batches;
    if (job->setup.settings.validation > 0) {
        if (status == PERCL_OK) {
            status = percl_leave_one_out_record(job, epoch, error);
        }
        if (status == PERCL_OK && job->plan.rank == 0) {
            status = validate(self, error);
        }
        /* Two devices could round a close decision differently, so only rank 0's losses count. */
        if (job->plan.ranks > 1) {
            status = percl_ranks_broadcast(job->ranks, history->records,
                                           models * sizeof *history->records, 0, status, error);
        }
    }
    PERCL_TRY(status);
    for (size_t owned = 0; owned < job->owned_count; owned++) {
        record_candidate(job, owned, epoch);
        if (history->epochs[self->point] == epoch) {
            record_point(job, owned, self->point);
        }
    }
    for (size_t m = 0; m < models; m++) {
        self->improved[m] = history->records[m].best_epoch == epoch;
    }
    return job->plan.keeps_best && memchr(self->improved, true, models)
               ? job->engine->ops->keep_best(job->engine, self->improved, error)
               : PERCL_OK;
}

/* Each rank computes its share of the gradient, and all apply the sum. */
static percl_status step_together(const loop *self, percl_error *error) {
    percl_job *job = self->job;
    percl_engine *engine = job->engine;
    float *gradient = self->gradient;
    const uint64_t step = job->history.step++;
    percl_status status = PERCL_OK;
    for (size_t m = 0; m < job->plan.model_count; m++) {
        if (!job->history.active[m] || percl_plan_step(&job->plan, m, step).positions.count == 0) {
            continue;
        }
        const size_t count = job->recipes[m].network->parameters;
        percl_tally share = {0};
        if (status == PERCL_OK) {
            status = engine->ops->gradient(engine, m, step, false, gradient, &share, error);
        }
        gradient[count] = share.loss - share.carry;
        status = percl_ranks_sum(job->ranks, gradient, count + 1, status, error);
        if (status == PERCL_OK) {
            status = engine->ops->apply(engine, m, step, gradient, error);
        }
        percl_tally_add(&job->history.tallies[m], gradient[count]);
    }
    return status;
}

/* Makes as many of the steps before `until` as should take CALL_SECONDS. */
static percl_status step_alone(loop *self, uint64_t until, percl_error *error) {
    percl_engine *engine = self->job->engine;
    percl_history *history = &self->job->history;
    const uint64_t count = percl_min(self->call_steps, until - history->step);
    const double start = percl_now();
    PERCL_TRY(engine->ops->run(engine, history->step, count, history->active, until - self->batches,
                               history->tallies, error));
    history->step += count;
    /* A short call is mostly overhead, so it may raise the estimate but not lower it. */
    const double seconds = fmax(percl_now() - start, CALL_SECONDS / 64);
    const uint64_t fitting = percl_max((uint64_t)((double)count * CALL_SECONDS / seconds), 1);
    self->call_steps = seconds > CALL_SECONDS ? fitting : percl_max(self->call_steps, fitting);
    return PERCL_OK;
}

static void report(loop *self) {
    const percl_job *job = self->job;
    const uint64_t step = job->history.step;
    const double now = percl_now();
    const double steps_per_second = (double)(step - self->first_step) / (now - self->started);
    percl_progress progress = {
        .size = sizeof progress,
        .epoch = step / self->batches,
        .epochs = job->plan.epochs,
        .fraction = (double)step / (double)self->steps,
        .loss = NAN,
        .validation_loss = NAN,
        .seconds_left = (double)(self->steps - step) / steps_per_second,
        .checkpoint_error = job->checkpoint_status ? job->checkpoint_error.message : NULL,
    };
    for (size_t m = 0; m < job->plan.model_count; m++) {
        const percl_record *record = &job->history.records[m];
        progress.loss = fmin(progress.loss, record->loss);
        progress.validation_loss = fmin(progress.validation_loss, record->validation_loss);
        if (!record->stopped || record->epochs == progress.epoch) {
            progress.rows_per_second +=
                steps_per_second * (double)job->recipes[m].train.count / (double)self->batches;
        }
    }
    self->reported = now;
    self->interrupted |= job->progress(&progress, job->progress_context) != 0;
}

/* Only a failure of the device ends the run. After any other, later checkpoints are still tried. */
static percl_status save_checkpoint(loop *self, percl_error *error) {
    percl_job *job = self->job;
    percl_error cause;
    const percl_status status = percl_save_checkpoint(job, &cause);
    self->checkpointed = percl_now();
    if (status == PERCL_ERROR_DEVICE) {
        return PERCL_FAIL(error, status, "%s", cause.message);
    }
    if (status != PERCL_OK && job->checkpoint_status == PERCL_OK) {
        job->checkpoint_status = status;
        job->checkpoint_error = cause;
    }
    return PERCL_OK;
}

/* The first one does not wait beyond the first epoch, so that a fault shows early. */
static bool is_checkpoint_due(const loop *self) {
    const percl_job *job = self->job;
    const double waited = percl_now() - fmax(self->started, self->checkpointed);
    return percl_writes_checkpoint(job) &&
           ((self->checkpointed == 0 && job->history.step >= self->batches) ||
            waited >= job->request.checkpoint_interval);
}

/* Makes one call of the engine, which ends at the next measured epoch or before it. */
static percl_status advance(loop *self, percl_error *error) {
    const percl_job *job = self->job;
    const percl_history *history = &job->history;
    const uint64_t finished = history->step / self->batches;
    while (history->epochs[self->point] <= finished) {
        self->point++;
    }
    const uint64_t measured =
        measures_every_epoch(&job->setup.settings) ? finished + 1 : history->epochs[self->point];
    const uint64_t until = measured * self->batches;
    percl_status status =
        self->gradient ? step_together(self, error) : step_alone(self, until, error);
    if (history->step == until) {
        status = end_epoch(self, status, error);
        /* The records do not say "stopped", so a run that resumes from here goes on. */
        if (percl_now() > job->deadline) {
            memset(history->active, false, job->plan.model_count);
        }
    }
    PERCL_TRY(status);
    PERCL_TRY(is_checkpoint_due(self) ? save_checkpoint(self, error) : PERCL_OK);
    if (job->progress &&
        (history->step == until || percl_now() - self->reported > CALL_SECONDS / 2)) {
        report(self);
    }
    return PERCL_OK;
}

/* All ranks learn whether any has failed, was interrupted or still has work. */
static percl_status synchronise(loop *self, percl_status status, bool *work_left,
                                percl_error *error) {
    const percl_ranks *ranks = self->job->ranks;
    const bool busy_alone =
        !self->gradient && status == PERCL_OK && *work_left && !self->interrupted;
    if (!ranks || (busy_alone && percl_now() - self->synchronised < SYNCHRONISE_SECONDS)) {
        return status;
    }
    float signals[] = {(float)(status != PERCL_OK), (float)self->interrupted, (float)*work_left};
    status = percl_ranks_sum(ranks, signals, sizeof signals / sizeof *signals, status, error);
    self->synchronised = percl_now();
    self->interrupted = signals[1] > 0;
    *work_left = signals[2] > 0;
    return signals[0] > 0 ? percl_ranks_agree(ranks, status, error) : status;
}

static bool has_work(const loop *self) {
    const percl_job *job = self->job;
    return job->history.step < self->steps &&
           memchr(job->history.active, true, job->plan.model_count);
}

static percl_status allocate_memory(loop *self, percl_error *error) {
    const percl_plan *plan = &self->job->plan;
    percl_arena *arena = &self->job->arena;
    PERCL_TRY_ALLOCATE(arena, self->validation_rows, plan->model_count, error);
    PERCL_TRY_ALLOCATE(arena, self->scores, plan->model_count, error);
    PERCL_TRY_ALLOCATE(arena, self->improved, plan->model_count, error);
    if (plan->ranks > 1) {
        /* Such a plan has one candidate, so its models are of one size. */
        PERCL_TRY_ALLOCATE(arena, self->gradient,
                           percl_plus(plan->models[0].network->parameters, 1), error);
    }
    return PERCL_OK;
}

static percl_status run_epochs(percl_job *job, percl_error *error) {
    const uint64_t batches = percl_plan_batches(&job->plan);
    loop *self = &(loop){job, batches, batches * job->plan.epochs, .first_step = job->history.step,
                         .call_steps = 1};
    PERCL_TRY(percl_ranks_agree(job->ranks, allocate_memory(self, error), error));
    self->started = self->reported = self->synchronised = percl_now();
    percl_status status = PERCL_OK;
    bool work_left = true;
    while (status == PERCL_OK && work_left && !self->interrupted) {
        if (has_work(self)) {
            status = advance(self, error);
        }
        work_left = has_work(self);
        status = synchronise(self, status, &work_left, error);
    }
    job->info.train_seconds = percl_now() - self->started;
    PERCL_TRY(status);
    status = percl_writes_checkpoint(job) ? save_checkpoint(self, error) : PERCL_OK;
    PERCL_TRY(percl_ranks_agree(job->ranks, status, error));
    if (work_left) {
        return PERCL_FAIL(error, PERCL_ERROR_INTERRUPTED, "interrupted in epoch %zu of %zu%s%s",
                          percl_min(job->history.step / self->batches + 1, job->plan.epochs),
                          (size_t)job->plan.epochs, job->checkpoint_status ? ", and " : "",
                          job->checkpoint_error.message);
    }
    return PERCL_OK;
}

/* A caller's optimiser, such as L-BFGS, can take the place of the epochs. The engine then only
 * computes the objective and its gradient. */
struct percl_objective {
    percl_engine *engine;
};

static percl_status set_weights(percl_engine *engine, const float *parameters, percl_error *error) {
    return engine->ops->write(engine, percl_one(0), PERCL_STATE_WEIGHTS, parameters, error);
}

percl_status percl_objective_at(percl_objective *objective, const float *parameters, double *value,
                                float *gradient, percl_error *error) {
    if (!objective || !parameters || !value || !gradient) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_objective_at was given NULL");
    }
    percl_engine *engine = objective->engine;
    const percl_recipe *recipe = &engine->plan->models[0];
    percl_tally tally = {0};
    PERCL_TRY(set_weights(engine, parameters, error));
    PERCL_TRY(engine->ops->gradient(engine, 0, 0, true, gradient, &tally, error));
    *value = percl_tally_loss(&tally) / (double)recipe->train.count +
             percl_penalties(recipe, parameters);
    return PERCL_OK;
}

static percl_status run_solver(percl_job *job, percl_error *error) {
    percl_engine *engine = job->engine;
    if (job->ranks || job->request.checkpoint || job->request.time_limit > 0 ||
        job->plan.model_count != 1 || job->plan.algorithm != PERCL_BACKPROP ||
        percl_plan_batches(&job->plan) != 1) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a solver trains one network on a full batch; leave out sweeps, folds, "
                          "ensembles, checkpoints, a time limit, ranks and the perceptron rule");
    }
    const size_t count = job->recipes->network->parameters;
    float *parameters = NULL;
    PERCL_TRY_ALLOCATE(&job->arena, parameters, count, error);
    const double start = percl_now();
    PERCL_TRY(engine->ops->read(engine, percl_one(0), PERCL_STATE_WEIGHTS, parameters, error));
    const int stopped =
        job->solver(&(percl_objective){engine}, parameters, count, job->solver_context);
    job->info.train_seconds = percl_now() - start;
    PERCL_TRY(set_weights(engine, parameters, error));
    return stopped ? PERCL_FAIL(error, PERCL_ERROR_INTERRUPTED, "the solver stopped") : PERCL_OK;
}

percl_status percl_run_loop(percl_job *job, percl_error *error) {
    return job->solver ? run_solver(job, error) : run_epochs(job, error);
}
