/* A round: gathering the learners that can share an engine, giving them their rows, and taking
 * their results from the engine at the end. */
#include "backend/engines/engines.h"
#include "base/os/clock.h"
#include "train/job.h"
#include "train/state.h"

#include <math.h>
#include <string.h>

/* A round whose learners each need a copy of the rows takes no more of them than have this many
 * values. */
enum { MOST_COPIED_VALUES = 1 << 28 };

/* A member's target means must be made without its own bag. */
static bool needs_own_rows(const percl_job *job, const percl_learner *learner) {
    return percl_view_has(learner->view, PERCL_SECTION_STATISTICS) && job->rows.parts->bags &&
           !job->facts.incremental;
}

void percl_gather_round(percl_job *job) {
    percl_learner *first = job->learners, *const end = first + job->learner_count;
    while (first->round > 0) {
        first++;
    }
    const size_t values =
        needs_own_rows(job, first) ? job->rows.parts->train.count * first->network->inputs : 0;
    job->round.number++;
    size_t copied = 0;
    for (percl_learner *at = first; at < end && copied < MOST_COPIED_VALUES; at++) {
        if (at->round == 0 && at->view == first->view &&
            percl_epochs_of(job, at) == percl_epochs_of(job, first)) {
            at->round = job->round.number;
            copied += values;
        }
    }
}

static void list_models(percl_job *job) {
    percl_round *round = &job->round;
    for (size_t l = 0, m = 0; l < job->learner_count; l++) {
        if (job->learners[l].round == round->number) {
            round->learners[m] = l;
            round->recipes[m] = percl_recipe_of(job, &job->learners[l]);
            round->validation[m++] = percl_validation_rows(job, &job->learners[l]);
        }
    }
}

/* Gives the round a matrix of its own, and moves the models' rows there. */
static percl_status copy_rows(percl_job *job, percl_error *error) {
    percl_round *round = &job->round;
    const size_t models = round->plan.model_count;
    PERCL_SCRATCH(scratch);
    percl_row_copy *copies = NULL;
    size_t *copy_of = NULL, count = 0;
    PERCL_TRY_ALLOCATE(&scratch, copies, models, error);
    PERCL_TRY_ALLOCATE(&scratch, copy_of, models, error);
    for (size_t m = 0; m < models; m++) {
        const percl_learner *learner = percl_learner_at(job, m);
        const percl_part *part = &job->rows.parts[learner->part];
        const percl_range hidden =
            needs_own_rows(job, learner) ? round->validation[m] : part->validation;
        while (copy_of[m] < count && (copies[copy_of[m]].part != part ||
                                      copies[copy_of[m]].hidden.first != hidden.first)) {
            copy_of[m]++;
        }
        if (copy_of[m] == count) {
            copies[count++] = (percl_row_copy){part, hidden, .stored = job->facts.incremental};
        }
    }
    PERCL_TRY(percl_copy_rows(&round->arena, &job->rows, percl_learner_at(job, 0)->view, copies,
                              count, &round->plan.data, &round->known, error));
    for (size_t m = 0; m < models; m++) {
        percl_recipe *recipe = &round->recipes[m];
        const size_t from = recipe->train.first, to = copies[copy_of[m]].first;
        recipe->train.first = to;
        recipe->gap.first = recipe->gap.count ? recipe->gap.first - from + to : 0;
        round->validation[m].first = round->validation[m].first - from + to;
    }
    return PERCL_OK;
}

static percl_status start_history(percl_job *job, percl_error *error) {
    const size_t models = job->round.plan.model_count;
    percl_history *history = &job->history;
    history->step = 0;
    PERCL_TRY_ALLOCATE(&job->round.arena, history->records, models, error);
    PERCL_TRY_ALLOCATE(&job->round.arena, history->tallies, models, error);
    PERCL_TRY_ALLOCATE(&job->round.arena, history->active, models, error);
    for (size_t m = 0; m < models; m++) {
        history->records[m] = (percl_record){
            .loss = NAN, .validation_loss = NAN, .validation_accuracy = NAN, .best_loss = INFINITY};
        history->active[m] = true;
    }
    return percl_leave_one_out_create(job, error);
}

percl_status percl_plan_round(percl_job *job, percl_error *error) {
    const percl_settings *settings = &job->setup.settings;
    percl_round *round = &job->round;
    percl_arena_clear(&round->arena);
    size_t models = 0;
    for (size_t l = 0; l < job->learner_count; l++) {
        models += job->learners[l].round == round->number;
    }
    PERCL_TRY_ALLOCATE(&round->arena, round->learners, models, error);
    PERCL_TRY_ALLOCATE(&round->arena, round->recipes, models, error);
    PERCL_TRY_ALLOCATE(&round->arena, round->validation, models, error);
    PERCL_TRY_ALLOCATE(&round->arena, round->shares, percl_rank_count(job) + 1, error);
    list_models(job);
    const percl_learner *first = percl_learner_at(job, 0);
    /* Ranks gain far more from whole models, so they split the batches only of a lone one. */
    const bool splits_batches = job->learner_count == 1;
    round->plan = (percl_plan){
        .data = job->rows.matrix,
        .models = round->recipes,
        .model_count = models,
        .algorithm = settings->algorithm,
        .batch = percl_min(settings->batch, job->rows.parts[0].train.count),
        .epochs = percl_epochs_of(job, first),
        .shuffle = !settings->no_shuffle,
        .keeps_best = percl_keeps_best(settings),
        .rank = splits_batches ? percl_rank_of(job) : 0,
        .ranks = splits_batches ? percl_rank_count(job) : 1,
    };
    round->known = job->rows.known;
    round->known.targets = job->rows.residuals ? job->rows.residuals : job->rows.known.targets;
    PERCL_TRY(percl_takes_main_view(job, first) ? PERCL_OK : copy_rows(job, error));
    percl_deal_models(job);
    return start_history(job, error);
}

