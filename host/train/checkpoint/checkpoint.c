/* A checkpoint is a safetensors file. Its notes hold the options and settings, its arrays of
 * numbers hold the history, and its other tensors hold the engine's state. */
#include "train/checkpoint/checkpoint.h"

#include "backend/engines/tuning.h"
#include "base/checksum.h"
#include "base/os/file.h"
#include "base/text.h"
#include "train/checkpoint/arrays.h"
#include "train/state.h"

#include <math.h>
#include <string.h>

#define START_AGAIN "or delete the checkpoint to start again"

static const char VERSION_KEY[] = "percl_checkpoint";
static const char TUNING_KEY[] = "run.tuning";
static const char NEW_GUESSES_KEY[] = "run.new-guesses";
static const char FINISHED_KEY[] = "run.finished";

/* For each format, the prefixes of the notes that hold an option as the user gave it, and a setting
 * that the run came to. Format 1 has only the settings that the preset chose. */
static const char *const given_prefixes[] = {[1] = "", [2] = "given."};
static const char *const setting_prefixes[] = {[1] = "auto.", [2] = "settings."};

static const char *const part_prefixes[PERCL_STATE_PARTS] = {[PERCL_STATE_WEIGHTS] = "weights.",
                                                             [PERCL_STATE_MOMENT1] = "moment1.",
                                                             [PERCL_STATE_MOMENT2] = "moment2.",
                                                             [PERCL_STATE_BEST] = "best."};

typedef struct {
    char text[96];
} key;

static key join(const char *prefix, const char *name) {
    key joined;
    percl_format(joined.text, sizeof joined.text, "%s%s", prefix, name);
    return joined;
}

/* The values that the user gave an option, as checkpoints of every format spell them: numbers in
 * one form, and as many values as fit. The text is empty for an option that was not given or cannot
 * change the weights. */
enum { GIVEN_TEXT = 512 };
static void spell_given(const percl_job *job, const percl_option *option, char text[GIVEN_TEXT]) {
    const percl_option_values given = percl_options_values(job->request.options, option->info.name);
    const bool matters = percl_is_training_option(option) && !option->may_change;
    text[0] = '\0';
    for (size_t i = 0, used = 0; matters && i < given.count && used + 3 < GIVEN_TEXT; i++) {
        const double number = percl_options_number(job->request.options, given.option, i);
        char digits[32];
        percl_format(digits, sizeof digits, "%.15g", number);
        const char *value = isnan(number) ? given.values[i] : digits;
        if (used + strlen(value) + 2 < GIVEN_TEXT) {
            used +=
                (size_t)percl_format(text + used, GIVEN_TEXT - used, "%s%s", i ? " " : "", value);
        }
    }
}

/* The arrays that hold a job's candidates and fingerprint, and the round's history. The name is
 * NULL past the last.
 */
static percl_array array_at(const percl_job *job, size_t index) {
    const percl_history *history = &job->history;
    const percl_leave_one_out *left = &job->leave_one_out;
    const size_t models = job->round.plan.model_count, slots = left->slots;
#define SWEPT(type, field, name)                                                                   \
    PERCL_FIELD_ARRAY("candidates.", job->candidates.recipes, field, job->candidates.count),
#define SUM(field)                                                                                 \
    PERCL_FIELD_ARRAY("fingerprint.", (percl_fingerprint *)&job->fingerprint, field, 1)
#define RECORD(field) PERCL_FIELD_ARRAY("models.", history->records, field, models)
#define TALLY(field) PERCL_FIELD_ARRAY("tallies.", history->tallies, field, models)
#define CURVE(name, curve)                                                                         \
    PERCL_ARRAY("curves." name, percl_curve(history, 0, curve), job->candidates.count,             \
                history->points, sizeof(double) * PERCL_CURVES * history->points)
    const percl_array arrays[] = {
        PERCL_SWEPT_SETTINGS(SWEPT) SUM(data),
        SUM(init),
        SUM(settings),
        PERCL_ARRAY("step", (uint64_t *)&history->step, 1, 1, 0),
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
        PERCL_ARRAY("leave_one_out.epochs", (uint64_t *)&left->epochs, 1, 1, 0),
        PERCL_ARRAY("leave_one_out.z", left->z, slots * job->setup.outputs, 1, sizeof(float)),
        PERCL_ARRAY("leave_one_out.others_loss", left->others_loss, slots, 1, sizeof(double)),
        {0}};
    return arrays[index];
}

/* The file stacks all the models' tensors of one name into one tensor, in the models' order. That
 * keeps its header small, however many models there are. */
