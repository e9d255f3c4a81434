#include "train/checkpoint.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "options/options.h"
#include "os/file.h"
#include "train/fingerprint1.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

static const char VERSION_KEY[] = "percl_checkpoint";
static const char VERSION[] = "1";

static uint32_t checksum(uint32_t sum, const void *bytes, size_t size) {
    return bytes ? (uint32_t)crc32_z(sum, bytes, size) : sum;
}

uint32_t percl_job_fingerprint(const percl_job *job) {
    const percl_encoding encoding = percl_encoder_about(job->layout.parts[0].encoder).encoding;
    uint32_t sum = percl_fingerprint1_shared(&job->settings, encoding);
    for (size_t c = 0; c < job->settings.candidates; c++) {
        sum = percl_fingerprint1_candidate(sum, &job->settings, &job->candidates[c].recipe);
    }
    return sum + job->settings.architecture.embedding;
}

const char *percl_checkpoint_path(const percl_job *job) {
    return percl_options_text(job->options, "checkpoint", 0);
}

static bool writes(const percl_job *job) {
    return percl_checkpoint_path(job) && (!job->ranks || job->ranks->rank == 0);
}

percl_status percl_checkpoint_check_path(const percl_job *job, percl_error *error) {
    return writes(job) ? percl_file_check(percl_checkpoint_path(job), error) : PERCL_OK;
}

static bool shapes_training(const char *option) {
    return strncmp(option, "checkpoint", strlen("checkpoint")) != 0 &&
           strcmp(option, "resume") != 0;
}

/* The values that the user gave, with one spelling for each number; the fingerprint covers any that
 * do not fit. */
typedef struct {
    char text[512];
} spelling;

static spelling spell(const percl_options *options, const char *name) {
    spelling values = {""};
    for (size_t i = 0; i < percl_options_count(options, name); i++) {
        const size_t used = strlen(values.text);
        const double number = percl_options_number(options, name, i);
        char digits[32];
        percl_format(digits, sizeof digits, "%.15g", number);
        const char *value = isnan(number) ? percl_options_text(options, name, i) : digits;
        if (used + strlen(value) + 2 < sizeof values.text) {
            percl_format(values.text + used, sizeof values.text - used, "%s%s", i ? " " : "",
                         value);
        }
    }
    return values;
}

static spelling choice_key(const percl_option *option) {
    spelling key;
    percl_format(key.text, sizeof key.text, "auto.%s", option->info.name);
    return key;
}

enum { STEP, DATA, PLAN, CHECKSUM, HEADER_FIELDS };
enum { BLOCKS = 6 };

/* The file's tensors, and where each lies in memory. */
typedef struct {
    uint64_t header[HEADER_FIELDS];
    float *state; /* for each model, each part of its state */
    struct {
        const char *name;
        percl_dtype dtype;
        size_t element, bytes;
        void *data;
    } blocks[BLOCKS];
} contents;

