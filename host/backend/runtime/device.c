/* Opening and closing a device. */
#include "backend/runtime/runtime.h"
#include "base/error.h"
#include "base/os/cores.h"
#include "base/sizes.h"
#include "base/text.h"

#include <string.h>

static percl_status configure(percl_device *device, const percl_device_request *request,
                              percl_error *error) {
    percl_device_info *info = &device->info;
    size_t item_limits[16];
    PERCL_TRY(percl_device_query(device->id, info, error));
    PERCL_TRY(percl_check(percl_cl.clGetDeviceInfo(device->id, CL_DEVICE_MAX_WORK_ITEM_SIZES,
                                                   sizeof item_limits, item_limits, NULL),
                          "query the device", error));
    PERCL_TRY(percl_check(percl_cl.clGetDeviceInfo(device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE,
                                                   sizeof(size_t), &device->group_limit, NULL),
                          "query the device", error));
    device->group_limit = percl_min(device->group_limit, item_limits[0]);
    device->is_cpu = strcmp(info->type, "cpu") == 0;
    device->gpu = device->is_cpu ? (percl_gpu){0} : percl_identify_gpu(device->id);
    device->alignment = percl_device_number(device->id, CL_DEVICE_MEM_BASE_ADDR_ALIGN, 8) / 8;
    device->cores.usable = device->cores.for_teams =
        percl_min(info->compute_units, device->is_cpu ? percl_usable_cores() : SIZE_MAX);
    device->keeps_programs = percl_lacks_cache(info->platform);

    device->gpu_kernels = request->family == PERCL_FAMILY_AUTO
                              ? !device->is_cpu
                              : request->family == PERCL_FAMILY_GPU;
    percl_format(info->kernels, sizeof info->kernels, "%s", device->gpu_kernels ? "gpu" : "cpu");
    const char *flaw = percl_device_flaw(device->id, info, device->gpu_kernels);
    if (flaw) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "%s %s; install another driver, such as PoCL for the CPU, or choose "
                          "another --device",
                          info->name, flaw);
    }
    device->engine = request->engine;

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
    const double cap = request->memory_cap > 0 ? request->memory_cap : usable;
    device->memory_limit = (size_t)(cap < usable ? cap : usable);
    return PERCL_OK;
}

static bool asks_for_gpu(const percl_device_request *request) {
    return request->which != PERCL_BEST_DEVICE || request->memory_cap > 0 ||
           request->family == PERCL_FAMILY_GPU;
}

static percl_status connect_new(percl_device *device, const percl_device_request *request,
                                percl_error *error) {
    if (request->which == PERCL_REFERENCE_DEVICE) {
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
    PERCL_TRY(percl_device_find(request, &device->id, error));
    PERCL_TRY(configure(device, request, error));
    device->info.is_default = request->which == PERCL_BEST_DEVICE;
    device->may_use_cpu = device->info.preference > PERCL_CPU && !asks_for_gpu(request);
    cl_int code = CL_SUCCESS;
    device->context = percl_cl.clCreateContext(NULL, 1, &device->id, NULL, NULL, &code);
    PERCL_TRY(percl_check(code, "create an OpenCL context", error));
    device->queue = percl_cl.clCreateCommandQueue(device->context, device->id, 0, &code);
    return percl_check(code, "create an OpenCL queue", error);
}

static percl_status connect_to(percl_device *device, cl_command_queue queue,
                               const percl_device_request *request, percl_error *error) {
    cl_context context = NULL;
    cl_command_queue_properties properties = 0;
    PERCL_TRY(percl_load_opencl(error));
    if (percl_cl.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context,
                                       NULL) ||
        percl_cl.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device->id,
                                       NULL) ||
        percl_cl.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
                                       NULL)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the OpenCL queue is not valid");
    }
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl needs an in-order OpenCL queue");
    }
    percl_cl.clRetainContext(context);
    percl_cl.clRetainCommandQueue(queue);
    device->context = context;
    device->queue = queue;
    return configure(device, request, error);
}

percl_status percl_device_connect(cl_command_queue queue, const percl_device_request *request,
                                  percl_device **device, percl_error *error) {
    *device = percl_allocate(1, sizeof **device);
    if (!*device) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_status status =
        queue ? connect_to(*device, queue, request, error) : connect_new(*device, request, error);
    (*device)->named = queue || request->named;
    if (status == PERCL_OK) {
        status = percl_set_precision(*device, request->precision, error);
    }
    if (status != PERCL_OK) {
        percl_device_close(*device);
        *device = NULL;
    }
    return status;
}

percl_device *percl_device_cpu(percl_device *device) {
    if (device->may_use_cpu && !device->cpu) {
        const percl_device_request cpu = {
            .which = PERCL_BEST_CPU,
            .precision = device->precision == PERCL_TF32 ? PERCL_FLOAT32 : device->precision,
            .named = true};
        device->may_use_cpu = percl_device_connect(NULL, &cpu, &device->cpu, NULL) == PERCL_OK &&
                              device->cpu->info.preference == PERCL_CPU;
    }
    if (!device->may_use_cpu) {
        return NULL;
    }
    device->cpu->engine = device->engine;
    return device->cpu;
}

void percl_device_close(percl_device *device) {
    if (!device) {
        return;
    }
    percl_device_close(device->cpu);
    while (device->programs) {
        percl_program *program = device->programs;
        device->programs = program->next;
        percl_cl.clReleaseProgram(program->handle);
        free(program);
    }
    if (device->queue) {
        percl_cl.clReleaseCommandQueue(device->queue);
    }
    if (device->context) {
        percl_cl.clReleaseContext(device->context);
    }
    free(device->tuning);
    free(device);
}

const percl_device_info *percl_device_about(const percl_device *device) {
    return &device->info;
}

const percl_device_info *percl_device_used(const percl_device *device) {
    return device->used_cpu ? &device->cpu->info : &device->info;
}