typedef struct {
    const percl_tensor *first; /* of the first model that has one of this name */
    size_t models, count;
    bool alike;          /* all have the same shape */
    unsigned char *next; /* where the next model's values lie in the file */
} stack;

typedef struct {
    size_t count;
    stack *at;
} stack_list;

/* Returns the place for a new stack if there is none of the tensor's name. */
static stack *find_stack(stack_list *stacks, const percl_tensor *tensor) {
    size_t s = 0;
    while (s < stacks->count && strcmp(stacks->at[s].first->name, tensor->name) != 0) {
        s++;
    }
    return &stacks->at[s];
}

static percl_status list_stacks(percl_arena *arena, const percl_job *job, stack_list *stacks,
                                percl_error *error) {
    size_t most = 0;
    for (size_t m = 0; m < job->round.plan.model_count; m++) {
        const percl_recipe *recipe = &job->round.recipes[m];
        most += m == 0 || recipe->network != recipe[-1].network ? recipe->network->tensor_count : 0;
    }
    PERCL_TRY_ALLOCATE(arena, stacks->at, most, error);
    for (size_t m = 0; m < job->round.plan.model_count; m++) {
        const percl_network *network = job->round.recipes[m].network;
        for (size_t t = 0; t < network->tensor_count; t++) {
            const percl_tensor *tensor = &network->tensors[t];
            stack *own = find_stack(stacks, tensor);
            if (!own->first) {
                *own = (stack){.first = tensor, .alike = true};
                stacks->count++;
            }
            own->alike &= memcmp(own->first->shape, tensor->shape, sizeof tensor->shape) == 0;
            own->models++;
            own->count = percl_plus(own->count, tensor->count);
        }
    }
    return PERCL_OK;
}

/* Copies each model's tensors between their stacks and the engine. */
static percl_status copy_models(stack_list *stacks, percl_state_visit visit, percl_error *error) {
    while (percl_visit_next(&visit, error)) {
        for (size_t t = 0; t < visit.network->tensor_count; t++) {
            const percl_tensor *tensor = &visit.network->tensors[t];
            stack *own = find_stack(stacks, tensor);
            const size_t bytes = tensor->count * sizeof(float);
            if (visit.writes) {
                memcpy(visit.values + tensor->offset, own->next, bytes);
            } else {
                memcpy(own->next, visit.values + tensor->offset, bytes);
            }
            own->next += bytes;
        }
    }
    return visit.status;
}

/* Saving */

static void add_notes(percl_safetensors *to, const percl_job *job) {
    char text[PERCL_SETTING_TEXT];
    percl_safetensors_set_note(to, VERSION_KEY, "2");
    for (size_t i = 0; i < percl_option_count; i++) {
        const char *name = percl_option_table[i].info.name;
        spell_given(job, &percl_option_table[i], text);
        if (*text) {
            percl_safetensors_set_note(to, join(given_prefixes[2], name).text, text);
        }
    }
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        if (percl_setting_spell(s, &job->setup.settings, text)) {
            percl_safetensors_set_note(to, join(setting_prefixes[2], percl_setting_name(s)).text,
                                       text);
        }
    }
    if (!job->data->schema.old_guesses) {
        percl_safetensors_set_note(to, NEW_GUESSES_KEY, "true");
    }
    percl_safetensors_set_note(to, FINISHED_KEY, job->finished ? "true" : "false");
    char *tuning =
        percl_tuning_text(percl_tuning_to_json(job->used_device, &job->tuning), JSON_COMPACT);
    percl_safetensors_set_note(to, TUNING_KEY, tuning);
    free(tuning);
}

static percl_status add_state(percl_safetensors *to, const percl_job *job, percl_state_part part,
                              percl_error *error) {
    stack_list stacks = {0};
    PERCL_TRY(list_stacks(&to->memory, job, &stacks, error));
    for (stack *own = stacks.at; own < stacks.at + stacks.count; own++) {
        const key name = join(part_prefixes[part], own->first->name);
        percl_stored_tensor tensor = {name.text, PERCL_F32, 1, .shape = {own->count}};
        if (own->alike) {
            tensor.rank += own->first->rank;
            tensor.shape[0] = own->models;
            memcpy(tensor.shape + 1, own->first->shape, sizeof own->first->shape);
        }
        own->next = percl_safetensors_add(to, tensor);
    }
    return to->failed ? PERCL_OUT_OF_MEMORY(error)
                      : copy_models(&stacks,
                                    (percl_state_visit){job->engine, part, .writes = false}, error);
}

