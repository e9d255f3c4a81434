/* The commands on a device's queue, which move data and launch kernels, and their errors. */
#include "backend/runtime/runtime.h"
#include "base/error.h"
#include "base/os/process.h"
#include "base/sizes.h"
#include "base/text.h"

#include <stdatomic.h>
#include <string.h>

percl_cache_folder percl_pocl_cache(void) {
    static const char *const places[][2] = {
        {"POCL_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/pocl"}, {"HOME", "/.cache/pocl"}};
    percl_cache_folder folder = {"/tmp/pocl"};
    for (size_t p = sizeof places / sizeof *places; p-- > 0;) {
        percl_path value;
        if (percl_environment(places[p][0], &value)) {
            percl_format(folder.path, sizeof folder.path, "%s%s", value.text, places[p][1]);
        }
    }
    return folder;
}

percl_status percl_check(cl_int code, const char *action, percl_error *error) {
    switch (code) {
    case CL_SUCCESS:
        return PERCL_OK;
    case CL_OUT_OF_HOST_MEMORY:
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
        return PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                          "cannot %s: out of memory (OpenCL error %d); use a smaller network or "
                          "batch, or cap the device's memory with --device-memory",
                          action, code);
    case CL_OUT_OF_RESOURCES:
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "cannot %s: the device is out of resources (OpenCL error %d); use a "
                          "smaller network or batch, or another --device",
                          action, code);
    case CL_INVALID_PROGRAM:
    case CL_INVALID_PROGRAM_EXECUTABLE:
    case CL_INVALID_KERNEL_NAME:
    case CL_INVALID_KERNEL_DEFINITION:
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "cannot %s: OpenCL error %d; the driver's cache of built kernels may be "
                          "damaged, so delete it (PoCL's is %s), or use another --device",
                          action, code, percl_pocl_cache().path);
    default:
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "cannot %s: OpenCL error %d; update the driver, or use another --device",
                          action, code);
    }
}

/* ---- Buffers, which count against the device's memory limit ---- */

/* The id that stands for every NULL buffer among a kernel's arguments. */
enum { NULL_ID = 1 };

static uint64_t new_id(void) {
    static atomic_uint_least64_t next = NULL_ID + 1;
    return atomic_fetch_add(&next, 1);
}

percl_buffer percl_buffer_borrow(cl_mem handle) {
    return (percl_buffer){handle, .id = new_id()};
}

size_t percl_buffer_room(const percl_device *device) {
    return percl_min(device->info.largest_buffer, device->memory_limit - device->memory_used);
}

/* A GPU's driver may delay allocating a buffer until its first use. Migrating the buffer to the
 * device reveals a shortage now, while the engine can still plan to use less. */
static cl_int commit(const percl_device *device, cl_mem buffer) {
    const cl_int code =
        percl_cl.clEnqueueMigrateMemObjects(device->queue, 1, &buffer, 0, 0, NULL, NULL);
    return code ? code : percl_cl.clFinish(device->queue);
}

static percl_status create(percl_device *device, cl_mem_flags flags, const void *values,
                           size_t lead, size_t bytes, const char *what, percl_buffer *buffer,
                           percl_error *error) {
    *buffer = (percl_buffer){0};
    if (bytes == 0) {
        return PERCL_OK;
    }
    if (bytes > percl_buffer_room(device)) {
        return PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                          "too large for the device: %s need %.1f MB, and %s has room for %.1f MB; "
                          "use a smaller network or fewer models, a higher --device-memory if you "
                          "set one, or another --device",
                          what, 1e-6 * (double)bytes, device->info.name,
                          1e-6 * (double)percl_buffer_room(device));
    }
    cl_int code = CL_SUCCESS;
    void *start = lead ? (char *)values - lead : (void *)values;
    cl_mem handle = percl_cl.clCreateBuffer(device->context, flags, lead + bytes, start, &code);
    if (code == CL_SUCCESS && !device->is_cpu && (code = commit(device, handle)) != CL_SUCCESS) {
        percl_cl.clReleaseMemObject(handle);
    }
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_RESOURCES) {
        device->denied_buffers++;
        return PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                          "%s has no free memory for %s, %.1f MB (OpenCL error %d); close other "
                          "programs that use it, give what is free as --device-memory, or use a "
                          "smaller network or batch",
                          device->info.name, what, 1e-6 * (double)bytes, code);
    }
    PERCL_TRY(percl_check(code, "allocate device memory", error));
    *buffer = (percl_buffer){handle, bytes, new_id(), lead};
    device->memory_used += bytes;
    return PERCL_OK;
}

