/* The two ways to lay out a model's matrices. Each gives the floats that it used. */
#ifndef PERCL_ENGINES_WORKSPACE_H
#define PERCL_ENGINES_WORKSPACE_H

#include "backend/engines/store.h"

/* In panels in the workspace, for passes of `rows` rows. It follows the splits in the tables. */
size_t percl_place_panels(percl_store *store, size_t model, size_t rows);

/* In local memory, for slices of `rows` rows with `pitch` floats a unit; kernels/gpu/slice.cl. */
size_t percl_place_slice(percl_store *store, size_t model, size_t rows, size_t pitch);
/* The floats of such a slice, for each of its pitch. */
size_t percl_slice_units(const percl_store *store, size_t model);
/* The floats of local memory that a kernel may ask for, when it has `own_bytes` besides. */
size_t percl_local_room(const percl_device *device, size_t own_bytes);

#endif
