/* After training: each candidate's final weights, and how well they do. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "engines/engines.h"
#include "measure/metrics.h"
#include "train/job.h"

#include <math.h>
#include <string.h>

static const percl_metrics UNMEASURED = {sizeof(percl_metrics), 0, NAN, NAN, NAN, NAN};

/* Leaves a model's final weights in the engine, and in the job's scratch. */
static percl_status settle(percl_job *job, size_t model, percl_error *error) {
    percl_engine *engine = job->engine;
    percl_counters *counters = &job->counters[model];
    const bool early = percl_job_keeps_best(job) && counters->best_epoch > 0;
    if (!early) {
        counters->best_epoch = counters->epochs;
    }
    if (!early && (job->settings.algorithm != PERCL_POCKET || counters->converged)) {
        return engine->ops->read(engine, percl_one(model), PERCL_STATE_WEIGHTS, job->scratch,
                                 error);
    }
    PERCL_TRY(engine->ops->read(engine, percl_one(model), PERCL_STATE_BEST, job->scratch, error));
    return engine->ops->write(engine, percl_one(model), PERCL_STATE_WEIGHTS, job->scratch, error);
}

/* Copies parameters without the weights of the matrix's zero columns, which end their rows. */
static void narrow(const percl_candidate *candidate, const float *from, float *to) {
    for (size_t t = 0; t < candidate->network->tensor_count; t++) {
        const percl_tensor *wide = &candidate->padded->tensors[t];
        const percl_tensor *kept = &candidate->network->tensors[t];
        const size_t columns = kept->shape[kept->rank - 1];
        for (size_t row = 0; row < kept->count / columns; row++) {
            memcpy(to + kept->offset + row * columns,
                   from + wide->offset + row * wide->shape[wide->rank - 1], columns * sizeof *to);
        }
    }
}

static percl_status read_moments(percl_job *job, percl_error *error) {
    const percl_network *network = job->candidates[0].recipe.network;
    const size_t count = network->parameters;
    job->moments = percl_allocate(2 * job->settings.members * count, sizeof(float));
    if (!job->moments) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < 2 * job->settings.members; i++) {
        const percl_state_part part = i % 2 ? PERCL_STATE_MOMENT2 : PERCL_STATE_MOMENT1;
        PERCL_TRY(job->engine->ops->read(job->engine, percl_one(i / 2), part, job->scratch, error));
        narrow(job->candidates, job->scratch, job->moments + i * count);
    }
    return PERCL_OK;
}

static percl_status read_candidate(percl_job *job, size_t owned, percl_error *error) {
    percl_candidate *candidate = &job->candidates[job->owned[owned]];
    const percl_network *network = candidate->recipe.network;
    const size_t each = percl_job_models_each(job);
    const size_t count = network->parameters;
    percl_outcome *outcome = &candidate->outcome;
    percl_counters *total = &outcome->counters;
    for (size_t i = 0; i < each; i++) {
        const size_t model = owned * each + i;
        const percl_counters *own = &job->counters[model];
        PERCL_TRY(settle(job, model, error));
        total->diverged_epoch = percl_max(total->diverged_epoch, own->diverged_epoch);
        if (i < job->settings.members) {
            narrow(candidate, job->scratch, candidate->parameters + i * count);
            total->epochs = percl_max(total->epochs, own->epochs);
            total->best_epoch = percl_max(total->best_epoch, own->best_epoch);
            total->updates = own->updates;
            total->converged = own->converged;
        }
    }
    if (!total->diverged_epoch &&
        !percl_all_finite(candidate->parameters, job->settings.members * count)) {
        total->diverged_epoch = percl_max(total->epochs, 1);
    }
    outcome->steps =
        candidate->recipe.prior_steps +
        total->epochs * percl_divide_up(job->layout.parts[0].train.count, job->plan.batch);
    outcome->train = outcome->validation = outcome->cross_validation = outcome->test = UNMEASURED;
    outcome->train.rows = job->layout.parts[0].train.count;
    outcome->train.loss = job->losses[owned * each].loss;
    percl_format(outcome->engine, sizeof outcome->engine, "%s",
                 job->engine->ops->name(job->engine, owned * each));
    return PERCL_OK;
}

/* The mean over the members. */
static double penalties(const percl_candidate *candidate, size_t members) {
    double sum = 0;
    for (size_t member = 0; member < members; member++) {
        sum += percl_penalties(&candidate->recipe,
                               candidate->parameters + member * candidate->network->parameters);
    }
    return sum / (double)members;
}

typedef enum { TRAIN, VALIDATION, HELD_OUT } row_kind;