percl_status percl_buffer_create(percl_device *device, size_t bytes, const char *what,
                                 percl_buffer *buffer, percl_error *error) {
    /* Without the flag PoCL allocates at first use, and aborts if that fails. */
    const cl_mem_flags flags = device->is_cpu ? CL_MEM_ALLOC_HOST_PTR : 0;
    return create(device, CL_MEM_READ_WRITE | flags, NULL, 0, bytes, what, buffer, error);
}

percl_status percl_buffer_share(percl_device *device, const void *values, size_t bytes,
                                const char *what, percl_buffer *buffer, percl_error *error) {
    const cl_mem_flags flags = device->is_cpu ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
    return create(device, CL_MEM_READ_ONLY | flags, values, 0, bytes, what, buffer, error);
}

percl_status percl_buffer_share_rows(percl_device *device, const void *values, size_t bytes,
                                     const char *what, percl_buffer *buffer, percl_error *error) {
    /* The lead lies in the same page as the first value, so a driver that copies it can read it. It
     * is not counted as memory, since no plan may depend on an address. */
    enum { SMALLEST_PAGE = 4096 };
    const size_t lead = (uintptr_t)values % SMALLEST_PAGE % percl_max(device->alignment, 1);
    if (!device->is_cpu || device->gpu_kernels || lead + bytes > device->info.largest_buffer) {
        return percl_buffer_share(device, values, bytes, what, buffer, error);
    }
    return create(device, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, values, lead, bytes, what, buffer,
                  error);
}

void percl_buffer_release(percl_device *device, percl_buffer *buffer) {
    if (buffer->bytes) {
        percl_cl.clReleaseMemObject(buffer->handle);
        device->memory_used -= buffer->bytes;
    }
    *buffer = (percl_buffer){0};
}

percl_status percl_buffer_zero(percl_device *device, percl_buffer buffer, percl_error *error) {
    /* Apple's driver is reported to read the pattern late, and past its end. It is also reported to
     * let later commands overtake a fill that has no event. */
    static const cl_uint zeros[32] = {0};
    cl_event event = NULL;
    const cl_int code = percl_cl.clEnqueueFillBuffer(
        device->queue, buffer.handle, zeros, sizeof *zeros, 0, buffer.bytes, 0, NULL, &event);
    if (event) {
        percl_cl.clReleaseEvent(event);
    }
    return percl_check(code, "clear device memory", error);
}

percl_status percl_buffer_write(percl_device *device, percl_buffer buffer, size_t offset,
                                size_t bytes, const void *values, percl_error *error) {
    return percl_check(percl_cl.clEnqueueWriteBuffer(device->queue, buffer.handle, CL_TRUE,
                                                     buffer.lead + offset, bytes, values, 0, NULL,
                                                     NULL),
                       "write to the device", error);
}

percl_status percl_buffer_read(percl_device *device, percl_buffer buffer, size_t offset,
                               size_t bytes, void *values, percl_error *error) {
    return percl_check(percl_cl.clEnqueueReadBuffer(device->queue, buffer.handle, CL_TRUE,
                                                    buffer.lead + offset, bytes, values, 0, NULL,
                                                    NULL),
                       "read from the device", error);
}

percl_status percl_buffer_send(percl_device *device, percl_buffer buffer, size_t bytes,
                               const void *values, percl_error *error) {
    return percl_check(percl_cl.clEnqueueWriteBuffer(device->queue, buffer.handle, CL_FALSE, 0,
                                                     bytes, values, 0, NULL, NULL),
                       "write to the device", error);
}

