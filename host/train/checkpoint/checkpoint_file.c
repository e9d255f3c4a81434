#include "train/checkpoint/checkpoint_file.h"

#include "base/checksum.h"
#include "base/os/file.h"
#include "base/sizes.h"
#include "base/text.h"
#include "train/checkpoint/checkpoint1.h"

#include <string.h>

static const char VERSION_KEY[] = "percl_checkpoint";

static const char *const note_prefixes[][PERCL_NOTE_GROUPS] = {
    [1] = {"", "auto.", "run."},
    [2] = {"given.", "settings.", "run."},
};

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

/* An array as the file holds it: real numbers as F64, and the rest as U64. */
static percl_checkpoint_array stored_array(const percl_checkpoint_array *array,
                                           const void *values) {
    const percl_value_type type = percl_is_real(array->type) ? PERCL_VALUE_DOUBLE : PERCL_VALUE_U64;
    return (percl_checkpoint_array){array->name, type,         (void *)values,
                                    array->rows, array->width, array->width * sizeof(uint64_t)};
}

static percl_dtype dtype_of(const percl_checkpoint_array *array) {
    return percl_is_real(array->type) ? PERCL_F64 : PERCL_U64;
}

/* Memory that must last until the file is written. */
typedef struct block {
    struct block *next;
    uint64_t values[];
} block;

struct percl_checkpoint_writer {
    percl_tensor_writer *tensors;
    block *blocks;
    percl_stored_state *states[PERCL_STATE_PARTS];
    bool failed;
};

percl_checkpoint_writer *percl_checkpoint_writer_create(void) {
    percl_checkpoint_writer *writer = percl_allocate(1, sizeof *writer);
    if (writer) {
        writer->tensors = percl_tensor_writer_create();
        percl_tensor_writer_note(writer->tensors, VERSION_KEY, "2");
    }
    return writer;
}

/* Adds a tensor, and returns room for its values, or NULL. */
static void *add_tensor(percl_checkpoint_writer *writer, percl_stored_tensor tensor, size_t size) {
    const size_t bytes = percl_times(percl_stored_count(&tensor), size);
    block *made = percl_allocate(1, percl_plus(sizeof *made, bytes));
    if (!made) {
        writer->failed = true;
        return NULL;
    }
    made->next = writer->blocks;
    writer->blocks = made;
    tensor.data = made->values;
    percl_tensor_writer_add(writer->tensors, tensor);
    return made->values;
}

void percl_checkpoint_add_note(percl_checkpoint_writer *writer, percl_note_group group,
                               const char *name, const char *text) {
    if (writer) {
        percl_tensor_writer_note(writer->tensors, join(note_prefixes[2][group], name).text, text);
    }
}

void percl_checkpoint_add_array(percl_checkpoint_writer *writer,
                                const percl_checkpoint_array *array) {
    const percl_stored_tensor tensor = {.name = array->name,
                                        .dtype = dtype_of(array),
                                        .rank = array->width == 1 ? 1 : 2,
                                        .shape = {array->rows, array->width}};
    const void *values = writer ? add_tensor(writer, tensor, sizeof(uint64_t)) : NULL;
    if (values) {
        const percl_checkpoint_array stored = stored_array(array, values);
        percl_convert_array(array, &stored);
    }
}

/* Stacking the models keeps the header small, however many they are. */
percl_stored_state *percl_checkpoint_add_state(percl_checkpoint_writer *writer,
                                               const percl_plan *plan, percl_state_part part) {
    if (!writer) {
        return NULL;
    }
    percl_stored_state *state = writer->states[part] = percl_stored_state_create(plan);
    writer->failed |= !state;
    for (size_t s = 0; state && s < state->stack_count; s++) {
        percl_tensor_stack *stack = &state->stacks[s];
        const key name = join(part_prefixes[part], stack->first->name);
        percl_stored_tensor tensor = {name.text, PERCL_F32, 1, {stack->count}, NULL};
        if (stack->alike) {
            tensor.rank += stack->first->rank;
            tensor.shape[0] = stack->models;
            memcpy(tensor.shape + 1, stack->first->shape, sizeof stack->first->shape);
        }
        stack->next = add_tensor(writer, tensor, sizeof(float));
    }
    return writer->failed ? NULL : state;
}

percl_status percl_checkpoint_finish(percl_checkpoint_writer *writer, percl_status status,
                                     const char *path, percl_error *error) {
    if (!writer) {
        return status == PERCL_OK ? PERCL_OUT_OF_MEMORY(error) : status;
    }
    /* The last tensor is the checksum of every byte before it. */
    uint32_t sum = 0;
    percl_tensor_writer_add(writer->tensors,
                            (percl_stored_tensor){"checksum", PERCL_U8, 1, {sizeof sum}, &sum});
    if (status == PERCL_OK && writer->failed) {
        status = PERCL_OUT_OF_MEMORY(error);
    }
    void *bytes = NULL;
    size_t size = 0;
    const percl_status joined =
        percl_tensor_writer_finish(writer->tensors, &bytes, &size, status ? NULL : error);
    status = status ? status : joined;
    if (status == PERCL_OK) {
        sum = percl_checksum(0, bytes, size - sizeof sum);
        memcpy((char *)bytes + size - sizeof sum, &sum, sizeof sum);
        status = percl_file_write(path, bytes, size, error);
    }
    free(bytes);
    while (writer->blocks) {
        block *next = writer->blocks->next;
        free(writer->blocks);
        writer->blocks = next;
    }
    for (size_t part = 0; part < PERCL_STATE_PARTS; part++) {
        free(writer->states[part]);
    }
    free(writer);
    return status;
}

