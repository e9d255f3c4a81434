#include "serve/model/safetensors.h"

#include "base/error.h"
#include "base/half.h"
#include "base/json.h"
#include "base/sizes.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "tensors are copied without swapping bytes");

enum { LENGTH_BYTES = 8, MAX_HEADER = 100000000 /* the format's own limit */ };

static const struct {
    const char *name;
    size_t size;
} dtypes[PERCL_OTHER_DTYPE + 1] = {
    [PERCL_F32] = {"F32", 4},   [PERCL_F64] = {"F64", 8}, [PERCL_F16] = {"F16", 2},
    [PERCL_BF16] = {"BF16", 2}, [PERCL_U8] = {"U8", 1},   [PERCL_U64] = {"U64", 8},
};

size_t percl_stored_count(const percl_stored_tensor *tensor) {
    size_t count = 1;
    for (size_t i = 0; i < tensor->rank; i++) {
        count = percl_times(count, tensor->shape[i]);
    }
    return count;
}

size_t percl_stored_bytes(const percl_stored_tensor *tensor) {
    return percl_times(percl_stored_count(tensor), dtypes[tensor->dtype].size);
}

void percl_stored_floats(const percl_stored_tensor *tensor, float *values) {
    if (tensor->dtype == PERCL_F32) {
        memcpy(values, tensor->data, percl_stored_bytes(tensor));
        return;
    }
    const size_t size = dtypes[tensor->dtype].size;
    for (size_t i = 0, count = percl_stored_count(tensor); i < count; i++) {
        union {
            double f64;
            float f32;
            uint32_t u32;
            uint16_t u16;
        } value = {0};
        memcpy(&value, (const char *)tensor->data + i * size, size);
        if (tensor->dtype == PERCL_BF16) {
            value.u32 <<= 16;
            values[i] = value.f32;
        } else {
            values[i] = tensor->dtype == PERCL_F16 ? percl_from_half(value.u16) : (float)value.f64;
        }
    }
}

typedef struct {
    const void *data;
    size_t size;
} piece;

struct percl_tensor_writer {
    json_t *header, *notes;
    piece *pieces;
    size_t count, capacity;
    size_t size; /* of the pieces together */
    bool failed;
};

percl_tensor_writer *percl_tensor_writer_create(void) {
    percl_tensor_writer *writer = percl_allocate(1, sizeof *writer);
    if (writer) {
        writer->header = json_object();
        writer->notes = json_object();
        writer->failed = json_object_set(writer->header, "__metadata__", writer->notes) != 0;
    }
    return writer;
}

static json_t *integers(const size_t *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(array, json_integer((json_int_t)values[i])) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

void percl_tensor_writer_add(percl_tensor_writer *writer, percl_stored_tensor tensor) {
    if (!writer || writer->failed) {
        return;
    }
    if (writer->count == writer->capacity) {
        writer->capacity = 2 * writer->capacity + 16;
        piece *pieces = realloc(writer->pieces, writer->capacity * sizeof *pieces);
        if (!pieces) {
            writer->failed = true;
            return;
        }
        writer->pieces = pieces;
    }
    const size_t offsets[] = {writer->size, writer->size + percl_stored_bytes(&tensor)};
    writer->pieces[writer->count++] = (piece){tensor.data, percl_stored_bytes(&tensor)};
    writer->size = offsets[1];
    json_t *entry = json_object();
    writer->failed = json_object_set_new(writer->header, tensor.name, entry) ||
                     json_object_set_new(entry, "dtype", json_string(dtypes[tensor.dtype].name)) ||
                     json_object_set_new(entry, "shape", integers(tensor.shape, tensor.rank)) ||
                     json_object_set_new(entry, "data_offsets", integers(offsets, 2));
}

void percl_tensor_writer_note(percl_tensor_writer *writer, const char *key, const char *text) {
    if (writer && json_object_set_new(writer->notes, key, json_string(text)) != 0) {
        writer->failed = true;
    }
}

static percl_status serialise(const percl_tensor_writer *writer, void **bytes, size_t *size,
                              percl_error *error) {
    const size_t text = writer->failed ? 0 : json_dumpb(writer->header, NULL, 0, JSON_COMPACT);
    /* Padding keeps the tensors aligned for readers that map the file. */
    const uint64_t length = percl_round_up(text, LENGTH_BYTES);
    if (length > MAX_HEADER) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the file's header would pass %d bytes; use fewer columns or models",
                          MAX_HEADER);
    }
    *size = LENGTH_BYTES + length + writer->size;
    char *file = text ? percl_allocate(*size, 1) : NULL;
    if (!file || json_dumpb(writer->header, file + LENGTH_BYTES, text, JSON_COMPACT) != text) {
        free(file);
        return PERCL_OUT_OF_MEMORY(error);
    }
    memcpy(file, &length, LENGTH_BYTES);
    memset(file + LENGTH_BYTES + text, ' ', length - text);
    char *next = file + LENGTH_BYTES + length;
    for (size_t i = 0; i < writer->count; i++) {
        if (writer->pieces[i].size > 0) {
            memcpy(next, writer->pieces[i].data, writer->pieces[i].size);
            next += writer->pieces[i].size;
        }
    }
    *bytes = file;
    return PERCL_OK;
}

percl_status percl_tensor_writer_finish(percl_tensor_writer *writer, void **bytes, size_t *size,
                                        percl_error *error) {
    *bytes = NULL;
    if (!writer) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const percl_status status = serialise(writer, bytes, size, error);
    json_decref(writer->header);
    json_decref(writer->notes);
    free(writer->pieces);
    free(writer);
    return status;
}

typedef struct {
    percl_stored_tensor tensor;
    size_t begin, end; /* in the bytes after the header */
} entry;

