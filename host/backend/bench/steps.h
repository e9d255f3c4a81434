/* Checking and timing one way to make a training step, on a synthetic classifier. */
#ifndef PERCL_BENCH_STEPS_H
#define PERCL_BENCH_STEPS_H

#include "backend/engines/form.h"

/* The classifier has two hidden layers of `width`. */
typedef struct {
    uint32_t inputs, width, batch;
} percl_step_shape;

enum { PERCL_STEP_CLASSES = 10 };

typedef struct {
    double seconds;
    double work;       /* as percl_step_work counts it */
    size_t slice_rows; /* that it came to, in the two-launch step */
} percl_step_time;

/* Proves the setup's form, then times it. PERCL_ERROR_ARGUMENT means that the form cannot run that
 * shape, and PERCL_ERROR_DEVICE that it failed. */
percl_status percl_time_step(percl_device *device, percl_setup setup, percl_step_shape shape,
                             percl_step_time *time, percl_error *error);

/* Proves a tile's three kernels. PERCL_ERROR_DEVICE means that it failed, which the device keeps.
 */
percl_status percl_check_tile(percl_device *device, size_t tile, percl_error *error);

#endif