percl_status percl_save_checkpoint(const percl_job *job, percl_error *error) {
    PERCL_CLEARED_BY(percl_safetensors_clear) percl_safetensors to = {0};
    add_notes(&to, job);
    for (size_t a = 0; array_at(job, a).name; a++) {
        percl_add_array(&to, array_at(job, a));
    }
    percl_add_learners(&to, job);
    for (percl_state_part part = 0; part < PERCL_STATE_PARTS; part++) {
        PERCL_TRY(percl_uses_state(job, part) ? add_state(&to, job, part, error) : PERCL_OK);
    }
    /* The last tensor is the checksum of every byte before it. */
    percl_safetensors_add(
        &to, (percl_stored_tensor){"checksum", PERCL_U8, 1, .shape = {sizeof(uint32_t)}});
    void *bytes = NULL;
    size_t size = 0;
    PERCL_TRY(percl_safetensors_to_bytes(&to, &bytes, &size, error));
    PERCL_TRY(percl_arena_keep(&to.memory, bytes, free, error));
    const uint32_t sum = percl_checksum(0, bytes, size - sizeof sum);
    memcpy((char *)bytes + size - sizeof sum, &sum, sizeof sum);
    return percl_file_write(job->request.checkpoint, bytes, size, error);
}

/* Opening */

percl_status percl_checkpoint_open(const char *path, percl_checkpoint *file, percl_error *error) {
    size_t size = 0;
    PERCL_TRY(percl_file_read(path, &file->bytes, &size, error));
    PERCL_TRY(percl_safetensors_parse(file->bytes, size, &file->tensors, error));
    const char *version = percl_safetensors_note(&file->tensors, VERSION_KEY);
    if (!version) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "it is not a checkpoint; to start from a model, use --init");
    }
    if (strcmp(version, "1") != 0 && strcmp(version, "2") != 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "its format is version %s; use a newer percl",
                          version);
    }
    file->format = *version - '0';
    uint32_t sum = 0;
    memcpy(&sum, file->bytes + size - sizeof sum, sizeof sum);
    const bool whole = file->format == 1 ? percl_format1_is_whole(&file->tensors)
                                         : sum == percl_checksum(0, file->bytes, size - sizeof sum);
    return whole ? PERCL_OK
                 : PERCL_FAIL(error, PERCL_ERROR_DATA, "it is damaged: its checksum is wrong");
}

void percl_checkpoint_close(percl_checkpoint *file) {
    percl_safetensors_clear(&file->tensors);
    free(file->bytes);
}

static const char *given_note(const percl_checkpoint *file, const char *name) {
    return percl_safetensors_note(&file->tensors, join(given_prefixes[file->format], name).text);
}

static const char *setting_note(const percl_checkpoint *file, const char *name) {
    return percl_safetensors_note(&file->tensors, join(setting_prefixes[file->format], name).text);
}

bool percl_checkpoint_has_old_guesses(const char *path) {
    PERCL_CLEARED_BY(percl_checkpoint_close) percl_checkpoint file = {0};
    return path && percl_checkpoint_open(path, &file, NULL) == PERCL_OK &&
           !percl_safetensors_note(&file.tensors, NEW_GUESSES_KEY);
}

/* Files from release 0.2.0 and earlier do not say whether their run finished. It did if each of its
 * models has made all the epochs, or has stopped early. Format 1 has seven counters for each model,
 * and these two are its first and its last. */
static percl_status has_finished(const percl_checkpoint *file, bool *finished, percl_error *error) {
    const char *said = percl_safetensors_note(&file->tensors, FINISHED_KEY);
    if (said) {
        *finished = strcmp(said, "true") == 0;
        return PERCL_OK;
    }
    const char *chosen = setting_note(file, "epochs");
    const char *text = chosen ? chosen : given_note(file, "epochs");
    const uint64_t planned = text ? strtoull(text, NULL, 10) : percl_default_settings().epochs;
    const bool old = file->format == 1;
    const percl_stored_tensor *epochs =
        percl_safetensors_find(&file->tensors, old ? "counters" : "models.epochs");
    const percl_stored_tensor *stops =
        old ? epochs : percl_safetensors_find(&file->tensors, "models.stopped");
    if (!epochs || !stops || percl_stored_bytes(epochs) != percl_stored_bytes(stops)) {
        return PERCL_MISSHAPEN(error, "models.stopped");
    }
    const size_t stride = (old ? 7 : 1) * sizeof(uint64_t);
    *finished = true;
    for (size_t at = 0; at + stride <= percl_stored_bytes(epochs); at += stride) {
        uint64_t made = 0, stopped = 0;
        memcpy(&made, (const char *)epochs->data + at, sizeof made);
        memcpy(&stopped, (const char *)stops->data + at + stride - sizeof stopped, sizeof stopped);
        *finished &= stopped || made >= planned;
    }
    return PERCL_OK;
}

