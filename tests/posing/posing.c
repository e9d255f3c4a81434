/* A preloaded library that makes the first OpenCL device pose as others. It shows what percl would
 * ask of a GPU, and nothing of how a GPU would answer.
 *
 *   POSING_DEVICES      the kinds below, with commas between them (gpu)
 *   POSING_UNITS        compute units of the kind "gpu" (132)
 *   POSING_LOCAL_BYTES  its local memory (49152)
 *   POSING_CAPABILITY   the major compute capability that a GPU gives, as NVIDIA's do (0)
 *   POSING_FREE_BYTES   the most that the buffers on GPUs may hold together
 *   POSING_LAZY         if 1, a buffer past that is created, and fails whenever it is used
 *   POSING_LOG          a file that gets a line of JSON for each buffer, launch and transfer
 */
#include "shared/abi.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define REAL(name) (__extension__(__typeof__(name) *) dlsym(RTLD_NEXT, #name))
#define WAITS cl_uint count, const cl_event *events, cl_event *event

typedef struct {
    const char *name;
    cl_device_type type;
    cl_uint vendor, units;
    cl_bool integrated;
    cl_ulong local_memory;
    const char *embedded; /* the extensions of an embedded profile; NULL for the full one */
    cl_uint megahertz;    /* this and the next may be 0, for a driver that does not tell */
    cl_uint simd_width;   /* as AMD's driver gives it */
} Kind;

enum { NVIDIA = 0x10DE, AMD = 0x1002, INTEL = 0x8086, ARM = 0x13B5 };

static const Kind kinds[] = {
    {"gpu", CL_DEVICE_TYPE_GPU, NVIDIA, 132, CL_FALSE, 49152, .embedded = NULL},
    {"integrated", CL_DEVICE_TYPE_GPU, INTEL, 192, CL_TRUE, 65536, .embedded = NULL},
    {"embedded", CL_DEVICE_TYPE_GPU, ARM, 4, CL_TRUE, 32768, .embedded = "cl_khr_fp16"},
    {"embedded-int64", CL_DEVICE_TYPE_GPU, ARM, 4, CL_TRUE, 32768,
     .embedded = "cl_khr_fp16 cles_khr_int64"},
    {"arc-a380", CL_DEVICE_TYPE_GPU, INTEL, 128, CL_FALSE, 65536, .megahertz = 2450},
    {"rtx-3090", CL_DEVICE_TYPE_GPU, NVIDIA, 82, CL_FALSE, 49152, .megahertz = 1695},
    {"rx-580", CL_DEVICE_TYPE_GPU, AMD, 36, CL_FALSE, 65536, .megahertz = 1340, 16},
    {"rx-6600", CL_DEVICE_TYPE_GPU, AMD, 14, CL_FALSE, 65536, .megahertz = 2750, 32},
    {.name = "cpu", .type = CL_DEVICE_TYPE_CPU}, /* the real device under another name */
};

/* A device's id is its address in `devices`. Like the rest, these serve one thread. */
static Kind devices[8];
static cl_context contexts[COUNT(devices)]; /* the latest on each */
static size_t device_count;
static cl_device_id real_device;

static struct {
    cl_mem handle;
    size_t bytes;
    bool doomed;
} buffers[1024];
static size_t used_bytes;

static struct {
    bool doomed;
    LaunchConstants constants; /* zeros unless the launch is a layered one */
} arguments;

static size_t setting(const char *name, size_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

__attribute__((format(printf, 2, 3))) static void record(const char *call, const char *format,
                                                         ...) {
    const char *path = getenv("POSING_LOG");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        va_list values;
        va_start(values, format);
        fprintf(file, "{\"process\": %d, \"call\": \"%s\", ", (int)getpid(), call);
        vfprintf(file, format, values);
        fputs("}\n", file);
        va_end(values);
        fclose(file);
    }
}

static void list_devices(void) {
    const char *names = getenv("POSING_DEVICES");
    for (const char *name = names ? names : "gpu"; *name; name += *name == ',') {
        const size_t length = strcspn(name, ",");
        size_t k = 0;
        while (k < COUNT(kinds) &&
               (strlen(kinds[k].name) != length || strncmp(kinds[k].name, name, length) != 0)) {
            k++;
        }
        if (k == COUNT(kinds) || device_count == COUNT(devices)) {
            fprintf(stderr, "cannot pose as %s\n", name);
            abort();
        }
        Kind *device = &devices[device_count++];
        *device = kinds[k];
        if (k == 0) {
            device->units = (cl_uint)setting("POSING_UNITS", device->units);
            device->local_memory = setting("POSING_LOCAL_BYTES", device->local_memory);
        }
        name += length;
    }
}

