/* Timing a device and its kernels. */
#ifndef PERCL_BENCH_TIMING_H
#define PERCL_BENCH_TIMING_H

#include <percl/bench.h>

/* Does some work `times` times, and waits for it. */
typedef percl_status (*percl_work_fn)(void *context, uint64_t times, percl_error *error);

/* Seconds for doing it once: the median of several timings of about 50 ms, after a warm-up. */
percl_status percl_time_work(percl_work_fn work, void *context, double *seconds,
                             percl_error *error);

enum { PERCL_MOST_KERNELS = 16 };

/* Does the work `times` times, and gives each kernel's launches and seconds for one of them. */
percl_status percl_profile_work(percl_device *device, percl_work_fn work, void *context,
                                uint64_t times, percl_kernel_time kernels[PERCL_MOST_KERNELS],
                                size_t *count, percl_error *error);

percl_status percl_measure_peak(percl_device *device, double *gflops, percl_error *error);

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

#endif
