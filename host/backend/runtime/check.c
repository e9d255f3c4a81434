/* Explaining OpenCL's failures. */
#include "backend/runtime/runtime.h"
#include "base/error.h"
#include "base/text.h"

#include <stdlib.h>

percl_cache_folder percl_pocl_cache(void) {
    static const char *const places[][2] = {
        {"POCL_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/pocl"}, {"HOME", "/.cache/pocl"}};
    percl_cache_folder folder = {"/tmp/pocl"};
    for (size_t p = sizeof places / sizeof *places; p-- > 0;) {
        const char *value = getenv(places[p][0]);
        if (value && *value) {
            percl_format(folder.path, sizeof folder.path, "%s%s", value, places[p][1]);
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
