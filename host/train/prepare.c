#include "train/prepare.h"

#include "backend/engines/engines.h"
#include "backend/engines/handover.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "train/init.h"
#include "train/ranks.h"
#include "train/split.h"
#include "train/time_limit.h"

#include <math.h>

static percl_facts gather_facts(const percl_job_inputs *inputs) {
    if (!inputs->data) {
        return inputs->device_rows->facts;
    }
    percl_facts facts = percl_facts_of(inputs->data);
    facts.rows = percl_rows_with_targets(inputs->data);
    facts.init = inputs->init;
    facts.incremental = inputs->incremental;
    return facts;
}

static bool needs_fingerprint(const percl_job_inputs *inputs) {
    return inputs->data && (inputs->ranks || inputs->request.checkpoint);
}

static percl_status fingerprint_inputs(const percl_job_inputs *inputs, const percl_facts *facts,
                                       percl_fingerprint *fingerprint, percl_error *error) {
    fingerprint->data = percl_fingerprint_data(inputs->data);
    fingerprint->old_guesses = inputs->data->schema.old_guesses;
    if (inputs->test && inputs->ranks && percl_grid_size(&inputs->request) > 1) {
        fingerprint->test = percl_fingerprint_data(inputs->test);
    }
    return percl_fingerprint_init(facts, &fingerprint->init, error);
}

static percl_status encode_rows(const percl_job_inputs *inputs, const percl_facts *facts,
                                percl_run *run, bool *new_head, percl_error *error) {
    if (!inputs->data) {
        return percl_borrow_device_rows(facts, run->setup.outputs, inputs->device_rows->features,
                                        inputs->device_rows->targets, &run->rows, error);
    }
    percl_encoder *kept = NULL;
    percl_status status = percl_adopt_init(&inputs->request, facts, inputs->data, &run->setup,
                                           new_head, &kept, error);
    if (status == PERCL_OK) {
        status = percl_encode_rows(inputs->data, inputs->request.class_weights, &run->setup, kept,
                                   &run->rows, error);
    }
    percl_encoder_free(kept);
    return status;
}

/* This is done before training, so that a fault in the rows does not waste a run. */
static percl_status encode_test_rows(const percl_data *test, percl_run *run, percl_error *error) {
    if (percl_rows_with_targets(test) == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the test data has no targets; give it the target column, or "
                          "--test-labels");
    }
    const percl_training_setup unsplit = {.outputs = run->setup.outputs};
    return percl_encode_rows(test, (percl_class_weights){0}, &unsplit, run->rows.parts[0].encoder,
                             &run->test_rows, error);
}

/* `saved` is the checkpoint to resume from, or NULL. `size` replaces the preset's, or is NULL. */
static percl_status prepare(const percl_job_inputs *inputs, const percl_facts *facts,
                            const percl_preset *preset, const percl_checkpoint_file *saved,
                            const percl_plan_size *size, percl_run *run, percl_error *error) {
    const percl_training_request *request = &inputs->request;
    percl_settings *settings = &run->setup.settings;
    PERCL_TRY(percl_set_up(request, facts, preset, &run->setup, error));
    if (size) {
        settings->epochs = size->epochs;
        settings->ensemble = size->ensemble;
    }
    PERCL_TRY(percl_ranks_check(inputs->ranks, request, settings, error));
    PERCL_TRY(percl_writes_checkpoint(inputs) ? percl_file_check(request->checkpoint, error)
                                              : PERCL_OK);

    percl_facts extended = *facts;
    if (settings->extends_init && inputs->data && !facts->init->info.bare) {
        PERCL_TRY(percl_extend_init(facts->init, inputs->data, settings->blurred,
                                    &run->extended_init, error));
        extended.init = run->extended_init;
        facts = &extended;
    }
    bool new_head = false;
    PERCL_TRY(encode_rows(inputs, facts, run, &new_head, error));
    PERCL_TRY(inputs->test ? encode_test_rows(inputs->test, run, error) : PERCL_OK);

    const percl_encoder_shape encoded = percl_encoder_about(run->rows.parts[0].encoder);
    run->setup.lookups = encoded.lookups;
    run->setup.entries = encoded.entries;
    percl_candidates *candidates = &run->candidates;
    PERCL_TRY(
        percl_list_candidates(request, &run->setup, preset, encoded.inputs, candidates, error));
    PERCL_TRY(percl_check_init(facts, &run->setup, new_head, &run->rows, candidates, error));
    PERCL_TRY(percl_pad_candidates(candidates, run->rows.matrix.inputs, run->rows.entries, error));
    if (needs_fingerprint(inputs)) {
        run->fingerprint.settings =
            percl_fingerprint_settings(settings, request->class_weights, candidates);
    }

    const percl_plan *plan = &run->models.plan;
    PERCL_TRY(
        percl_list_models(settings, candidates, &run->rows, inputs->ranks, &run->models, error));
    PERCL_TRY(
        percl_history_create(settings, candidates->count, plan->model_count, &run->history, error));
    PERCL_TRY(percl_leave_one_out_create(inputs->data, &run->rows, &run->setup, candidates->count,
                                         &run->history.leave_one_out, error));
    /* Whoever starts several ranks has given each its device. */
    run->device = percl_device_for(inputs->device, inputs->ranks ? NULL : plan);
    PERCL_TRY(percl_tuning_for_run(saved, run->device, &run->tuning, error));
    if (plan->model_count == 0) {
        return PERCL_OK;
    }
    const double start = percl_now();
    PERCL_TRY(percl_tuned_engine_open(run->device, plan, &run->tuning, &run->engine, error));
    run->compile_seconds = percl_now() - start;
    if (saved) {
        const percl_checkpoint checkpoint = percl_checkpoint_of(inputs, run);
        return percl_finish_resume(saved, encoded.encoding, &checkpoint, error);
    }
    return percl_write_first_state(run->engine, facts->init, new_head, settings, error);
}

