/* OpenCL's error codes as messages. */
#include "base/error.h"
#include "runtime/runtime.h"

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
    default:
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "cannot %s: OpenCL error %d; update the driver, or use another --device",
                          action, code);
    }
}
