/* Listing, describing and choosing OpenCL devices. */
#include "backend/runtime/runtime.h"
#include "base/error.h"
#include "base/os/library.h"
#include "base/os/process.h"
#include "base/sizes.h"
#include "base/text.h"

#include <string.h>

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 256, PLATFORM_NOT_FOUND = -1001 };

/* Bytes, for the sums of kernels/gpu/update.cl in the smallest work-group. */
enum { LEAST_LOCAL_MEMORY = 4096 };

typedef struct {
    cl_device_id ids[MAX_DEVICES];
    size_t count;
} DeviceList;

static percl_status ask_platforms(DeviceList *list, percl_error *error) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    const cl_int code = percl_cl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
    if (code != PLATFORM_NOT_FOUND) {
        PERCL_TRY(percl_check(code, "list the OpenCL platforms", error));
    }
    list->count = 0;
    for (size_t p = 0; p < percl_min(platform_count, MAX_PLATFORMS); p++) {
        /* A platform without devices, or with a broken driver, must not hide the others. */
        cl_uint found = 0;
        if (percl_cl.clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL,
                                    (cl_uint)(MAX_DEVICES - list->count), list->ids + list->count,
                                    &found) == CL_SUCCESS) {
            list->count = percl_min(list->count + found, MAX_DEVICES);
        }
    }
    if (platform_count == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "no OpenCL platform is installed; %s, or use --device reference",
                          percl_driver_advice);
    }
    if (list->count == 0) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DEVICE,
            "no OpenCL platform has a device; %s. If PoCL is there, check that it can "
            "write its cache folder, %s, or set POCL_CACHE_DIR",
            percl_driver_advice, percl_pocl_cache().path);
    }
    return PERCL_OK;
}

/* Drivers start up in their first query, and PoCL shows no device to a second thread meanwhile. */
static percl_status list_devices(DeviceList *list, percl_error *error) {
    if (percl_forked_from_opencl()) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DEVICE,
            "this process was forked from one that had used OpenCL, which does not "
            "survive a fork; spawn the process instead, or fork before using a device");
    }
    PERCL_TRY(percl_load_opencl(error));
    percl_note_opencl_started();
    percl_process_lock();
    const percl_status status = ask_platforms(list, error);
    percl_process_unlock();
    return status;
}

bool percl_has_extension(cl_device_id id, const char *name) {
    char extensions[16384] = "";
    percl_cl.clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL);
    return strstr(extensions, name);
}

/* Whether the device has 64-bit integers. Only OpenCL's embedded profile may lack them, and it
 * lists an extension if it has them. */
static bool has_long_integers(cl_device_id id) {
    char profile[64] = "";
    percl_cl.clGetDeviceInfo(id, CL_DEVICE_PROFILE, sizeof profile, profile, NULL);
    return strcmp(profile, "EMBEDDED_PROFILE") != 0 || percl_has_extension(id, "cles_khr_int64");
}

const char *percl_device_flaw(cl_device_id id, const percl_device_info *info, bool gpu_kernels) {
    char version[1024] = "OpenCL 1.2";
    cl_bool available = CL_TRUE, compiles = CL_TRUE;
    percl_cl.clGetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version, version, NULL);
    percl_cl.clGetDeviceInfo(id, CL_DEVICE_AVAILABLE, sizeof available, &available, NULL);
    percl_cl.clGetDeviceInfo(id, CL_DEVICE_COMPILER_AVAILABLE, sizeof compiles, &compiles, NULL);
    const bool cramped = gpu_kernels && info->local_memory < LEAST_LOCAL_MEMORY;
    return strcmp(version, "OpenCL 1.2") < 0 ? "has a driver older than OpenCL 1.2"
           : !available                      ? "is not available"
           : !compiles                       ? "has a driver without a compiler"
           : !has_long_integers(id)
               ? "has OpenCL's embedded profile without 64-bit integers (cles_khr_int64)"
           : cramped ? "has less than the 4 KB of local memory that the gpu kernels need"
                     : NULL;
}

static int preference(cl_device_id id, const percl_device_info *info, bool gpu, bool cpu) {
    if (percl_device_flaw(id, info, !cpu)) {
        return PERCL_REFUSED;
    }
    if (!gpu) {
        return cpu && !strstr(info->name, "llvmpipe") ? PERCL_CPU : PERCL_OTHER_DEVICE;
    }
    cl_bool integrated = CL_TRUE;
    percl_cl.clGetDeviceInfo(id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof integrated, &integrated,
                             NULL);
    return integrated ? PERCL_INTEGRATED_GPU : PERCL_DISCRETE_GPU;
}