percl_status percl_check_new_checkpoint(const char *path, percl_error *error) {
    PERCL_TRY(percl_file_check_output(path, "checkpoint", error));
    if (!percl_write_would_replace(path)) {
        return PERCL_OK;
    }
    PERCL_CLEARED_BY(percl_checkpoint_close) percl_checkpoint file = {0};
    percl_error cause;
    bool finished = false;
    percl_status status = percl_checkpoint_open(path, &file, &cause);
    if (status == PERCL_OK) {
        status = has_finished(&file, &finished, &cause);
    }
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

/* Resuming */

static percl_status recall_settings(const void *context, const percl_facts *facts,
                                    const percl_setting_flags *fixed, percl_settings *settings,
                                    percl_error *error) {
    (void)facts;
    const percl_checkpoint *file = context;
    if (file->format == 1) {
        percl_format1_choose(fixed, settings, setting_note(file, "epochs") != NULL);
    } else {
        *settings = percl_default_settings();
    }
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        const char *text = setting_note(file, percl_setting_name(s));
        percl_error cause;
        if (text && percl_setting_parse(s, text, settings, &cause) != PERCL_OK) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "cannot resume: the checkpoint has --%s %.100s; use a newer percl",
                              percl_setting_name(s), text);
        }
    }
    return PERCL_OK;
}

static void recall_value(const percl_checkpoint *file, const char *name, size_t candidate,
                         double *value) {
    const percl_stored_tensor *tensor = percl_safetensors_find(&file->tensors, name);
    if (tensor && tensor->dtype == PERCL_F64 && candidate < percl_stored_count(tensor)) {
        memcpy(value, (const char *)tensor->data + candidate * sizeof *value, sizeof *value);
    }
}

