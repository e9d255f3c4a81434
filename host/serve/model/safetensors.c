#include "serve/model/safetensors.h"

#include "base/half.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "tensors are copied without swapping bytes");

#define METADATA "__metadata__"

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

void percl_safetensors_clear(percl_safetensors *file) {
    json_decref(file->header);
    free(file->tensors);
    percl_arena_clear(&file->memory);
}

static bool append(percl_safetensors *file, percl_stored_tensor tensor) {
    const bool ok = PERCL_RESERVE(file->tensors, file->room, file->count + 1);
    if (ok) {
        file->tensors[file->count++] = tensor;
    }
    return ok;
}

/* ---- Writing ---- */

/* The first call makes it, with the metadata as its first key. NULL if there is no memory. */
static json_t *header_of(percl_safetensors *file) {
    if (!file->header) {
        file->header = json_object();
        file->failed |= json_object_set_new(file->header, METADATA, json_object()) != 0;
    }
    return file->header;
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

void *percl_safetensors_add(percl_safetensors *file, percl_stored_tensor tensor) {
    const size_t size = percl_stored_bytes(&tensor), offsets[] = {file->size, file->size + size};
    void *room = tensor.data ? NULL : percl_arena_allocate(&file->memory, size, 1);
    json_t *header = header_of(file), *entry = json_object();
    file->failed |= json_object_set_new(header, tensor.name, entry) ||
                    json_object_set_new(entry, "dtype", json_string(dtypes[tensor.dtype].name)) ||
                    json_object_set_new(entry, "shape", integers(tensor.shape, tensor.rank)) ||
                    json_object_set_new(entry, "data_offsets", integers(offsets, 2));
    tensor.name = json_object_iter_key(json_object_iter_at(header, tensor.name));
    tensor.data = tensor.data ? tensor.data : room;
    tensor.begin = offsets[0];
    tensor.end = file->size = offsets[1];
    file->failed = file->failed || !tensor.data || !append(file, tensor);
    return file->failed ? NULL : room;
}

void percl_safetensors_set_note(percl_safetensors *file, const char *key, const char *text) {
    json_t *notes = json_object_get(header_of(file), METADATA);
    file->failed |= json_object_set_new(notes, key, json_string(text)) != 0;
}

percl_status percl_safetensors_to_bytes(const percl_safetensors *file, void **bytes, size_t *size,
                                        percl_error *error) {
    const size_t text = file->failed ? 0 : json_dumpb(file->header, NULL, 0, JSON_COMPACT);
    /* Padding keeps the tensors aligned for readers that map the file. */
    const uint64_t length = percl_round_up(text, LENGTH_BYTES);
    if (length > MAX_HEADER) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the file's header would pass %d bytes; use fewer columns or models",
                          MAX_HEADER);
    }
    *size = LENGTH_BYTES + length + file->size;
    char *made = text ? percl_allocate(*size, 1) : NULL;
    if (!made || json_dumpb(file->header, made + LENGTH_BYTES, text, JSON_COMPACT) != text) {
        free(made);
        return PERCL_OUT_OF_MEMORY(error);
    }
    memcpy(made, &length, LENGTH_BYTES);
    memset(made + LENGTH_BYTES + text, ' ', length - text);
    for (size_t i = 0; i < file->count; i++) {
        const percl_stored_tensor *tensor = &file->tensors[i];
        memcpy(made + LENGTH_BYTES + length + tensor->begin, tensor->data,
               tensor->end - tensor->begin);
    }
    *bytes = made;
    return PERCL_OK;
}

/* ---- Reading ---- */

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

/* `body` is the `size` bytes after the header. */
static percl_status read_entry(const char *name, const json_t *fields, const char *body,
                               size_t size, percl_safetensors *file, percl_error *error) {
    const char *dtype = json_string_value(json_object_get(fields, "dtype"));
    const json_t *shape = json_object_get(fields, "shape");
    const json_t *offsets = json_object_get(fields, "data_offsets");
    size_t range[2] = {0};
    percl_stored_tensor tensor = {.name = name, .rank = json_array_size(shape)};
    if (!dtype || tensor.rank > PERCL_MAX_RANK || !read_sizes(shape, tensor.shape) ||
        json_array_size(offsets) != 2 || !read_sizes(offsets, range) || range[0] > range[1]) {
        return MALFORMED(error, "tensor \"%.200s\" lacks a valid dtype, shape or data_offsets",
                         name);
    }
    if (range[1] > size) {
        return MALFORMED(error,
                         "tensor \"%.200s\" passes the end of the file by %zu bytes; the file is "
                         "cut short, so copy or save it again",
                         name, range[1] - size);
    }
    while (tensor.dtype < PERCL_OTHER_DTYPE && strcmp(dtypes[tensor.dtype].name, dtype) != 0) {
        tensor.dtype++;
    }
    if (tensor.dtype != PERCL_OTHER_DTYPE && percl_stored_bytes(&tensor) != range[1] - range[0]) {
        return MALFORMED(error, "tensor \"%.200s\" has %zu bytes, which does not match its shape",
                         name, range[1] - range[0]);
    }
    tensor.data = body + range[0];
    tensor.begin = range[0];
    tensor.end = range[1];
    return append(file, tensor) ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

static int by_position(const void *left, const void *right) {
    const percl_stored_tensor *a = left;
    const percl_stored_tensor *b = right;
    if (a->begin != b->begin) {
        return a->begin < b->begin ? -1 : 1;
    }
    return (a->end > b->end) - (a->end < b->end);
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const percl_stored_tensor *)left)->name,
                  ((const percl_stored_tensor *)right)->name);
}

void percl_safetensors_sort(percl_safetensors *file) {
    if (file->count > 0) {
        qsort(file->tensors, file->count, sizeof *file->tensors, by_name);
    }
}

static percl_status read_entries(percl_safetensors *file, const char *body, size_t size,
                                 percl_error *error) {
    const char *name = NULL;
    json_t *fields = NULL;
    json_object_foreach(file->header, name, fields) {
        if (strcmp(name, METADATA) != 0) {
            PERCL_TRY(read_entry(name, fields, body, size, file, error));
        }
    }
    if (file->count > 0) {
        qsort(file->tensors, file->count, sizeof *file->tensors, by_position);
    }
    for (size_t i = 1; i < file->count; i++) {
        if (file->tensors[i].begin < file->tensors[i - 1].end) {
            return MALFORMED(error,
                             "tensors \"%.200s\" and \"%.200s\" overlap; the file is damaged",
                             file->tensors[i - 1].name, file->tensors[i].name);
        }
    }
    percl_safetensors_sort(file);
    return PERCL_OK;
}

percl_status percl_safetensors_parse(const void *start, size_t size, percl_safetensors *file,
                                     percl_error *error) {
    const char *bytes = start;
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
    return read_entries(file, bytes + LENGTH_BYTES + length, size - LENGTH_BYTES - length, error);
}

const percl_stored_tensor *percl_safetensors_find(const percl_safetensors *file, const char *name) {
    const percl_stored_tensor key = {.name = name};
    return file->count ? bsearch(&key, file->tensors, file->count, sizeof key, by_name) : NULL;
}

const char *percl_safetensors_note(const percl_safetensors *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, METADATA), key));
}
