/* Who made a GPU, and what that vendor's extensions tell about it. */
#include "backend/runtime/runtime.h"

/* From cl_nv_ and cl_intel_device_attribute_query, which some headers lack. */
enum { NVIDIA_MAJOR_CAPABILITY = 0x4000, INTEL_UNITS_PER_BLOCK = 0x4254 };

static cl_uint query(const percl_device *device, cl_device_info name, cl_uint otherwise) {
    cl_uint value = 0;
    const cl_int code = clGetDeviceInfo(device->id, name, sizeof value, &value, NULL);
    return code == CL_SUCCESS && value > 0 ? value : otherwise;
}

void percl_device_identify(percl_device *device) {
    device->vendor = PERCL_OTHER_VENDOR;
    device->units_per_block = 1;
    /* A GPU gives its maker's PCI number. */
    switch (device->is_cpu ? 0 : query(device, CL_DEVICE_VENDOR_ID, 0)) {
    case 0x10DE:
        device->vendor = PERCL_NVIDIA;
        device->has_tf32 = query(device, NVIDIA_MAJOR_CAPABILITY, 0) >= 8;
        break;
    case 0x1002:
        device->vendor = PERCL_AMD;
        break;
    case 0x8086:
        /* Its compute units are execution units, 8 or 16 to a block. */
        device->vendor = PERCL_INTEL;
        device->units_per_block = query(device, INTEL_UNITS_PER_BLOCK, 8);
        break;
    default:
        break;
    }
}
