/* What happens at the end of a measured epoch: losses, curves, and each model's reasons to stop. */
#include "base/error.h"
#include "base/sizes.h"
#include "train/job.h"
#include "train/ranks.h"

#include <math.h>

/* Measuring ends a launch, which would dominate a long run of short epochs. So such a run measures
 * only its curve's points, unless a decision depends on every epoch. */
static bool measures_every_epoch(const percl_job *job) {
    const percl_settings *settings = &job->settings;
    return settings->epochs <= 1000 || settings->validation > 0 || settings->patience > 0 ||
           settings->algorithm != PERCL_BACKPROP;
}

uint64_t percl_job_next_point(const percl_job *job, uint64_t epoch) {
    uint64_t gap = percl_max(epoch / 4, 1);
    if (measures_every_epoch(job)) {
        gap = epoch < 10000 ? 1 : epoch / 100;
    }
    return percl_min(epoch + gap, job->settings.epochs);
}

/* The index of the first point at or after an epoch. */
static size_t find_point(const percl_job *job, uint64_t epoch) {
    size_t low = 0;
    for (size_t high = job->points - 1; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (job->curve_epochs[middle] < epoch) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

uint64_t percl_job_next_measured(const percl_job *job, uint64_t epoch) {
    return measures_every_epoch(job) ? epoch + 1 : job->curve_epochs[find_point(job, epoch + 1)];
}

static percl_status validate(percl_job *job, percl_error *error) {
    const size_t models = job->plan.model_count;
    percl_range *rows = percl_allocate(models, sizeof *rows);
    percl_score *scores = percl_allocate(models, sizeof *scores);
    percl_status status = rows && scores ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    for (size_t m = 0; status == PERCL_OK && m < models; m++) {
        if (job->active[m]) {
            const size_t part = m / job->settings.members % job->layout.part_count;
            rows[m] = job->layout.parts[part].validation;
        }
    }
    if (status == PERCL_OK) {
        status = job->engine->ops->evaluate(job->engine, rows, scores, error);
    }
    for (size_t m = 0; status == PERCL_OK && m < models; m++) {
        if (job->active[m]) {
            job->losses[m].validation_loss = scores[m].loss / (double)rows[m].count;
            job->losses[m].validation_accuracy = scores[m].correct / (double)rows[m].count;
        }
    }
    free(rows);
    free(scores);
    return status;
}

static percl_status watch(percl_job *job, size_t model, double watched, percl_error *error) {
    percl_counters *counters = &job->counters[model];
    double *best = &job->losses[model].best;
    counters->stale_epochs =
        watched < *best - job->settings.tolerance ? 0 : counters->stale_epochs + 1;
    counters->stopped |= counters->stale_epochs >= job->settings.patience;
    if (watched >= *best) {
        return PERCL_OK;
    }
    *best = watched;
    counters->best_epoch = counters->epochs;
    bool *chosen = percl_allocate(job->plan.model_count, sizeof *chosen);
    if (!chosen) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    chosen[model] = percl_job_keeps_best(job);
    const percl_status status = job->engine->ops->keep_best(job->engine, chosen, error);
    free(chosen);
    return status;
}

static percl_status judge(percl_job *job, size_t model, uint64_t epoch, percl_error *error) {
    percl_counters *counters = &job->counters[model];
    percl_losses *losses = &job->losses[model];
    const percl_tally tally = job->tallies[model];
    const double rows = (double)job->recipes[model].train.count;
    job->tallies[model] = (percl_tally){0};
    counters->epochs = epoch;
    if (job->settings.algorithm == PERCL_BACKPROP) {
        losses->loss = percl_tally_loss(&tally) / rows;
    } else {
        losses->loss = tally.updates / rows;
        counters->updates += tally.updates;
        counters->stopped = counters->converged = tally.updates == 0;
    }
    const double watched = job->settings.validation > 0 ? losses->validation_loss : losses->loss;
    if (!isfinite(losses->loss) || !isfinite(watched)) {
        counters->diverged_epoch = epoch;
        return PERCL_OK;
    }
    return job->settings.patience > 0 ? watch(job, model, watched, error) : PERCL_OK;
}

/* A curve follows the mean of the members that are kept. */
static void record_point(percl_job *job, size_t owned, size_t point) {
    const size_t members = job->settings.members;
    const percl_losses *losses = job->losses + owned * percl_job_models_each(job);
    double sums[PERCL_CURVES] = {0};
    for (size_t m = 0; m < members; m++) {
        sums[PERCL_CURVE_LOSS] += losses[m].loss;
        sums[PERCL_CURVE_VALIDATION_LOSS] += losses[m].validation_loss;
        sums[PERCL_CURVE_ACCURACY] += losses[m].validation_accuracy;
    }
    for (size_t curve = 0; curve < PERCL_CURVES; curve++) {
        percl_job_curve(job, job->owned[owned], curve)[point] = sums[curve] / (double)members;
    }
}

/* One network that diverges ends its whole candidate. */
static percl_status judge_candidate(percl_job *job, size_t owned, uint64_t epoch,
                                    percl_error *error) {
    const size_t each = percl_job_models_each(job);
    bool diverged = false;
    for (size_t m = owned * each; m < (owned + 1) * each; m++) {
        if (job->active[m]) {
            PERCL_TRY(judge(job, m, epoch, error));
            diverged |= job->counters[m].diverged_epoch != 0;
        }
    }
    for (size_t m = owned * each; m < (owned + 1) * each; m++) {
        job->counters[m].stopped |= diverged;
        job->active[m] = !job->counters[m].stopped;
    }
    return PERCL_OK;
}

percl_status percl_job_end_epoch(percl_job *job, percl_status status, percl_error *error) {
    const uint64_t epoch = job->step / percl_plan_batches(&job->plan);
    if (job->settings.validation > 0) {
        if (status == PERCL_OK && job->plan.rank == 0) {
            status = validate(job, error);
        }
        /* Unlike devices could round a close decision differently, so one rank's losses count. */
        if (job->plan.ranks > 1) {
            status = percl_ranks_broadcast(job->ranks, job->losses,
                                           job->plan.model_count * sizeof *job->losses, 0, status,
                                           error);
        }
    }
    const size_t point = find_point(job, epoch);
    for (size_t owned = 0; status == PERCL_OK && owned < job->owned_count; owned++) {
        status = judge_candidate(job, owned, epoch, error);
        if (job->curve_epochs[point] == epoch) {
            record_point(job, owned, point);
        }
    }
    return status;
}
