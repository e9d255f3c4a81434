#include "backend/bench/products.h"

#include "backend/bench/steps.h"
#include "backend/bench/timing.h"
#include "backend/engines/calls.h"
#include "backend/engines/tuning_file.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

#include <string.h>

static percl_status run_matmul(void *context, uint64_t times, percl_error *error) {
    percl_device_engine *engine = context;
    percl_runner *runner = engine->runners[0];
    const percl_request request = {PASS_RESULTS, .count = times, .only_layers = true};
    engine->jobs[0] = (Job){.rows = (uint32_t)engine->base.plan->data.rows, .layers = 1};
    return runner->form->run(runner, request, engine->jobs, 1, error);
}

static percl_status time_on(percl_device_engine *engine, const percl_product *p, double span,
                            double *seconds, percl_error *error) {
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
    return percl_time_work(run_matmul, engine, span, seconds, error);
}

/* Sets `tiles` to the bit of the one that it used, or to 0 in the cpu family. */
static percl_status time_product(percl_device *device, percl_tuning tuning,
                                 const percl_product *product, double span, double *seconds,
                                 uint32_t *tiles, percl_error *error) {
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
        status = time_on(engine, product, span, seconds, error);
        *tiles = engine->runners[0]->tiles;
        percl_device_engine_close(engine);
    }
    free(network);
    return status;
}

percl_status percl_time_matmul(percl_device *device, const percl_product *product, double *seconds,
                               percl_error *error) {
    uint32_t tiles = 0;
    PERCL_TRY(percl_load_tuning(device, error));
    return time_product(device, percl_device_tuning(device), product, PERCL_BENCH_SPAN, seconds,
                        &tiles, error);
}

/* `count` values for both operands, then room for as many results. NULL if out of memory. */
static float *make_values(size_t count) {
    float *values = percl_allocate(2 * count, sizeof *values);
    for (size_t i = 0; values && i < count; i++) {
        values[i] = (float)(i % 251) / 125 - 1;
    }
    return values;
}

percl_status percl_time_tile(percl_device *device, size_t tile, size_t *side, double *seconds,
                             percl_error *error) {
    enum { LEAST_SIDE = 128, MOST_SIDE = 4096, ROOM_IN_MATRICES = 16 };
    const percl_tuning tuning = percl_only_tile(percl_default_tuning(device), tile);
    for (size_t n = LEAST_SIDE;; n *= 2) {
        float *values = make_values(n * n);
        if (!values) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        const percl_product product = {n, n, n, values, values, values + n * n};
        uint32_t used = 0;
        const percl_status status =
            time_product(device, tuning, &product, PERCL_TUNING_SPAN, seconds, &used, error);
        free(values);
        *side = n;
        if (status != PERCL_OK || n == MOST_SIDE || 10 * *seconds > PERCL_LONGEST_LAUNCH ||
            4 * n * n * ROOM_IN_MATRICES * sizeof(float) > percl_buffer_room(device)) {
            return status;
        }
    }
}

percl_status percl_bench_product(percl_device *device, const percl_product *p, percl_tile_fn report,
                                 void *context, percl_error *error) {
    PERCL_TRY(percl_load_tuning(device, error));
    /* The last tile is only a fallback. */
    const size_t tiles = device->gpu_kernels ? PERCL_TILES - 1 : 0;
    for (size_t t = 0; t < tiles; t++) {
        percl_error cause;
        const percl_status status =
            percl_tile_fits(device, t) ? percl_check_tile(device, t, &cause) : PERCL_OK;
        if (status != PERCL_OK && status != PERCL_ERROR_DEVICE) {
            return PERCL_FAIL(error, status, "%s", cause.message);
        }
    }
    const percl_tuning usual = percl_device_tuning(device);
    const double work = 2e-9 * (double)(p->rows * p->inputs * p->outputs);
    percl_tile_result result = {sizeof result, p->rows, p->inputs, p->outputs, .chosen = 1};
    if (!device->gpu_kernels) {
        percl_tile_name name;
        result.tile = name.text;
        double seconds = 0;
        PERCL_TRY(percl_time_matmul(device, p, &seconds, error));
        percl_format(name.text, sizeof name.text, "%zux%zu", percl_tall(device),
                     percl_panel(device));
        result.gflops = work / seconds;
        report(&result, context);
        return PERCL_OK;
    }
    bool any = false;
    for (size_t t = 0; t < tiles; t++) {
        any |= percl_tile_fits(device, t);
    }
    PERCL_TRY(any ? PERCL_OK : percl_check_tile(device, PERCL_TILES - 1, error));
    double usual_seconds = 0;
    uint32_t chosen = 0, used = 0;
    PERCL_TRY(any ? time_product(device, usual, p, PERCL_BENCH_SPAN, &usual_seconds, &chosen, error)
                  : PERCL_OK);
    for (size_t t = 0; t < tiles; t++) {
        const bool failed = device->failed_tiles >> t & 1;
        double seconds = usual_seconds;
        if (!failed && !percl_tile_fits(device, t)) {
            continue;
        }
        result.chosen = (chosen >> t & 1) != 0;
        if (!failed && !result.chosen) {
            PERCL_TRY(time_product(device, percl_only_tile(usual, t), p, PERCL_BENCH_SPAN, &seconds,
                                   &used, error));
        }
        const percl_tile_name name = percl_name_tile(t);
        result.tile = name.text;
        result.gflops = failed ? 0 : work / seconds;
        report(&result, context);
    }
    return PERCL_OK;
}

percl_status percl_bench_tiles(percl_device *device, percl_tile_fn report, void *context,
                               percl_error *error) {
    static const size_t shapes[][3] = {{32, 64, 64},      {128, 784, 32},     {128, 784, 256},
                                       {256, 1024, 1024}, {1024, 1024, 1024}, {4096, 4096, 4096}};
    PERCL_TRY(percl_need_opencl(device, error));
    /* The last would take a CPU minutes in the gpu family. */
    const size_t count = sizeof shapes / sizeof *shapes - device->is_cpu;
    const size_t most = shapes[count - 1][0] * shapes[count - 1][0];
    float *values = make_values(most);
    percl_status status = values ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    for (size_t s = 0; s < count && status == PERCL_OK; s++) {
        const percl_product product = {shapes[s][0], shapes[s][1], shapes[s][2],
                                       values,       values,       values + most};
        status = percl_bench_product(device, &product, report, context, error);
    }
    free(values);
    return status;
}
