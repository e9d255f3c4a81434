/* The safetensors container: an 8-byte length, a JSON header, then the tensors' bytes. Model files
 * and checkpoints both use it. */
#ifndef PERCL_SERVE_SAFETENSORS_H
#define PERCL_SERVE_SAFETENSORS_H

#include <percl/status.h>

typedef enum {
    PERCL_F32,
    PERCL_F64,
    PERCL_F16,
    PERCL_BF16,
    PERCL_U8,
    PERCL_U64,
    PERCL_OTHER_DTYPE /* read, but not written; its size is not checked */
} percl_dtype;

enum { PERCL_MAX_RANK = 8 };

typedef struct {
    const char *name;
    percl_dtype dtype;
    size_t rank;
    size_t shape[PERCL_MAX_RANK];
    const void *data; /* when read, it may be unaligned: use memcpy or percl_stored_floats */
} percl_stored_tensor;

size_t percl_stored_count(const percl_stored_tensor *tensor);
size_t percl_stored_bytes(const percl_stored_tensor *tensor); /* 0 for PERCL_OTHER_DTYPE */

/* Converts a tensor of one of the four floating-point types. */
void percl_stored_floats(const percl_stored_tensor *tensor, float *values);

typedef struct percl_tensor_writer percl_tensor_writer;

/* A writer remembers its first failure and reports it when it finishes, so these calls need no
 * checks. It copies names and text, and borrows a tensor's data. */
percl_tensor_writer *percl_tensor_writer_create(void);
void percl_tensor_writer_add(percl_tensor_writer *writer, percl_stored_tensor tensor);
void percl_tensor_writer_note(percl_tensor_writer *writer, const char *key, const char *text);

/* Frees the writer, whatever the result. The caller frees the bytes. */
percl_status percl_tensor_writer_finish(percl_tensor_writer *writer, void **bytes, size_t *size,
                                        percl_error *error);

typedef struct percl_safetensors percl_safetensors;

/* Checks that every tensor lies inside the file, has the size of its shape and overlaps no other.
 * Borrows the bytes. Messages do not name the file. */
percl_status percl_safetensors_parse(const void *bytes, size_t size, percl_safetensors **file,
                                     percl_error *error);
void percl_safetensors_free(percl_safetensors *file);

/* These results belong to the file, and are NULL for what it lacks. Tensors are sorted by name. */
const percl_stored_tensor *percl_safetensors_at(const percl_safetensors *file, size_t index);
const percl_stored_tensor *percl_safetensors_find(const percl_safetensors *file, const char *name);
const char *percl_safetensors_note(const percl_safetensors *file, const char *key);

#endif
