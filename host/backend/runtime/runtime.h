/* OpenCL devices, and the programs, buffers and launches on them. */
#ifndef PERCL_RUNTIME_RUNTIME_H
#define PERCL_RUNTIME_RUNTIME_H

#include "backend/runtime/cores.h"
#include "backend/runtime/opencl.h"
#include "shared/kinds.h"

#include <percl/device.h>
#include <stdbool.h>

/* In the order of the option's words. */
typedef enum { PERCL_ENGINE_AUTO, PERCL_ENGINE_LAYERED, PERCL_ENGINE_FUSED } percl_engine_choice;

/* The maker of a GPU. A CPU device is always PERCL_OTHER_VENDOR. */
typedef enum {
    PERCL_OTHER_VENDOR,
    PERCL_NVIDIA,
    PERCL_AMD,
    PERCL_INTEL,
    PERCL_VENDORS
} percl_vendor;

/* All zeros for a CPU device. */
typedef struct {
    percl_vendor vendor;
    size_t lanes;           /* the float32 multiply-adds that a compute unit does in a cycle */
    size_t units_per_block; /* compute units that together run one work-group */
    unsigned capability;    /* NVIDIA's compute capability, times 10 */
} percl_gpu;

/* How long a device takes to train; see backend/bench/pace.c. */
typedef struct {
    double start_seconds, step_seconds; /* the overhead of each job, and of each step */
    double speed;                       /* multiply-adds a second; 0 until it is known */
} percl_pace;

/* The instructions that multiply in a narrow precision. Every device can run the portable twin,
 * which rounds the operands alike and then uses float32's multiply-adds. */
typedef enum {
    PERCL_PORTABLE,
    PERCL_AVX512_BF16,
    PERCL_NVIDIA_MMA,
    PERCL_AMD_MFMA,
    PERCL_AMD_WMMA3,
    PERCL_AMD_WMMA4,
    PERCL_INTEL_DPAS8,
    PERCL_INTEL_DPAS16,
    PERCL_MATRIX_UNITS
} percl_matrix_unit;

typedef struct {
    const char *name, *define;
    size_t warp, rows, columns; /* WARP, MMA_ROWS and MMA_COLUMNS of kernels/gpu/mma.cl */
} percl_matrix_form;

extern const percl_matrix_form percl_matrix_forms[PERCL_MATRIX_UNITS];

typedef struct percl_program {
    struct percl_program *next;
    const char *source;
    char defines[256];
    cl_program handle;
} percl_program;

/* Device time by kernel, from events. */
typedef struct {
    struct {
        const char *name;
        double seconds;
        uint64_t launches;
    } kernels[16];
    size_t count;
    struct {
        cl_event event;
        size_t kernel;
    } pending[256];
    size_t pending_count;
} percl_profile;

/* The values of percl_device_info's `preference`. Mesa's software rasteriser is a CPU device, but
 * much slower than a CPU runtime, so it counts among the others. */
enum { PERCL_REFUSED, PERCL_OTHER_DEVICE, PERCL_CPU, PERCL_INTEGRATED_GPU, PERCL_DISCRETE_GPU };

enum { PERCL_KEPT_PROOFS = 256 };

/* Which device to open, and how to use it. All zeros asks for the defaults. */
typedef struct {
    enum {
        PERCL_BEST_DEVICE,
        PERCL_BEST_CPU,
        PERCL_BEST_GPU,
        PERCL_REFERENCE_DEVICE,
        PERCL_NUMBERED_DEVICE
    } which;
    size_t number; /* of the numbered device */
    enum { PERCL_FAMILY_AUTO, PERCL_FAMILY_CPU, PERCL_FAMILY_GPU } family;
    percl_engine_choice engine;
    percl_precision precision;
    double memory_cap; /* in bytes; 0 for none */
    bool named;        /* the user chose something here, and did not just take the defaults */
} percl_device_request;

