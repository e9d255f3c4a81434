/* Building the programs of kernels/ for a device. */
#ifndef PERCL_RUNTIME_KERNELS_H
#define PERCL_RUNTIME_KERNELS_H

#include "backend/runtime/runtime.h"

/* The source of each program, which cmake/Kernels.cmake embeds. */
extern const char percl_cpu_steps_source[];
extern const char percl_cpu_tiny_source[];
extern const char percl_gpu_sliced_source[];
extern const char percl_gpu_wide_source[];
extern const char percl_gpu_matmul_source[];
extern const char percl_gpu_fused_source[];
extern const char percl_perceptron_source[];
extern const char percl_predict_source[];
extern const char percl_derivatives_stages_source[];
extern const char percl_peak_source[];

/* How many independent parts the device has, each of which runs whole work-groups. These are its
 * compute units, except on Intel's GPUs, where several make one part. */
size_t percl_units(const percl_device *device);
/* Columns in a panel; kernels/shared/layout.cl. */
size_t percl_panel(const percl_device *device);
/* Rows in a register block; kernels/cpu/matmul.cl. */
size_t percl_tall(const percl_device *device);

/* Kernels that are built for one size of work-group. */
typedef struct {
    percl_program *program;
    percl_kernel kernels[7];
    size_t group_size;
} percl_kernel_set;

/* Builds with the family's constants and `defines`. `names` ends with NULL. */
percl_status percl_kernel_set_open(percl_device *device, const char *source, const char *defines,
                                   const char *const *names, size_t group_size,
                                   percl_kernel_set *set, percl_error *error);
/* Whether the device can launch all of the set's kernels at its size. */
bool percl_kernel_set_fits(const percl_kernel_set *set);
/* The largest power of two, up to `wanted`, that the device's limits allow for a work-group. */
enum { PERCL_USUAL_GROUP = 256 };
size_t percl_largest_group(const percl_device *device, size_t wanted);
/* Opens the set with GROUP defined as that size, or as a smaller one if the kernels need it. */
percl_status percl_kernel_set_fit(percl_device *device, const char *source, const char *defines,
                                  const char *const *names, size_t wanted, percl_kernel_set *set,
                                  percl_error *error);
void percl_kernel_set_close(percl_kernel_set *set);

#endif
