/* From a job's options and data to a plan, and an engine that is ready to run it. */
#include "base/error.h"
#include "base/sizes.h"
#include "engines/engines.h"
#include "os/clock.h"
#include "train/checkpoint.h"
#include "train/fingerprint1.h"
#include "train/job.h"
#include "train/ranks.h"
#include "train/split.h"

#include <math.h>

static percl_status read_settings(percl_job *job, percl_error *error) {
    static const char *const algorithms[] = {"backprop", "perceptron", "pocket"};
    percl_problem problem = job->data ? percl_problem_of(job->data) : job->resident->problem;
    problem.rows = job->data ? percl_rows_with_targets(job->data) : problem.rows;
    problem.init = job->init;
    problem.incremental = job->incremental;
    PERCL_TRY(percl_settings_read(job->options, &problem, job->choices, &job->settings, error));
    const percl_settings *settings = &job->settings;
    job->info.algorithm = algorithms[settings->algorithm];
    if (settings->algorithm == PERCL_BACKPROP) {
        job->info.optimizer = settings->base.optimizer == PERCL_ADAM ? "adam" : "sgd";
    }
    job->info.schedule = settings->base.schedule == PERCL_COSINE ? "cosine" : "constant";
    job->info.batch = settings->batch;
    job->info.folds = settings->folds;
    job->info.members = settings->members;
    return percl_job_check_ranks(job, error);
}

/* The test rows are encoded now, so that a fault in them does not waste a run. */
static percl_status lay_out_rows(percl_job *job, percl_error *error) {
    percl_encoder *kept = NULL;
    percl_status status = percl_job_adopt_init(job, &kept, error);
    if (status == PERCL_OK) {
        status =
            percl_layout_build(job->data, job->options, &job->settings, kept, &job->layout, error);
    }
    percl_encoder_free(kept);
    if (status != PERCL_OK || !job->test) {
        return status;
    }
    if (percl_rows_with_targets(job->test) == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the test data has no targets; give it the target column, or "
                          "--test-labels");
    }
    const percl_settings whole = {.outputs = job->settings.outputs};
    return percl_layout_build(job->test, NULL, &whole, job->layout.parts[0].encoder,
                              &job->test_layout, error);
}

static percl_status adopt_resident_rows(percl_job *job, percl_error *error) {
    const percl_problem *problem = &job->resident->problem;
    percl_part *part = job->layout.parts = percl_allocate(1, sizeof *part);
    if (!part) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    job->layout.part_count = 1;
    job->layout.matrix =
        (percl_matrix){.rows = problem->rows,
                       .inputs = problem->features,
                       .target_width = problem->targets,
                       .class_indices = problem->classes && job->settings.outputs > 1,
                       .device_features = job->resident->features,
                       .device_targets = job->resident->targets};
    part->train.count = problem->rows;
    return percl_encoder_plain(problem->features, problem->task,
                               percl_max(problem->classes, problem->targets), &part->encoder,
                               error);
}

static percl_status list_candidates(percl_job *job, percl_error *error) {
    const percl_settings *settings = &job->settings;
    job->candidates = percl_allocate(settings->candidates, sizeof *job->candidates);
    job->owned = percl_allocate(settings->candidates, sizeof *job->owned);
    if (!job->candidates || !job->owned) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const size_t inputs = percl_encoder_about(job->layout.parts[0].encoder).inputs;
    for (size_t c = 0; c < settings->candidates; c++) {
        percl_candidate *candidate = &job->candidates[c];
        PERCL_TRY(percl_recipe_at(job->options, settings, c, inputs, &candidate->recipe,
                                  &candidate->network, error));
        percl_architecture padded = candidate->network->architecture;
        padded.width[0] = (uint32_t)job->layout.matrix.inputs;
        PERCL_TRY(percl_network_create(&padded, &candidate->padded, error));
        if (!percl_job_deals(job) || percl_job_owner(job, c) == job->ranks->rank) {
            job->owned[job->owned_count++] = c;
        }
    }
    return percl_job_check_init(job, error);
}