#define RECALL_SWEPT(type, field, name)                                                            \
    recall_value(file, "candidates." #field, candidate, &recipe->field);

static void recall_recipe(const void *file, size_t candidate, percl_recipe *recipe) {
    PERCL_SWEPT_SETTINGS(RECALL_SWEPT)
}

static percl_status require(bool same, const char *cause, percl_error *error) {
    return same ? PERCL_OK : PERCL_FAIL(error, PERCL_ERROR_DATA, "%s, " START_AGAIN, cause);
}

static percl_status open_and_compare(const percl_job *job, percl_checkpoint *file,
                                     percl_error *error) {
    PERCL_TRY(percl_checkpoint_open(job->request.checkpoint, file, error));
    for (size_t i = 0; i < percl_option_count; i++) {
        char now[GIVEN_TEXT];
        spell_given(job, &percl_option_table[i], now);
        const char *name = percl_option_table[i].info.name;
        const char *then =
            percl_is_training_option(&percl_option_table[i]) ? given_note(file, name) : NULL;
        if (strcmp(then ? then : "", now) != 0) {
            return PERCL_FAIL(
                error, PERCL_ERROR_DATA,
                "--%s was %s then, and is %s now; give the same options, " START_AGAIN, name,
                then ? then : "not given", *now ? now : "not given");
        }
    }
    percl_fingerprint sums = job->fingerprint;
    PERCL_TRY(
        percl_read_array(&file->tensors, PERCL_FIELD_ARRAY("fingerprint.", &sums, data, 1), error));
    PERCL_TRY(
        percl_read_array(&file->tensors, PERCL_FIELD_ARRAY("fingerprint.", &sums, init, 1), error));
    PERCL_TRY(require(file->format == 1 ? percl_format1_has_data(&file->tensors, job->data)
                                        : sums.data == job->fingerprint.data,
                      "it was made from other data; give the same file and data options", error));
    return require(sums.init == job->fingerprint.init,
                   "it started from other weights or preprocessing; use the same --init", error);
}

static percl_status name_the_file(const percl_job *job, percl_status status,
                                  const percl_error *cause, percl_error *error) {
    return status == PERCL_OK ? PERCL_OK
                              : PERCL_FAIL(error, status, "cannot resume from %s: %s",
                                           job->request.checkpoint, cause->message);
}

percl_status percl_begin_resume(const percl_job *job, percl_checkpoint *file, percl_preset *preset,
                                percl_error *error) {
    percl_error cause;
    PERCL_TRY(name_the_file(job, open_and_compare(job, file, &cause), &cause, error));
    *preset = (percl_preset){recall_settings, recall_recipe, file,
                             .without_dates = preset->without_dates};
    if (file->format == 1) {
        preset->without_dates = preset->first_release = true;
        preset->adjust = job->request.preset == PERCL_PRESET_AUTO ? percl_format1_adjust : NULL;
    }
    return PERCL_OK;
}

/* The caller frees the note, which is NULL if the file is, or has none. */
static percl_status read_tuning_note(const percl_checkpoint *file, json_t **note,
                                     percl_error *error) {
    const char *text = file ? percl_safetensors_note(&file->tensors, TUNING_KEY) : NULL;
    return text && percl_parse_json(text, strlen(text), note, NULL) == PERCL_ERROR_MEMORY
               ? PERCL_OUT_OF_MEMORY(error)
               : PERCL_OK;
}

percl_status percl_device_of_run(const percl_checkpoint *file, percl_device *first,
                                 percl_device *second, percl_device **device, percl_error *error) {
    json_auto_t *note = NULL;
    PERCL_TRY(read_tuning_note(file, &note, error));
    *device = percl_tuning_is_for(first, note)    ? first
              : percl_tuning_is_for(second, note) ? second
                                                  : NULL;
    return PERCL_OK;
}

percl_status percl_tuning_for_run(const percl_checkpoint *file, percl_device *device,
                                  percl_tuning *tuning, percl_error *error) {
    json_auto_t *note = NULL;
    PERCL_TRY(percl_load_tuning(device, error));
    PERCL_TRY(read_tuning_note(file, &note, error));
    if (!file || (note && !percl_tuning_is_for(device, note))) {
        *tuning = percl_device_tuning(device);
    } else if (!percl_tuning_from_json(device, note, tuning)) {
        *tuning = percl_default_tuning(device);
    }
    return PERCL_OK;
}

static percl_status read_state(const percl_checkpoint *file, const percl_job *job,
                               percl_state_part part, percl_error *error) {
    if (file->format == 1) {
        return percl_format1_read_state(&file->tensors, job->engine, part, error);
    }
    PERCL_SCRATCH(scratch);
    stack_list stacks = {0};
    PERCL_TRY(list_stacks(&scratch, job, &stacks, error));
    for (stack *own = stacks.at; own < stacks.at + stacks.count; own++) {
        const key name = join(part_prefixes[part], own->first->name);
        const percl_stored_tensor *tensor = percl_safetensors_find(&file->tensors, name.text);
        if (!tensor || tensor->dtype != PERCL_F32 || percl_stored_count(tensor) != own->count) {
            return PERCL_MISSHAPEN(error, name.text);
        }
        own->next = (unsigned char *)tensor->data;
    }
    return copy_models(&stacks, (percl_state_visit){job->engine, part, .writes = true}, error);
}

static percl_status restore(percl_job *job, const percl_checkpoint *file, percl_error *error) {
    const bool old = file->format == 1;
    percl_fingerprint sums = job->fingerprint;
    PERCL_TRY(percl_read_array(&file->tensors,
                               PERCL_FIELD_ARRAY("fingerprint.", &sums, settings, 1), error));
    PERCL_TRY(require(old ? percl_format1_has_settings(&file->tensors, job)
                          : sums.settings == job->fingerprint.settings,
                      "it was made with other settings; use the same options and --init", error));
    PERCL_TRY(old ? percl_format1_read_history(&file->tensors, job, error) : PERCL_OK);
    for (size_t a = 0; !old && array_at(job, a).name; a++) {
        PERCL_TRY(percl_read_array(&file->tensors, array_at(job, a), error));
    }
    if (job->history.step > job->round.plan.epochs * percl_plan_batches(&job->round.plan)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "it is damaged: its step is past the end");
    }
    for (size_t m = 0; m < job->round.plan.model_count; m++) {
        job->history.active[m] = !job->history.records[m].stopped;
    }
    for (percl_state_part part = 0; part < PERCL_STATE_PARTS; part++) {
        PERCL_TRY(percl_uses_state(job, part) ? read_state(file, job, part, error) : PERCL_OK);
    }
    return PERCL_OK;
}

percl_status percl_recall_learners(percl_job *job, const percl_checkpoint *file,
                                   percl_error *error) {
    percl_error cause;
    return name_the_file(job, percl_read_learners(&file->tensors, job, &cause), &cause, error);
}

percl_status percl_finish_resume(percl_job *job, const percl_checkpoint *file, percl_error *error) {
    percl_error cause;
    return name_the_file(job, restore(job, file, &cause), &cause, error);
}
