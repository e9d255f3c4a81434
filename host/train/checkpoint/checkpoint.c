/* A checkpoint is a safetensors file. Its notes hold the options and settings, its arrays of
 * numbers hold the history, and its other tensors hold the engine's state. */
#include "train/checkpoint/checkpoint.h"

#include "backend/engines/tuning.h"
#include "base/checksum.h"
#include "base/os/file.h"
#include "base/sizes.h"
#include "base/text.h"
#include "train/state.h"

#include <string.h>

#define START_AGAIN "or delete the checkpoint to start again"

static const char VERSION_KEY[] = "percl_checkpoint";
static const char TUNING_KEY[] = "run.tuning";
static const char NEW_GUESSES_KEY[] = "run.new-guesses";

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

/* Numbers in memory: `rows` runs of `width` values, which start `stride` bytes apart. One field of
 * a list of structs is such an array. The file holds real numbers as F64, and the rest as U64. */
typedef struct {
    const char *name;
    percl_dtype dtype;
    void *first;
    size_t size; /* of a value in memory */
    size_t rows, width, stride;
} array;

#define DTYPE_OF(value) _Generic(value, double : PERCL_F64, float : PERCL_F64, default : PERCL_U64)
#define ARRAY(name, first, rows, width, stride)                                                    \
    ((array){name, DTYPE_OF(*(first)), first, sizeof *(first), rows, width, stride})
#define FIELD(prefix, list, field, count)                                                          \
    ARRAY("" prefix #field, &(list)->field, count, 1, sizeof *(list))

/* Copies between an array and its 8-byte values in the file, which may be unaligned. Whole numbers
 * are little-endian, so a narrow one is just the first bytes of a wide one. */
static void copy_array(array values, unsigned char *stored, bool saving) {
    const bool is_float = values.dtype == PERCL_F64 && values.size == sizeof(float);
    for (size_t i = 0; i < values.rows * values.width; i++, stored += sizeof(uint64_t)) {
        void *own = (char *)values.first + i / values.width * values.stride +
                    i % values.width * values.size;
        double real = 0;
        if (saving && is_float) {
            real = *(float *)own;
            memcpy(stored, &real, sizeof real);
        } else if (saving) {
            memcpy(stored, own, values.size);
        } else if (is_float) {
            memcpy(&real, stored, sizeof real);
            *(float *)own = (float)real;
        } else if (values.size == sizeof(bool)) {
            *(bool *)own = *stored != 0;
        } else {
            memcpy(own, stored, values.size);
        }
    }
}

/* The arrays that hold a job's history. The name is NULL past the last. */
static array history_array(const percl_job *job, size_t index) {
    const percl_history *history = &job->history;
    const percl_leave_one_out *left = &job->leave_one_out;
    const size_t models = job->plan.model_count, slots = job->candidates.count * left->slots;
#define RECORD(field) FIELD("models.", history->records, field, models)
#define TALLY(field) FIELD("tallies.", history->tallies, field, models)
#define CURVE(name, curve)                                                                         \
    ARRAY("curves." name, percl_curve(history, 0, curve), job->candidates.count, history->points,  \
          sizeof(double) * PERCL_CURVES * history->points)
    const array arrays[] = {
        ARRAY("step", (uint64_t *)&history->step, 1, 1, 0),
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
        ARRAY("leave_one_out.epochs", (uint64_t *)&left->epochs, 1, 1, 0),
        ARRAY("leave_one_out.z", left->z, slots * job->setup.outputs, 1, sizeof(float)),
        ARRAY("leave_one_out.others_loss", left->others_loss, slots, 1, sizeof(double)),
        {0}};
    return arrays[index];
}

static bool uses(const percl_job *job, percl_state_part part) {
    const percl_settings *settings = &job->setup.settings;
    const bool pocket = settings->algorithm == PERCL_POCKET;
    const size_t moments =
        settings->algorithm == PERCL_BACKPROP ? percl_optimizers[settings->optimizer].moments : 0;
    const bool used[PERCL_STATE_PARTS] = {[PERCL_STATE_WEIGHTS] = true,
                                          [PERCL_STATE_MOMENT1] = pocket || moments >= 1,
                                          [PERCL_STATE_MOMENT2] = pocket || moments >= 2,
                                          [PERCL_STATE_BEST] = pocket || job->plan.keeps_best};
    return used[part];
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
    const percl_plan *plan;
    bool saving;
    size_t count;
    stack at[];
} stack_list;

/* Returns the place for a new stack if there is none of the tensor's name. */
static stack *find_stack(stack_list *stacks, const percl_tensor *tensor) {
    size_t s = 0;
    while (s < stacks->count && strcmp(stacks->at[s].first->name, tensor->name) != 0) {
        s++;
    }
    return &stacks->at[s];
}

/* The caller frees the list, which is NULL when out of memory. */
static stack_list *list_stacks(const percl_job *job, bool saving) {
    size_t most = 0;
    for (size_t n = 0; n < job->candidates.network_count; n++) {
        most += job->candidates.networks[n].padded->tensor_count;
    }
    stack_list *stacks = percl_allocate(1, sizeof *stacks + most * sizeof(stack));
    if (!stacks) {
        return NULL;
    }
    stacks->plan = &job->plan;
    stacks->saving = saving;
    for (size_t m = 0; m < job->plan.model_count; m++) {
        const percl_network *network = job->recipes[m].network;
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
    return stacks;
}

/* Copies one model's tensors to or from their stacks. */
static void copy_model(void *context, size_t model, float *values) {
    stack_list *stacks = context;
    const percl_network *network = stacks->plan->models[model].network;
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t];
        stack *own = find_stack(stacks, tensor);
        const size_t bytes = tensor->count * sizeof *values;
        if (stacks->saving) {
            memcpy(own->next, values + tensor->offset, bytes);
        } else {
            memcpy(values + tensor->offset, own->next, bytes);
        }
        own->next += bytes;
    }
}

