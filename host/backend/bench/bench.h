/* Timing a device: its peak (timing.c), whole networks (networks.c), the matmul (tune.c), and its
 * pace against another (pace.c). */
#ifndef PERCL_BENCH_BENCH_H
#define PERCL_BENCH_BENCH_H

#include "backend/engines/engines.h"
#include "base/arena.h"

#include <percl/bench.h>

/* Does some work `times` times, and waits for it. */
typedef percl_status (*percl_work_fn)(void *context, uint64_t times, percl_error *error);

/* The seconds that one timing takes in a benchmark. */
#define PERCL_BENCH_SPAN 0.05

/* Gives the seconds for doing the work once. That is the median of several timings, after a
 * warm-up, each of which repeats the work for about `span` seconds. */
percl_status percl_time_work(percl_work_fn work, void *context, double span, double *seconds,
                             percl_error *error);

/* Fails unless `device` is an OpenCL device. */
percl_status percl_need_opencl(const percl_device *device, percl_error *error);

percl_status percl_measure_peak(percl_device *device, double *gflops, percl_error *error);

/* Makes a plan for one classifier, with `batches` batches of random rows in the arena. The caller
 * adds the model. */
percl_status percl_synthetic_plan(percl_arena *arena, size_t inputs, size_t classes, size_t batch,
                                  size_t batches, percl_plan *plan, percl_error *error);

/* A classifier with two hidden layers of `width`. */
typedef struct {
    uint32_t inputs, width, batch;
} percl_step_shape;

enum { PERCL_BENCH_CLASSES = 10 };

/* Makes a whole plan for one, which trains with Adam. */
percl_status percl_plan_classifier(percl_arena *arena, percl_step_shape shape, percl_plan *plan,
                                   percl_error *error);

/* Gives the engine's model its first weights, and times a training step. If the model has no
 * training rows, it times the forward pass of a batch. */
percl_status percl_time_engine(percl_engine *engine, double span, percl_speed *speed,
                               percl_error *error);

/* Times training and inference for each of `count` models on the plan's rows, as percl_bench
 * describes. */
percl_status percl_bench_networks(percl_device *device, percl_plan plan, const percl_recipe *models,
                                  size_t count, bool profile, percl_bench_fn report, void *context,
                                  percl_error *error);

/* c[rows, outputs] = a[rows, inputs] w[outputs, inputs]ᵀ, all row-major. */
typedef struct {
    size_t rows, inputs, outputs;
    const float *a, *w;
    float *c;
} percl_product;

/* Computes the product, then times a layer's forward kernel on it, with the operands resident in
 * the layout that training keeps them in. */
percl_status percl_time_matmul(percl_device *device, const percl_product *product, double *seconds,
                               percl_error *error);

/* Reports each tile's speed on one product, as percl_bench_tiles does on several. */
percl_status percl_bench_product(percl_device *device, const percl_product *product,
                                 percl_tile_fn report, void *context, percl_error *error);

/* The one that should finish training the plan first. It times a device whose pace is not stored.
 * If one fails in that, it gives the other, and for the GPU leaves the cause in `gpu_failure`. */
percl_device *percl_faster_device(percl_device *gpu, percl_device *cpu, const percl_plan *plan,
                                  percl_error *gpu_failure);

#endif
