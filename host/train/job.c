/* A job's life: prepare, train, collect, score and rank. And the short ways to run one. */
#include "train/job.h"

#include "base/error.h"
#include "base/sizes.h"
#include "train/loop.h"
#include "train/notices.h"
#include "train/positive.h"
#include "train/ranks.h"
#include "train/score.h"

#include <string.h>

static percl_status create(percl_job_inputs inputs, const percl_options *options, percl_job **job,
                           percl_error *error) {
    percl_job *made = percl_allocate(1, sizeof *made);
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    made->inputs = inputs;
    made->info.size = sizeof made->info;
    made->info.ranked_on = made->ranking.ranked_on = "training";
    const percl_status status = percl_request_parse(options, NULL, &made->inputs.request, error);
    if (status != PERCL_OK) {
        percl_job_free(made);
        return status;
    }
    made->info.ranked_by = percl_measure_names[made->inputs.request.rank_by];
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
    return create((percl_job_inputs){.device = device, .data = data}, options, job, error);
}

void percl_job_free(percl_job *job) {
    if (job) {
        percl_names_clear(&job->notices);
        free(job->ranking.list);
        percl_outcomes_free(&job->outcomes);
        percl_run_free(&job->run);
        percl_counted_clear(&job->inputs.counted);
        percl_counted_clear(&job->inputs.counted_test);
        percl_request_clear(&job->inputs.request);
        free(job);
    }
}

void percl_job_set_test(percl_job *job, const percl_data *test) {
    job->inputs.test = test;
}

void percl_job_set_init(percl_job *job, const percl_model *model) {
    job->inputs.init = model;
    job->inputs.incremental = false;
}

void percl_job_set_continue(percl_job *job, const percl_model *model) {
    job->inputs.init = model;
    job->inputs.incremental = model != NULL;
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
    job->solver = (percl_solver){solver, context};
}

void percl_job_set_ranks(percl_job *job, const percl_ranks *ranks) {
    job->inputs.ranks = ranks && ranks->count > 1 ? ranks : NULL;
}

static void describe(const percl_run *run, percl_job_info *info) {
    static const char *const algorithms[] = {[PERCL_BACKPROP] = "backprop",
                                             [PERCL_PERCEPTRON] = "perceptron",
                                             [PERCL_POCKET] = "pocket"};
    const percl_settings *settings = &run->setup.settings;
    const percl_plan *plan = &run->models.plan;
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
    info->compile_seconds = run->compile_seconds;
    if (run->history.step > 0) {
        info->resumed_from =
            (double)run->history.step / (double)(percl_plan_batches(plan) * plan->epochs);
    }
}

static percl_status run_loop(percl_job *job, percl_mishap *unsaved, percl_error *error) {
    percl_run *run = &job->run;
    if (job->solver.solve) {
        return percl_run_solver(job->solver, &job->inputs, run, &job->info.train_seconds, error);
    }
    const percl_checkpoint checkpoint = percl_checkpoint_of(&job->inputs, run);
    const percl_loop loop = {.engine = run->engine,
                             .settings = &run->setup.settings,
                             .models = &run->models,
                             .history = &run->history,
                             .ranks = job->inputs.ranks,
                             .checkpoint =
                                 percl_writes_checkpoint(&job->inputs) ? &checkpoint : NULL,
                             .progress = job->progress,
                             .progress_context = job->progress_context,
                             .deadline = run->deadline};
    return percl_run_loop(&loop, &job->info.train_seconds, unsaved, error);
}

static percl_status rank_outcomes(percl_job *job, percl_error *error) {
    const percl_run *run = &job->run;
    const percl_status status = percl_rank_outcomes(
        &run->setup.settings, job->inputs.request.rank_by,
        percl_encoder_about(run->rows.parts[0].encoder).task, job->inputs.test != NULL,
        &run->candidates, &job->outcomes, &run->history.curves, &job->ranking, error);
    job->info.results = job->ranking.count;
    job->info.ranked_on = job->ranking.ranked_on;
    return percl_ranks_agree(job->inputs.ranks, status, error);
}

/* After this the job has its models, whatever else fails. */
static percl_status collect(percl_job *job, percl_error *error) {
    const percl_ranks *ranks = job->inputs.ranks;
    percl_run *run = &job->run;
    percl_outcomes *outcomes = &job->outcomes;
    const percl_status status =
        percl_collect_outcomes(run->engine, &run->setup.settings, &run->candidates, &run->models,
                               &run->history, outcomes, error);
    PERCL_TRY(percl_ranks_agree(ranks, status, error));
    for (size_t c = 0; c < outcomes->count; c++) {
        outcomes->list[c].threshold = percl_given_threshold(&job->inputs);
    }
    PERCL_TRY(percl_share_outcomes(ranks, outcomes, error));
    PERCL_TRY(
        percl_share_weights(ranks, &run->candidates, &run->models, outcomes, &run->history, error));
    return rank_outcomes(job, error);
}

static percl_status score_own_candidates(percl_job *job, percl_error *error) {
    percl_run *run = &job->run;
    if (!run->engine) {
        return PERCL_OK;
    }
    PERCL_TRY(percl_score_candidates(run->engine, &run->rows, &run->candidates, &run->models,
                                     &run->history.leave_one_out, &job->inputs.request,
                                     &job->outcomes, error));
    percl_run_close_engine(run);
    return job->inputs.test
               ? percl_test_candidates(run->device, &run->tuning, &run->test_rows, &run->candidates,
                                       &run->models, &job->outcomes, error)
               : PERCL_OK;
}

