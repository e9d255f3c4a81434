/* The stages of a job in their order, and the short calls that run one for its best model. */
#include "train/job.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

percl_status percl_job_without_rows(percl_device *device, const percl_options *options,
                                    percl_job **job, percl_error *error) {
    percl_job *made = percl_allocate(1, sizeof *made);
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    made->device = device;
    made->info = (percl_job_info){.size = sizeof made->info, .ranked_on = "training"};
    const percl_status status = percl_request_parse(options, NULL, &made->request, error);
    if (status != PERCL_OK) {
        percl_job_free(made);
        return status;
    }
    made->info.ranked_by = percl_measure_names[made->request.rank_by];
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
    PERCL_TRY(percl_job_without_rows(device, options, job, error));
    (*job)->data = data;
    return PERCL_OK;
}

void percl_job_free(percl_job *job) {
    if (!job) {
        return;
    }
    percl_names_clear(&job->notices);
    for (size_t l = 0; l < job->learner_count; l++) {
        percl_free_results(&job->learners[l]);
    }
    free(job->learners);
    free(job->variations);
    percl_arena_clear(&job->round.arena);
    percl_arena_clear(&job->arena);
    percl_data_clear_view(&job->counted);
    percl_data_clear_view(&job->counted_test);
    percl_request_clear(&job->request);
    free(job);
}

void percl_job_set_test(percl_job *job, const percl_data *test) {
    job->test = test;
}

void percl_job_set_init(percl_job *job, const percl_model *model) {
    job->init = model;
    job->facts.incremental = false;
}

void percl_job_set_continue(percl_job *job, const percl_model *model) {
    job->init = model;
    job->facts.incremental = model != NULL;
}

void percl_job_set_progress(percl_job *job, percl_progress_fn progress, void *context) {
    job->progress = progress;
    job->progress_context = context;
}

void percl_job_set_trained(percl_job *job, void (*trained)(void *context), void *context) {
    job->trained = trained;
    job->trained_context = context;
}

void percl_job_set_solver(percl_job *job, percl_solver_fn solver, void *context) {
    job->solver = solver;
    job->solver_context = context;
}

void percl_job_set_ranks(percl_job *job, const percl_ranks *ranks) {
    job->ranks = ranks && ranks->count > 1 ? ranks : NULL;
}

static void describe(percl_job *job) {
    static const char *const algorithms[] = {[PERCL_BACKPROP] = "backprop",
                                             [PERCL_PERCEPTRON] = "perceptron",
                                             [PERCL_POCKET] = "pocket"};
    const percl_settings *settings = &job->setup.settings;
    percl_job_info *info = &job->info;
    info->algorithm = algorithms[settings->algorithm];
    info->optimizer =
        settings->algorithm == PERCL_BACKPROP ? percl_optimizer_names[settings->optimizer] : NULL;
    info->schedule = percl_schedule_names[settings->schedule];
    info->batch = settings->batch;
    info->ranked_on = settings->folds > 0        ? "cross-validation"
                      : settings->validation > 0 ? "validation"
                                                 : "training";
    info->folds = settings->folds;
    info->members = settings->ensemble;
    info->resumed_from = job->resumed ? percl_fraction_done(job) : 0;
}

static percl_status score(percl_job *job, percl_error *error) {
    if (job->trained) {
        job->trained(job->trained_context);
    }
    PERCL_TRY(percl_ranks_agree(job->ranks, percl_score_job(job, error), error));
    PERCL_TRY(percl_rank_results(job, error));
    job->info.scored = true;
    return percl_ranks_agree(job->ranks, percl_note_doubts(job, error), error);
}

static percl_status run_stages(percl_job *job, percl_error *error) {
    PERCL_TRY(percl_ranks_agree(job->ranks, percl_prepare_job(job, error), error));
    PERCL_TRY(percl_ranks_compare(job, error));
    if (job->request.time_limit > 0 && !job->resumed) {
        PERCL_TRY(percl_fit_time_limit(job, error));
        PERCL_TRY(percl_ranks_agree(job->ranks, percl_prepare_again(job, error), error));
    }
    describe(job);
    const percl_status trained =
        job->solver ? percl_run_solver(job, error) : percl_run_loop(job, error);
    if (trained != PERCL_OK && trained != PERCL_ERROR_INTERRUPTED) {
        return trained;
    }
    PERCL_TRY(percl_collect_results(job, error));
    /* Scoring reads every row, which someone who interrupts should not wait for. */
    PERCL_TRY(trained);
    PERCL_TRY(job->data ? score(job, error) : PERCL_OK);
    if (job->checkpoint_status != PERCL_OK) {
        *error = job->checkpoint_error;
    }
    return percl_ranks_agree(job->ranks, job->checkpoint_status, error);
}

percl_status percl_job_run(percl_job *job, percl_error *error) {
    if (!job || job->has_run) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "a job runs once; create another");
    }
    job->has_run = true;
    /* Other ranks need this one's message, even if its caller does not. */
    percl_error own;
    const percl_status status = run_stages(job, error ? error : &own);
    percl_close_job_engine(job);
    return status;
}

const percl_job_info *percl_job_about(const percl_job *job) {
    return job ? &job->info : NULL;
}

const char *percl_job_notice(const percl_job *job, size_t index) {
    return job && index < job->notices.count ? job->notices.items[index] : NULL;
}

percl_status percl_train_job(percl_job *job, percl_model **model, percl_error *error) {
    percl_status status = percl_job_run(job, error);
    /* The caller gets no scores. A failure while scoring therefore matters only if the scores were
     * to choose among several models, or to choose a threshold. */
    if (job->info.results == 1 && !job->info.scored && status != PERCL_ERROR_DIVERGED &&
        job->request.threshold_for == PERCL_BY_LOSS) {
        status = PERCL_OK;
    }
    if (status == PERCL_OK) {
        status = percl_job_model(job, 0, model, error);
    } else {
        percl_job_model(job, 0, model, NULL);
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
    percl_job *job = NULL;
    PERCL_TRY(percl_job_create(device, data, options, &job, error));
    return percl_train_job(job, model, error);
}

percl_status percl_train_more(percl_device *device, const percl_data *data,
                              const percl_options *options, percl_model *model,
                              percl_error *error) {
    if (!model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_train_more needs a model");
    }
    percl_job *job = NULL;
    PERCL_CLEARED_BY(percl_discard_model) percl_model *trained = NULL;
    PERCL_TRY(percl_job_create(device, data, options, &job, error));
    percl_job_set_continue(job, model);
    PERCL_TRY(percl_train_job(job, &trained, error));
    const percl_model old = *model;
    *model = *trained;
    *trained = old;
    /* These point into the struct itself. */
    model->info.widths = model->widths;
    model->info.structure = model->structure;
    model->info.label_type = memcpy(model->label_type, old.label_type, sizeof old.label_type);
    return PERCL_OK;
}