percl_status percl_device_query(cl_device_id id, percl_device_info *info, percl_error *error) {
    *info = (percl_device_info){.size = sizeof *info};
    cl_device_type type = 0;
    cl_platform_id platform = NULL;
    char name[1024], driver[1024], platform_name[1024];
    const struct {
        cl_device_info key;
        size_t size;
        void *value;
    } queries[] = {
        {CL_DEVICE_TYPE, sizeof type, &type},
        {CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform},
        {CL_DEVICE_NAME, sizeof name, name},
        {CL_DRIVER_VERSION, sizeof driver, driver},
        {CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint), &info->compute_units},
        {CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, sizeof(cl_uint), &info->vector_width},
        {CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(cl_ulong), &info->memory},
        {CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof(cl_ulong), &info->largest_buffer},
        {CL_DEVICE_LOCAL_MEM_SIZE, sizeof(cl_ulong), &info->local_memory},
    };
    for (size_t q = 0; q < sizeof queries / sizeof *queries; q++) {
        PERCL_TRY(percl_check(
            percl_cl.clGetDeviceInfo(id, queries[q].key, queries[q].size, queries[q].value, NULL),
            "query the device", error));
    }
    PERCL_TRY(percl_check(percl_cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME,
                                                     sizeof platform_name, platform_name, NULL),
                          "query the platform", error));
    const bool gpu = type & CL_DEVICE_TYPE_GPU;
    const bool cpu = !gpu && (type & CL_DEVICE_TYPE_CPU);
    percl_format(info->name, sizeof info->name, "%s", name);
    percl_format(info->driver, sizeof info->driver, "%s", driver);
    percl_format(info->platform, sizeof info->platform, "%s", platform_name);
    percl_format(info->type, sizeof info->type, "%s", gpu ? "gpu" : cpu ? "cpu" : "accelerator");
    percl_format(info->kernels, sizeof info->kernels, "%s", cpu ? "cpu" : "gpu");
    info->preference = preference(id, info, gpu, cpu);
    return PERCL_OK;
}

/* Tells devices of one kind apart. Vendors mean different things by a compute unit, so a GPU goes
 * by its multiply-adds in a microsecond. Drivers of a CPU all describe the same processor, and some
 * give no clock. */
static double power_of(cl_device_id id, const percl_device_info *info) {
    enum { LEAST_MEGAHERTZ = 1000 }; /* some drivers give an idle clock, or none */
    if (strcmp(info->type, "gpu") != 0) {
        return info->compute_units;
    }
    return (double)info->compute_units * (double)percl_identify_gpu(id).lanes *
           (double)percl_max(percl_device_number(id, CL_DEVICE_MAX_CLOCK_FREQUENCY, 0),
                             LEAST_MEGAHERTZ);
}

/* Finds the device of that type with the highest preference, and among those the most powerful. A
 * NULL type allows any. `best` is list->count if there is none. */
static percl_status best_device(const DeviceList *list, const char *type, size_t *best,
                                percl_error *error) {
    int best_preference = -1;
    double best_power = 0;
    *best = list->count;
    for (size_t d = 0; d < list->count; d++) {
        percl_device_info info;
        PERCL_TRY(percl_device_query(list->ids[d], &info, error));
        const double power = power_of(list->ids[d], &info);
        const bool better = info.preference != best_preference ? info.preference > best_preference
                                                               : power > best_power;
        if (better && (!type || strcmp(type, info.type) == 0)) {
            best_preference = info.preference;
            best_power = power;
            *best = d;
        }
    }
    return PERCL_OK;
}

static percl_status check_index(const DeviceList *list, size_t index, percl_error *error) {
    if (index >= list->count) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "there is no device %zu; the last is %zu, and `percl devices` lists them",
                          index, list->count - 1);
    }
    return PERCL_OK;
}

percl_status percl_device_find(const percl_device_request *request, cl_device_id *id,
                               percl_error *error) {
    DeviceList list;
    PERCL_TRY(list_devices(&list, error));
    size_t index = request->number;
    if (request->which != PERCL_NUMBERED_DEVICE) {
        const char *type = request->which == PERCL_BEST_CPU   ? "cpu"
                           : request->which == PERCL_BEST_GPU ? "gpu"
                                                              : NULL;
        PERCL_TRY(best_device(&list, type, &index, error));
        if (type && index == list.count) {
            return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                              "there is no OpenCL %s device; install its driver, or choose one "
                              "that `percl devices` lists",
                              type);
        }
    }
    PERCL_TRY(check_index(&list, index, error));
    *id = list.ids[index];
    return PERCL_OK;
}

percl_status percl_device_count(size_t *count, percl_error *error) {
    DeviceList list;
    *count = 0;
    PERCL_TRY(list_devices(&list, error));
    *count = list.count;
    return PERCL_OK;
}

percl_status percl_device_describe(size_t index, percl_device_info *info, percl_error *error) {
    if (!info || info->size <= sizeof info->size) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "set the size of the percl_device_info");
    }
    DeviceList list;
    percl_device_info whole;
    size_t best = 0;
    PERCL_TRY(list_devices(&list, error));
    PERCL_TRY(check_index(&list, index, error));
    PERCL_TRY(percl_device_query(list.ids[index], &whole, error));
    PERCL_TRY(best_device(&list, NULL, &best, error));
    whole.is_default = index == best;
    whole.size = percl_min(info->size, sizeof whole);
    memcpy(info, &whole, whole.size);
    return PERCL_OK;
}
