#include "train/checkpoint.h"

#include "backend/engines/tuning_file.h"
#include "backend/engines/tuning_json.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/sizes.h"
#include "train/format1.h"
#include "train/state.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SCALAR(name, value) PERCL_ARRAY(name, &(value), 1, 0)
#define START_AGAIN "or delete the checkpoint to start again"

enum { HISTORY_ARRAYS = 21 };
typedef struct {
    percl_checkpoint_array at[HISTORY_ARRAYS];
} history_arrays;

static history_arrays list_history(const percl_checkpoint *checkpoint) {
    percl_history *history = checkpoint->history;
    const size_t models = checkpoint->engine->plan->model_count, points = history->curves.points;
    percl_leave_one_out *left = &history->leave_one_out;
    const size_t slots = left->candidates * left->slots;
#define RECORD(field)                                                                              \
    PERCL_ARRAY("models." #field, &history->records->field, models, sizeof(percl_record))
#define TALLY(field)                                                                               \
    PERCL_ARRAY("tallies." #field, &history->tallies->field, models, sizeof(percl_tally))
#define CURVE(name, curve)                                                                         \
    ((percl_checkpoint_array){                                                                     \
        "curves." name, PERCL_VALUE_DOUBLE, percl_curve(&history->curves, 0, curve),               \
        checkpoint->candidates->count, points, PERCL_CURVES * points * sizeof(double)})
    const percl_checkpoint_array arrays[] = {
        SCALAR("step", history->step),
        RECORD(epochs),
        RECORD(best_epoch),
        RECORD(diverged_epoch),
        RECORD(stale_epochs),
        RECORD(updates),
        RECORD(converged),
        RECORD(stopped),
        RECORD(loss),
        RECORD(validation_loss),
        RECORD(validation_accuracy),
        RECORD(best_loss),
        TALLY(loss),
        TALLY(carry),
        TALLY(updates),
        CURVE("loss", PERCL_CURVE_LOSS),
        CURVE("validation_loss", PERCL_CURVE_VALIDATION_LOSS),
        CURVE("validation_accuracy", PERCL_CURVE_ACCURACY),
        SCALAR("leave_one_out.epochs", left->epochs),
        PERCL_ARRAY("leave_one_out.z", left->z, slots * left->outputs, sizeof(float)),
        PERCL_ARRAY("leave_one_out.others_loss", left->others_loss, slots, sizeof(double))};
    history_arrays list;
    _Static_assert(sizeof arrays == sizeof list.at, "HISTORY_ARRAYS counts them");
    memcpy(list.at, arrays, sizeof arrays);
    return list;
}

static bool uses(const percl_settings *settings, percl_state_part part) {
    const bool pocket = settings->algorithm == PERCL_POCKET;
    const size_t moments =
        settings->algorithm == PERCL_BACKPROP ? percl_optimizers[settings->optimizer].moments : 0;
    const bool used[PERCL_STATE_PARTS] = {[PERCL_STATE_WEIGHTS] = true,
                                          [PERCL_STATE_MOMENT1] = pocket || moments >= 1,
                                          [PERCL_STATE_MOMENT2] = pocket || moments >= 2,
                                          [PERCL_STATE_BEST] =
                                              pocket || percl_keeps_best(settings)};
    return used[part];
}

typedef struct {
    const percl_plan *plan;
    percl_stored_state *stored;
} state_transfer;

static void put_model(void *context, size_t model, float *values) {
    const state_transfer *transfer = context;
    percl_stored_state_put(transfer->stored, transfer->plan->models[model].network, values);
}

static void get_model(void *context, size_t model, float *values) {
    const state_transfer *transfer = context;
    percl_stored_state_get(transfer->stored, transfer->plan->models[model].network, values);
}

#define ADD_SWEPT(type, field, name)                                                               \
    percl_checkpoint_add_array(writer,                                                             \
                               &PERCL_ARRAY("candidates." #field, &candidates->points->field,      \
                                            candidates->count, sizeof(percl_grid_point)));

static void add_settings(percl_checkpoint_writer *writer, const percl_checkpoint *checkpoint) {
    char text[PERCL_SETTING_TEXT];
    const char *name = NULL;
    for (size_t i = 0; (name = percl_spell_given(checkpoint->request, i, text)); i++) {
        if (*text) {
            percl_checkpoint_add_note(writer, PERCL_NOTE_GIVEN, name, text);
        }
    }
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        if (percl_setting_spell(s, checkpoint->settings, text)) {
            percl_checkpoint_add_note(writer, PERCL_NOTE_SETTING, percl_setting_name(s), text);
        }
    }
    const percl_candidates *candidates = checkpoint->candidates;
    PERCL_SWEPT_SETTINGS(ADD_SWEPT)
    percl_fingerprint sums = *checkpoint->fingerprint;
    if (!sums.old_guesses) {
        percl_checkpoint_add_note(writer, PERCL_NOTE_RUN, PERCL_NEW_GUESSES, "true");
    }
    percl_checkpoint_add_array(writer, &SCALAR("fingerprint.data", sums.data));
    percl_checkpoint_add_array(writer, &SCALAR("fingerprint.init", sums.init));
    percl_checkpoint_add_array(writer, &SCALAR("fingerprint.settings", sums.settings));
}

percl_status percl_save_checkpoint(const percl_checkpoint *checkpoint, percl_error *error) {
    percl_engine *engine = checkpoint->engine;
    char *tuning = percl_tuning_text(percl_tuning_to_json(checkpoint->device, checkpoint->tuning),
                                     JSON_COMPACT);
    if (!tuning) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_checkpoint_writer *writer = percl_checkpoint_writer_create();
    add_settings(writer, checkpoint);
    percl_checkpoint_add_note(writer, PERCL_NOTE_RUN, "tuning", tuning);
    free(tuning);
    const history_arrays arrays = list_history(checkpoint);
    for (size_t a = 0; a < COUNT(arrays.at); a++) {
        percl_checkpoint_add_array(writer, &arrays.at[a]);
    }
    percl_status status = PERCL_OK;
    for (percl_state_part part = 0; status == PERCL_OK && part < PERCL_STATE_PARTS; part++) {
        if (uses(checkpoint->settings, part)) {
            state_transfer to = {engine->plan,
                                 percl_checkpoint_add_state(writer, engine->plan, part)};
            status = to.stored ? percl_read_state(engine, percl_all_models(engine), part, put_model,
                                                  &to, error)
                               : PERCL_OUT_OF_MEMORY(error);
        }
    }
    return percl_checkpoint_finish(writer, status, checkpoint->request->checkpoint, error);
}

/* A run has finished when each of its models has made all the epochs, or has stopped early. */
static percl_status has_finished(const percl_checkpoint_file *file, bool *finished,
                                 percl_error *error) {
    const char *chosen = percl_checkpoint_note(file, PERCL_NOTE_SETTING, "epochs");
    const char *planned = chosen ? chosen : percl_checkpoint_note(file, PERCL_NOTE_GIVEN, "epochs");
    const uint64_t epochs = planned ? strtoull(planned, NULL, 10) : percl_default_settings().epochs;
    const size_t count = percl_checkpoint_models(file);
    percl_record *records = percl_allocate(count, sizeof *records);
    if (!records) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_status status = percl_checkpoint_read_array(
        file, &PERCL_ARRAY("models.epochs", &records->epochs, count, sizeof *records), error);
    if (status == PERCL_OK) {
        status = percl_checkpoint_read_array(
            file, &PERCL_ARRAY("models.stopped", &records->stopped, count, sizeof *records), error);
    }
    *finished = true;
    for (size_t m = 0; m < count; m++) {
        *finished &= records[m].stopped || records[m].epochs >= epochs;
    }
    free(records);
    return status;
}

percl_status percl_check_new_checkpoint(const char *path, percl_error *error) {
    PERCL_TRY(percl_file_check_output(path, "checkpoint", error));
    if (!percl_write_would_replace(path)) {
        return PERCL_OK;
    }
    percl_checkpoint_file *file = NULL;
    percl_error cause;
    bool finished = false;
    percl_status status = percl_checkpoint_open(path, &file, &cause);
    if (status == PERCL_OK) {
        status = has_finished(file, &finished, &cause);
    }
    percl_checkpoint_close(file);
    if (status != PERCL_OK) {
        return PERCL_FAIL(error, status, "cannot tell whether the run in %s finished: %s, %s", path,
                          cause.message, START_AGAIN);
    }
    return finished ? PERCL_OK
                    : PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                                 "%s holds an unfinished run, which --resume continues; to start "
                                 "again, delete that file or name another",
                                 path);
}

