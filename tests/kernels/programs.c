/* Lists the programs that the library would build on a GPU, so that scripts can give them to other
 * compilers. It needs no driver: it calls the library's own builders, and stands in for OpenCL.
 *
 *   list_programs FOLDER other|nvidia|amd|intel MATRIX_UNIT
 *
 * MATRIX_UNIT is a name from percl_matrix_forms. Each program's source goes to FOLDER/LABEL.cl, and
 * it gets a line of output: its label, "default" or "optional", and its build options. An optional
 * program runs only if the user or the tuning asks for it. */
#include "backend/engines/variant.h"
#include "base/os/file.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum { GROUP_LIMIT = 256, LOCAL_MEMORY = 65536 };

static percl_error failure;
/* What the library gave OpenCL for its latest program. */
static const char *built_source;
static char built_options[512];

/* The signatures are OpenCL's. */
/* NOLINTBEGIN(readability-non-const-parameter) */
static cl_program create_program(cl_context context, cl_uint count, const char **sources,
                                 const size_t *lengths, cl_int *code) {
    (void)context, (void)count, (void)lengths, (void)code;
    built_source = sources[0];
    return NULL;
}

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *ids,
                            const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                            void *user) {
    (void)program, (void)count, (void)ids, (void)notify, (void)user;
    percl_format(built_options, sizeof built_options, "%s", options);
    return CL_SUCCESS;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *code) {
    (void)program, (void)name, (void)code;
    return NULL;
}

static cl_int query_kernel(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info key,
                           size_t room, void *to, size_t *written) {
    (void)kernel, (void)id, (void)key, (void)room, (void)written;
    *(size_t *)to = GROUP_LIMIT;
    return CL_SUCCESS;
}
/* NOLINTEND(readability-non-const-parameter) */

static void must(percl_status status) {
    if (status != PERCL_OK) {
        fprintf(stderr, "%s\n", failure.message);
        exit(1);
    }
}

static const char *folder;

/* Reports the program that was built last, and closes its kernels. */
static void report(percl_device *device, const char *name, bool usual, percl_kernel_set *set) {
    const bool narrow = device->precision != PERCL_FLOAT32;
    char label[64], path[4096];
    percl_format(label, sizeof label, "%s%s%s", name, narrow ? "-" : "",
                 narrow ? device->info.precision : "");
    percl_format(path, sizeof path, "%s/%s.cl", folder, label);
    must(percl_file_write(path, built_source, strlen(built_source), &failure));
    printf("%s %s %s\n", label, usual ? "default" : "optional", built_options);
    percl_kernel_set_close(set);
    free(device->programs);
    device->programs = NULL;
}

/* Of the network, only the tiny kernel's build reads anything. */
static void list_variant(percl_device *device, const percl_variant *variant, const char *name,
                         uint32_t parts) {
    const size_t first = 0;
    const percl_plan plan = {0};
    const percl_setup setup = {.parts = parts};
    Model model = {.output = PERCL_LINEAR, .loss = PERCL_SOFTMAX, .class_indices = 1};
    Operation operations[] = {{.inputs = 4}, {.outputs = 3}};
    percl_store store = {
        .device = device, .plan = &plan, .models = &model, .operations = operations};
    store.buffers[BUFFER_SYNC_COUNTERS].handle = (cl_mem)&store; /* so that none is created */
    percl_runner runner = {variant, &store, &setup, &first, .model_count = 1};
    /* A layered variant's own `build` would go on to its tiles and buffers. */
    must((variant->list ? percl_build_kernels : variant->build)(&runner, &failure));
    report(device, name, device->gpu_kernels, &runner.kernels);
}

static void list_helper(percl_device *device, const char *source, const char *name) {
    const char *const names[] = {name, NULL};
    percl_kernel_set set = {0};
    must(percl_kernel_set_fit(device, source, "", names, PERCL_USUAL_GROUP, &set, &failure));
    report(device, name, true, &set);
}

