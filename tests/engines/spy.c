#include "engines/spy.h"

#include "backend/runtime/runtime.h"
#include "opencl_hooks.h"

#include <criterion/criterion.h>
#include <string.h>

_Thread_local Spy spy;

enum { GUARD = 4096 };
static const cl_uint poison = 0x7FC0DEAD;

/* Oclgrind 21.10 records which bytes of a buffer are initialised, but cuts that record to the size
 * of the host's latest write, and hands it on to the next buffer with the same address. So in a
 * simulation every write covers its whole buffer, and no buffer is released before the end. */
static cl_mem held[1024];
static size_t held_count;

/* NULL `values` are zeros. */
static cl_int write_whole(cl_command_queue queue, cl_mem buffer, size_t offset, size_t size,
                          const void *values) {
    size_t whole = 0;
    clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof whole, &whole, NULL);
    char *contents = calloc(whole, 1);
    cr_assert(contents && offset + size <= whole && (values || size == whole));
    if (values) {
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, whole, contents, 0, NULL, NULL);
        memcpy(contents + offset, values, size);
    }
    const cl_int code =
        clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, whole, contents, 0, NULL, NULL);
    free(contents);
    return code;
}

void end_simulation(void) {
    while (held_count > 0) {
        clReleaseMemObject(held[--held_count]);
    }
}

HOOK(clEnqueueFillBuffer, cl_int,
     (cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
      size_t offset, size_t size, cl_uint count, const cl_event *events, cl_event *event)) {
    return spy.simulated ? write_whole(queue, buffer, offset, size, NULL)
                         : real_clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset,
                                                    size, count, events, event);
}

/* A buffer may start a few bytes before its array, which memcpy must not read under a sanitizer. */
__attribute__((no_sanitize("address", "thread"))) static void
copy_words(cl_uint *to, const volatile cl_uint *from, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof *to; i++) {
        to[i] = from[i];
    }
}

HOOK(clCreateBuffer, cl_mem,
     (cl_context context, cl_mem_flags flags, size_t size, void *values, cl_int *code)) {
    spy.buffers++;
    spy.misaligned_bytes += flags & CL_MEM_USE_HOST_PTR && (uintptr_t)values % 128 ? size : 0;
    if (spy.simulated) {
        return real_clCreateBuffer(context, flags, size, values, code);
    }
    const size_t whole = size + 2 * (size_t)GUARD;
    cl_uint *contents = malloc(whole);
    cr_assert(contents);
    for (size_t i = 0; i < whole / sizeof poison; i++) {
        contents[i] = poison;
    }
    if (values) {
        copy_words(contents + GUARD / sizeof poison, values, size);
    }
    cl_mem parent = real_clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, whole, contents, code);
    free(contents);
    cr_assert(parent);
    const cl_buffer_region region = {GUARD, size};
    return clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, code);
}

static void check_guards(cl_mem parent) {
    cl_context context = NULL;
    cl_device_id device = NULL;
    size_t size = 0;
    clGetMemObjectInfo(parent, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    clGetMemObjectInfo(parent, CL_MEM_SIZE, sizeof size, &size, NULL);
    clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id), &device, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    for (size_t side = 0; side < 2; side++) {
        cl_uint guard[GUARD / sizeof poison] = {0};
        clEnqueueReadBuffer(queue, parent, CL_TRUE, side * (size - GUARD), GUARD, guard, 0, NULL,
                            NULL);
        for (size_t i = 0; i < GUARD / sizeof poison; i++) {
            spy.broken_guards += guard[i] != poison;
        }
    }
    clReleaseCommandQueue(queue);
}

HOOK(clReleaseMemObject, cl_int, (cl_mem buffer)) {
    if (spy.simulated) {
        cr_assert(held_count < sizeof held / sizeof(cl_mem));
        held[held_count++] = buffer;
        return CL_SUCCESS;
    }
    cl_mem parent = NULL;
    clGetMemObjectInfo(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, NULL);
    if (!parent) {
        return real_clReleaseMemObject(buffer);
    }
    check_guards(parent);
    real_clReleaseMemObject(buffer);
    return real_clReleaseMemObject(parent);
}

HOOK(clEnqueueReadBuffer, cl_int,
     (cl_command_queue queue, cl_mem buffer, cl_bool wait, size_t offset, size_t size, void *values,
      cl_uint count, const cl_event *events, cl_event *event)) {
    spy.bytes_moved += size;
    return real_clEnqueueReadBuffer(queue, buffer, wait, offset, size, values, count, events,
                                    event);
}

HOOK(clEnqueueWriteBuffer, cl_int,
     (cl_command_queue queue, cl_mem buffer, cl_bool wait, size_t offset, size_t size,
      const void *values, cl_uint count, const cl_event *events, cl_event *event)) {
    spy.bytes_moved += size;
    if (spy.simulated) {
        return write_whole(queue, buffer, offset, size, values);
    }
    return real_clEnqueueWriteBuffer(queue, buffer, wait, offset, size, values, count, events,
                                     event);
}

HOOK(clEnqueueMapBuffer, void *,
     (cl_command_queue queue, cl_mem buffer, cl_bool wait, cl_map_flags flags, size_t offset,
      size_t size, cl_uint count, const cl_event *events, cl_event *event, cl_int *code)) {
    spy.bytes_moved += size;
    return real_clEnqueueMapBuffer(queue, buffer, wait, flags, offset, size, count, events, event,
                                   code);
}

HOOK(clSetKernelArg, cl_int, (cl_kernel kernel, cl_uint index, size_t size, const void *value)) {
    spy.arguments++;
    return real_clSetKernelArg(kernel, index, size, value);
}

HOOK(clEnqueueNDRangeKernel, cl_int,
     (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
      const size_t *items, const size_t *group, cl_uint count, const cl_event *events,
      cl_event *event)) {
    spy.items = items[0];
    return real_clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, group, count,
                                       events, event);
}

/* The linker chooses these names. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(percl_program_get) __real_percl_program_get, __wrap_percl_program_get;
static _Thread_local bool spared;

percl_status __wrap_percl_program_get(percl_device *device, const char *source, const char *defines,
                                      percl_program **program, percl_error *error) {
    spared = spy.victim && !strstr(defines, spy.victim);
    return __real_percl_program_get(device, source, defines, program, error);
}
/* NOLINTEND(bugprone-reserved-identifier) */

HOOK(clCreateProgramWithSource, cl_program,
     (cl_context context, cl_uint count, const char **sources, const size_t *lengths,
      cl_int *code)) {
    spy.programs++;
    char *source = strdup(sources[0]);
    cr_assert(source && count == 1);
    if (spy.sabotage[0] && !spared) {
        char *found = strstr(source, spy.sabotage[0]);
        cr_assert(found, "the kernels no longer contain \"%s\"", spy.sabotage[0]);
        for (const char *c = spy.sabotage[1]; found && *c; c++) {
            *found++ = *c;
        }
    }
    cl_program program =
        real_clCreateProgramWithSource(context, 1, (const char **)&source, lengths, code);
    free(source);
    return program;
}
