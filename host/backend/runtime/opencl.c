#include "backend/runtime/opencl.h"

#include "base/error.h"
#include "base/os/library.h"
#include "base/os/process.h"

struct percl_opencl percl_cl;

static percl_status find_functions(percl_error *error) {
    struct percl_opencl found;
    const char *missing = NULL;
#define FIND(name)                                                                                 \
    found.name = (__typeof__(name) *)percl_find_opencl_function(#name);                            \
    missing = found.name ? missing : #name;
    PERCL_OPENCL_FUNCTIONS(FIND)
    if (!found.clGetPlatformIDs) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "OpenCL is not installed, since %s cannot be loaded; %s, or use --device "
                          "reference",
                          percl_opencl_library, percl_driver_advice);
    }
    if (missing) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "%s is older than OpenCL 1.2, since it lacks %s; %s",
                          percl_opencl_library, missing, percl_driver_advice);
    }
    percl_cl = found;
    return PERCL_OK;
}

percl_status percl_load_opencl(percl_error *error) {
    percl_process_lock();
    const percl_status status = percl_cl.clGetPlatformIDs ? PERCL_OK : find_functions(error);
    percl_process_unlock();
    return status;
}
