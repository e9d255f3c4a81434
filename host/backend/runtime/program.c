/* Building OpenCL programs. A device keeps the programs that it has built until it is closed.
 *
 * Some drivers have no cache of their own, so their binaries are also kept in the user's cache
 * folder, for later processes. That cache never causes a failure: if a binary cannot be stored,
 * found or trusted, the program is built again. */
#include "backend/runtime/runtime.h"
#include "base/arena.h"
#include "base/checksum.h"
#include "base/os/file.h"
#include "base/text.h"

#include <string.h>

bool percl_lacks_cache(const char *platform) {
    /* Oclgrind has no cache, but builds with options of its own that no key would show. */
    static const char *const exempt[] = {"Portable Computing Language", "NVIDIA", "Apple",
                                         "rusticl", "Oclgrind"};
    for (size_t i = 0; i < sizeof exempt / sizeof *exempt; i++) {
        if (strstr(platform, exempt[i])) {
            return false;
        }
    }
    return true;
}

/* An entry's file holds its key, then the binary, then a CRC-32 of both. */
typedef struct {
    percl_path path;
    char *key; /* all that the binary depends on; NULL if out of memory */
    size_t key_size;
} Entry;

/* The file's name leaves out the driver's version, so that an update replaces the old binaries. */
static Entry entry_for(percl_arena *arena, const percl_device *device, const char *source,
                       const char *options) {
    const percl_device_info *info = &device->info;
    const size_t room = sizeof *info + strlen(options) + strlen(source);
    Entry entry = {.key = percl_arena_allocate(arena, room, 1)};
    if (entry.key) {
        entry.key_size =
            1 + (size_t)percl_format(entry.key, room, "%s\n%s\n%s\n%s\n%s", info->driver,
                                     info->platform, info->name, options, source);
        const size_t version = strlen(info->driver);
        char name[32];
        percl_format(name, sizeof name, "programs/%08x",
                     percl_checksum(0, entry.key + version, entry.key_size - version));
        entry.path = percl_cache_path(name);
    }
    return entry;
}

static bool is_sound(const Entry *entry, const unsigned char *bytes, size_t size) {
    uint32_t sum = 0;
    if (size <= entry->key_size + sizeof sum) {
        return false;
    }
    memcpy(&sum, bytes + size - sizeof sum, sizeof sum);
    return memcmp(bytes, entry->key, entry->key_size) == 0 &&
           sum == percl_checksum(0, bytes, size - sizeof sum);
}

/* Returns the built program, which the caller releases, or NULL. */
static cl_program load_binary(const percl_device *device, const Entry *entry, const char *options) {
    unsigned char *bytes = NULL;
    size_t size = 0;
    cl_program program = NULL;
    if (percl_file_exists(entry->path.text) &&
        percl_file_read(entry->path.text, &bytes, &size, NULL) == PERCL_OK &&
        is_sound(entry, bytes, size)) {
        const unsigned char *binary = bytes + entry->key_size;
        size -= entry->key_size + sizeof(uint32_t);
        program = percl_cl.clCreateProgramWithBinary(device->context, 1, &device->id, &size,
                                                     &binary, NULL, NULL);
    }
    if (program &&
        percl_cl.clBuildProgram(program, 1, &device->id, options, NULL, NULL) != CL_SUCCESS) {
        percl_cl.clReleaseProgram(program);
        program = NULL;
    }
    free(bytes);
    return program;
}

static void store_binary(const Entry *entry, cl_program program) {
    size_t size = 0;
    /* This fails in a caller's context of several devices, which has a size for each. */
    if (percl_cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) ||
        size == 0) {
        return;
    }
    const size_t end = entry->key_size + size;
    unsigned char *bytes = percl_allocate(end + sizeof(uint32_t), 1);
    unsigned char *binary = bytes ? bytes + entry->key_size : NULL;
    if (binary && *entry->path.text && percl_make_folders_for(entry->path.text, NULL) == PERCL_OK &&
        percl_cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) ==
            CL_SUCCESS) {
        memcpy(bytes, entry->key, entry->key_size);
        const uint32_t sum = percl_checksum(0, bytes, end);
        memcpy(bytes + end, &sum, sizeof sum);
        percl_file_write(entry->path.text, bytes, end + sizeof sum, NULL);
    }
    free(bytes);
}