static percl_status score(percl_job *job, percl_error *error) {
    const percl_ranks *ranks = job->inputs.ranks;
    if (job->trained) {
        job->trained(job->trained_context);
    }
    PERCL_TRY(percl_ranks_agree(ranks, score_own_candidates(job, error), error));
    PERCL_TRY(percl_share_outcomes(ranks, &job->outcomes, error));
    PERCL_TRY(rank_outcomes(job, error));
    job->info.scored = true;
    return percl_ranks_agree(
        ranks, percl_find_notices(&job->inputs, &job->run, &job->ranking, &job->notices, error),
        error);
}

static percl_status prepare(percl_job *job, percl_error *error) {
    PERCL_TRY(percl_prepare_run(&job->inputs, &job->run, error));
    PERCL_TRY(percl_choose_positive(&job->inputs, &job->run.rows, &job->outcomes.positive, error));
    return job->inputs.data ? percl_note_merged(job->inputs.data, job->run.rows.parts[0].encoder,
                                                &job->notices, error)
                            : PERCL_OK;
}

static percl_status run_stages(percl_job *job, percl_error *error) {
    const percl_ranks *ranks = job->inputs.ranks;
    percl_run *run = &job->run;
    PERCL_TRY(percl_ranks_agree(ranks, prepare(job, error), error));
    describe(run, &job->info);
    PERCL_TRY(percl_ranks_compare(ranks, &run->fingerprint, run->history.step, error));
    percl_mishap unsaved = {0};
    const percl_status trained = run_loop(job, &unsaved, error);
    if (trained != PERCL_OK && trained != PERCL_ERROR_INTERRUPTED) {
        return trained;
    }
    percl_status status = collect(job, error);
    /* Scoring reads every row, which someone who interrupts should not wait for. */
    if (status == PERCL_OK && trained == PERCL_OK && job->inputs.data) {
        status = score(job, error);
    }
    percl_run_close_engine(run);
    PERCL_TRY(status);
    if (trained == PERCL_OK && unsaved.status != PERCL_OK) {
        *error = unsaved.error;
    }
    return trained == PERCL_OK ? percl_ranks_agree(ranks, unsaved.status, error) : trained;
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

const percl_job_info *percl_job_about(const percl_job *job) {
    return job ? &job->info : NULL;
}

const percl_result *percl_job_result(const percl_job *job, size_t rank) {
    return job && rank < job->ranking.count ? &job->ranking.list[rank].result : NULL;
}

const char *percl_job_notice(const percl_job *job, size_t index) {
    return job && index < job->notices.count ? job->notices.items[index] : NULL;
}

percl_status percl_job_model(const percl_job *job, size_t rank, percl_model **model,
                             percl_error *error) {
    if (model) {
        *model = NULL;
    }
    if (!percl_job_result(job, rank) || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the job has no model of rank %zu", rank);
    }
    const percl_run *run = &job->run;
    return percl_outcome_model(&run->candidates, &job->outcomes, job->ranking.list[rank].candidate,
                               run->models.members, run->rows.parts[0].encoder, model, error);
}

/* Runs a job, takes its best model, and frees it. */
static percl_status train(percl_job *job, percl_model **model, percl_error *error) {
    percl_status status = percl_job_run(job, error);
    /* The caller gets no scores, so a failure to find them matters only if they decide something.
     */
    const bool unscored =
        job->ranking.count > 0 && !job->info.scored && status != PERCL_ERROR_DIVERGED;
    if (unscored && job->ranking.count == 1 && job->inputs.request.threshold_for == PERCL_BY_LOSS) {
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

percl_status percl_train_device_rows(percl_device *device, const percl_device_rows *rows,
                                     const percl_options *options, percl_model **model,
                                     percl_error *error) {
    percl_job *job = NULL;
    PERCL_TRY(
        create((percl_job_inputs){.device = device, .device_rows = rows}, options, &job, error));
    return train(job, model, error);
}

percl_status percl_train(percl_device *device, const percl_data *data, const percl_options *options,
                         percl_model **model, percl_error *error) {
    if (!model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_train needs a place for the model");
    }
    *model = NULL;
    percl_job *job = NULL;
    PERCL_TRY(percl_job_create(device, data, options, &job, error));
    return train(job, model, error);
}

percl_status percl_train_more(percl_device *device, const percl_data *data,
                              const percl_options *options, percl_model *model,
                              percl_error *error) {
    if (!model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_train_more needs a model");
    }
    percl_job *job = NULL;
    percl_model *trained = NULL;
    PERCL_TRY(percl_job_create(device, data, options, &job, error));
    percl_job_set_continue(job, model);
    const percl_status status = train(job, &trained, error);
    if (status != PERCL_OK) {
        percl_model_free(trained);
        return status;
    }
    const percl_model old = *model;
    *model = *trained;
    model->info.widths = model->widths;
    *trained = old;
    /* These point into the struct itself. */
    model->info.widths = model->widths;
    model->info.label_type = memcpy(model->label_type, old.label_type, sizeof old.label_type);
    percl_model_free(trained);
    return PERCL_OK;
}
