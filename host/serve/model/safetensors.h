/* The safetensors container: an 8-byte length, a JSON header, then the tensors' bytes. Model files
 * and checkpoints both use it. */
#ifndef PERCL_SERVE_SAFETENSORS_H
#define PERCL_SERVE_SAFETENSORS_H

#include "base/arena.h"
#include "base/json.h"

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
    const void *data;  /* when read, it may be unaligned: use memcpy or percl_stored_floats */
    size_t begin, end; /* in the bytes after the header, once it is in a file */
} percl_stored_tensor;

size_t percl_stored_count(const percl_stored_tensor *tensor);
size_t percl_stored_bytes(const percl_stored_tensor *tensor); /* 0 for PERCL_OTHER_DTYPE */

/* Converts a tensor of one of the four floating-point types. */
void percl_stored_floats(const percl_stored_tensor *tensor, float *values);

/* A file that is being read or written. A zeroed one is empty, and any needs clearing, also after
 * a failure. */
typedef struct {
    json_t *header;
    percl_stored_tensor *tensors;
    size_t count, room;
    size_t size; /* of the tensors that were added */
    bool failed; /* to allocate while it was written */
    percl_arena memory;
} percl_safetensors;

void percl_safetensors_clear(percl_safetensors *file);

/* A file remembers a failure and reports it at the end, so these two calls need no checks. They
 * copy names and texts, and borrow a tensor's data. A tensor without data gets zeroed room, which
 * is returned for the caller to fill; that is NULL after a failure. A NULL text counts as one. */
void *percl_safetensors_add(percl_safetensors *file, percl_stored_tensor tensor);
void percl_safetensors_set_note(percl_safetensors *file, const char *key, const char *text);

/* The tensors' bytes are in the order in which they were added. The caller frees the bytes. */
percl_status percl_safetensors_to_bytes(const percl_safetensors *file, void **bytes, size_t *size,
                                        percl_error *error);

/* Puts `tensors` in the order of their names. They are so in a file that was parsed. */
void percl_safetensors_sort(percl_safetensors *file);

/* Checks that every tensor lies inside the file, has the size of its shape and overlaps no other.
 * Borrows the bytes. Messages do not name the file. */
percl_status percl_safetensors_parse(const void *start, size_t size, percl_safetensors *file,
                                     percl_error *error);

/* These results belong to the file, and are NULL for what it lacks. The tensors must be sorted. */
const percl_stored_tensor *percl_safetensors_find(const percl_safetensors *file, const char *name);
const char *percl_safetensors_note(const percl_safetensors *file, const char *key);

#endif