static percl_status explain_build(const percl_device *device, cl_program handle, cl_int code,
                                  percl_error *error) {
    size_t size = 0;
    percl_cl.clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    PERCL_SCRATCH(scratch);
    char *log = NULL;
    PERCL_TRY_ALLOCATE(&scratch, log, size + 1, error);
    percl_cl.clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                      "the kernels failed to build on %s (OpenCL error %d); check that the "
                      "driver's compiler is installed and that it can write its cache folder "
                      "(PoCL's is %s), or use another --device. The build log:\n%s",
                      device->info.name, code, percl_pocl_cache().path, *log ? log : "(empty)");
}

static percl_status build(percl_device *device, percl_program *program, percl_error *error) {
    /* The moments of an input that is always 0 decay into denormals, which are slow on CPUs.
     * Relaxed maths would hide NaN, and with it divergence. */
    char options[sizeof program->defines + 64];
    percl_format(options, sizeof options, "-cl-std=CL1.2 -cl-denorms-are-zero -w %s",
                 program->defines);
    PERCL_SCRATCH(scratch);
    const Entry entry =
        device->keeps_programs ? entry_for(&scratch, device, program->source, options) : (Entry){0};
    if (entry.key && (program->handle = load_binary(device, &entry, options))) {
        return PERCL_OK;
    }
    cl_int code = CL_SUCCESS;
    program->handle =
        percl_cl.clCreateProgramWithSource(device->context, 1, &program->source, NULL, &code);
    PERCL_TRY(percl_check(code, "create a program", error));
    code = percl_cl.clBuildProgram(program->handle, 1, &device->id, options, NULL, NULL);
    if (code != CL_SUCCESS) {
        return explain_build(device, program->handle, code, error);
    }
    if (entry.key) {
        store_binary(&entry, program->handle);
    }
    return PERCL_OK;
}

percl_status percl_program_get(percl_device *device, const char *source, const char *defines,
                               percl_program **program, percl_error *error) {
    for (*program = device->programs; *program; *program = (*program)->next) {
        if ((*program)->source == source && strcmp((*program)->defines, defines) == 0) {
            return PERCL_OK;
        }
    }
    percl_program *fresh = percl_allocate(1, sizeof *fresh);
    if (!fresh) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    fresh->source = source;
    percl_format(fresh->defines, sizeof fresh->defines, "%s", defines);
    const percl_status status = build(device, fresh, error);
    if (status != PERCL_OK) {
        if (fresh->handle) {
            percl_cl.clReleaseProgram(fresh->handle);
        }
        free(fresh);
        return status;
    }
    fresh->next = device->programs;
    *program = device->programs = fresh;
    return PERCL_OK;
}

percl_status percl_kernel_create(percl_device *device, const percl_program *program,
                                 const char *name, percl_kernel *kernel, percl_error *error) {
    cl_int code = CL_SUCCESS;
    kernel->name = name;
    kernel->arguments = percl_allocate(1, sizeof *kernel->arguments);
    if (!kernel->arguments) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    kernel->handle = percl_cl.clCreateKernel(program->handle, name, &code);
    PERCL_TRY(percl_check(code, "create a kernel", error));
    code =
        percl_cl.clGetKernelWorkGroupInfo(kernel->handle, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                          sizeof kernel->group_limit, &kernel->group_limit, NULL);
    kernel->group_limit = percl_min(kernel->group_limit, device->group_limit);
    return percl_check(code, "query a kernel", error);
}

void percl_kernel_release(percl_kernel *kernel) {
    if (kernel->handle) {
        percl_cl.clReleaseKernel(kernel->handle);
    }
    free(kernel->arguments);
    *kernel = (percl_kernel){0};
}
