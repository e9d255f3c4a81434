/* Which variations a blend trains. A new variation first trains only a few of its members, as a
 * trial. If it would get no weight on their validation rows it is given up, and otherwise it trains
 * the rest. Each part of the rows decides that for itself, so no fold learns from the rows that it
 * holds out. */
#include "train/job.h"

#include <math.h>

/* The share of the variations that is expected to pass the trial. */
static const double PASSING_SHARE = 0.5;
/* No search tries more variations at once, however large the device. */
enum { MOST_AT_ONCE = 64 };
enum { TRIAL_MEMBERS = 2 };

static size_t trial_members(const percl_job *job) {
    return percl_min(TRIAL_MEMBERS, job->members);
}

/* Gives up the variations that failed their trial in a part, and adds the others' remaining
 * members. `trained` counts each variation's learners there. */
static percl_status judge_trials(percl_job *job, size_t part, const size_t *trained,
                                 double *weights, double *affordable, percl_error *error) {
    const size_t trial = trial_members(job), before = job->learner_count;
    PERCL_TRY(percl_weigh_variations(job, part, trial, (percl_range){0}, weights, error));
    for (size_t l = 0; l < before; l++) {
        percl_learner *learner = &job->learners[l];
        if (learner->part != part || learner->lost || trained[learner->variation] == job->members) {
            continue;
        }
        double *weight = &weights[learner->variation];
        if (*weight > 0 && learner->member == 0) {
            const double work = percl_epoch_work(learner->network) *
                                (double)(percl_epochs_of(job, learner) * (job->members - trial));
            job->shortened |= work > *affordable;
            *weight = work > *affordable ? 0 : *weight;
            *affordable -= *weight > 0 ? work : 0;
        }
        if (*weight == 0) {
            learner->lost = true;
            percl_free_results(learner);
        }
    }
    /* Ranks take runs of the models, so in this order each gets its share of every variation. */
    for (size_t member = trial; member < job->members; member++) {
        for (size_t v = 0; v < job->variation_count; v++) {
            const percl_learner learner = {.part = part, .variation = v, .member = member};
            PERCL_TRY(weights[v] > 0 && trained[v] < job->members
                          ? percl_add_learner(job, learner, error)
                          : PERCL_OK);
        }
    }
    return PERCL_OK;
}

static percl_status end_trials(percl_job *job, double *affordable, percl_error *error) {
    for (size_t part = 0; part < job->rows.part_count; part++) {
        PERCL_SCRATCH(scratch);
        size_t *trained = NULL;
        double *weights = NULL;
        PERCL_TRY_ALLOCATE(&scratch, trained, job->variation_count, error);
        PERCL_TRY_ALLOCATE(&scratch, weights, job->variation_count, error);
        size_t on_trial = 0;
        for (const percl_learner *at = job->learners; at < job->learners + job->learner_count;
             at++) {
            trained[at->variation] += at->part == part && !at->lost;
        }
        for (size_t v = 0; v < job->variation_count; v++) {
            on_trial += trained[v] > 0 && trained[v] < job->members;
        }
        PERCL_TRY(on_trial ? judge_trials(job, part, trained, weights, affordable, error)
                           : PERCL_OK);
    }
    return PERCL_OK;
}

static size_t usual_variations(const percl_job *job, percl_variation *variations) {
    return percl_usual_variations(&job->request.given, job->rows.parts->encoder, job->facts.rows,
                                  variations);
}

static percl_status add_usual_variations(percl_job *job, double affordable, percl_error *error) {
    percl_variation variations[PERCL_MOST_USUAL_VARIATIONS];
    for (size_t v = 0, count = usual_variations(job, variations); v < count; v++) {
        double work = 0;
        PERCL_TRY(percl_variation_work(job, &variations[v], &work, error));
        job->shortened |= work > affordable;
        if (work <= affordable) {
            PERCL_TRY(percl_add_variation(job, variations[v], error));
            affordable -= work;
        }
    }
    return PERCL_OK;
}

/* The work of the unchanged recipe. */
static double first_work(const percl_job *job) {
    return percl_epoch_work(job->learners->network) * (double)job->setup.settings.epochs *
           (double)job->each;
}

/* Draws enough variations that their trials give each compute unit a network. They share their
 * epochs and their inputs, so that they can share an engine. The more time there is, the larger
 * they may be. If it is too short for them, they get fewer epochs. */
static percl_status draw_variations(percl_job *job, double affordable, percl_error *error) {
    const size_t trials = percl_max(trial_members(job) * job->rows.part_count, 1);
    const size_t count = percl_min(percl_divide_up(job->compute_units, trials), MOST_AT_ONCE);
    const double in_all = (job->work_done + affordable) / first_work(job) / (double)count;
    const double size = fmin(fmax(log(in_all / 2) / log(64), 0), 1);
    const size_t first = job->variation_count;
    double work = 0;
    for (size_t v = first; v < first + count; v++) {
        percl_variation variation = percl_draw_variation(
            &job->request.given, job->rows.parts->encoder, job->setup.settings.seed, v, size);
        variation.epochs = v > first ? job->variations[first].epochs : variation.epochs;
        variation.target_means =
            v > first ? job->variations[first].target_means : variation.target_means;
        double own = 0;
        PERCL_TRY(percl_variation_work(job, &variation, &own, error));
        PERCL_TRY(percl_add_variation(job, variation, error));
        work += own;
    }
    const double share = fmin(affordable / work, 1);
    const double epochs = job->variations[first].epochs * share;
    if (epochs * (double)job->setup.settings.epochs < 1 ||
        (share < 1 && job->request.given.epochs)) {
        job->variation_count = first;
    }
    for (size_t v = first; v < job->variation_count; v++) {
        job->variations[v].epochs = epochs;
    }
    return PERCL_OK;
}

percl_status percl_add_challengers(percl_job *job, double affordable, percl_error *error) {
    const size_t learners = job->learner_count, variations = job->variation_count;
    for (const percl_learner *at = job->learners; at < job->learners + learners; at++) {
        if (at->variation == 0 && at->record.diverged_epoch) {
            return PERCL_OK;
        }
    }
    PERCL_TRY(end_trials(job, &affordable, error));
    if (job->learner_count > learners) {
        return PERCL_OK;
    }
    PERCL_TRY(variations == 1 ? add_usual_variations(job, affordable, error) : PERCL_OK);
    if (job->variation_count == variations && job->setup.settings.searches && affordable > 0) {
        PERCL_TRY(draw_variations(job, affordable, error));
    }
    for (size_t part = 0; part < job->rows.part_count; part++) {
        for (size_t member = 0; member < trial_members(job); member++) {
            for (size_t v = variations; v < job->variation_count; v++) {
                const percl_learner learner = {.part = part, .variation = v, .member = member};
                PERCL_TRY(percl_add_learner(job, learner, error));
            }
        }
    }
    return PERCL_OK;
}

double percl_foreseen_work(const percl_job *job) {
    percl_variation variations[PERCL_MOST_USUAL_VARIATIONS];
    const double trial = (double)trial_members(job) / (double)job->members;
    const double rest = PASSING_SHARE * (1 - trial);
    const bool on_trial = job->learners[job->learner_count - 1].member < trial_members(job);
    const double each = job->variation_count == 1 ? trial + rest : on_trial ? rest : 0;
    return job->setup.settings.blends
               ? each * (double)usual_variations(job, variations) * first_work(job)
               : 0;
}
