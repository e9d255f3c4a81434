/* What a GPU's maker, and that maker's extensions, tell about it. */
#include "backend/runtime/runtime.h"

/* From extensions that some headers lack: cl_nv_device_attribute_query,
 * cl_amd_device_attribute_query, cl_intel_required_subgroup_size and
 * cl_intel_device_attribute_query. */
enum {
    NVIDIA_MAJOR_CAPABILITY = 0x4000,
    NVIDIA_MINOR_CAPABILITY = 0x4001,
    AMD_SIMDS_PER_UNIT = 0x4040,
    AMD_SIMD_WIDTH = 0x4041,
    INTEL_SUB_GROUP_SIZES = 0x4108,
    INTEL_UNITS_PER_BLOCK = 0x4254
};

cl_uint percl_device_number(cl_device_id id, cl_device_info name, cl_uint otherwise) {
    cl_uint value = 0;
    const cl_int code = percl_cl.clGetDeviceInfo(id, name, sizeof value, &value, NULL);
    return code == CL_SUCCESS && value > 0 ? value : otherwise;
}

/* NVIDIA's table of throughput gives these for each compute capability. */
static size_t nvidia_lanes(cl_uint capability) {
    const bool halved = capability == 60 || (capability >= 70 && capability <= 80);
    return halved ? 64 : capability / 10 == 3 ? 192 : 128;
}

/* An execution unit is as wide as its smallest sub-group. */
static size_t intel_lanes(cl_device_id id) {
    size_t sizes[8] = {0}, smallest = SIZE_MAX;
    percl_cl.clGetDeviceInfo(id, INTEL_SUB_GROUP_SIZES, sizeof sizes, sizes, NULL);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes && sizes[i]; i++) {
        smallest = sizes[i] < smallest ? sizes[i] : smallest;
    }
    return smallest == 16 ? 16 : 8;
}

percl_gpu percl_identify_gpu(cl_device_id id) {
    /* A GPU gives its maker's PCI number. */
    switch (percl_device_number(id, CL_DEVICE_VENDOR_ID, 0)) {
    case 0x10DE: {
        const cl_uint capability = 10 * percl_device_number(id, NVIDIA_MAJOR_CAPABILITY, 0) +
                                   percl_device_number(id, NVIDIA_MINOR_CAPABILITY, 0);
        return (percl_gpu){PERCL_NVIDIA, nvidia_lanes(capability), 1, capability};
    }
    case 0x1002: /* On RDNA, AMD's driver counts each pair of compute units as one. */
        return (percl_gpu){PERCL_AMD,
                           (size_t)percl_device_number(id, AMD_SIMDS_PER_UNIT, 4) *
                               percl_device_number(id, AMD_SIMD_WIDTH, 16),
                           .units_per_block = 1};
    case 0x8086: /* Its compute units are execution units, 8 or 16 to a block. */
        return (percl_gpu){PERCL_INTEL, intel_lanes(id),
                           .units_per_block = percl_device_number(id, INTEL_UNITS_PER_BLOCK, 8)};
    default:
        return (percl_gpu){PERCL_OTHER_VENDOR, 64, .units_per_block = 1};
    }
}
