/* What the header of a binary array says. IDX and NPY differ only in how they write it. */
#ifndef PERCL_READERS_ARRAY_HEADER_H
#define PERCL_READERS_ARRAY_HEADER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t dimensions;
    size_t rows, columns; /* the first dimension, and the product of the rest */
    char kind;            /* 'u', 'i' or 'f'; for text 'S' in bytes, or 'U' in UTF-32 */
    size_t size;          /* of an element, in bytes */
    bool big_endian;
    bool by_column; /* Fortran's order */
    bool pixels;    /* IDX bytes: features are divided by 255, and labels are classes */
} percl_array;

#endif
