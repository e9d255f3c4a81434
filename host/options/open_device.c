/* The calls that open a device as the options ask. */
#include "backend/check/gradcheck.h"
#include "backend/runtime/runtime.h"
#include "base/error.h"
#include "options/options.h"

#include <percl/opencl.h>

/* The words of each option in table.c are in the order of the request's constants. */
static percl_device_request request_of(const percl_options *options) {
    percl_device_request request = {
        .family = (unsigned)percl_options_choice(options, "kernels"),
        .engine = (percl_engine_choice)percl_options_choice(options, "engine"),
        .precision = (percl_precision)percl_options_choice(options, "precision"),
        .named = percl_options_name_device(options)};
    if (percl_options_count(options, "device-memory") > 0) {
        request.memory_cap = 1e6 * percl_options_number(options, "device-memory", 0);
    }
    if (percl_options_count(options, "device") > 0) {
        const int word = percl_options_choice(options, "device");
        request.which = word < 0 ? PERCL_NUMBERED_DEVICE : PERCL_BEST_CPU + (unsigned)word;
        request.number = word < 0 ? (size_t)percl_options_number(options, "device", 0) : 0;
    }
    return request;
}

percl_status percl_device_open(const percl_options *options, percl_device **device,
                               percl_error *error) {
    const percl_device_request request = request_of(options);
    return percl_device_connect(NULL, &request, device, error);
}

percl_status percl_device_open_queue(cl_command_queue queue, const percl_options *options,
                                     percl_device **device, percl_error *error) {
    if (!queue || !device) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_device_open_queue was given NULL");
    }
    const percl_device_request request = request_of(options);
    return percl_device_connect(queue, &request, device, error);
}

percl_status percl_gradcheck_kernels(const percl_options *options, percl_kernel_check_fn report,
                                     void *context, percl_error *error) {
    if (!report) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_gradcheck_kernels needs `report`");
    }
    return percl_check_every_kernel(request_of(options),
                                    percl_options_count(options, "precision") == 0, report, context,
                                    error);
}
