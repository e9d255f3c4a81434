/* What the calls on a caller's own buffers share. */
#ifndef PERCL_INTEROP_OPENCL_H
#define PERCL_INTEROP_OPENCL_H

#include "backend/engines/scaling.h"
#include "serve/model/model.h"

/* Fails unless the buffer is in the device's context, and holds [rows, columns] floats. */
percl_status percl_check_buffer(const percl_device *device, cl_mem buffer, size_t rows,
                                size_t columns, const char *name, percl_error *error);

/* Makes the model's scaling for a device, in the arena. With `rescales`, a regression's outputs are
 * in the targets' units. It fails if the model does more to its columns than scale numbers. */
percl_status percl_scaling_of(percl_arena *arena, const percl_model *model, bool rescales,
                              percl_scaling *scaling, percl_error *error);

#endif
