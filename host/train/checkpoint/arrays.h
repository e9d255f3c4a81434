/* Lists of numbers in a checkpoint, which holds real ones as F64 and all others as U64. */
#ifndef PERCL_CHECKPOINT_ARRAYS_H
#define PERCL_CHECKPOINT_ARRAYS_H

#include "serve/model/safetensors.h"

/* Numbers in memory: `rows` runs of `width` values, which start `stride` bytes apart. One field of
 * a list of structs is such an array. */
typedef struct {
    const char *name;
    percl_dtype dtype;
    void *first;
    size_t size; /* of a value in memory */
    size_t rows, width, stride;
} percl_array;

#define PERCL_DTYPE_OF(value)                                                                      \
    _Generic(value, double : PERCL_F64, float : PERCL_F64, default : PERCL_U64)
#define PERCL_ARRAY(name, first, rows, width, stride)                                              \
    ((percl_array){name, PERCL_DTYPE_OF(*(first)), first, sizeof *(first), rows, width, stride})
#define PERCL_FIELD_ARRAY(prefix, list, field, count)                                              \
    PERCL_ARRAY("" prefix #field, &(list)->field, count, 1, sizeof *(list))

void percl_add_array(percl_safetensors *file, percl_array values);

/* Leaves alone an array that the file lacks, so that later releases may add some. */
percl_status percl_read_array(const percl_safetensors *file, percl_array values,
                              percl_error *error);

#endif
