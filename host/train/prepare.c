/* Everything that happens before the first step: the settings, the encoded rows, the list of
 * learners, the first round's engine, and its first state or a checkpoint's. */
#include "backend/bench/bench.h"
#include "backend/engines/engines.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/text.h"
#include "data/encode/encoder.h"
#include "data/table/same_value.h"
#include "train/checkpoint/checkpoint.h"

#include <math.h>
#include <string.h>

static bool needs_fingerprint(const percl_job *job) {
    return job->data && (job->ranks || job->request.checkpoint);
}

static percl_status encode_rows(percl_job *job, percl_error *error) {
    if (!job->data) {
        return percl_borrow_device_rows(&job->arena, &job->facts, job->setup.outputs,
                                        job->device_features, job->device_targets, &job->rows,
                                        error);
    }
    percl_part kept = {0};
    PERCL_TRY(percl_adopt_init(job, &kept, error));
    return percl_encode_rows(&job->arena, job->data, job->request.class_weights, &job->setup, kept,
                             &job->rows, error);
}

/* This is done before training, so that a fault in the rows does not waste a run. */
static percl_status encode_test_rows(percl_job *job, percl_error *error) {
    if (percl_rows_with_targets(job->test) == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the test data has no targets; give it the target column, or "
                          "--test-labels");
    }
    const percl_training_setup unsplit = {
        .settings = {.loss = job->setup.settings.loss,
                     .tweedie_power = job->setup.settings.tweedie_power},
        .outputs = job->setup.outputs};
    return percl_encode_rows(&job->arena, job->test, (percl_option_values){0}, &unsplit,
                             job->rows.parts[0], &job->test_rows, error);
}

/* A GPU that nobody asked for gives the job to the CPU if that should finish it sooner. A resumed
 * run stays where it began, and whoever starts several ranks has given each its device. */
static percl_status choose_device(percl_job *job, const percl_checkpoint *saved,
                                  percl_error *error) {
    percl_device *gpu = job->device;
    percl_device *cpu = job->ranks ? NULL : percl_device_cpu(gpu);
    job->used_device = gpu;
    if (cpu) {
        PERCL_TRY(percl_device_of_run(saved, gpu, cpu, &job->used_device, error));
    }
    if (cpu && !job->used_device) {
        job->used_device = percl_faster_device(gpu, cpu, &job->round.plan, &job->gpu_failure);
    }
    gpu->used_cpu = job->used_device != gpu;
    return PERCL_OK;
}

/* Goes from the final settings to an engine that is ready to step. `saved` is the checkpoint to
 * resume from, or NULL. */
static percl_status open_plan(percl_job *job, const percl_preset *preset,
                              const percl_checkpoint *saved, percl_error *error) {
    PERCL_TRY(encode_rows(job, error));
    PERCL_TRY(job->test ? encode_test_rows(job, error) : PERCL_OK);

    percl_candidates *candidates = &job->candidates;
    PERCL_TRY(percl_list_candidates(&job->arena, &job->request, &job->setup, preset,
                                    job->rows.parts[0].encoder, candidates, error));
    PERCL_TRY(percl_check_init(job, error));
    job->fingerprint.settings = needs_fingerprint(job) ? percl_fingerprint_settings(job) : 0;
    PERCL_TRY(percl_list_learners(job, error));
    PERCL_TRY(percl_curves_create(job, error));
    PERCL_TRY(saved ? percl_recall_learners(job, saved, error) : PERCL_OK);
    if (job->round.number == 0) {
        percl_gather_round(job);
    }
    PERCL_TRY(percl_plan_round(job, error));

    const double start = percl_now();
    PERCL_TRY(choose_device(job, saved, error));
    PERCL_TRY(percl_tuning_for_run(saved, job->used_device, &job->tuning, error));
    job->info.compile_seconds += percl_now() - start;
    PERCL_TRY(percl_open_round_engine(job, error));
    return saved ? percl_finish_resume(job, saved, error) : percl_write_first_state(job, error);
}

percl_status percl_prepare_again(percl_job *job, percl_error *error) {
    percl_close_job_engine(job);
    percl_arena_clear(&job->round.arena);
    percl_arena_clear(&job->arena);
    job->learner_count = job->variation_count = job->round.number = 0;
    return open_plan(job, percl_named_preset(job->request.preset), NULL, error);
}

/* Of two classes, the positive one is the class that precision, recall and a threshold are about.
 */

/* The class that the model to start from has as positive, if these are its classes too. */
static size_t inherited_class(const percl_model *init, const percl_names *classes) {
    if (!init || !init->chose_positive ||
        percl_match_value(classes, percl_model_class(init, 1 - init->info.positive)) ==
            PERCL_NOWHERE) {
        return PERCL_NOWHERE;
    }
    return percl_match_value(classes, percl_model_class(init, init->info.positive));
}

/* The class that means true, such as 1 or yes, beside one that does not. A letter or a number
 * needs its opposite, since Y beside X and 1 beside 2 mean something else. */
