/* A job's life, and the two short ways to run one. */
#include "train/job.h"

#include "base/error.h"
#include "base/sizes.h"
#include "options/options.h"
#include "train/ranks.h"

percl_status percl_job_create_resident(percl_device *device, const percl_resident *resident,
                                       const percl_options *options, percl_job **job,
                                       percl_error *error) {
    percl_job *made = percl_allocate(1, sizeof *made);
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    made->device = device;
    made->resident = resident;
    made->info = (percl_job_info){.size = sizeof made->info, .ranked_on = "training"};
    const percl_status status = percl_options_copy(options, &made->options, error);
    if (status != PERCL_OK) {
        free(made);
        return status;
    }
    *job = made;
    return PERCL_OK;
}

percl_status percl_job_create(percl_device *device, const percl_data *data,
                              const percl_options *options, percl_job **job, percl_error *error) {
    if (job) {
        *job = NULL;
    }
    if (!device || !data || !job) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "training needs a device, data and a place for its result");
    }
    PERCL_TRY(percl_job_create_resident(device, NULL, options, job, error));
    (*job)->data = data;
    return PERCL_OK;
}

void percl_job_free(percl_job *job) {
    if (!job) {
        return;
    }
    if (job->engine) {
        job->engine->ops->close(job->engine);
    }
    for (size_t c = 0; job->candidates && c < job->settings.candidates; c++) {
        free(job->candidates[c].parameters);
        free(job->candidates[c].network);
        free(job->candidates[c].padded);
    }
    void *const arrays[] = {job->candidates,   job->owned,  job->recipes, job->scratch,
                            job->counters,     job->losses, job->tallies, job->active,
                            job->curve_epochs, job->curves, job->moments, job->ranking};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        free(arrays[i]);
    }
    percl_layout_free(&job->layout);
    percl_layout_free(&job->test_layout);
    percl_options_free(job->options);
    percl_options_free(job->choices);
    free(job);
}

void percl_job_set_test(percl_job *job, const percl_data *test) {
    job->test = test;
}

void percl_job_set_init(percl_job *job, const percl_model *model) {
    job->init = model;
    job->incremental = false;
}

void percl_job_set_continue(percl_job *job, const percl_model *model) {
    job->init = model;
    job->incremental = model != NULL;
}

void percl_job_set_progress(percl_job *job, percl_progress_fn progress, void *context) {
    job->progress = progress;
    job->progress_context = context;
}

void percl_job_set_ranks(percl_job *job, const percl_ranks *ranks) {
    job->ranks = ranks && ranks->count > 1 ? ranks : NULL;
}

static percl_status run_stages(percl_job *job, percl_error *error) {
    PERCL_TRY(percl_ranks_agree(job->ranks, percl_job_prepare(job, error), error));
    PERCL_TRY(percl_job_compare_ranks(job, error));
    const percl_status trained = percl_job_train(job, error);
    if (trained != PERCL_OK && trained != PERCL_ERROR_INTERRUPTED) {
        return trained;
    }
    /* Scoring reads every row, which someone who interrupts should not wait for. */
    PERCL_TRY(percl_ranks_agree(
        job->ranks, percl_job_collect(job, trained == PERCL_OK && job->data, error), error));
    PERCL_TRY(percl_job_share_candidates(job, error));
    PERCL_TRY(percl_ranks_agree(job->ranks, percl_job_rank(job, error), error));
    return trained;
}

percl_status percl_job_run(percl_job *job, percl_error *error) {
    if (!job || job->has_run) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "a job runs once; create another");
    }
    job->has_run = true;
    /* Other ranks need this one's message, even if its caller does not. */
    percl_error own;
    return run_stages(job, error ? error : &own);
}

static percl_status train(percl_device *device, const percl_data *data,
                          const percl_options *options, const percl_model *previous,
                          percl_model **model, percl_error *error) {
    percl_job *job = NULL;
    percl_status status = percl_job_create(device, data, options, &job, error);
    if (status == PERCL_OK) {
        percl_job_set_continue(job, previous);
        status = percl_job_run(job, error);
    }
    if (status == PERCL_OK) {
        status = percl_job_model(job, 0, model, error);
    }
    percl_job_free(job);
    return status;
}

percl_status percl_train(percl_device *device, const percl_data *data, const percl_options *options,
                         percl_model **model, percl_error *error) {
    if (!model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_train needs a place for the model");
    }
    *model = NULL;
    return train(device, data, options, NULL, model, error);
}

percl_status percl_train_more(percl_device *device, const percl_data *data,
                              const percl_options *options, percl_model *model,
                              percl_error *error) {
    if (!model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_train_more needs a model");
    }
    percl_model *trained = NULL;
    PERCL_TRY(train(device, data, options, model, &trained, error));
    const percl_model old = *model;
    *model = *trained;
    *trained = old;
    percl_model_free(trained);
    return PERCL_OK;
}
