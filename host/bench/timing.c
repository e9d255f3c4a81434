#include "bench/timing.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "engines/calls.h"
#include "os/clock.h"
#include "runtime/sources.h"

#include <string.h>

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

percl_status percl_time_work(percl_work_fn work, void *context, double *seconds,
                             percl_error *error) {
    double timings[5];
    uint64_t times = 1;
    PERCL_TRY(work(context, 1, error));
    for (size_t kept = 0; kept < 5;) {
        const double start = percl_now();
        PERCL_TRY(work(context, times, error));
        const double elapsed = percl_now() - start;
        if (kept == 0 && elapsed < 0.03) {
            times = elapsed < 0.005 ? 8 * times : (uint64_t)((double)times * 0.05 / elapsed) + 1;
        } else {
            timings[kept++] = elapsed / (double)times;
        }
    }
    qsort(timings, 5, sizeof *timings, ascending);
    *seconds = timings[2];
    return PERCL_OK;
}

percl_status percl_profile_work(percl_device *device, percl_work_fn work, void *context,
                                uint64_t times, percl_kernel_time kernels[PERCL_MOST_KERNELS],
                                size_t *count, percl_error *error) {
    percl_profile profile = {0};
    _Static_assert(sizeof profile.kernels / sizeof *profile.kernels <= PERCL_MOST_KERNELS,
                   "every kernel has a place");
    PERCL_TRY(percl_device_profile(device, &profile, error));
    const percl_status status = work(context, times, error);
    const percl_status stopped = percl_device_profile(device, NULL, status ? NULL : error);
    *count = profile.count;
    for (size_t k = 0; k < profile.count; k++) {
        kernels[k] = (percl_kernel_time){sizeof *kernels, profile.kernels[k].name,
                                         (double)profile.kernels[k].launches / (double)times,
                                         profile.kernels[k].seconds / (double)times};
    }
    return status ? status : stopped;
}

static percl_status need_opencl(const percl_device *device, percl_error *error) {
    if (!device || !device->id) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a benchmark times an OpenCL device; choose one with --device");
    }
    return PERCL_OK;
}

typedef struct {
    percl_device *device;
    percl_kernel_set set;
    percl_buffer results;
    size_t groups;
    cl_uint iterations;
} Peak;

static percl_status run_peak(void *context, uint64_t times, percl_error *error) {
    const Peak *p = context;
    const percl_launch launch = {&p->results, 1,         &p->iterations,   sizeof p->iterations,
                                 0,           p->groups, p->set.group_size};
    for (uint64_t i = 0; i < times; i++) {
        PERCL_TRY(percl_enqueue(p->device, p->set.kernels, &launch, error));
    }
    return percl_finish(p->device, error);
}

percl_status percl_measure_peak(percl_device *device, double *gflops, percl_error *error) {
    static const char *const names[] = {"peak", NULL};
    PERCL_TRY(need_opencl(device, error));
    Peak p = {.device = device,
              .groups = 16 * (size_t)device->info.compute_units,
              .iterations = device->gpu_kernels ? 4096 : 65000};
    const size_t width = device->gpu_kernels ? 1 : device->vector_width;
    percl_status status =
        device->gpu_kernels ? percl_kernel_set_fit(device, percl_peak_source, names, &p.set, error)
                            : percl_kernel_set_open(device, percl_peak_source, "-DGROUP=1", names,
                                                    1, &p.set, error);
    const size_t lanes = p.groups * p.set.group_size * width;
    double seconds = 1;
    if (status == PERCL_OK) {
        status = percl_buffer_create(device, lanes * sizeof(float), "a test's results", &p.results,
                                     error);
    }
    if (status == PERCL_OK) {
        status = percl_time_work(run_peak, &p, &seconds, error);
    }
    *gflops = 2e-9 * PEAK_CHAINS * (double)lanes * p.iterations / seconds;
    percl_finish(device, NULL);
    percl_buffer_release(device, &p.results);
    percl_kernel_set_close(&p.set);
    return status;
}

static percl_status run_matmul(void *context, uint64_t times, percl_error *error) {
    percl_device_engine *engine = context;
    percl_runner *runner = engine->runners[0];
    const percl_request request = {PASS_RESULTS, .count = times, .only_layers = true};
    engine->jobs[0] = (Job){.rows = (uint32_t)engine->base.plan->data.rows, .layers = 1};
    return runner->form->run(runner, request, engine->jobs, 1, error);
}

