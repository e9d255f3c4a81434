/* IDX, the format of MNIST: two zero bytes, a type, a count of dimensions, their sizes and the
 * elements, all big-endian. */
#ifndef PERCL_READERS_IDX_H
#define PERCL_READERS_IDX_H

#include "data/readers/array_header.h"
#include "data/readers/source.h"

/* Judges by the bytes that are ready, and does not move the source. */
bool percl_looks_like_idx(const percl_source *source);

/* Leaves the source at the first element. */
percl_status percl_read_idx_header(percl_source *source, percl_array *array, percl_error *error);

#endif
