/* Launching kernels, and timing them when the device is being profiled. */
#include "backend/runtime/runtime.h"
#include "base/error.h"

#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void collect(percl_profile *profile) {
    for (size_t p = 0; p < profile->pending_count; p++) {
        cl_event event = profile->pending[p].event;
        cl_ulong start = 0, end = 0;
        if (!clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start,
                                     NULL) &&
            !clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL)) {
            profile->kernels[profile->pending[p].kernel].seconds += 1e-9 * (double)(end - start);
            profile->kernels[profile->pending[p].kernel].launches++;
        }
        clReleaseEvent(event);
    }
    profile->pending_count = 0;
}

static percl_status record(percl_device *device, const char *name, cl_event event,
                           percl_error *error) {
    percl_profile *profile = device->profile;
    size_t k = 0;
    while (k < profile->count && strcmp(profile->kernels[k].name, name) != 0) {
        k++;
    }
    if (k == profile->count) {
        profile->kernels[profile->count++].name = name;
    }
    profile->pending[profile->pending_count].event = event;
    profile->pending[profile->pending_count++].kernel = k;
    return profile->pending_count == COUNT(profile->pending) ? percl_finish(device, error)
                                                             : PERCL_OK;
}

percl_status percl_enqueue(percl_device *device, const percl_kernel *kernel,
                           const percl_launch *launch, percl_error *error) {
    cl_int code = CL_SUCCESS;
    cl_uint index = 0;
    for (; index < launch->buffer_count && code == CL_SUCCESS; index++) {
        code =
            clSetKernelArg(kernel->handle, index, sizeof(cl_mem), &launch->buffers[index].handle);
    }
    if (code == CL_SUCCESS) {
        code = clSetKernelArg(kernel->handle, index++, launch->constant_bytes, launch->constants);
    }
    if (code == CL_SUCCESS && launch->local_bytes) {
        code = clSetKernelArg(kernel->handle, index, launch->local_bytes, NULL);
    }
    PERCL_TRY(percl_check(code, "set a kernel's arguments", error));

    const size_t items = launch->groups * launch->group_size;
    cl_event event = NULL;
    code = clEnqueueNDRangeKernel(device->queue, kernel->handle, 1, NULL, &items,
                                  &launch->group_size, 0, NULL, device->profile ? &event : NULL);
    PERCL_TRY(percl_check(code, "launch a kernel", error));
    return device->profile ? record(device, kernel->name, event, error) : PERCL_OK;
}

percl_status percl_finish(percl_device *device, percl_error *error) {
    const cl_int code = clFinish(device->queue);
    if (device->profile) {
        collect(device->profile);
    }
    return percl_check(code, "run the kernels", error);
}

percl_status percl_device_profile(percl_device *device, percl_profile *profile,
                                  percl_error *error) {
    const percl_status status = percl_finish(device, error);
    device->profile = NULL;
    PERCL_TRY(status);
    cl_int code = CL_SUCCESS;
    cl_command_queue queue = clCreateCommandQueue(device->context, device->id,
                                                  profile ? CL_QUEUE_PROFILING_ENABLE : 0, &code);
    PERCL_TRY(percl_check(code, "create an OpenCL queue", error));
    clReleaseCommandQueue(device->queue);
    device->queue = queue;
    device->profile = profile;
    return PERCL_OK;
}
