#ifndef PERCL_CHECK_GRADCHECK_H
#define PERCL_CHECK_GRADCHECK_H

#include "backend/graph/engine.h"
#include "backend/runtime/runtime.h"

#include <percl/gradcheck.h>

/* Gives the engine's first model random weights, and checks its gradient in step 0. */
percl_status percl_gradcheck_engine(percl_engine *engine, percl_gradcheck **check,
                                    percl_error *error);

/* every_kernel.c: as percl_gradcheck_kernels, on the device that the request asks for. Without
 * `every_precision` it checks only the request's. */
percl_status percl_check_every_kernel(percl_device_request request, bool every_precision,
                                      percl_kernel_check_fn report, void *context,
                                      percl_error *error);

#endif
