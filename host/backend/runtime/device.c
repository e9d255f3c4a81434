/* Opening and closing a device. */
#include "backend/runtime/binaries.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "options/options.h"

#include <string.h>

enum { WORD_REFERENCE = 2, WORD_AUTO = 0, WORD_GPU_KERNELS = 2, WORD_TF32 = 1 };

static percl_status configure(percl_device *device, const percl_options *options,
                              percl_error *error) {
    percl_device_info *info = &device->info;
    size_t item_limits[16];
    PERCL_TRY(percl_device_query(device->id, info, error));
    PERCL_TRY(percl_check(clGetDeviceInfo(device->id, CL_DEVICE_MAX_WORK_ITEM_SIZES,
                                          sizeof item_limits, item_limits, NULL),
                          "query the device", error));
    PERCL_TRY(percl_check(clGetDeviceInfo(device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(size_t),
                                          &device->group_limit, NULL),
                          "query the device", error));
    device->group_limit = percl_min(device->group_limit, item_limits[0]);
    device->is_cpu = strcmp(info->type, "cpu") == 0;
    percl_device_identify(device);
    device->keeps_programs = percl_lacks_cache(info->platform);

    const int kernels = percl_options_choice(options, "kernels");
    device->gpu_kernels = kernels == WORD_AUTO ? !device->is_cpu : kernels == WORD_GPU_KERNELS;
    percl_format(info->kernels, sizeof info->kernels, "%s", device->gpu_kernels ? "gpu" : "cpu");
    const char *flaw = percl_device_flaw(device->id, info, device->gpu_kernels);
    if (flaw) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "%s %s; install another driver, such as PoCL for the CPU, or choose "
                          "another --device",
                          info->name, flaw);
    }
    device->engine = (percl_engine_choice)percl_options_choice(options, "engine");

    device->vector_width = info->vector_width >= 16 ? 16 : info->vector_width >= 8 ? 8 : 4;
    /* PoCL gives the processor's width, also when it is told to build for AVX2 by this name. */
    if (strstr(info->name, "-haswell-")) {
        device->vector_width = percl_min(device->vector_width, 8);
    }
#ifdef __aarch64__
    device->vector_registers = 32;
#else
    device->vector_registers = device->vector_width == 16 ? 32 : 16;
#endif

    /* The driver and the display need some of the memory too. */
    const double usable = 0.9 * (double)info->memory;
    const double cap = 1e6 * percl_options_number(options, "device-memory", 0);
    device->memory_limit = (size_t)(cap < usable ? cap : usable);
    return PERCL_OK;
}

static bool asks_for_gpu(const percl_options *options) {
    return percl_options_count(options, "device") > 0 ||
           percl_options_count(options, "device-memory") > 0 ||
           percl_options_choice(options, "kernels") == WORD_GPU_KERNELS;
}

static percl_status connect_new(percl_device *device, const percl_options *options,
                                percl_error *error) {
    if (percl_options_choice(options, "device") == WORD_REFERENCE) {
        device->info = (percl_device_info){.size = sizeof device->info,
                                           .name = "reference",
                                           .platform = "percl",
                                           .driver = PERCL_VERSION,
                                           .type = "reference",
                                           .kernels = "none",
                                           .compute_units = 1,
                                           .vector_width = 1};
        return PERCL_OK;
    }
    PERCL_TRY(percl_device_find(options, &device->id, error));
    PERCL_TRY(configure(device, options, error));
    device->info.is_default = percl_options_count(options, "device") == 0;
    device->may_hand_over = device->info.preference > PERCL_CPU && !asks_for_gpu(options);
    cl_int code = CL_SUCCESS;
    device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &code);
    PERCL_TRY(percl_check(code, "create an OpenCL context", error));
    device->queue = clCreateCommandQueue(device->context, device->id, 0, &code);
    return percl_check(code, "create an OpenCL queue", error);
}

static percl_status connect_to(percl_device *device, cl_command_queue queue,
                               const percl_options *options, percl_error *error) {
    cl_context context = NULL;
    cl_command_queue_properties properties = 0;
    if (clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL) ||
        clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device->id, NULL) ||
        clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the OpenCL queue is not valid");
    }
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl needs an in-order OpenCL queue");
    }
    clRetainContext(context);
    clRetainCommandQueue(queue);
    device->context = context;
    device->queue = queue;
    return configure(device, options, error);
}

static percl_status set_precision(percl_device *device, const percl_options *options,
                                  percl_error *error) {
    device->tf32 = percl_options_choice(options, "precision") == WORD_TF32;
    if (device->tf32 && !device->has_tf32) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DEVICE,
            "--precision tf32 needs an NVIDIA GPU of compute capability 8.0 or later, "
            "and %s is not one; use --precision float32, or another --device",
            device->info.name);
    }
    if (device->tf32 && !device->gpu_kernels) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the cpu kernels have no --precision tf32; leave out --kernels cpu");
    }
    return PERCL_OK;
}

percl_status percl_device_adopt(cl_command_queue queue, const percl_options *options,
                                percl_device **device, percl_error *error) {
    *device = percl_allocate(1, sizeof **device);
    if (!*device) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_status status =
        queue ? connect_to(*device, queue, options, error) : connect_new(*device, options, error);
    (*device)->named = queue || percl_options_name_device(options);
    if (status == PERCL_OK) {
        status = set_precision(*device, options, error);
    }
    if (status != PERCL_OK) {
        percl_device_close(*device);
        *device = NULL;
    }
    return status;
}

percl_status percl_device_open(const percl_options *options, percl_device **device,
                               percl_error *error) {
    return percl_device_adopt(NULL, options, device, error);
}

percl_device *percl_device_cpu(percl_device *device) {
    if (device->may_hand_over && !device->cpu) {
        percl_options *options = NULL;
        device->may_hand_over = percl_options_create(&options, NULL) == PERCL_OK &&
                                percl_options_set(options, "device", "cpu", NULL) == PERCL_OK &&
                                percl_device_open(options, &device->cpu, NULL) == PERCL_OK &&
                                device->cpu->info.preference == PERCL_CPU;
        percl_options_free(options);
    }
    if (!device->may_hand_over) {
        return NULL;
    }
    device->cpu->engine = device->engine;
    return device->cpu;
}

static void release(percl_device *device) {
    if (!device) {
        return;
    }
    while (device->programs) {
        percl_program *program = device->programs;
        device->programs = program->next;
        clReleaseProgram(program->handle);
        free(program);
    }
    if (device->queue) {
        clReleaseCommandQueue(device->queue);
    }
    if (device->context) {
        clReleaseContext(device->context);
    }
    free(device->tuning);
    free(device);
}

void percl_device_close(percl_device *device) {
    release(device ? device->cpu : NULL);
    release(device);
}

const percl_device_info *percl_device_about(const percl_device *device) {
    return &device->info;
}

const percl_device_info *percl_device_used(const percl_device *device) {
    return device->handed_over ? &device->cpu->info : &device->info;
}