/* Prepares the whole plan to time it, and then as much of it as there is time for. */
static percl_status prepare_in_time(const percl_job_inputs *inputs, const percl_facts *facts,
                                    const percl_preset *preset, percl_run *run,
                                    percl_error *error) {
    const double start = percl_now();
    PERCL_TRY(prepare(inputs, facts, preset, NULL, NULL, run, error));
    const double again = percl_now() - start - run->compile_seconds;
    double epoch = 0;
    PERCL_TRY(percl_time_epoch(run->engine, inputs->request.time_limit, &epoch, error));
    percl_setting_flags fixed = inputs->request.given;
    fixed.ensemble |= inputs->init != NULL;
    const percl_plan_size size =
        percl_fit_plan(&run->setup.settings, &fixed, (run->deadline - percl_now() - again) / epoch);
    const double compile_seconds = run->compile_seconds;
    const bool shortened =
        size.epochs < run->setup.settings.epochs || size.ensemble < run->setup.settings.ensemble;
    percl_run_free(run);
    *run = (percl_run){
        .deadline = run->deadline, .shortened = shortened, .fingerprint = run->fingerprint};
    const percl_status status = prepare(inputs, facts, preset, NULL, &size, run, error);
    run->compile_seconds += compile_seconds;
    return status;
}

/* Leaves out the rows of weight 0, and gathers the facts about the others. */
static percl_status count_rows(percl_job_inputs *inputs, const percl_preset *preset,
                               percl_facts *facts, percl_error *error) {
    PERCL_TRY(preset->first_release ? PERCL_OK
                                    : percl_count_rows(&inputs->data, &inputs->counted, error));
    PERCL_TRY(percl_count_rows(&inputs->test, &inputs->counted_test, error));
    *facts = gather_facts(inputs);
    return inputs->data && inputs->data->keys.groups
               ? percl_count_groups(inputs->data, &facts->groups, error)
               : PERCL_OK;
}

percl_status percl_prepare_run(percl_job_inputs *inputs, percl_run *run, percl_error *error) {
    const percl_training_request *request = &inputs->request;
    run->deadline = request->time_limit > 0 ? percl_now() + request->time_limit : INFINITY;
    percl_facts facts = {.init = inputs->init, .incremental = inputs->incremental};
    PERCL_TRY(needs_fingerprint(inputs)
                  ? fingerprint_inputs(inputs, &facts, &run->fingerprint, error)
                  : PERCL_OK);
    percl_preset preset = *percl_named_preset(request->preset);
    percl_checkpoint_file *saved = NULL;
    percl_status status = PERCL_OK;
    if (inputs->data && request->checkpoint && request->resume &&
        percl_file_exists(request->checkpoint)) {
        status =
            percl_begin_resume(request, inputs->data, &run->fingerprint, &saved, &preset, error);
    } else if (inputs->data && percl_writes_checkpoint(inputs)) {
        status = percl_check_new_checkpoint(request->checkpoint, error);
    }
    if (status == PERCL_OK) {
        status = count_rows(inputs, &preset, &facts, error);
    }
    if (status == PERCL_OK) {
        status = request->time_limit > 0 && !saved
                     ? prepare_in_time(inputs, &facts, &preset, run, error)
                     : prepare(inputs, &facts, &preset, saved, NULL, run, error);
    }
    percl_checkpoint_close(saved);
    return status;
}

void percl_run_close_engine(percl_run *run) {
    if (run->engine) {
        run->engine->ops->close(run->engine);
        run->engine = NULL;
    }
}

void percl_run_free(percl_run *run) {
    percl_run_close_engine(run);
    percl_model_free(run->extended_init);
    percl_history_free(&run->history);
    percl_model_list_free(&run->models);
    percl_candidates_free(&run->candidates);
    percl_encoded_rows_free(&run->rows);
    percl_encoded_rows_free(&run->test_rows);
}
