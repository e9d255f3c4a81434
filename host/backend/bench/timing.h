/* Timing a device and its kernels. */
#ifndef PERCL_BENCH_TIMING_H
#define PERCL_BENCH_TIMING_H

#include <percl/bench.h>

/* Does some work `times` times, and waits for it. */
typedef percl_status (*percl_work_fn)(void *context, uint64_t times, percl_error *error);

/* The seconds that one timing takes in a benchmark, and in tuning, which makes many. */
#define PERCL_BENCH_SPAN 0.05
#define PERCL_TUNING_SPAN 0.015
/* Tuning tries no larger problem once a launch of it could take more seconds than this. */
#define PERCL_LONGEST_LAUNCH 0.05

/* Seconds for doing it once: the median of several timings of about `span`, after a warm-up. */
percl_status percl_time_work(percl_work_fn work, void *context, double span, double *seconds,
                             percl_error *error);

enum { PERCL_MOST_KERNELS = 16 };

/* Does the work `times` times, and gives each kernel's launches and seconds for one of them. */
percl_status percl_profile_work(percl_device *device, percl_work_fn work, void *context,
                                uint64_t times, percl_kernel_time kernels[PERCL_MOST_KERNELS],
                                size_t *count, percl_error *error);

/* Refuses the reference, and NULL. */
percl_status percl_need_opencl(const percl_device *device, percl_error *error);

percl_status percl_measure_peak(percl_device *device, double *gflops, percl_error *error);

#endif