/* Pools one kind of rows over `parts`, whose members follow each other from `members`. */
static percl_status measure(percl_engine *engine, percl_range members, const percl_part *parts,
                            size_t part_count, row_kind kind, percl_metrics *metrics,
                            percl_error *error) {
    percl_meter *meter = NULL;
    percl_status status = percl_meter_create(parts[0].encoder, &meter, error);
    for (size_t p = 0; status == PERCL_OK && p < part_count; p++, members.first += members.count) {
        const percl_range rows[] = {parts[p].train, parts[p].validation, parts[p].held_out};
        if (rows[kind].count > 0) {
            status = percl_meter_add(meter, engine, members, rows[kind], parts[p].encoder, error);
        }
    }
    if (status == PERCL_OK) {
        *metrics = percl_meter_read(meter);
    }
    percl_meter_free(meter);
    return status;
}

static percl_status score_candidate(percl_job *job, size_t owned, percl_error *error) {
    percl_candidate *candidate = &job->candidates[job->owned[owned]];
    percl_outcome *outcome = &candidate->outcome;
    const percl_part *parts = job->layout.parts;
    const percl_range members = {owned * percl_job_models_each(job), job->settings.members};
    if (outcome->counters.diverged_epoch) {
        return PERCL_OK;
    }
    PERCL_TRY(measure(job->engine, members, parts, 1, TRAIN, &outcome->train, error));
    outcome->train.loss += penalties(candidate, members.count);
    if (!isfinite((float)outcome->train.loss)) {
        outcome->counters.diverged_epoch = percl_max(outcome->counters.epochs, 1);
    }
    PERCL_TRY(measure(job->engine, members, parts, 1, VALIDATION, &outcome->validation, error));
    return measure(job->engine, members, parts, job->layout.part_count, HELD_OUT,
                   &outcome->cross_validation, error);
}

static percl_status test_candidate(percl_job *job, percl_engine *engine, size_t owned,
                                   percl_error *error) {
    percl_candidate *candidate = &job->candidates[job->owned[owned]];
    const size_t count = candidate->recipe.network->parameters;
    const percl_range members = {owned * job->settings.members, job->settings.members};
    if (candidate->outcome.counters.diverged_epoch) {
        return PERCL_OK;
    }
    for (size_t i = 0; i < members.count; i++) {
        PERCL_TRY(engine->ops->write(engine, percl_one(members.first + i), PERCL_STATE_WEIGHTS,
                                     candidate->parameters + i * count, error));
    }
    return measure(engine, members, job->test_layout.parts, 1, TRAIN, &candidate->outcome.test,
                   error);
}

/* The test rows get an engine of their own, so that neither data set has to be copied. */
static percl_status test_candidates(percl_job *job, percl_error *error) {
    const size_t members = job->settings.members;
    percl_recipe *recipes = percl_allocate(job->owned_count * members, sizeof *recipes);
    if (!recipes) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t m = 0; m < job->owned_count * members; m++) {
        recipes[m].network = job->candidates[job->owned[m / members]].recipe.network;
    }
    const percl_plan plan = {.data = job->test_layout.matrix,
                             .models = recipes,
                             .model_count = job->owned_count * members,
                             .batch = percl_min(job->test_layout.matrix.rows, 256),
                             .ranks = 1};
    percl_engine *engine = NULL;
    percl_status status = percl_engine_open(job->device, &plan, &engine, error);
    for (size_t owned = 0; status == PERCL_OK && owned < job->owned_count; owned++) {
        status = test_candidate(job, engine, owned, error);
    }
    if (engine) {
        engine->ops->close(engine);
    }
    free(recipes);
    return status;
}

percl_status percl_job_collect(percl_job *job, bool score, percl_error *error) {
    const percl_settings *settings = &job->settings;
    for (size_t c = 0; c < settings->candidates; c++) {
        percl_candidate *candidate = &job->candidates[c];
        candidate->parameters = percl_allocate(candidate->recipe.network->parameters,
                                               settings->members * sizeof(float));
        if (!candidate->parameters) {
            return PERCL_OUT_OF_MEMORY(error);
        }
    }
    if (!job->engine) {
        return PERCL_OK;
    }
    for (size_t owned = 0; owned < job->owned_count; owned++) {
        PERCL_TRY(read_candidate(job, owned, error));
        PERCL_TRY(score ? score_candidate(job, owned, error) : PERCL_OK);
    }
    if (settings->candidates == 1 && settings->algorithm == PERCL_BACKPROP) {
        PERCL_TRY(read_moments(job, error));
    }
    job->engine->ops->close(job->engine);
    job->engine = NULL;
    return score && job->test ? test_candidates(job, error) : PERCL_OK;
}