struct percl_safetensors {
    json_t *header;
    entry *entries; /* sorted by name */
    size_t count;
};

#define MALFORMED(error, ...) PERCL_FAIL(error, PERCL_ERROR_DATA, __VA_ARGS__)

static bool read_sizes(const json_t *array, size_t *values) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        if (!json_is_integer(item) || json_integer_value(item) < 0) {
            return false;
        }
        values[i] = (size_t)json_integer_value(item);
    }
    return json_is_array(array);
}

static percl_status read_entry(const char *name, const json_t *fields, piece body, entry *to,
                               percl_error *error) {
    const char *dtype = json_string_value(json_object_get(fields, "dtype"));
    const json_t *shape = json_object_get(fields, "shape");
    const json_t *offsets = json_object_get(fields, "data_offsets");
    size_t range[2] = {0};
    percl_stored_tensor *tensor = &to->tensor;
    *tensor = (percl_stored_tensor){.name = name, .rank = json_array_size(shape)};
    if (!dtype || tensor->rank > PERCL_MAX_RANK || !read_sizes(shape, tensor->shape) ||
        json_array_size(offsets) != 2 || !read_sizes(offsets, range) || range[0] > range[1]) {
        return MALFORMED(error, "tensor \"%.200s\" lacks a valid dtype, shape or data_offsets",
                         name);
    }
    if (range[1] > body.size) {
        return MALFORMED(error,
                         "tensor \"%.200s\" passes the end of the file by %zu bytes; the file is "
                         "cut short, so copy or save it again",
                         name, range[1] - body.size);
    }
    while (tensor->dtype < PERCL_OTHER_DTYPE && strcmp(dtypes[tensor->dtype].name, dtype) != 0) {
        tensor->dtype++;
    }
    if (tensor->dtype != PERCL_OTHER_DTYPE && percl_stored_bytes(tensor) != range[1] - range[0]) {
        return MALFORMED(error, "tensor \"%.200s\" has %zu bytes, which does not match its shape",
                         name, range[1] - range[0]);
    }
    tensor->data = (const char *)body.data + range[0];
    to->begin = range[0];
    to->end = range[1];
    return PERCL_OK;
}

static int by_position(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    if (a->begin != b->begin) {
        return a->begin < b->begin ? -1 : 1;
    }
    return (a->end > b->end) - (a->end < b->end);
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const entry *)left)->tensor.name, ((const entry *)right)->tensor.name);
}

static percl_status read_entries(percl_safetensors *file, piece body, percl_error *error) {
    file->entries = percl_allocate(json_object_size(file->header), sizeof *file->entries);
    if (!file->entries) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const char *name = NULL;
    json_t *fields = NULL;
    json_object_foreach(file->header, name, fields) {
        if (strcmp(name, "__metadata__") != 0) {
            PERCL_TRY(read_entry(name, fields, body, &file->entries[file->count++], error));
        }
    }
    qsort(file->entries, file->count, sizeof *file->entries, by_position);
    for (size_t i = 1; i < file->count; i++) {
        if (file->entries[i].begin < file->entries[i - 1].end) {
            return MALFORMED(error,
                             "tensors \"%.200s\" and \"%.200s\" overlap; the file is damaged",
                             file->entries[i - 1].tensor.name, file->entries[i].tensor.name);
        }
    }
    qsort(file->entries, file->count, sizeof *file->entries, by_name);
    return PERCL_OK;
}

static percl_status read_file(percl_safetensors *file, const char *bytes, size_t size,
                              percl_error *error) {
    if (size <= LENGTH_BYTES || bytes[LENGTH_BYTES] != '{') {
        return MALFORMED(error, "not a safetensors file; give one that percl saved, or that "
                                "PyTorch saved with safetensors.torch.save_file");
    }
    uint64_t length = 0;
    memcpy(&length, bytes, LENGTH_BYTES);
    if (length > size - LENGTH_BYTES) {
        return MALFORMED(error, "the header passes the end of the file; the file is cut short, "
                                "so copy or save it again");
    }
    if (length > MAX_HEADER) {
        return MALFORMED(error, "the header is longer than the limit of %d bytes", MAX_HEADER);
    }
    percl_error cause;
    const percl_status status =
        percl_parse_json(bytes + LENGTH_BYTES, length, &file->header, &cause);
    if (status == PERCL_ERROR_MEMORY) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    if (status != PERCL_OK) {
        return MALFORMED(error, "the header is not valid JSON (%s); the file is damaged",
                         cause.message);
    }
    const size_t start = LENGTH_BYTES + length;
    return read_entries(file, (piece){bytes + start, size - start}, error);
}

percl_status percl_safetensors_parse(const void *bytes, size_t size, percl_safetensors **file,
                                     percl_error *error) {
    *file = percl_allocate(1, sizeof **file);
    if (!*file) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const percl_status status = read_file(*file, bytes, size, error);
    if (status != PERCL_OK) {
        percl_safetensors_free(*file);
        *file = NULL;
    }
    return status;
}

void percl_safetensors_free(percl_safetensors *file) {
    if (file) {
        json_decref(file->header);
        free(file->entries);
        free(file);
    }
}

const percl_stored_tensor *percl_safetensors_at(const percl_safetensors *file, size_t index) {
    return index < file->count ? &file->entries[index].tensor : NULL;
}

const percl_stored_tensor *percl_safetensors_find(const percl_safetensors *file, const char *name) {
    const entry key = {.tensor.name = name};
    const entry *found = bsearch(&key, file->entries, file->count, sizeof key, by_name);
    return found ? &found->tensor : NULL;
}

const char *percl_safetensors_note(const percl_safetensors *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, "__metadata__"), key));
}