static percl_status time_on(percl_device_engine *engine, const percl_product *p, double *seconds,
                            percl_error *error) {
    percl_engine *base = &engine->base;
    float *parameters = percl_allocate((p->inputs + 1) * p->outputs, sizeof(float));
    if (!parameters) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    memcpy(parameters, p->w, p->inputs * p->outputs * sizeof(float));
    const percl_status status =
        base->ops->write(base, percl_one(0), PERCL_STATE_WEIGHTS, parameters, error);
    free(parameters);
    PERCL_TRY(status);
    PERCL_TRY(
        base->ops->outputs(base, &(percl_query){0, (percl_range){0, p->rows}, 1, p->c}, 1, error));
    return percl_time_work(run_matmul, engine, seconds, error);
}

/* Sets `tiles` to the bit of the one that it used, or to 0 in the cpu family. */
static percl_status time_product(percl_device *device, percl_tuning tuning,
                                 const percl_product *product, double *seconds, uint32_t *tiles,
                                 percl_error *error) {
    const percl_setup setup = {tuning,
                               device->gpu_kernels ? &percl_layered_wide : &percl_layered_cpu,
                               .pass_rows = product->rows};
    const percl_architecture architecture = {
        .layers = 1, .width = {(uint32_t)product->inputs, (uint32_t)product->outputs}};
    percl_network *network = NULL;
    PERCL_TRY(percl_network_create(&architecture, &network, error));
    const percl_recipe recipe = {.network = network};
    const percl_plan plan = {.data = {product->rows, product->inputs, .features = product->a},
                             .models = &recipe,
                             .model_count = 1,
                             .batch = product->rows};
    percl_device_engine *engine = NULL;
    percl_status status = percl_device_engine_open(device, &plan, &setup, &engine, error);
    if (status == PERCL_OK) {
        status = time_on(engine, product, seconds, error);
        *tiles = engine->runners[0]->tiles;
        percl_device_engine_close(engine);
    }
    free(network);
    return status;
}

percl_status percl_time_matmul(percl_device *device, const percl_product *product, double *seconds,
                               percl_error *error) {
    uint32_t tiles = 0;
    return time_product(device, percl_device_tuning(device), product, seconds, &tiles, error);
}

static percl_status time_tiles(percl_device *device, const percl_product *p, percl_tile_fn report,
                               void *context, percl_error *error) {
    const percl_tuning usual = percl_device_tuning(device);
    const double work = 2e-9 * (double)(p->rows * p->inputs * p->outputs);
    percl_tile_name name;
    percl_tile_result result = {sizeof result, p->rows,   p->inputs,
                                p->outputs,    name.text, .chosen = 1};
    double usual_seconds = 0;
    uint32_t chosen = 0, used = 0;
    PERCL_TRY(time_product(device, usual, p, &usual_seconds, &chosen, error));
    if (!device->gpu_kernels) {
        percl_format(name.text, sizeof name.text, "%zux%zu", percl_tall(device),
                     percl_panel(device));
        result.gflops = work / usual_seconds;
        report(&result, context);
    }
    /* The last tile is only a fallback. */
    for (size_t t = 0; device->gpu_kernels && t < PERCL_TILES - 1; t++) {
        double seconds = usual_seconds;
        if (!percl_tile_fits(device, t)) {
            continue;
        }
        result.chosen = chosen >> t & 1;
        if (!result.chosen) {
            PERCL_TRY(time_product(device, percl_only_tile(usual, t), p, &seconds, &used, error));
        }
        name = percl_name_tile(t);
        result.gflops = work / seconds;
        report(&result, context);
    }
    return PERCL_OK;
}

percl_status percl_bench_tiles(percl_device *device, percl_tile_fn report, void *context,
                               percl_error *error) {
    static const size_t shapes[][3] = {{32, 64, 64},      {128, 784, 32},     {128, 784, 256},
                                       {256, 1024, 1024}, {1024, 1024, 1024}, {4096, 4096, 4096}};
    PERCL_TRY(need_opencl(device, error));
    /* The last would take a CPU minutes in the gpu family. */
    const size_t count = sizeof shapes / sizeof *shapes - device->is_cpu;
    const size_t most = shapes[count - 1][0] * shapes[count - 1][0];
    float *values = percl_allocate(2 * most, sizeof *values);
    percl_status status = values ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    for (size_t i = 0; values && i < most; i++) {
        values[i] = (float)(i % 251) / 125 - 1;
    }
    for (size_t s = 0; s < count && status == PERCL_OK; s++) {
        const percl_product product = {shapes[s][0], shapes[s][1], shapes[s][2],
                                       values,       values,       values + most};
        status = time_tiles(device, &product, report, context, error);
    }
    free(values);
    return status;
}
