#include "backend/runtime/kernels.h"

#include "base/arena.h"
#include "base/text.h"

size_t percl_panel(const percl_device *device) {
    return device->gpu_kernels ? 32 : 2 * device->vector_width;
}

size_t percl_units(const percl_device *device) {
    return percl_divide_up(device->info.compute_units, percl_max(device->gpu.units_per_block, 1));
}

size_t percl_tall(const percl_device *device) {
    return device->vector_registers >= 32 ? 8 : 6;
}

/* Rusticl on llvmpipe ends loops after 65,535 iterations, and reports nothing. */
static percl_status check_loops(percl_device *device, const percl_program *program,
                                percl_error *error) {
    const cl_uint iterations = 66000;
    cl_uint result = 0, expected = 1;
    for (cl_uint i = 0; i < iterations; i++) {
        expected = (expected ^ (expected >> 7)) * 69069U + i;
    }
    PERCL_CLEARED_BY(percl_kernel_release) percl_kernel kernel = {0};
    percl_buffer buffer = {0};
    const percl_launch launch = {&buffer, 1, &iterations, sizeof iterations, 0, 1, 1};
    PERCL_TRY(percl_kernel_create(device, program, "long_loop", &kernel, error));
    PERCL_TRY(percl_buffer_create(device, sizeof result, "a test's results", &buffer, error));
    const percl_status launched = percl_enqueue(device, &kernel, &launch, error);
    const percl_status status =
        percl_buffer_receive(device, buffer, sizeof result, &result, launched, error);
    percl_buffer_release(device, &buffer);
    PERCL_TRY(status);
    if (result != expected) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "the driver of %s ends long loops early, so its results would be wrong; "
                          "use another --device, such as PoCL's",
                          device->info.name);
    }
    device->loops_checked = true;
    return PERCL_OK;
}

/* The first program on a device also shows that the driver runs long loops to their end. */
static percl_status build(percl_device *device, const char *source, const char *defines,
                          percl_program **program, percl_error *error) {
    /* The operands of Intel's matrix instruction need its larger set of registers. */
    const bool needs_registers =
        device->gpu.vendor == PERCL_INTEL && device->matrix_unit != PERCL_PORTABLE;
    char all[sizeof(*program)->defines];
    percl_format(
        all, sizeof all, "-DWIDTH=%zu -DPANEL=%zu -DTALL=%zu -DFRACTION_BITS=%d -DFORM=%s %s%s%s",
        device->gpu_kernels ? 1 : device->vector_width, percl_panel(device), percl_tall(device),
        PERCL_FRACTION_BITS(device->precision), percl_matrix_forms[device->matrix_unit].define,
        needs_registers ? "-cl-intel-256-GRF-per-thread " : "",
        device->emulates_mma ? "-DEMULATE_MMA " : "", defines);
    PERCL_TRY(percl_program_get(device, source, all, program, error));
    return device->loops_checked ? PERCL_OK : check_loops(device, *program, error);
}

percl_status percl_kernel_set_open(percl_device *device, const char *source, const char *defines,
                                   const char *const *names, size_t group_size,
                                   percl_kernel_set *set, percl_error *error) {
    set->group_size = group_size;
    PERCL_TRY(build(device, source, defines, &set->program, error));
    for (size_t k = 0; names[k]; k++) {
        PERCL_TRY(percl_kernel_create(device, set->program, names[k], &set->kernels[k], error));
    }
    return PERCL_OK;
}

bool percl_kernel_set_fits(const percl_kernel_set *set) {
    for (size_t k = 0; k < sizeof set->kernels / sizeof *set->kernels; k++) {
        if (set->kernels[k].handle && set->kernels[k].group_limit < set->group_size) {
            return false;
        }
    }
    return true;
}

size_t percl_largest_group(const percl_device *device, size_t wanted) {
    size_t size = wanted;
    /* A group's reductions take up to 16 floats a work-item. Leave half of the memory free. */
    while (size > 1 && (size > device->group_limit || 128 * size > device->info.local_memory)) {
        size /= 2;
    }
    return size;
}

percl_status percl_kernel_set_fit(percl_device *device, const char *source, const char *defines,
                                  const char *const *names, size_t wanted, percl_kernel_set *set,
                                  percl_error *error) {
    for (size_t size = percl_largest_group(device, wanted);; size /= 2) {
        char all[64];
        percl_format(all, sizeof all, "-DGROUP=%zu %s", size, defines);
        PERCL_TRY(percl_kernel_set_open(device, source, all, names, size, set, error));
        if (size == 1 || percl_kernel_set_fits(set)) {
            return PERCL_OK;
        }
        percl_kernel_set_close(set);
    }
}

void percl_kernel_set_close(percl_kernel_set *set) {
    for (size_t k = 0; k < sizeof set->kernels / sizeof *set->kernels; k++) {
        percl_kernel_release(&set->kernels[k]);
    }
}
