/* Device memory, counted against the device's limit. */
#include "backend/runtime/runtime.h"
#include "base/error.h"
#include "base/sizes.h"

size_t percl_buffer_room(const percl_device *device) {
    return percl_min(device->info.largest_buffer, device->memory_limit - device->memory_used);
}

/* A GPU's driver may find a buffer its memory only at the first use. Moving the buffer there shows
 * a shortage at once, while the engine can still plan otherwise. */
static cl_int commit(const percl_device *device, cl_mem buffer) {
    const cl_int code = clEnqueueMigrateMemObjects(device->queue, 1, &buffer, 0, 0, NULL, NULL);
    return code ? code : clFinish(device->queue);
}

static percl_status create(percl_device *device, cl_mem_flags flags, const void *values,
                           size_t bytes, const char *what, percl_buffer *buffer,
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
    cl_mem handle = clCreateBuffer(device->context, flags, bytes, (void *)values, &code);
    if (code == CL_SUCCESS && !device->is_cpu && (code = commit(device, handle)) != CL_SUCCESS) {
        clReleaseMemObject(handle);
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
    *buffer = (percl_buffer){handle, bytes};
    device->memory_used += bytes;
    return PERCL_OK;
}

percl_status percl_buffer_create(percl_device *device, size_t bytes, const char *what,
                                 percl_buffer *buffer, percl_error *error) {
    /* Without the flag PoCL allocates at first use, and aborts if that fails. */
    const cl_mem_flags flags = device->is_cpu ? CL_MEM_ALLOC_HOST_PTR : 0;
    return create(device, CL_MEM_READ_WRITE | flags, NULL, bytes, what, buffer, error);
}

percl_status percl_buffer_share(percl_device *device, const void *values, size_t bytes,
                                const char *what, percl_buffer *buffer, percl_error *error) {
    const cl_mem_flags flags = device->is_cpu ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
    return create(device, CL_MEM_READ_ONLY | flags, values, bytes, what, buffer, error);
}

void percl_buffer_release(percl_device *device, percl_buffer *buffer) {
    if (buffer->bytes) {
        clReleaseMemObject(buffer->handle);
        device->memory_used -= buffer->bytes;
    }
    *buffer = (percl_buffer){0};
}

percl_status percl_buffer_zero(percl_device *device, percl_buffer buffer, percl_error *error) {
    /* Apple's driver is reported to read the pattern late, and past its end. */
    static const cl_uint zeros[32] = {0};
    return percl_check(clEnqueueFillBuffer(device->queue, buffer.handle, zeros, sizeof *zeros, 0,
                                           buffer.bytes, 0, NULL, NULL),
                       "clear device memory", error);
}

percl_status percl_buffer_write(percl_device *device, percl_buffer buffer, size_t offset,
                                size_t bytes, const void *values, percl_error *error) {
    return percl_check(clEnqueueWriteBuffer(device->queue, buffer.handle, CL_TRUE, offset, bytes,
                                            values, 0, NULL, NULL),
                       "write to the device", error);
}

percl_status percl_buffer_read(percl_device *device, percl_buffer buffer, size_t offset,
                               size_t bytes, void *values, percl_error *error) {
    return percl_check(clEnqueueReadBuffer(device->queue, buffer.handle, CL_TRUE, offset, bytes,
                                           values, 0, NULL, NULL),
                       "read from the device", error);
}

percl_status percl_buffer_send(percl_device *device, percl_buffer buffer, size_t bytes,
                               const void *values, percl_error *error) {
    return percl_check(clEnqueueWriteBuffer(device->queue, buffer.handle, CL_FALSE, 0, bytes,
                                            values, 0, NULL, NULL),
                       "write to the device", error);
}

percl_status percl_buffer_receive(percl_device *device, percl_buffer buffer, size_t bytes,
                                  void *values, percl_status status, percl_error *error) {
    if (status == PERCL_OK) {
        status = percl_buffer_read(device, buffer, 0, bytes, values, error);
    }
    if (status != PERCL_OK) {
        clFinish(device->queue); /* the caller may free the values next */
    }
    return status;
}

percl_status percl_buffer_copy(percl_device *device, percl_buffer from, size_t offset, size_t bytes,
                               percl_buffer to, percl_error *error) {
    return percl_check(
        clEnqueueCopyBuffer(device->queue, from.handle, to.handle, offset, 0, bytes, 0, NULL, NULL),
        "copy on the device", error);
}