/* The real id, which a queue gives back, stands for the first device. */
static size_t index_of(cl_device_id id) {
    return id == real_device ? 0 : (size_t)((Kind *)id - devices);
}

static size_t device_of(cl_context context) {
    size_t d = device_count - 1;
    while (d > 0 && contexts[d] != context) {
        d--;
    }
    return d;
}

static cl_int answer(const void *value, size_t size, size_t room, void *to, size_t *written) {
    if (to && room < size) {
        return CL_INVALID_VALUE;
    }
    if (to) {
        memcpy(to, value, size);
    }
    if (written) {
        *written = size;
    }
    return CL_SUCCESS;
}

/* OpenCL's headers name the parameters otherwise. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids,
                      cl_uint *found) {
    cl_device_id first = NULL;
    if (REAL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &first, NULL) != CL_SUCCESS ||
        (real_device && first != real_device)) {
        return CL_DEVICE_NOT_FOUND;
    }
    if (!real_device) {
        real_device = first;
        list_devices();
    }
    cl_uint count = 0;
    for (Kind *device = devices; device < devices + device_count; device++) {
        if ((device->type & type) && count++ < room) {
            ids[count - 1] = (cl_device_id)device;
        }
    }
    if (found) {
        *found = count;
    }
    return count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

#define NUMBER(type, value) answer(&(type){value}, sizeof(type), room, to, written)
#define TEXT(text) answer(text, strlen(text) + 1, room, to, written)

/* The vector width stays the real one, so that the programs are those of the other suites. */
cl_int clGetDeviceInfo(cl_device_id id, cl_device_info key, size_t room, void *to,
                       size_t *written) {
    const Kind *device = &devices[index_of(id)];
    if (key == CL_DEVICE_NAME) {
        char name[64];
        snprintf(name, sizeof name, "posing %s %zu", device->name, index_of(id));
        return TEXT(name);
    }
    if (device->embedded && key == CL_DEVICE_EXTENSIONS) {
        return TEXT(device->embedded);
    }
    switch (device->type == CL_DEVICE_TYPE_GPU ? key : 0) {
    case CL_DEVICE_TYPE:
        return NUMBER(cl_device_type, device->type);
    case CL_DEVICE_VENDOR_ID:
        return NUMBER(cl_uint, device->vendor);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return NUMBER(cl_uint, device->units);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY:
        return NUMBER(cl_uint, device->megahertz);
    case CL_DEVICE_SIMD_WIDTH_AMD:
        return NUMBER(cl_uint, device->simd_width);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return NUMBER(cl_bool, device->integrated);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return NUMBER(cl_ulong, device->local_memory);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return NUMBER(size_t, 1024);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return NUMBER(cl_ulong, 16ULL << 30);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return NUMBER(cl_ulong, 4ULL << 30);
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV:
        return NUMBER(cl_uint, (cl_uint)setting("POSING_CAPABILITY", 0));
    case CL_DEVICE_PROFILE:
        return TEXT(device->embedded ? "EMBEDDED_PROFILE" : "FULL_PROFILE");
    default:
        return REAL(clGetDeviceInfo)(real_device, key, room, to, written);
    }
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *ids,
                           void (*notify)(const char *, const void *, size_t, void *), void *user,
                           cl_int *code) {
    cl_context context = REAL(clCreateContext)(properties, count, &real_device, notify, user, code);
    for (size_t d = 0; d < device_count; d++) {
        contexts[d] = d == index_of(*ids) ? context : contexts[d] == context ? NULL : contexts[d];
    }
    return context;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id id,
                                      cl_command_queue_properties properties, cl_int *code) {
    (void)id;
    return REAL(clCreateCommandQueue)(context, real_device, properties, code);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *ids,
                      const char *options, void (*notify)(cl_program, void *), void *user) {
    return REAL(clBuildProgram)(program, count, ids ? &real_device : NULL, options, notify, user);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id id, cl_program_build_info key,
                             size_t room, void *to, size_t *written) {
    (void)id;
    return REAL(clGetProgramBuildInfo)(program, real_device, key, room, to, written);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info key,
                                size_t room, void *to, size_t *written) {
    (void)id;
    return REAL(clGetKernelWorkGroupInfo)(kernel, real_device, key, room, to, written);
}

/* Gives the last entry, which stays empty, for a buffer that is not in the list. */
static size_t entry_of(cl_mem handle) {
    size_t b = 0;
    while (b < COUNT(buffers) - 1 && buffers[b].handle != handle) {
        b++;
    }
    return b;
}