/* Saving */

/* A tensor's values, which must last until the file is written. */
typedef struct block {
    struct block *next;
    unsigned char values[];
} block;

typedef struct {
    percl_tensor_writer *tensors;
    block *blocks;
    bool out_of_memory;
} writer;

/* Adds a tensor, and returns zeroed room for its values, or NULL. */
static unsigned char *add_tensor(writer *to, percl_stored_tensor tensor) {
    block *made = percl_allocate(1, percl_plus(sizeof *made, percl_stored_bytes(&tensor)));
    if (!made) {
        to->out_of_memory = true;
        return NULL;
    }
    made->next = to->blocks;
    to->blocks = made;
    tensor.data = made->values;
    percl_tensor_writer_add(to->tensors, tensor);
    return made->values;
}

static void add_array(writer *to, array values) {
    unsigned char *stored =
        add_tensor(to, (percl_stored_tensor){values.name, values.dtype, values.width == 1 ? 1 : 2,
                                             .shape = {values.rows, values.width}});
    if (stored) {
        copy_array(values, stored, true);
    }
}

#define ADD_SWEPT(type, field, name)                                                               \
    add_array(to, FIELD("candidates.", job->candidates.points, field, job->candidates.count));

static void add_settings(writer *to, const percl_job *job) {
    char text[PERCL_SETTING_TEXT];
    const char *name = NULL;
    percl_tensor_writer_note(to->tensors, VERSION_KEY, "2");
    for (size_t i = 0; (name = percl_spell_given(&job->request, i, text)); i++) {
        if (*text) {
            percl_tensor_writer_note(to->tensors, join(given_prefixes[2], name).text, text);
        }
    }
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        if (percl_setting_spell(s, &job->setup.settings, text)) {
            percl_tensor_writer_note(to->tensors,
                                     join(setting_prefixes[2], percl_setting_name(s)).text, text);
        }
    }
    if (!job->data->schema.old_guesses) {
        percl_tensor_writer_note(to->tensors, NEW_GUESSES_KEY, "true");
    }
    char *tuning = percl_tuning_text(percl_tuning_to_json(job->device, &job->tuning), JSON_COMPACT);
    to->out_of_memory |= !tuning;
    percl_tensor_writer_note(to->tensors, TUNING_KEY, tuning ? tuning : "");
    free(tuning);
    PERCL_SWEPT_SETTINGS(ADD_SWEPT)
    percl_fingerprint sums = job->fingerprint;
    add_array(to, FIELD("fingerprint.", &sums, data, 1));
    add_array(to, FIELD("fingerprint.", &sums, init, 1));
    add_array(to, FIELD("fingerprint.", &sums, settings, 1));
}

