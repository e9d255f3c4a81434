#include "train/history.h"

#include "base/error.h"
#include "base/sizes.h"
#include "train/ranks.h"

#include <math.h>
#include <string.h>

percl_status percl_history_create(const percl_settings *settings, size_t candidates, size_t models,
                                  percl_history *history, percl_error *error) {
    *history = (percl_history){.records = percl_allocate(models, sizeof *history->records),
                               .tallies = percl_allocate(models, sizeof *history->tallies),
                               .active = percl_allocate(models, sizeof *history->active)};
    if (!history->records || !history->tallies || !history->active) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t m = 0; m < models; m++) {
        percl_record *record = &history->records[m];
        record->loss = record->validation_loss = record->validation_accuracy = NAN;
        record->best_loss = INFINITY;
        history->active[m] = true;
    }
    return percl_curves_create(settings, candidates, &history->curves, error);
}

void percl_history_free(percl_history *history) {
    free(history->records);
    free(history->tallies);
    free(history->active);
    percl_curves_free(&history->curves);
    percl_leave_one_out_free(&history->leave_one_out);
}

static percl_status validate(percl_engine *engine, const percl_model_list *models,
                             percl_history *history, percl_error *error) {
    const size_t count = models->plan.model_count;
    percl_range *rows = percl_allocate(count, sizeof *rows);
    percl_score *scores = percl_allocate(count, sizeof *scores);
    percl_status status = rows && scores ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    for (size_t m = 0; status == PERCL_OK && m < count; m++) {
        if (history->active[m]) {
            rows[m] = percl_validation_of(percl_part_of(models, m), m % models->members);
        }
    }
    if (status == PERCL_OK) {
        status = engine->ops->evaluate(engine, rows, scores, error);
    }
    for (size_t m = 0; status == PERCL_OK && m < count; m++) {
        if (history->active[m]) {
            history->records[m].validation_loss = scores[m].loss / (double)rows[m].count;
            history->records[m].validation_accuracy = scores[m].correct / (double)rows[m].count;
        }
    }
    free(rows);
    free(scores);
    return status;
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
static void record_candidate(const percl_settings *settings, const percl_model_list *models,
                             size_t owned, uint64_t epoch, percl_history *history) {
    const size_t first = owned * models->each, end = first + models->each;
    bool diverged = false;
    for (size_t m = first; m < end; m++) {
        if (history->active[m]) {
            record_epoch(settings, epoch, &history->tallies[m], models->recipes[m].train.count,
                         &history->records[m]);
            history->tallies[m] = (percl_tally){0};
            diverged |= history->records[m].diverged_epoch != 0;
        }
    }
    for (size_t m = first; m < end; m++) {
        history->records[m].stopped |= diverged;
        history->active[m] = !history->records[m].stopped;
    }
}

/* A curve follows the mean of the members that are kept. */
static void record_point(const percl_record *records, size_t members, size_t candidate,
                         size_t point, percl_curves *curves) {
    double sums[PERCL_CURVES] = {0};
    for (size_t m = 0; m < members; m++) {
        sums[PERCL_CURVE_LOSS] += records[m].loss;
        sums[PERCL_CURVE_VALIDATION_LOSS] += records[m].validation_loss;
        sums[PERCL_CURVE_ACCURACY] += records[m].validation_accuracy;
    }
    for (size_t curve = 0; curve < PERCL_CURVES; curve++) {
        percl_curve(curves, candidate, curve)[point] = sums[curve] / (double)members;
    }
}

static percl_status keep_best(percl_engine *engine, const percl_record *records, uint64_t epoch,
                              percl_error *error) {
    const size_t count = engine->plan->model_count;
    bool *improved = percl_allocate(count, sizeof *improved);
    if (!improved) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t m = 0; m < count; m++) {
        improved[m] = records[m].best_epoch == epoch;
    }
    const percl_status status =
        memchr(improved, true, count) ? engine->ops->keep_best(engine, improved, error) : PERCL_OK;
    free(improved);
    return status;
}

percl_status percl_end_epoch(percl_engine *engine, const percl_settings *settings,
                             const percl_model_list *models, const percl_ranks *ranks,
                             percl_history *history, percl_status status, percl_error *error) {
    const percl_plan *plan = &models->plan;
    const uint64_t epoch = history->step / percl_plan_batches(plan);
    if (settings->validation > 0) {
        if (status == PERCL_OK) {
            status = percl_leave_one_out_record(&history->leave_one_out, engine, models,
                                                history->active, epoch, error);
        }
        if (status == PERCL_OK && plan->rank == 0) {
            status = validate(engine, models, history, error);
        }
        /* Unlike devices could round a close decision differently, so one rank's losses count. */
        if (plan->ranks > 1) {
            status = percl_ranks_broadcast(ranks, history->records,
                                           plan->model_count * sizeof *history->records, 0, status,
                                           error);
        }
    }
    PERCL_TRY(status);
    const size_t point = percl_find_point(&history->curves, epoch);
    for (size_t owned = 0; owned < models->owned_count; owned++) {
        record_candidate(settings, models, owned, epoch, history);
        if (history->curves.epochs[point] == epoch) {
            record_point(history->records + owned * models->each, models->members,
                         models->owned[owned], point, &history->curves);
        }
    }
    return percl_keeps_best(settings) ? keep_best(engine, history->records, epoch, error)
                                      : PERCL_OK;
}