static bool is_doomed(cl_mem handle) {
    return buffers[entry_of(handle)].doomed;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *values,
                      cl_int *code) {
    const bool gpu = devices[device_of(context)].type == CL_DEVICE_TYPE_GPU;
    const bool denied = gpu && used_bytes + bytes > setting("POSING_FREE_BYTES", SIZE_MAX);
    record(denied ? "denied" : "buffer", "\"bytes\": %zu, \"total\": %zu", bytes,
           used_bytes + bytes);
    if (denied && !setting("POSING_LAZY", 0)) {
        *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    cl_mem handle = REAL(clCreateBuffer)(context, flags, bytes, values, code);
    const size_t b = entry_of(NULL);
    if (handle && gpu && b < COUNT(buffers) - 1) {
        buffers[b].handle = handle;
        buffers[b].doomed = denied;
        used_bytes += buffers[b].bytes = denied ? 0 : bytes;
    }
    return handle;
}

/* percl retains no buffer, so its first release is its last. */
cl_int clReleaseMemObject(cl_mem handle) {
    const size_t b = entry_of(handle);
    used_bytes -= buffers[b].bytes;
    memset(&buffers[b], 0, sizeof buffers[b]);
    return REAL(clReleaseMemObject)(handle);
}

/* percl sets all of a kernel's arguments, in order, before each launch. */
cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    if (index == 0) {
        memset(&arguments, 0, sizeof arguments);
    }
    if (value && size == sizeof(cl_mem)) {
        arguments.doomed |= is_doomed(*(const cl_mem *)value);
    } else if (value && size == sizeof(LaunchConstants)) {
        memcpy(&arguments.constants, value, size);
    }
    return REAL(clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *items, const size_t *group,
                              WAITS) {
    char name[64] = "";
    cl_context context = NULL;
    cl_ulong local_memory = 0;
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    clGetKernelInfo(kernel, CL_KERNEL_CONTEXT, sizeof(cl_context), &context, NULL);
    clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_memory,
                             &local_memory, NULL);
    const size_t d = device_of(context);
    if (arguments.doomed) {
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    if (devices[d].type == CL_DEVICE_TYPE_GPU && local_memory > devices[d].local_memory) {
        return CL_OUT_OF_RESOURCES;
    }
    const LaunchConstants *constants = &arguments.constants;
    record("launch",
           "\"device\": %zu, \"kernel\": \"%s\", \"groups\": %zu, \"trains\": %d, \"layer\": %u, "
           "\"rows\": %u, \"flags\": %u, \"models\": %u, \"part\": %u",
           d, name, group ? *items / *group : 0, (constants->range.flags & PASS_TRAIN) != 0,
           constants->dispatch.operation, constants->pass.rows, constants->range.flags,
           constants->range.assignment_count, constants->part);
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, count,
                                        events, event);
}

#define UNLESS_DOOMED(buffer, name, ...)                                                           \
    (is_doomed(buffer) ? CL_MEM_OBJECT_ALLOCATION_FAILURE                                          \
                       : REAL(name)(queue, __VA_ARGS__, count, events, event))

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool waits, size_t offset,
                           size_t bytes, void *to, WAITS) {
    record("read", "\"bytes\": %zu, \"blocks\": %u", bytes, waits);
    return UNLESS_DOOMED(buffer, clEnqueueReadBuffer, buffer, waits, offset, bytes, to);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool waits, size_t offset,
                            size_t bytes, const void *from, WAITS) {
    record("write", "\"bytes\": %zu, \"blocks\": %u", bytes, waits);
    return UNLESS_DOOMED(buffer, clEnqueueWriteBuffer, buffer, waits, offset, bytes, from);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t size,
                           size_t offset, size_t bytes, WAITS) {
    return UNLESS_DOOMED(buffer, clEnqueueFillBuffer, buffer, pattern, size, offset, bytes);
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint moved, const cl_mem *handles,
                                  cl_mem_migration_flags flags, WAITS) {
    return UNLESS_DOOMED(*handles, clEnqueueMigrateMemObjects, moved, handles, flags);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool waits, cl_map_flags flags,
                         size_t offset, size_t bytes, WAITS, cl_int *code) {
    record("map", "\"bytes\": %zu, \"blocks\": %u", bytes, waits);
    if (is_doomed(buffer)) {
        *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    return REAL(clEnqueueMapBuffer)(queue, buffer, waits, flags, offset, bytes, count, events,
                                    event, code);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
