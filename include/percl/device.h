/* The devices that percl computes on. */
#ifndef PERCL_DEVICE_H
#define PERCL_DEVICE_H

#include <percl/options.h>

/* An open device keeps its compiled kernels, so reuse it. One thread uses it at a time. */
typedef struct percl_device percl_device;

typedef struct percl_device_info {
    size_t size;
    char name[256];
    char platform[256];
    char driver[256];
    char type[16];   /* "gpu", "cpu", "accelerator" or "reference" */
    char kernels[8]; /* the kernel family: "cpu", "gpu", or "none" for the reference */
    uint32_t compute_units;
    uint32_t vector_width; /* floats in a native vector */
    uint64_t memory;       /* bytes, as are the next two */
    uint64_t largest_buffer;
    uint64_t local_memory;
    int is_default; /* whether it opens when no device is named */
    int preference; /* higher for a better kind of device; 0 for one that percl refuses */
    /* These two are empty unless the device is open. */
    char precision[8]; /* "float32", "tf32" or "bf16" */
    /* The instructions that multiply in that precision, such as "nvidia-mma", or "none" in float32.
     * It is "portable" if the device has no such instructions, or once they have failed their
     * proof. */
    char matrix_unit[16];
} percl_device_info;

/* Counts the OpenCL devices. Having none is PERCL_ERROR_DEVICE, with what to install. */
PERCL_API percl_status percl_device_count(size_t *count, percl_error *error);

/* Describes the device that the option "device" names by this number, from 0. */
PERCL_API percl_status percl_device_describe(size_t index, percl_device_info *info,
                                             percl_error *error);

/* Reads the options of the group "device". Close the device after the jobs that use it. A GPU that
 * no option asked for hands a job that would not gain from it to a CPU device, if there is one. */
PERCL_API percl_status percl_device_open(const percl_options *options, percl_device **device,
                                         percl_error *error);
PERCL_API void percl_device_close(percl_device *device);

/* Valid until the device is closed. */
PERCL_API const percl_device_info *percl_device_about(const percl_device *device);

/* Where the latest job ran: percl_device_about's pointer, or else the description of
 * that CPU device. It is known from the first call of the progress function on. Valid
 * until the device is closed. */
PERCL_API const percl_device_info *percl_device_used(const percl_device *device);

#endif
