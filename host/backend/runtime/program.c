/* Building programs. A device keeps those that it has built. */
#include "backend/runtime/binaries.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

#include <string.h>

static percl_status explain_build(const percl_device *device, cl_program handle, cl_int code,
                                  percl_error *error) {
    size_t size = 0;
    clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = percl_allocate(size + 1, 1);
    if (!log) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    percl_set_message(error,
                      "the kernels failed to build on %s (OpenCL error %d); check that the "
                      "driver's compiler is installed and that it can write its cache folder "
                      "(PoCL's is %s), or use another --device. The build log:\n%s",
                      device->info.name, code, percl_pocl_cache().path, *log ? log : "(empty)");
    free(log);
    return PERCL_ERROR_DEVICE;
}

static percl_status build(percl_device *device, percl_program *program, percl_error *error) {
    /* The moments of an input that is always 0 decay into denormals, which are slow on CPUs.
     * Relaxed maths would hide NaN, and with it divergence. */
    char options[sizeof program->defines + 64];
    percl_format(options, sizeof options, "-cl-std=CL1.2 -cl-denorms-are-zero -w %s",
                 program->defines);
    if (device->keeps_programs &&
        (program->handle = percl_binary_load(device, program->source, options))) {
        return PERCL_OK;
    }
    cl_int code = CL_SUCCESS;
    program->handle = clCreateProgramWithSource(device->context, 1, &program->source, NULL, &code);
    PERCL_TRY(percl_check(code, "create a program", error));
    code = clBuildProgram(program->handle, 1, &device->id, options, NULL, NULL);
    if (code != CL_SUCCESS) {
        return explain_build(device, program->handle, code, error);
    }
    if (device->keeps_programs) {
        percl_binary_store(device, program->source, options, program->handle);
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
            clReleaseProgram(fresh->handle);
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
    kernel->handle = clCreateKernel(program->handle, name, &code);
    PERCL_TRY(percl_check(code, "create a kernel", error));
    code = clGetKernelWorkGroupInfo(kernel->handle, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                    sizeof kernel->group_limit, &kernel->group_limit, NULL);
    kernel->group_limit = percl_min(kernel->group_limit, device->group_limit);
    return percl_check(code, "query a kernel", error);
}

void percl_kernel_release(percl_kernel *kernel) {
    if (kernel->handle) {
        clReleaseKernel(kernel->handle);
        kernel->handle = NULL;
    }
}