static size_t true_class(const percl_names *classes) {
    int truths[2];
    for (size_t c = 0; c < 2; c++) {
        double value = 0;
        const bool number = percl_parse_double(classes->items[c], &value);
        truths[c] = !number                     ? percl_truth(classes->items[c])
                    : value == 1                ? 1
                    : value == 0 || value == -1 ? 0
                                                : -1;
    }
    for (size_t c = 0; c < 2; c++) {
        const bool word = strlen(classes->items[c]) > 1 && !strchr(classes->items[c], '1');
        if (truths[c] == 1 && (truths[1 - c] == 0 || (truths[1 - c] < 0 && word))) {
            return c;
        }
    }
    return PERCL_NOWHERE;
}

/* Rows are counted, since weights often serve to make a rare class count for more. Weights only
 * settle a tie, as in a table that lists each class once beside its count. */
static size_t rarer_class(const percl_encoded_rows *rows) {
    const percl_part *all = rows->parts;
    const size_t count = all->train.count + (all->bags ? 0 : all->validation.count);
    double counts[2] = {0}, weights[2] = {0};
    for (size_t row = 0; row < count; row++) {
        const bool second = rows->known.targets[row] > 0;
        counts[second]++;
        weights[second] += percl_own_weight(&rows->known, row);
    }
    return counts[0] != counts[1] ? counts[1] < counts[0] : weights[1] <= weights[0];
}

/* The first of these decides: the option, the model to start from, a label that means true, and
 * the rarer class. Other tasks get 1. */
static percl_status choose_positive(percl_job *job, percl_error *error) {
    const percl_training_request *request = &job->request;
    const percl_encoder *encoder = job->rows.parts[0].encoder;
    const bool asks_threshold = request->threshold > 0 || request->threshold_for != PERCL_BY_LOSS;
    const bool inherits_threshold =
        job->facts.incremental && job->init->info.threshold > 0 && !asks_threshold;
    job->threshold = inherits_threshold ? (float)job->init->info.threshold : request->threshold;
    job->positive = 1;
    if (request->positive) {
        PERCL_TRY(percl_find_positive(encoder, request->positive, &job->positive, error));
        return inherits_threshold && job->positive != job->init->info.positive
                   ? PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                                "the model's threshold is for the other class; leave out "
                                "--positive, or give --threshold too")
                   : PERCL_OK;
    }
    /* In a run that release 0.2.0 began, --threshold was given for the second class. */
    if (job->data && encoder->schema.classes.count == 2 &&
        !(asks_threshold && job->data->schema.old_guesses)) {
        size_t chosen = inherited_class(job->init, &encoder->schema.classes);
        chosen = chosen == PERCL_NOWHERE ? true_class(&encoder->schema.classes) : chosen;
        job->positive = chosen == PERCL_NOWHERE ? rarer_class(&job->rows) : chosen;
    }
    return PERCL_OK;
}

/* Leaves out the rows of weight 0, and gathers the facts about the others. */
static percl_status gather_facts(percl_job *job, const percl_preset *preset, percl_error *error) {
    if (!preset->first_release) {
        PERCL_TRY(percl_data_hide_zero_weights(&job->data, &job->counted, error));
    }
    PERCL_TRY(percl_data_hide_zero_weights(&job->test, &job->counted_test, error));
    percl_facts facts = percl_facts_of(job->data);
    facts.rows = percl_rows_with_targets(job->data);
    facts.init = job->init;
    facts.incremental = job->facts.incremental;
    job->facts = facts;
    return job->data->keys.groups ? percl_count_groups(job->data, &job->facts.groups, error)
                                  : PERCL_OK;
}

percl_status percl_prepare_job(percl_job *job, percl_error *error) {
    PERCL_CLEARED_BY(percl_checkpoint_close) percl_checkpoint file = {0};
    const percl_checkpoint *saved = NULL;
    const percl_training_request *request = &job->request;
    percl_preset preset = *percl_named_preset(request->preset);
    job->deadline = request->time_limit > 0 ? percl_now() + request->time_limit : INFINITY;
    if (job->data) {
        PERCL_TRY(needs_fingerprint(job) ? percl_fingerprint_inputs(job, error) : PERCL_OK);
        if (request->checkpoint && request->resume && percl_file_exists(request->checkpoint)) {
            PERCL_TRY(percl_begin_resume(job, &file, &preset, error));
            saved = &file;
        } else if (percl_writes_checkpoint(job)) {
            PERCL_TRY(percl_check_new_checkpoint(request->checkpoint, error));
        }
        PERCL_TRY(gather_facts(job, &preset, error));
    }
    PERCL_TRY(percl_set_up(request, &job->facts, &preset, &job->setup, error));
    PERCL_TRY(percl_ranks_check(job, error));
    PERCL_TRY(percl_writes_checkpoint(job) ? percl_file_check(request->checkpoint, error)
                                           : PERCL_OK);
    job->resumed = saved != NULL;
    PERCL_TRY(open_plan(job, &preset, saved, error));
    PERCL_TRY(choose_positive(job, error));
    return job->data ? percl_note_merged_values(job, error) : PERCL_OK;
}