static percl_status add_state(writer *to, const percl_job *job, percl_state_part part,
                              percl_error *error) {
    stack_list *stacks = list_stacks(job, true);
    for (size_t s = 0; stacks && s < stacks->count; s++) {
        stack *own = &stacks->at[s];
        const key name = join(part_prefixes[part], own->first->name);
        percl_stored_tensor tensor = {name.text, PERCL_F32, 1, {own->count}, NULL};
        if (own->alike) {
            tensor.rank += own->first->rank;
            tensor.shape[0] = own->models;
            memcpy(tensor.shape + 1, own->first->shape, sizeof own->first->shape);
        }
        own->next = add_tensor(to, tensor);
    }
    const percl_status status = stacks && !to->out_of_memory
                                    ? percl_read_state(job->engine, part, copy_model, stacks, error)
                                    : PERCL_OUT_OF_MEMORY(error);
    free(stacks);
    return status;
}

percl_status percl_save_checkpoint(const percl_job *job, percl_error *error) {
    writer to = {.tensors = percl_tensor_writer_create()};
    add_settings(&to, job);
    for (size_t a = 0; history_array(job, a).name; a++) {
        add_array(&to, history_array(job, a));
    }
    /* Every run has weights, so add_state also reports a lack of memory before it. */
    percl_status status = PERCL_OK;
    for (percl_state_part part = 0; status == PERCL_OK && part < PERCL_STATE_PARTS; part++) {
        status = uses(job, part) ? add_state(&to, job, part, error) : PERCL_OK;
    }
    /* The last tensor is the checksum of every byte before it. */
    uint32_t sum = 0;
    percl_tensor_writer_add(to.tensors,
                            (percl_stored_tensor){"checksum", PERCL_U8, 1, {sizeof sum}, &sum});
    void *bytes = NULL;
    size_t size = 0;
    const percl_status joined =
        percl_tensor_writer_finish(to.tensors, &bytes, &size, status ? NULL : error);
    status = status ? status : joined;
    if (status == PERCL_OK) {
        sum = percl_checksum(0, bytes, size - sizeof sum);
        memcpy((char *)bytes + size - sizeof sum, &sum, sizeof sum);
        status = percl_file_write(job->request.checkpoint, bytes, size, error);
    }
    free(bytes);
    while (to.blocks) {
        block *next = to.blocks->next;
        free(to.blocks);
        to.blocks = next;
    }
    return status;
}

/* Opening */

percl_status percl_checkpoint_open(const char *path, percl_checkpoint **file, percl_error *error) {
    percl_checkpoint *self = *file = percl_allocate(1, sizeof **file);
    if (!self) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    size_t size = 0;
    PERCL_TRY(percl_file_read(path, &self->bytes, &size, error));
    PERCL_TRY(percl_safetensors_parse(self->bytes, size, &self->tensors, error));
    const char *version = percl_safetensors_note(self->tensors, VERSION_KEY);
    if (!version) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "it is not a checkpoint; to start from a model, use --init");
    }
    if (strcmp(version, "1") != 0 && strcmp(version, "2") != 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "its format is version %s; use a newer percl",
                          version);
    }
    self->format = *version - '0';
    uint32_t sum = 0;
    memcpy(&sum, self->bytes + size - sizeof sum, sizeof sum);
    const bool whole = self->format == 1 ? percl_format1_is_whole(self->tensors)
                                         : sum == percl_checksum(0, self->bytes, size - sizeof sum);
    return whole ? PERCL_OK
                 : PERCL_FAIL(error, PERCL_ERROR_DATA, "it is damaged: its checksum is wrong");
}

