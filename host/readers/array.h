/* Binary arrays. IDX and NPY differ only in their headers. */
#ifndef PERCL_READERS_ARRAY_H
#define PERCL_READERS_ARRAY_H

#include "readers/source.h"

typedef struct {
    size_t dimensions;
    size_t rows, columns; /* the first dimension, and the product of the rest */
    char kind;            /* 'u', 'i' or 'f' */
    size_t size;          /* of an element, in bytes */
    bool big_endian;
    bool by_column; /* Fortran's order */
    bool pixels;    /* IDX bytes: classes as labels, and 255ths as features */
} percl_array;

/* Each leaves the source at the first element. */
percl_status percl_read_idx_header(percl_source *source, percl_array *array, percl_error *error);
percl_status percl_read_npy_header(percl_source *source, percl_array *array, percl_error *error);

#endif