static percl_status list_contents(percl_job *job, contents *all, percl_error *error) {
    const size_t models = job->plan.model_count;
    const size_t points = job->settings.candidates * PERCL_CURVES * job->points;
    size_t values = 0;
    for (size_t m = 0; m < models; m++) {
        values += PERCL_STATE_PARTS * job->recipes[m].network->parameters;
    }
    float *state = percl_allocate(values, sizeof *state);
    *all = (contents){
        .header = {job->step, job->fingerprint, percl_job_fingerprint(job)},
        .state = state,
        .blocks = {{"header", PERCL_U64, 8, sizeof all->header, all->header},
                   {"counters", PERCL_U64, 8, models * sizeof *job->counters, job->counters},
                   {"losses", PERCL_F64, 8, models * sizeof *job->losses, job->losses},
                   {"curves", PERCL_F64, 8, points * sizeof *job->curves, job->curves},
                   {"state", PERCL_F32, 4, values * sizeof *state, state},
                   {"tallies", PERCL_U8, 1, models * sizeof *job->tallies, job->tallies}},
    };
    return state ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

static uint32_t contents_checksum(const contents *all) {
    uint32_t sum = checksum(0, all->header, CHECKSUM * sizeof *all->header);
    for (size_t b = 1; b < BLOCKS; b++) {
        sum = checksum(sum, all->blocks[b].data, all->blocks[b].bytes);
    }
    return sum;
}

static bool uses(const percl_job *job, percl_state_part part) {
    const bool pocket = job->settings.algorithm == PERCL_POCKET;
    const bool backprop = job->settings.algorithm == PERCL_BACKPROP;
    const bool used[] = {true, pocket || backprop,
                         pocket || (backprop && job->settings.base.optimizer == PERCL_ADAM),
                         pocket || percl_job_keeps_best(job)};
    return used[part];
}

static percl_status move_state(percl_job *job, float *state, bool to_engine, percl_error *error) {
    percl_engine *engine = job->engine;
    for (size_t m = 0; m < job->plan.model_count; m++) {
        for (percl_state_part part = 0; part < PERCL_STATE_PARTS; part++) {
            if (uses(job, part)) {
                PERCL_TRY(to_engine ? engine->ops->write(engine, percl_one(m), part, state, error)
                                    : engine->ops->read(engine, percl_one(m), part, state, error));
            }
            state += job->recipes[m].network->parameters;
        }
    }
    return PERCL_OK;
}

static percl_status serialise(const percl_job *job, const contents *all, void **bytes, size_t *size,
                              percl_error *error) {
    percl_tensor_writer *writer = percl_tensor_writer_create();
    percl_tensor_writer_note(writer, VERSION_KEY, VERSION);
    for (const percl_option *option = percl_training_options; option->info.name; option++) {
        const spelling values = spell(job->options, option->info.name);
        if (shapes_training(option->info.name) && values.text[0]) {
            percl_tensor_writer_note(writer, option->info.name, values.text);
        }
        if (percl_options_count(job->choices, option->info.name) > 0) {
            percl_tensor_writer_note(writer, choice_key(option).text,
                                     percl_options_text(job->choices, option->info.name, 0));
        }
    }
    for (size_t b = 0; b < BLOCKS; b++) {
        percl_tensor_writer_add(
            writer, (percl_stored_tensor){.name = all->blocks[b].name,
                                          .dtype = all->blocks[b].dtype,
                                          .rank = 1,
                                          .shape = {all->blocks[b].bytes / all->blocks[b].element},
                                          .data = all->blocks[b].data});
    }
    return percl_tensor_writer_finish(writer, bytes, size, error);
}

percl_status percl_checkpoint_write(percl_job *job, percl_error *error) {
    if (!writes(job)) {
        return PERCL_OK;
    }
    contents all;
    void *bytes = NULL;
    size_t size = 0;
    percl_status status = list_contents(job, &all, error);
    if (status == PERCL_OK) {
        status = move_state(job, all.state, false, error);
    }
    if (status == PERCL_OK) {
        all.header[CHECKSUM] = contents_checksum(&all);
        status = serialise(job, &all, &bytes, &size, error);
    }
    if (status == PERCL_OK) {
        status = percl_file_write(percl_checkpoint_path(job), bytes, size, error);
    }
    free(bytes);
    free(all.state);
    return status;
}

static percl_status recall_options(percl_job *job, const percl_safetensors *file,
                                   percl_error *error) {
    const char *version = percl_safetensors_note(file, VERSION_KEY);
    if (!version) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "it is not a checkpoint; to start from a model, use --init");
    }
    if (strcmp(version, VERSION) != 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "its format is version %s; use a newer percl",
                          version);
    }
    for (const percl_option *option = percl_training_options; option->info.name; option++) {
        const char *name = option->info.name;
        const char *then = percl_safetensors_note(file, name);
        const spelling now = spell(job->options, name);
        if (shapes_training(name) && strcmp(then ? then : "", now.text) != 0) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "--%s was %s then, and is %s now; give the same options, or leave "
                              "out --resume to start again",
                              name, then ? then : "not given", *now.text ? now.text : "not given");
        }
        PERCL_TRY(percl_options_set(job->choices, name,
                                    percl_safetensors_note(file, choice_key(option).text), error));
    }
    return PERCL_OK;
}

