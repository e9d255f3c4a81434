/* The options that choose a device, and the functions that open one by them. */
#include "backend/runtime/runtime.h"
#include "base/error.h"
#include "options/options.h"

#include <percl/opencl.h>

#define INFO(name, argument, default_value, help)                                                  \
    { sizeof(percl_option_info), name, "device", argument, default_value, help, 0 }

const percl_option percl_device_options[] = {
    {.info = INFO("device", "N|cpu|gpu|reference", NULL,
                  "the device's number, or its kind (default: the best GPU, else a CPU device)"),
     .kind = PERCL_OPTION_INTEGER,
     .words = "cpu|gpu|reference",
     .most = 1 << 20},
    {.info = INFO("kernels", "auto|cpu|gpu", "auto", "the kernel family"),
     .kind = PERCL_OPTION_CHOICE,
     .words = "auto|cpu|gpu"},
    {.info = INFO("engine", "auto|layered|fused", "auto",
                  "a few launches a step, or many steps a launch"),
     .kind = PERCL_OPTION_CHOICE,
     .words = "auto|layered|fused"},
    {.info = INFO("precision", "float32|tf32", "float32",
                  "of wide layers' products; tf32 needs NVIDIA's tensor cores"),
     .kind = PERCL_OPTION_CHOICE,
     .words = "float32|tf32"},
    {.info = INFO("device-memory", "MB", NULL,
                  "use at most this many megabytes of the device's memory, and stream the rest"),
     .kind = PERCL_OPTION_NUMBER,
     .above_least = true,
     .most = 1e9},
    {.info = {0}},
};

/* The words of each option above are in the order of the request's constants. */
static percl_device_request request_of(const percl_options *options) {
    percl_device_request request = {
        .family = (unsigned)percl_options_choice(options, "kernels"),
        .engine = (percl_engine_choice)percl_options_choice(options, "engine"),
        .tf32 = percl_options_choice(options, "precision") == 1,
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
