#include "failures/saboteur.h"

#include "opencl_hooks.h"

#include <errno.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static size_t countdown;
static const char *victim;
static long objects;
static void *blocks[1 << 14];
static size_t block_count;

/* Thousands of runs cannot each build the kernels, so they share a context and its programs, which
 * every run creates in the same order. */
static cl_context shared_context;
static cl_program programs[16];
static size_t next_program;

void fail_call(size_t n) {
    json_set_alloc_funcs(malloc, free);
    countdown = n;
    victim = NULL;
    next_program = 0;
}

const char *failed_call(void) {
    return victim;
}

long outstanding(void) {
    return objects + (long)block_count;
}

static bool fails(const char *name) {
    if (countdown == 0 || --countdown > 0) {
        return false;
    }
    victim = name;
    errno = ENOMEM;
    return true;
}

static void *remember(void *block) {
    if (block) {
        blocks[block_count++] = block;
    }
    return block;
}

static void forget(const void *block) {
    for (size_t i = block_count; i-- > 0;) {
        if (blocks[i] == block) {
            blocks[i] = blocks[--block_count];
            return;
        }
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses) */
#define WRAP(name, type, parameters)                                                               \
    __typeof__(name) __real_##name, __wrap_##name;                                                 \
    type __wrap_##name parameters

#define CALL(name, parameters, arguments)                                                          \
    HOOK(name, cl_int, parameters) {                                                               \
        return fails(#name) ? CL_OUT_OF_RESOURCES : real_##name arguments;                         \
    }

#define CREATE(name, type, parameters, creation)                                                   \
    HOOK(name, type, parameters) {                                                                 \
        *code = fails(#name) ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;                                 \
        objects += *code == CL_SUCCESS;                                                            \
        return *code == CL_SUCCESS ? creation : NULL;                                              \
    }

#define RELEASE(name, type, release)                                                               \
    HOOK(name, cl_int, (type object)) {                                                            \
        objects--;                                                                                 \
        return release ? real_##name(object) : CL_SUCCESS;                                         \
    }

#define WAITS cl_uint count, const cl_event *events, cl_event *event
#define ANSWER size_t size, void *value, size_t *written

/* clang-format off */
WRAP(malloc, void *, (size_t size)) {
    return fails("malloc") ? NULL : remember(__real_malloc(size));
}

WRAP(calloc, void *, (size_t count, size_t size)) {
    return fails("calloc") ? NULL : remember(__real_calloc(count, size));
}

WRAP(strdup, char *, (const char *text)) {
    return fails("strdup") ? NULL : remember(__real_strdup(text));
}

WRAP(realloc, void *, (void *block, size_t size)) {
    if (fails("realloc")) {
        return NULL;
    }
    forget(block);
    return remember(__real_realloc(block, size));
}

WRAP(free, void, (void *block)) {
    forget(block);
    __real_free(block);
}

/* percl_parse_json checks for memory before it parses. That check is made to fail, and Jansson's
 * own allocations are not, since it does not survive every such failure. */
WRAP(json_loadb, json_t *, (const char *text, size_t size, size_t flags, json_error_t *problem)) {
    const size_t paused = countdown;
    countdown = 0;
    json_t *value = __real_json_loadb(text, size, flags, problem);
    countdown = paused;
    return value;
}

CREATE(clCreateContext, cl_context,
       (const cl_context_properties *properties, cl_uint n, const cl_device_id *devices,
        void (*notify)(const char *, const void *, size_t, void *), void *user, cl_int *code),
       (shared_context = shared_context
            ? shared_context : real_clCreateContext(properties, n, devices, notify, user, code)))
CREATE(clCreateProgramWithSource, cl_program,
       (cl_context context, cl_uint n, const char **sources, const size_t *lengths, cl_int *code),
       (programs[next_program++] ? programs[next_program - 1] : (programs[next_program - 1] =
            real_clCreateProgramWithSource(context, n, sources, lengths, code))))
CREATE(clCreateCommandQueue, cl_command_queue,
       (cl_context context, cl_device_id id, cl_command_queue_properties flags, cl_int *code),
       real_clCreateCommandQueue(context, id, flags, code))
CREATE(clCreateKernel, cl_kernel, (cl_program program, const char *name, cl_int *code),
       real_clCreateKernel(program, name, code))
CREATE(clCreateBuffer, cl_mem,
       (cl_context context, cl_mem_flags flags, size_t size, void *values, cl_int *code),
       real_clCreateBuffer(context, flags, size, values, code))
CREATE(clEnqueueMapBuffer, void *,
       (cl_command_queue queue, cl_mem buffer, cl_bool wait, cl_map_flags flags, size_t offset,
        size_t size, WAITS, cl_int *code),
       (objects--, real_clEnqueueMapBuffer(queue, buffer, wait, flags, offset, size, count, events,
                                             event, code)))

RELEASE(clReleaseContext, cl_context, false)
RELEASE(clReleaseProgram, cl_program, false)
RELEASE(clReleaseCommandQueue, cl_command_queue, true)
RELEASE(clReleaseKernel, cl_kernel, true)
RELEASE(clReleaseMemObject, cl_mem, true)
RELEASE(clReleaseEvent, cl_event, true)

HOOK(clBuildProgram, cl_int, (cl_program program, cl_uint n, const cl_device_id *devices,
                              const char *options, void (*notify)(cl_program, void *), void *user)) {
    cl_build_status built = CL_BUILD_NONE;
    percl_cl.clGetProgramBuildInfo(program, *devices, CL_PROGRAM_BUILD_STATUS, sizeof built, &built, NULL);
    return fails("clBuildProgram") ? CL_BUILD_PROGRAM_FAILURE
           : built == CL_BUILD_SUCCESS ? CL_SUCCESS
           : real_clBuildProgram(program, n, devices, options, notify, user);
}

HOOK(clEnqueueMarkerWithWaitList, cl_int, (cl_command_queue queue, WAITS)) {
    if (fails("clEnqueueMarkerWithWaitList")) {
        return CL_OUT_OF_RESOURCES;
    }
    objects++;
    return real_clEnqueueMarkerWithWaitList(queue, count, events, event);
}

HOOK(clEnqueueFillBuffer, cl_int,
     (cl_command_queue queue, cl_mem buffer, const void *value, size_t n, size_t offset, size_t size,
      WAITS)) {
    if (fails("clEnqueueFillBuffer")) {
        return CL_OUT_OF_RESOURCES;
    }
    objects += event != NULL;
    return real_clEnqueueFillBuffer(queue, buffer, value, n, offset, size, count, events, event);
}

/* A wait that reports a failure has still waited. */
HOOK(clFinish, cl_int, (cl_command_queue queue)) {
    const cl_int code = real_clFinish(queue);
    return fails("clFinish") ? CL_OUT_OF_RESOURCES : code;
}

CALL(clGetPlatformIDs, (cl_uint n, cl_platform_id *ids, cl_uint *found), (n, ids, found))
CALL(clGetPlatformInfo, (cl_platform_id id, cl_platform_info key, ANSWER),
     (id, key, size, value, written))
CALL(clGetDeviceIDs,
     (cl_platform_id id, cl_device_type type, cl_uint n, cl_device_id *ids, cl_uint *found),
     (id, type, n, ids, found))
CALL(clGetDeviceInfo, (cl_device_id id, cl_device_info key, ANSWER), (id, key, size, value, written))
CALL(clGetKernelWorkGroupInfo,
     (cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info key, ANSWER),
     (kernel, id, key, size, value, written))
CALL(clSetKernelArg, (cl_kernel kernel, cl_uint index, size_t size, const void *value),
     (kernel, index, size, value))
CALL(clEnqueueNDRangeKernel,
     (cl_command_queue queue, cl_kernel kernel, cl_uint n, const size_t *offset, const size_t *items,
      const size_t *group, WAITS),
     (queue, kernel, n, offset, items, group, count, events, event))
CALL(clEnqueueReadBuffer,
     (cl_command_queue queue, cl_mem buffer, cl_bool wait, size_t offset, size_t size, void *to, WAITS),
     (queue, buffer, wait, offset, size, to, count, events, event))
CALL(clEnqueueWriteBuffer,
     (cl_command_queue queue, cl_mem buffer, cl_bool wait, size_t offset, size_t size,
      const void *from, WAITS),
     (queue, buffer, wait, offset, size, from, count, events, event))
CALL(clEnqueueUnmapMemObject, (cl_command_queue queue, cl_mem buffer, void *mapped, WAITS),
     (queue, buffer, mapped, count, events, event))
CALL(clWaitForEvents, (cl_uint count, const cl_event *events), (count, events))
CALL(clFlush, (cl_command_queue queue), (queue))
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