void percl_checkpoint_close(percl_checkpoint *file) {
    if (file) {
        percl_safetensors_free(file->tensors);
        free(file->bytes);
        free(file);
    }
}

static const char *given_note(const percl_checkpoint *file, const char *name) {
    return percl_safetensors_note(file->tensors, join(given_prefixes[file->format], name).text);
}

static const char *setting_note(const percl_checkpoint *file, const char *name) {
    return percl_safetensors_note(file->tensors, join(setting_prefixes[file->format], name).text);
}

/* Leaves alone an array that the file lacks, so that later releases may add some. */
static percl_status read_array(const percl_checkpoint *file, array values, percl_error *error) {
    const percl_stored_tensor *tensor = percl_safetensors_find(file->tensors, values.name);
    if (!tensor) {
        return PERCL_OK;
    }
    if (tensor->dtype != values.dtype || percl_stored_count(tensor) != values.rows * values.width) {
        return PERCL_MISSHAPEN(error, values.name);
    }
    copy_array(values, (unsigned char *)tensor->data, false);
    return PERCL_OK;
}

bool percl_checkpoint_has_old_guesses(const char *path) {
    percl_checkpoint *file = NULL;
    const bool old = path && percl_checkpoint_open(path, &file, NULL) == PERCL_OK &&
                     !percl_safetensors_note(file->tensors, NEW_GUESSES_KEY);
    percl_checkpoint_close(file);
    return old;
}

/* A run has finished when each of its models has made all the epochs, or has stopped early. Format
 * 1 has seven counters for each model, and these two are its first and its last. */
static percl_status has_finished(const percl_checkpoint *file, bool *finished, percl_error *error) {
    const char *chosen = setting_note(file, "epochs");
    const char *text = chosen ? chosen : given_note(file, "epochs");
    const uint64_t planned = text ? strtoull(text, NULL, 10) : percl_default_settings().epochs;
    const bool old = file->format == 1;
    const percl_stored_tensor *epochs =
        percl_safetensors_find(file->tensors, old ? "counters" : "models.epochs");
    const percl_stored_tensor *stops =
        old ? epochs : percl_safetensors_find(file->tensors, "models.stopped");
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
    percl_checkpoint *file = NULL;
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
    const percl_stored_tensor *tensor = percl_safetensors_find(file->tensors, name);
    if (tensor && tensor->dtype == PERCL_F64 && candidate < percl_stored_count(tensor)) {
        memcpy(value, (const char *)tensor->data + candidate * sizeof *value, sizeof *value);
    }
}

