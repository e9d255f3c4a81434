/* Choosing the instructions that multiply in a device's precision. */
#include "backend/runtime/runtime.h"
#include "base/error.h"
#include "base/text.h"

const percl_matrix_form percl_matrix_forms[PERCL_MATRIX_UNITS] = {
    [PERCL_PORTABLE] = {"portable", "PORTABLE", 1, 4, 1},
    [PERCL_AVX512_BF16] = {"avx512-bf16", "AVX512_BF16", 1, 4, 1},
    [PERCL_NVIDIA_MMA] = {"nvidia-mma", "NVIDIA_MMA", 32, 16, 8},
    [PERCL_AMD_MFMA] = {"amd-mfma", "AMD_MFMA", 64, 16, 16},
    [PERCL_AMD_WMMA3] = {"amd-wmma3", "AMD_WMMA3", 32, 16, 16},
    [PERCL_AMD_WMMA4] = {"amd-wmma4", "AMD_WMMA4", 32, 16, 16},
    [PERCL_INTEL_DPAS8] = {"intel-dpas8", "INTEL_DPAS8", 8, 4, 8},
    [PERCL_INTEL_DPAS16] = {"intel-dpas16", "INTEL_DPAS16", 16, 4, 16},
};

static percl_matrix_unit nvidia_unit(const percl_device *device) {
    return device->gpu.capability >= 80 ? PERCL_NVIDIA_MMA : PERCL_PORTABLE;
}

/* AMD's driver names a GPU by its instruction set. */
static percl_matrix_unit amd_unit(const percl_device *device) {
    static const struct {
        const char *prefix;
        percl_matrix_unit unit;
    } sets[] = {{"gfx90a", PERCL_AMD_MFMA},
                {"gfx94", PERCL_AMD_MFMA},
                {"gfx95", PERCL_AMD_MFMA},
                {"gfx11", PERCL_AMD_WMMA3},
                {"gfx120", PERCL_AMD_WMMA4}};
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
        if (percl_starts_with(device->info.name, sets[i].prefix)) {
            return sets[i].unit;
        }
    }
    return PERCL_PORTABLE;
}

/* Intel's instruction works only in the device's smallest size of sub-group. */
static percl_matrix_unit intel_unit(const percl_device *device) {
    if (!percl_has_extension(device->id, "cl_intel_subgroup_matrix_multiply_accumulate")) {
        return PERCL_PORTABLE;
    }
    return device->gpu.lanes == 8 ? PERCL_INTEL_DPAS8 : PERCL_INTEL_DPAS16;
}

/* A CPU device is the processor that runs this code. */
static percl_matrix_unit processor_unit(const percl_device *device) {
#ifdef __x86_64__
    const bool has_bf16 = __builtin_cpu_supports("avx512bf16");
#else
    const bool has_bf16 = false;
#endif
    return device->is_cpu && device->vector_width == 16 && has_bf16 ? PERCL_AVX512_BF16
                                                                    : PERCL_PORTABLE;
}

static percl_matrix_unit unit_of(const percl_device *device) {
    if (!device->gpu_kernels) {
        return processor_unit(device);
    }
    switch (device->gpu.vendor) {
    case PERCL_NVIDIA:
        return nvidia_unit(device);
    case PERCL_AMD:
        return amd_unit(device);
    case PERCL_INTEL:
        return intel_unit(device);
    default:
        return PERCL_PORTABLE;
    }
}

void percl_use_precision(percl_device *device, percl_precision precision, percl_matrix_unit unit) {
    static const char *const names[] = {"float32", "tf32", "bf16"};
    percl_device_info *info = &device->info;
    device->precision = precision;
    device->matrix_unit = unit;
    device->failed_tiles = 0;
    percl_format(info->precision, sizeof info->precision, "%s", names[precision]);
    percl_format(info->matrix_unit, sizeof info->matrix_unit, "%s",
                 precision == PERCL_FLOAT32 ? "none" : percl_matrix_forms[unit].name);
}

percl_status percl_set_precision(percl_device *device, percl_precision precision,
                                 percl_error *error) {
    if (precision == PERCL_TF32 && nvidia_unit(device) != PERCL_NVIDIA_MMA) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DEVICE,
            "--precision tf32 needs an NVIDIA GPU of compute capability 8.0 or later, "
            "and %s is not one; use --precision float32 or bf16, or another --device",
            device->info.name);
    }
    if (precision == PERCL_TF32 && !device->gpu_kernels) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the cpu kernels have no --precision tf32; leave out --kernels cpu");
    }
    percl_use_precision(device, precision,
                        precision == PERCL_FLOAT32 ? PERCL_PORTABLE : unit_of(device));
    return PERCL_OK;
}
