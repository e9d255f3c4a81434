/* What the calls on a caller's buffers ask of their arguments. */
#ifndef PERCL_INTEROP_OPENCL_H
#define PERCL_INTEROP_OPENCL_H

#include "backend/runtime/runtime.h"
#include "serve/model/model.h"

/* It must belong to the device's context, and hold [rows, columns] floats. */
percl_status percl_check_buffer(const percl_device *device, cl_mem buffer, size_t rows,
                                size_t columns, const char *name, percl_error *error);

/* Whether it is one network, whose inputs are a row's columns as they are. */
bool percl_takes_plain_rows(const percl_model *model);

#endif