static percl_status recall_settings(const void *file, const percl_facts *facts,
                                    const percl_setting_flags *fixed, percl_settings *settings,
                                    percl_error *error) {
    (void)facts;
    if (percl_checkpoint_format(file) == 1) {
        percl_format1_choose(fixed, settings,
                             percl_checkpoint_note(file, PERCL_NOTE_SETTING, "epochs") != NULL);
    } else {
        *settings = percl_default_settings();
    }
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        const char *text = percl_checkpoint_note(file, PERCL_NOTE_SETTING, percl_setting_name(s));
        percl_error cause;
        if (text && percl_setting_parse(s, text, settings, &cause) != PERCL_OK) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "cannot resume: the checkpoint has --%s %.100s; use a newer percl",
                              percl_setting_name(s), text);
        }
    }
    return PERCL_OK;
}

#define READ_SWEPT(type, field, name)                                                              \
    percl_checkpoint_read_value(file, "candidates." #field, candidate, &point->field);

static void recall_point(const void *file, const percl_settings *settings, size_t candidate,
                         const percl_hidden *hidden, percl_grid_point *point) {
    (void)settings, (void)hidden;
    PERCL_SWEPT_SETTINGS(READ_SWEPT)
}

static percl_status compare_given(const percl_checkpoint_file *file,
                                  const percl_training_request *request, percl_error *error) {
    char now[PERCL_GIVEN_TEXT];
    const char *name = NULL;
    for (size_t i = 0; (name = percl_spell_given(request, i, now)); i++) {
        const char *then = percl_checkpoint_note(file, PERCL_NOTE_GIVEN, name);
        if (strcmp(then ? then : "", now) != 0) {
            return PERCL_FAIL(
                error, PERCL_ERROR_DATA,
                "--%s was %s then, and is %s now; give the same options, " START_AGAIN, name,
                then ? then : "not given", *now ? now : "not given");
        }
    }
    return PERCL_OK;
}

static percl_status compare_sum(const percl_checkpoint_file *file, const char *name, uint64_t now,
                                const char *cause, percl_error *error) {
    uint64_t then = now;
    PERCL_TRY(percl_checkpoint_read_array(file, &SCALAR(name, then), error));
    return then == now ? PERCL_OK : PERCL_FAIL(error, PERCL_ERROR_DATA, "%s, " START_AGAIN, cause);
}

static percl_status open_and_compare(const percl_training_request *request, const percl_data *data,
                                     const percl_fingerprint *fingerprint,
                                     percl_checkpoint_file **file, percl_error *error) {
    PERCL_TRY(percl_checkpoint_open(request->checkpoint, file, error));
    PERCL_TRY(compare_given(*file, request, error));
    const bool old = percl_checkpoint_format(*file) == 1;
    PERCL_TRY(compare_sum(
        *file, "fingerprint.data", old ? percl_format1_data_sum(data) : fingerprint->data,
        "it was made from other data; give the same file and data options", error));
    return compare_sum(*file, "fingerprint.init", fingerprint->init,
                       "it started from other weights or preprocessing; use the same --init",
                       error);
}

static percl_status explain(const char *path, percl_status status, const percl_error *cause,
                            percl_error *error) {
    if (status != PERCL_OK) {
        percl_set_message(error, "cannot resume from %s: %s", path, cause->message);
    }
    return status;
}

percl_status percl_begin_resume(const percl_training_request *request, const percl_data *data,
                                const percl_fingerprint *fingerprint, percl_checkpoint_file **file,
                                percl_preset *preset, percl_error *error) {
    percl_error cause;
    PERCL_TRY(explain(request->checkpoint,
                      open_and_compare(request, data, fingerprint, file, &cause), &cause, error));
    *preset = (percl_preset){recall_settings, recall_point, *file,
                             .without_dates = preset->without_dates};
    if (percl_checkpoint_format(*file) == 1) {
        preset->without_dates = preset->first_release = true;
        preset->adjust = request->preset == PERCL_PRESET_AUTO ? percl_format1_adjust : NULL;
    }
    return PERCL_OK;
}

percl_status percl_tuning_for_run(const percl_checkpoint_file *file, percl_device *device,
                                  percl_tuning *tuning, percl_error *error) {
    PERCL_TRY(percl_load_tuning(device, error));
    const char *text = file ? percl_checkpoint_note(file, PERCL_NOTE_RUN, "tuning") : NULL;
    json_t *note = NULL;
    if (text && percl_parse_json(text, strlen(text), &note, NULL) == PERCL_ERROR_MEMORY) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    if (!file || (note && !percl_tuning_is_for(device, note))) {
        *tuning = percl_device_tuning(device);
    } else if (!percl_tuning_from_json(device, note, tuning)) {
        *tuning = percl_default_tuning(device);
    }
    json_decref(note);
    return PERCL_OK;
}

static percl_status restore_part(const percl_checkpoint_file *file, percl_engine *engine,
                                 percl_state_part part, percl_error *error) {
    state_transfer from = {.plan = engine->plan};
    percl_status status =
        percl_checkpoint_find_state(file, engine->plan, part, &from.stored, error);
    if (status == PERCL_OK) {
        status = percl_write_state(engine, part, get_model, &from, error);
    }
    free(from.stored);
    return status;
}

static percl_status restore(const percl_checkpoint_file *file, percl_encoding encoding,
                            const percl_checkpoint *checkpoint, percl_error *error) {
    const percl_plan *plan = checkpoint->engine->plan;
    percl_history *history = checkpoint->history;
    const uint64_t sum =
        percl_checkpoint_format(file) == 1
            ? percl_format1_settings_sum(checkpoint->settings, encoding, checkpoint->candidates)
            : checkpoint->fingerprint->settings;
    PERCL_TRY(compare_sum(file, "fingerprint.settings", sum,
                          "it was made with other settings; use the same options and --init",
                          error));
    const history_arrays arrays = list_history(checkpoint);
    for (size_t a = 0; a < COUNT(arrays.at); a++) {
        PERCL_TRY(percl_checkpoint_read_array(file, &arrays.at[a], error));
    }
    if (history->step > plan->epochs * percl_plan_batches(plan)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "it is damaged: its step is past the end");
    }
    for (size_t m = 0; m < plan->model_count; m++) {
        history->active[m] = !history->records[m].stopped;
    }
    for (percl_state_part part = 0; part < PERCL_STATE_PARTS; part++) {
        if (uses(checkpoint->settings, part)) {
            PERCL_TRY(restore_part(file, checkpoint->engine, part, error));
        }
    }
    return PERCL_OK;
}

percl_status percl_finish_resume(const percl_checkpoint_file *file, percl_encoding encoding,
                                 const percl_checkpoint *checkpoint, percl_error *error) {
    percl_error cause;
    return explain(checkpoint->request->checkpoint, restore(file, encoding, checkpoint, &cause),
                   &cause, error);
}