percl_status percl_open_round_engine(percl_job *job, percl_error *error) {
    const double start = percl_now();
    PERCL_TRY(percl_tuned_engine_open(job->used_device, &job->round.plan, &job->tuning,
                                      &job->engine, error));
    job->info.compile_seconds += percl_now() - start;
    return PERCL_OK;
}

void percl_close_job_engine(percl_job *job) {
    if (job->engine) {
        job->engine->ops->close(job->engine);
        job->engine = NULL;
    }
}

/* Where a learner keeps a part of its model's state, or NULL if it does not. It ends with the
 * weights of its best epoch, or of its pocket, where it has those. */
static float *place_for(const percl_job *job, const percl_learner *learner, percl_state_part part) {
    if (part == PERCL_STATE_MOMENT1 || part == PERCL_STATE_MOMENT2) {
        const size_t before = part == PERCL_STATE_MOMENT2 ? learner->network->parameters : 0;
        return learner->moments ? learner->moments + before : NULL;
    }
    const bool has_best = job->round.plan.algorithm == PERCL_POCKET
                              ? !learner->record.converged
                              : learner->record.best_epoch > 0;
    return part == PERCL_STATE_WEIGHTS || has_best ? learner->weights : NULL;
}

static percl_status read_state(const percl_job *job, percl_state_part part, percl_error *error) {
    bool wanted = false;
    for (size_t m = 0; m < job->round.plan.model_count; m++) {
        wanted |= place_for(job, percl_learner_at(job, m), part) != NULL;
    }
    percl_state_visit visit = {job->engine, part, .writes = false};
    while (wanted && percl_visit_next(&visit, error)) {
        float *place = place_for(job, percl_learner_at(job, visit.model), part);
        if (place) {
            memcpy(place, visit.values, visit.network->parameters * sizeof *place);
        }
    }
    return visit.status;
}

/* Has the engine give the outputs of the final weights, for the learners that have no others. It
 * then gets its own weights back, since a checkpoint may follow. */
static percl_status predict_validation_rows(const percl_job *job, percl_error *error) {
    const percl_round *round = &job->round;
    percl_engine *engine = job->engine;
    for (size_t m = 0; m < round->plan.model_count; m++) {
        const percl_learner *learner = percl_learner_at(job, m);
        if (!learner->z || percl_leave_one_out_z(job, m)) {
            continue;
        }
        const percl_network *network = learner->network;
        const percl_query query = {m, round->validation[m], network->operation_count, learner->z};
        PERCL_SCRATCH(scratch);
        float *last = NULL;
        PERCL_TRY_ALLOCATE(&scratch, last, network->parameters, error);
        PERCL_TRY(engine->ops->read(engine, percl_one(m), PERCL_STATE_WEIGHTS, last, error));
        PERCL_TRY(
            engine->ops->write(engine, percl_one(m), PERCL_STATE_WEIGHTS, learner->weights, error));
        PERCL_TRY(engine->ops->outputs(engine, &query, 1, error));
        PERCL_TRY(engine->ops->write(engine, percl_one(m), PERCL_STATE_WEIGHTS, last, error));
    }
    return PERCL_OK;
}

static void complete_outputs(const percl_job *job, size_t model) {
    const percl_learner *learner = percl_learner_at(job, model);
    const percl_range rows = percl_validation_rows(job, learner);
    const size_t outputs = job->setup.outputs, targets = job->rows.matrix.target_width;
    const float *left_out = percl_leave_one_out_z(job, model);
    if (left_out) {
        memcpy(learner->z, left_out, rows.count * outputs * sizeof *left_out);
    }
    /* Quantiles have one target between them. */
    for (size_t i = 0; job->rows.residuals && i < rows.count * outputs; i++) {
        const size_t at = (rows.first + i / outputs) * targets + i % outputs % targets;
        learner->z[i] += job->rows.known.targets[at] - job->rows.residuals[at];
    }
}

percl_status percl_end_round(percl_job *job, percl_error *error) {
    const size_t models = job->round.plan.model_count;
    job->flattered |= job->leave_one_out.needed && job->leave_one_out.epochs == 0 &&
                      job->history.records->epochs > 0;
    job->leaves_one_out |= job->leave_one_out.epochs > 0;
    for (size_t m = 0; m < models; m++) {
        percl_learner *learner = percl_learner_at(job, m);
        learner->record = job->history.records[m];
        PERCL_TRY(learner->lost ? PERCL_OK : percl_allocate_results(job, learner, error));
    }
    for (percl_state_part part = 0; part < PERCL_STATE_PARTS; part++) {
        PERCL_TRY(percl_uses_state(job, part) ? read_state(job, part, error) : PERCL_OK);
    }
    PERCL_TRY(predict_validation_rows(job, error));
    for (size_t m = 0; m < models; m++) {
        if (percl_learner_at(job, m)->z) {
            complete_outputs(job, m);
        }
    }
    return PERCL_OK;
}