struct percl_device {
    percl_device_info info;
    cl_device_id id; /* NULL for the reference */
    cl_context context;
    cl_command_queue queue;
    percl_gpu gpu;
    bool is_cpu; /* so it computes on the host's memory */
    bool gpu_kernels;
    percl_precision precision;
    percl_matrix_unit matrix_unit;
    bool emulates_mma;       /* for tests: portable code stands in for the unit's instruction */
    size_t vector_width;     /* of the cpu kernels: 4, 8 or 16 */
    size_t vector_registers; /* 16 or 32 */
    size_t group_limit;      /* work-items in a group */
    size_t alignment;        /* in bytes, of host memory that it can use in place */
    size_t memory_limit, memory_used;
    size_t denied_buffers; /* buffers within the limit that the driver could not supply */
    percl_engine_choice engine;
    percl_cores cores;

    bool loops_checked;
    bool keeps_programs; /* it keeps binaries between processes; see program.c */
    percl_program *programs;
    uint64_t proofs[PERCL_KEPT_PROOFS]; /* keys of the latest proofs that it passed */
    size_t proof_count;
    uint32_t failed_tiles; /* a bit for each tile that failed to build, launch or be right */
    percl_matrix_unit failed_unit; /* the one that gave way to the portable twin, if any */
    bool tuning_read;
    struct percl_tuning *tuning; /* the stored one, or NULL; backend/engines/tuning.h */
    percl_pace pace;
    percl_profile *profile; /* NULL unless profiling */

    percl_device
        *cpu; /* the CPU device that runs the jobs that would not gain from it, once one has come */
    bool named;       /* an option asked for it, or it is a caller's own queue */
    bool may_use_cpu; /* it is a GPU that no option asked for */
    bool used_cpu;    /* the latest job ran on `cpu` */
};

/* Turns an OpenCL result into a status, and a message that starts "cannot <action>". */
percl_status percl_check(cl_int code, const char *action, percl_error *error);

/* Where PoCL keeps built kernels. When it cannot write there, it fails without saying so. */
typedef struct {
    char path[512];
} percl_cache_folder;

percl_cache_folder percl_pocl_cache(void);

/* discovery.c */
percl_status percl_device_find(const percl_device_request *request, cl_device_id *id,
                               percl_error *error);
/* Why percl cannot use the device with that family, as words to follow its name; or NULL. */
const char *percl_device_flaw(cl_device_id id, const percl_device_info *info, bool gpu_kernels);
bool percl_has_extension(cl_device_id id, const char *name);
percl_status percl_device_query(cl_device_id id, percl_device_info *info, percl_error *error);

/* vendor.c. For a device that it does not know, it guesses the lanes. */
percl_gpu percl_identify_gpu(cl_device_id id);
/* Asks for a number that a driver need not know. */
cl_uint percl_device_number(cl_device_id id, cl_device_info name, cl_uint otherwise);

/* device.c: opens the device that the request asks for. If `queue` is not NULL, it uses and retains
 * that queue instead. */
percl_status percl_device_connect(cl_command_queue queue, const percl_device_request *request,
                                  percl_device **device, percl_error *error);

/* The CPU device that may take this one's jobs, and closes with it; or NULL. */
percl_device *percl_device_cpu(percl_device *device);

/* precision.c: gives the device a precision, and its own matrix unit for that if it has one. */
percl_status percl_set_precision(percl_device *device, percl_precision precision,
                                 percl_error *error);
/* The same with a given unit, and no check. It applies to the engines that open afterwards. */
void percl_use_precision(percl_device *device, percl_precision precision, percl_matrix_unit unit);

/* program.c: builds a program, or finds it among those that the device has built. */
percl_status percl_program_get(percl_device *device, const char *source, const char *defines,
                               percl_program **program, percl_error *error);

/* Whether the platform of this name needs percl to keep its binaries between processes. */
bool percl_lacks_cache(const char *platform);