#define RECALL_SWEPT(type, field, name)                                                            \
    recall_value(file, "candidates." #field, candidate, &point->field);

static void recall_point(const void *file, const percl_settings *settings, size_t candidate,
                         const percl_hidden *hidden, percl_grid_point *point) {
    (void)settings, (void)hidden;
    PERCL_SWEPT_SETTINGS(RECALL_SWEPT)
}

static percl_status require(bool same, const char *cause, percl_error *error) {
    return same ? PERCL_OK : PERCL_FAIL(error, PERCL_ERROR_DATA, "%s, " START_AGAIN, cause);
}

static percl_status open_and_compare(const percl_job *job, percl_checkpoint **opened,
                                     percl_error *error) {
    PERCL_TRY(percl_checkpoint_open(job->request.checkpoint, opened, error));
    const percl_checkpoint *file = *opened;
    char now[PERCL_GIVEN_TEXT];
    const char *name = NULL;
    for (size_t i = 0; (name = percl_spell_given(&job->request, i, now)); i++) {
        const char *then = given_note(file, name);
        if (strcmp(then ? then : "", now) != 0) {
            return PERCL_FAIL(
                error, PERCL_ERROR_DATA,
                "--%s was %s then, and is %s now; give the same options, " START_AGAIN, name,
                then ? then : "not given", *now ? now : "not given");
        }
    }
    percl_fingerprint sums = job->fingerprint;
    PERCL_TRY(read_array(file, FIELD("fingerprint.", &sums, data, 1), error));
    PERCL_TRY(read_array(file, FIELD("fingerprint.", &sums, init, 1), error));
    PERCL_TRY(require(file->format == 1 ? percl_format1_has_data(file->tensors, job->data)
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

percl_status percl_begin_resume(const percl_job *job, percl_checkpoint **file, percl_preset *preset,
                                percl_error *error) {
    percl_error cause;
    PERCL_TRY(name_the_file(job, open_and_compare(job, file, &cause), &cause, error));
    *preset = (percl_preset){recall_settings, recall_point, *file,
                             .without_dates = preset->without_dates};
    if ((*file)->format == 1) {
        preset->without_dates = preset->first_release = true;
        preset->adjust = job->request.preset == PERCL_PRESET_AUTO ? percl_format1_adjust : NULL;
    }
    return PERCL_OK;
}

percl_status percl_tuning_for_run(const percl_checkpoint *file, percl_device *device,
                                  percl_tuning *tuning, percl_error *error) {
    PERCL_TRY(percl_load_tuning(device, error));
    const char *text = file ? percl_safetensors_note(file->tensors, TUNING_KEY) : NULL;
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

static percl_status read_state(const percl_checkpoint *file, const percl_job *job,
                               percl_state_part part, percl_error *error) {
    if (file->format == 1) {
        return percl_format1_read_state(file->tensors, job->engine, part, error);
    }
    stack_list *stacks = list_stacks(job, false);
    percl_status status = stacks ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    for (size_t s = 0; status == PERCL_OK && s < stacks->count; s++) {
        stack *own = &stacks->at[s];
        const key name = join(part_prefixes[part], own->first->name);
        const percl_stored_tensor *tensor = percl_safetensors_find(file->tensors, name.text);
        if (tensor && tensor->dtype == PERCL_F32 && percl_stored_count(tensor) == own->count) {
            own->next = (unsigned char *)tensor->data;
        } else {
            status = PERCL_MISSHAPEN(error, name.text);
        }
    }
    if (status == PERCL_OK) {
        status = percl_write_state(job->engine, part, copy_model, stacks, error);
    }
    free(stacks);
    return status;
}

static percl_status restore(percl_job *job, const percl_checkpoint *file, percl_error *error) {
    const bool old = file->format == 1;
    percl_fingerprint sums = job->fingerprint;
    PERCL_TRY(read_array(file, FIELD("fingerprint.", &sums, settings, 1), error));
    PERCL_TRY(require(old ? percl_format1_has_settings(file->tensors, job)
                          : sums.settings == job->fingerprint.settings,
                      "it was made with other settings; use the same options and --init", error));
    PERCL_TRY(old ? percl_format1_read_history(file->tensors, job, error) : PERCL_OK);
    for (size_t a = 0; !old && history_array(job, a).name; a++) {
        PERCL_TRY(read_array(file, history_array(job, a), error));
    }
    if (job->history.step > job->plan.epochs * percl_plan_batches(&job->plan)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "it is damaged: its step is past the end");
    }
    for (size_t m = 0; m < job->plan.model_count; m++) {
        job->history.active[m] = !job->history.records[m].stopped;
    }
    for (percl_state_part part = 0; part < PERCL_STATE_PARTS; part++) {
        PERCL_TRY(uses(job, part) ? read_state(file, job, part, error) : PERCL_OK);
    }
    return PERCL_OK;
}

percl_status percl_finish_resume(percl_job *job, const percl_checkpoint *file, percl_error *error) {
    percl_error cause;
    return name_the_file(job, restore(job, file, &cause), &cause, error);
}
