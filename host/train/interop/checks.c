#include "train/interop/checks.h"

#include "base/error.h"
#include "base/sizes.h"

percl_status percl_check_buffer(const percl_device *device, cl_mem buffer, size_t rows,
                                size_t columns, const char *name, percl_error *error) {
    cl_context context = NULL;
    size_t bytes = 0;
    if (!buffer || clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL) ||
        clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL) ||
        context != device->context) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "`%s` is not a buffer of the device's context; open the device with "
                          "percl_device_open_queue",
                          name);
    }
    if (bytes / sizeof(float) < percl_times(rows, columns)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "`%s` has %zu bytes, too few for %zu rows of %zu floats", name, bytes,
                          rows, columns);
    }
    return PERCL_OK;
}

bool percl_takes_plain_rows(const percl_model *model) {
    const percl_encoder_shape shape = percl_encoder_about(model->encoder);
    return model->members == 1 && shape.inputs == shape.features &&
           shape.encoding.scale == PERCL_SCALE_NONE;
}