percl_status percl_buffer_receive(percl_device *device, percl_buffer buffer, size_t bytes,
                                  void *values, percl_status status, percl_error *error) {
    if (status == PERCL_OK) {
        status = percl_buffer_read(device, buffer, 0, bytes, values, error);
    }
    if (status != PERCL_OK) {
        percl_cl.clFinish(device->queue); /* the caller may free the values next */
    }
    return status;
}

percl_status percl_buffer_copy(percl_device *device, percl_buffer from, size_t offset, size_t bytes,
                               percl_buffer to, percl_error *error) {
    return percl_check(percl_cl.clEnqueueCopyBuffer(device->queue, from.handle, to.handle, offset,
                                                    0, bytes, 0, NULL, NULL),
                       "copy on the device", error);
}

/* ---- Launches, which are timed while the device is being profiled ---- */

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void collect(percl_profile *profile) {
    for (size_t p = 0; p < profile->pending_count; p++) {
        cl_event event = profile->pending[p].event;
        cl_ulong start = 0, end = 0;
        if (!percl_cl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start,
                                              &start, NULL) &&
            !percl_cl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end,
                                              NULL)) {
            profile->kernels[profile->pending[p].kernel].seconds += 1e-9 * (double)(end - start);
            profile->kernels[profile->pending[p].kernel].launches++;
        }
        percl_cl.clReleaseEvent(event);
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

static cl_int set_arguments(const percl_kernel *kernel, const percl_launch *launch) {
    percl_arguments *known = kernel->arguments;
    cl_int code = CL_SUCCESS;
    cl_uint index = 0;
    for (; index < launch->buffer_count && code == CL_SUCCESS; index++) {
        const percl_buffer *buffer = &launch->buffers[index];
        const uint64_t id = buffer->handle ? buffer->id : NULL_ID;
        if (known->buffers[index] != id) {
            code = percl_cl.clSetKernelArg(kernel->handle, index, sizeof(cl_mem), &buffer->handle);
            known->buffers[index] = id;
        }
    }
    if (code == CL_SUCCESS) {
        code = percl_cl.clSetKernelArg(kernel->handle, index++, launch->constant_bytes,
                                       launch->constants);
    }
    if (code == CL_SUCCESS && launch->local_bytes && launch->local_bytes != known->local_bytes) {
        code = percl_cl.clSetKernelArg(kernel->handle, index, launch->local_bytes, NULL);
        known->local_bytes = launch->local_bytes;
    }
    if (code != CL_SUCCESS) {
        *known = (percl_arguments){0};
    }
    return code;
}

percl_status percl_enqueue(percl_device *device, const percl_kernel *kernel,
                           const percl_launch *launch, percl_error *error) {
    PERCL_TRY(percl_check(set_arguments(kernel, launch), "set a kernel's arguments", error));
    const size_t items = launch->groups * launch->group_size;
    cl_event event = NULL;
    const cl_int code = percl_cl.clEnqueueNDRangeKernel(device->queue, kernel->handle, 1, NULL,
                                                        &items, &launch->group_size, 0, NULL,
                                                        device->profile ? &event : NULL);
    PERCL_TRY(percl_check(code, "launch a kernel", error));
    return device->profile ? record(device, kernel->name, event, error) : PERCL_OK;
}

percl_status percl_finish(percl_device *device, percl_error *error) {
    const cl_int code = percl_cl.clFinish(device->queue);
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
    cl_command_queue queue = percl_cl.clCreateCommandQueue(
        device->context, device->id, profile ? CL_QUEUE_PROFILING_ENABLE : 0, &code);
    PERCL_TRY(percl_check(code, "create an OpenCL queue", error));
    percl_cl.clReleaseCommandQueue(device->queue);
    device->queue = queue;
    device->profile = profile;
    return PERCL_OK;
}