struct percl_checkpoint_file {
    unsigned char *bytes;
    size_t size;
    percl_safetensors *tensors;
    int format;
};

static bool is_whole(const percl_checkpoint_file *file) {
    if (file->format == 1) {
        return percl_checkpoint1_is_whole(file->tensors);
    }
    uint32_t sum = 0;
    memcpy(&sum, file->bytes + file->size - sizeof sum, sizeof sum);
    return sum == percl_checksum(0, file->bytes, file->size - sizeof sum);
}

percl_status percl_checkpoint_open(const char *path, percl_checkpoint_file **file,
                                   percl_error *error) {
    percl_checkpoint_file *self = *file = percl_allocate(1, sizeof **file);
    if (!self) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    PERCL_TRY(percl_file_read(path, &self->bytes, &self->size, error));
    PERCL_TRY(percl_safetensors_parse(self->bytes, self->size, &self->tensors, error));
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
    return is_whole(self)
               ? PERCL_OK
               : PERCL_FAIL(error, PERCL_ERROR_DATA, "it is damaged: its checksum is wrong");
}

void percl_checkpoint_close(percl_checkpoint_file *file) {
    if (file) {
        percl_safetensors_free(file->tensors);
        free(file->bytes);
        free(file);
    }
}

int percl_checkpoint_format(const percl_checkpoint_file *file) {
    return file->format;
}

size_t percl_checkpoint_models(const percl_checkpoint_file *file) {
    if (file->format == 1) {
        return percl_checkpoint1_models(file->tensors);
    }
    const percl_stored_tensor *epochs = percl_safetensors_find(file->tensors, "models.epochs");
    return epochs && epochs->dtype == PERCL_U64 ? percl_stored_count(epochs) : 0;
}

const char *percl_checkpoint_note(const percl_checkpoint_file *file, percl_note_group group,
                                  const char *name) {
    return percl_safetensors_note(file->tensors,
                                  join(note_prefixes[file->format][group], name).text);
}

percl_status percl_checkpoint_read_array(const percl_checkpoint_file *file,
                                         const percl_checkpoint_array *array, percl_error *error) {
    if (file->format == 1) {
        return percl_checkpoint1_read_array(file->tensors, array, error);
    }
    const percl_stored_tensor *tensor = percl_safetensors_find(file->tensors, array->name);
    if (!tensor) {
        return PERCL_OK;
    }
    if (tensor->dtype != dtype_of(array) ||
        percl_stored_count(tensor) != array->rows * array->width) {
        return PERCL_MISSHAPEN(error, array->name);
    }
    const percl_checkpoint_array stored = stored_array(array, tensor->data);
    percl_convert_array(&stored, array);
    return PERCL_OK;
}

void percl_checkpoint_read_value(const percl_checkpoint_file *file, const char *name, size_t index,
                                 double *value) {
    const percl_stored_tensor *tensor = percl_safetensors_find(file->tensors, name);
    if (tensor && tensor->dtype == PERCL_F64 && index < percl_stored_count(tensor)) {
        memcpy(value, (const char *)tensor->data + index * sizeof *value, sizeof *value);
    }
}

percl_status percl_checkpoint_find_state(const percl_checkpoint_file *file, const percl_plan *plan,
                                         percl_state_part part, percl_stored_state **state,
                                         percl_error *error) {
    *state = percl_stored_state_create(plan);
    if (!*state) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    if (file->format == 1) {
        return percl_checkpoint1_find_state(file->tensors, plan, part, *state, error);
    }
    for (size_t s = 0; s < (*state)->stack_count; s++) {
        percl_tensor_stack *stack = &(*state)->stacks[s];
        const key name = join(part_prefixes[part], stack->first->name);
        const percl_stored_tensor *tensor = percl_safetensors_find(file->tensors, name.text);
        if (!tensor || tensor->dtype != PERCL_F32 || percl_stored_count(tensor) != stack->count) {
            return PERCL_MISSHAPEN(error, name.text);
        }
        stack->next = (unsigned char *)tensor->data;
    }
    return PERCL_OK;
}

bool percl_checkpoint_has_old_guesses(const char *path) {
    percl_checkpoint_file *file = NULL;
    percl_error unused;
    const bool old = path && percl_checkpoint_open(path, &file, &unused) == PERCL_OK &&
                     !percl_checkpoint_note(file, PERCL_NOTE_RUN, PERCL_NEW_GUESSES);
    percl_checkpoint_close(file);
    return old;
}
