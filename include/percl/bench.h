/* Measuring a device's speed, on synthetic rows. Results go to a callback as they are measured,
 * and last until it returns. */
#ifndef PERCL_BENCH_H
#define PERCL_BENCH_H

#include <percl/device.h>

typedef struct percl_speed {
    size_t size;
    const char *engine;
    double step_seconds; /* for a batch of rows */
    double rows_per_second;
    double gflops; /* of the matmuls, without padding */
} percl_speed;

typedef struct percl_kernel_time {
    size_t size;
    const char *name;
    double launches; /* in a training step, as is the next */
    double seconds;
} percl_kernel_time;

typedef struct percl_bench_result {
    size_t size;
    size_t layers;
    const uint32_t *widths; /* layers + 1 of them: the inputs first, the outputs last */
    size_t batch;
    double peak_gflops; /* of the device, in a kernel of nothing but multiply-adds */
    const percl_speed *training;
    const percl_speed *inference;
    size_t kernel_count; /* 0 unless profiled */
    const percl_kernel_time *const *kernels;
} percl_bench_result;

typedef void (*percl_bench_fn)(const percl_bench_result *result, void *context);

/* Times a classifier of each size that the option "hidden" gives. It also reads the options that
 * shape a step, such as "batch", "activation" and "optimizer"; the preset is plain. With `profile`
 * it then times each kernel, from OpenCL's events. */
PERCL_API percl_status percl_bench(percl_device *device, const percl_options *options,
                                   size_t inputs, size_t classes, int profile,
                                   percl_bench_fn report, void *context, percl_error *error);

typedef struct percl_tile_result {
    size_t size;
    size_t rows, inputs, outputs; /* of the product */
    const char *tile;
    int chosen;    /* whether percl takes this tile for this shape */
    double gflops; /* 0 if it failed to build or gave wrong numbers */
} percl_tile_result;

typedef void (*percl_tile_fn)(const percl_tile_result *result, void *context);

/* Times the matmul at several shapes, with each tile that the device can run. */
PERCL_API percl_status percl_bench_tiles(percl_device *device, percl_tile_fn report, void *context,
                                         percl_error *error);

/* One trial; or, last of all and with a NULL `setting`, the outcome. */
typedef struct percl_tune_result {
    size_t size;
    const char *setting; /* that the trial helps to decide */
    const char *candidate;
    const char *shape; /* of the product or the network that was timed */
    double seconds;    /* for one product or step */
    double gflops;
    const char *failure; /* why the candidate failed, and has 0 for both; or NULL */

    const char *tuning; /* the outcome's: the device's settings, as a JSON object */
    const char *file;   /* where tunings are stored; empty if there is no such place */
    int tuned;          /* whether the settings are stored ones, and not the defaults */
} percl_tune_result;

typedef void (*percl_tune_fn)(const percl_tune_result *result, void *context);

/* Checks and times the candidate kernels, and stores the best for this device, driver and kernel
 * family. This handle and those opened later then use them. With `measure` 0, it only reports the
 * outcome as it stands. `report` may be NULL. */
PERCL_API percl_status percl_tune(percl_device *device, int measure, percl_tune_fn report,
                                  void *context, percl_error *error);

#endif