static percl_status read_block(const percl_safetensors *file, const contents *all, size_t b,
                               percl_error *error) {
    const percl_stored_tensor *tensor = percl_safetensors_find(file, all->blocks[b].name);
    if (!tensor || tensor->dtype != all->blocks[b].dtype ||
        percl_stored_count(tensor) != all->blocks[b].bytes / all->blocks[b].element) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "it is damaged: \"%s\" is missing or misshapen",
                          all->blocks[b].name);
    }
    memcpy(all->blocks[b].data, tensor->data, all->blocks[b].bytes);
    return PERCL_OK;
}

static percl_status restore(percl_job *job, const percl_safetensors *file, contents *all,
                            percl_error *error) {
    PERCL_TRY(read_block(file, all, 0, error));
    if (all->header[DATA] != job->fingerprint) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "it was made from other data; give the same file and data options, or "
                          "leave out --resume to start again");
    }
    if (all->header[PLAN] != percl_job_fingerprint(job)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "it was made with other settings; use the same --init, or leave out "
                          "--resume to start again");
    }
    for (size_t b = 1; b < BLOCKS; b++) {
        PERCL_TRY(read_block(file, all, b, error));
    }
    if (all->header[CHECKSUM] != contents_checksum(all) ||
        all->header[STEP] > job->plan.epochs * percl_plan_batches(&job->plan)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "it is damaged: its checksum is wrong");
    }
    job->step = all->header[STEP];
    for (size_t m = 0; m < job->plan.model_count; m++) {
        job->active[m] = !job->counters[m].stopped;
    }
    return move_state(job, all->state, true, error);
}

static percl_status explain(const percl_job *job, percl_status status, const percl_error *cause,
                            percl_error *error) {
    if (status != PERCL_OK) {
        percl_set_message(error, "cannot resume from %s: %s", percl_checkpoint_path(job),
                          cause->message);
    }
    return status;
}

percl_status percl_checkpoint_open(percl_job *job, percl_checkpoint *saved, percl_error *error) {
    const char *path = percl_checkpoint_path(job);
    *saved = (percl_checkpoint){0};
    if (!path || !percl_file_exists(path)) {
        return PERCL_OK;
    }
    size_t size = 0;
    PERCL_TRY(percl_file_read(path, &saved->bytes, &size, error));
    percl_error cause;
    percl_status status = percl_safetensors_parse(saved->bytes, size, &saved->file, &cause);
    if (percl_options_choice(job->options, "resume") != 1) {
        const bool model = status == PERCL_OK && !percl_safetensors_note(saved->file, VERSION_KEY);
        percl_checkpoint_close(saved);
        *saved = (percl_checkpoint){0};
        return model
                   ? PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                                "--checkpoint would replace the model %s; name another file", path)
                   : PERCL_OK;
    }
    if (status == PERCL_OK) {
        status = recall_options(job, saved->file, &cause);
    }
    return explain(job, status, &cause, error);
}

void percl_checkpoint_close(percl_checkpoint *saved) {
    percl_safetensors_free(saved->file);
    free(saved->bytes);
}

percl_status percl_checkpoint_resume(percl_job *job, const percl_checkpoint *saved,
                                     percl_error *error) {
    if (!saved->file) {
        return PERCL_OK;
    }
    percl_error cause;
    contents all;
    percl_status status = list_contents(job, &all, &cause);
    float *const state = all.state;
    if (status == PERCL_OK) {
        status = restore(job, saved->file, &all, &cause);
    }
    free(state);
    return explain(job, status, &cause, error);
}