static percl_status make_plan(percl_job *job, percl_error *error) {
    const percl_settings *settings = &job->settings;
    const size_t each = percl_job_models_each(job);
    const size_t models = job->owned_count * each;
    job->recipes = percl_allocate(models, sizeof *job->recipes);
    if (!job->recipes) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t m = 0; m < models; m++) {
        percl_recipe *recipe = &job->recipes[m];
        *recipe = job->candidates[job->owned[m / each]].recipe;
        recipe->network = job->candidates[job->owned[m / each]].padded;
        recipe->train = job->layout.parts[m % each / settings->members].train;
        /* Far from any seed that a user would pick, so that ensembles share no members. */
        recipe->seed += m % settings->members * 0x9E3779B97F4A7C15U;
    }
    const bool splits = job->ranks && !percl_job_deals(job);
    job->plan = (percl_plan){
        .data = job->layout.matrix,
        .models = job->recipes,
        .model_count = models,
        .algorithm = settings->algorithm,
        .batch = percl_min(settings->batch, job->layout.parts[0].train.count),
        .epochs = settings->epochs,
        .shuffle = settings->shuffle,
        .rank = splits ? job->ranks->rank : 0,
        .ranks = splits ? job->ranks->count : 1,
    };
    return PERCL_OK;
}

static percl_status allocate_state(percl_job *job, percl_error *error) {
    const size_t models = job->plan.model_count;
    for (uint64_t e = 0; e < job->plan.epochs; e = percl_job_next_point(job, e)) {
        job->points++;
    }
    job->curve_epochs = percl_allocate(job->points, sizeof *job->curve_epochs);
    job->curves =
        percl_allocate(job->settings.candidates * PERCL_CURVES * job->points, sizeof *job->curves);
    job->counters = percl_allocate(models, sizeof *job->counters);
    job->losses = percl_allocate(models, sizeof *job->losses);
    job->tallies = percl_allocate(models, sizeof *job->tallies);
    job->active = percl_allocate(models, sizeof *job->active);
    if (!job->curve_epochs || !job->curves || !job->counters || !job->losses || !job->tallies ||
        !job->active) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t p = 0; p < job->points; p++) {
        job->curve_epochs[p] = percl_job_next_point(job, p > 0 ? job->curve_epochs[p - 1] : 0);
    }
    for (size_t m = 0; m < models; m++) {
        job->losses[m] = (percl_losses){NAN, NAN, NAN, INFINITY};
        job->active[m] = true;
    }
    return PERCL_OK;
}

static percl_status start_engine(percl_job *job, percl_error *error) {
    const double start = percl_now();
    PERCL_TRY(percl_engine_open(job->device, &job->plan, &job->engine, error));
    job->info.compile_seconds = percl_now() - start;
    size_t largest = 0;
    for (size_t m = 0; m < job->plan.model_count; m++) {
        largest = percl_max(largest, job->recipes[m].network->parameters);
    }
    job->scratch = percl_allocate(percl_plus(largest, 1), sizeof *job->scratch);
    if (!job->scratch) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t m = 0; m < job->plan.model_count; m++) {
        PERCL_TRY(percl_job_write_start(job, m, error));
    }
    return PERCL_OK;
}

static percl_status prepare(percl_job *job, const percl_checkpoint *saved, percl_error *error) {
    PERCL_TRY(read_settings(job, error));
    PERCL_TRY(percl_checkpoint_check_path(job, error));
    PERCL_TRY(job->data ? lay_out_rows(job, error) : adopt_resident_rows(job, error));
    PERCL_TRY(list_candidates(job, error));
    PERCL_TRY(make_plan(job, error));
    PERCL_TRY(allocate_state(job, error));
    if (job->ranks || percl_checkpoint_path(job)) {
        job->fingerprint = percl_fingerprint1_data(job->data);
    }
    if (job->owned_count == 0) {
        return PERCL_OK;
    }
    PERCL_TRY(start_engine(job, error));
    return percl_checkpoint_resume(job, saved, error);
}

percl_status percl_job_prepare(percl_job *job, percl_error *error) {
    PERCL_TRY(percl_options_create(&job->choices, error));
    percl_checkpoint saved;
    percl_status status = percl_checkpoint_open(job, &saved, error);
    if (status == PERCL_OK) {
        status = prepare(job, &saved, error);
    }
    percl_checkpoint_close(&saved);
    return status;
}