/* The programs that multiply, and so depend on the precision. */
static void list_products(percl_device *device) {
    list_variant(device, &percl_fused_gpu, "fused", 0);
    list_variant(device, &percl_fused_gpu, "fused-graphs", PART_GRAPHS);
    list_variant(device, &percl_layered_sliced, "sliced", 0);
    list_variant(device, &percl_layered_sliced, "sliced-graphs", PART_GRAPHS);
    list_variant(device, &percl_layered_sliced, "sliced-grid", PART_GRID);
    list_variant(device, &percl_layered_wide, "wide", 0);
    list_variant(device, &percl_layered_wide, "wide-graphs", ALL_PARTS);
    for (size_t t = 0; t < PERCL_TILES; t++) {
        const percl_tile *tile = &percl_tiles[t];
        if (percl_tile_fits(device, t)) {
            char name[48];
            percl_kernel_set set = {0};
            percl_format(name, sizeof name, "matmul-%zux%zux%zu", tile->rows, tile->columns,
                         tile->depth);
            must(percl_tile_open(device, t, &set, &failure));
            /* The last tile has one work-item, and is never chosen where another can run. */
            report(device, name, tile->speed[device->gpu.vendor] > 0 && t < PERCL_TILES - 1, &set);
        }
    }
}

/* A GPU runs these under --kernels cpu. */
static void list_cpu_family(percl_device device) {
    device.gpu_kernels = false;
    percl_use_precision(&device, PERCL_FLOAT32, PERCL_PORTABLE);
    list_variant(&device, &percl_fused_tiny, "tiny", 0);
    list_variant(&device, &percl_perceptron_variant, "perceptron-cpu", 0);
    list_variant(&device, &percl_fused_cpu, "steps", ALL_PARTS);
    percl_use_precision(&device, PERCL_BFLOAT16, PERCL_PORTABLE);
    list_variant(&device, &percl_fused_cpu, "steps", ALL_PARTS);
}

int main(int count, char **arguments) {
    static const char *const vendors[PERCL_VENDORS] = {[PERCL_OTHER_VENDOR] = "other",
                                                       [PERCL_NVIDIA] = "nvidia",
                                                       [PERCL_AMD] = "amd",
                                                       [PERCL_INTEL] = "intel"};
    percl_vendor vendor = 0;
    percl_matrix_unit unit = 0;
    while (count == 4 && vendor < PERCL_VENDORS && strcmp(vendors[vendor], arguments[2]) != 0) {
        vendor++;
    }
    while (count == 4 && unit < PERCL_MATRIX_UNITS &&
           strcmp(percl_matrix_forms[unit].name, arguments[3]) != 0) {
        unit++;
    }
    if (count != 4 || vendor == PERCL_VENDORS || unit == PERCL_MATRIX_UNITS) {
        fputs("usage: list_programs FOLDER other|nvidia|amd|intel MATRIX_UNIT\n", stderr);
        return 2;
    }
    folder = arguments[1];
    percl_cl.clCreateProgramWithSource = create_program;
    percl_cl.clBuildProgram = build_program;
    percl_cl.clCreateKernel = create_kernel;
    percl_cl.clGetKernelWorkGroupInfo = query_kernel;
    percl_device device = {.info.local_memory = LOCAL_MEMORY,
                           .gpu.vendor = vendor,
                           .gpu_kernels = true,
                           .vector_width = 4,
                           .vector_registers = 16,
                           .group_limit = GROUP_LIMIT,
                           .loops_checked = true};

    list_products(&device);
    list_variant(&device, &percl_perceptron_variant, "perceptron", 0);
    list_helper(&device, percl_predict_source, "predict");
    list_helper(&device, percl_derivatives_stages_source, "derivatives");
    list_helper(&device, percl_peak_source, "peak");
    percl_use_precision(&device, PERCL_BFLOAT16, unit);
    list_products(&device);
    if (unit == PERCL_NVIDIA_MMA) {
        percl_use_precision(&device, PERCL_TF32, unit);
        list_products(&device);
    }
    list_cpu_family(device);
    return 0;
}