/* The arguments that a kernel was last given. The driver keeps them from one launch to the next. */
typedef struct {
    uint64_t buffers[16]; /* their ids; 0 if the argument is not set, or not known */
    size_t local_bytes;
} percl_arguments;

typedef struct {
    cl_kernel handle;
    const char *name;
    size_t group_limit;
    percl_arguments *arguments;
} percl_kernel;

percl_status percl_kernel_create(percl_device *device, const percl_program *program,
                                 const char *name, percl_kernel *kernel, percl_error *error);
void percl_kernel_release(percl_kernel *kernel);

/* queue.c. Offsets and sizes are in bytes, and transfers wait until they are done. */
typedef struct {
    cl_mem handle;
    size_t bytes;
    /* No other buffer ever has this number, whereas a driver may give a new buffer the handle of
     * one that was released. */
    uint64_t id;
    size_t lead; /* see percl_buffer_share_rows */
} percl_buffer;

/* The size of the largest buffer that can still be made. */
size_t percl_buffer_room(const percl_device *device);

/* `what` names the contents in errors. */
percl_status percl_buffer_create(percl_device *device, size_t bytes, const char *what,
                                 percl_buffer *buffer, percl_error *error);
/* A read-only copy of `values`. A CPU device uses them in place, so they must outlive it. */
percl_status percl_buffer_share(percl_device *device, const void *values, size_t bytes,
                                const char *what, percl_buffer *buffer, percl_error *error);
/* The same for an array that may be large. Intel's CPU runtime copies one that does not start at a
 * multiple of the device's alignment. So for the cpu family, the driver's buffer starts at the
 * multiple before `values`, and kernels must skip its first `lead` bytes. The functions that write
 * and read at an offset do that themselves. */
percl_status percl_buffer_share_rows(percl_device *device, const void *values, size_t bytes,
                                     const char *what, percl_buffer *buffer, percl_error *error);
/* A caller's buffer, or NULL. It has no bytes to count, and releasing it leaves it alone. Borrow it
 * anew in each call of the public API, since the caller may have replaced it in between. */
percl_buffer percl_buffer_borrow(cl_mem handle);
void percl_buffer_release(percl_device *device, percl_buffer *buffer);

percl_status percl_buffer_zero(percl_device *device, percl_buffer buffer, percl_error *error);
percl_status percl_buffer_write(percl_device *device, percl_buffer buffer, size_t offset,
                                size_t bytes, const void *values, percl_error *error);
percl_status percl_buffer_read(percl_device *device, percl_buffer buffer, size_t offset,
                               size_t bytes, void *values, percl_error *error);
/* These two write a buffer and read it back with only one wait, for the kernels that are queued
 * between them. `values` must not change until percl_buffer_receive returns. Call that even after a
 * failure, and pass it the `status` so far. */
percl_status percl_buffer_send(percl_device *device, percl_buffer buffer, size_t bytes,
                               const void *values, percl_error *error);
percl_status percl_buffer_receive(percl_device *device, percl_buffer buffer, size_t bytes,
                                  void *values, percl_status status, percl_error *error);
/* Queues a copy to the start of another buffer, and does not wait. */
percl_status percl_buffer_copy(percl_device *device, percl_buffer from, size_t offset, size_t bytes,
                               percl_buffer to, percl_error *error);

/* A kernel takes buffers, then one struct by value, then local memory if it has any. A launch sets
 * the struct, and of the others only those that differ from the kernel's last launch. */
typedef struct {
    const percl_buffer *buffers;
    size_t buffer_count;
    const void *constants;
    size_t constant_bytes;
    size_t local_bytes;
    size_t groups, group_size;
} percl_launch;

percl_status percl_enqueue(percl_device *device, const percl_kernel *kernel,
                           const percl_launch *launch, percl_error *error);
percl_status percl_finish(percl_device *device, percl_error *error);

/* Starts adding launches to `profile`, or with NULL stops. It replaces the device's queue. */
percl_status percl_device_profile(percl_device *device, percl_profile *profile, percl_error *error);

#endif
