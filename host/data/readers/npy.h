/* NumPy's NPY: a magic string, a version, the header's length, and a Python dictionary with the
 * keys descr, fortran_order and shape. */
#ifndef PERCL_READERS_NPY_H
#define PERCL_READERS_NPY_H

#include "data/readers/array_header.h"
#include "data/readers/source.h"

/* Judges by the bytes that are ready, and does not move the source. */
bool percl_looks_like_npy(const percl_source *source);

/* Leaves the source at the first element. */
percl_status percl_read_npy_header(percl_source *source, percl_array *array, percl_error *error);

#endif
