/* Timing the candidate kernels: the matmul's tiles, and the ways to make a training step. Tuning
 * stores the best of them for the device, and percl_bench_tiles shows the tiles' speeds. */
#include "backend/bench/bench.h"

#include "backend/engines/device_engine.h"
#include "backend/engines/proof.h"
#include "backend/engines/tuning.h"
#include "backend/engines/variant.h"
#include "base/arena.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Times that are closer than this may differ only by noise. */
static const double MARGIN = 0.92;
/* The seconds that one timing takes. That is less than in a benchmark, since tuning makes many. */
static const double TUNING_SPAN = 0.015;
/* Tuning tries no larger problem once a launch of it could take more seconds than this. */
static const double LONGEST_LAUNCH = 0.05;

static percl_status run_matmul(void *context, uint64_t times, percl_error *error) {
    percl_device_engine *engine = context;
    percl_runner *runner = engine->runners[0];
    const percl_request request = {PASS_RESULTS, .count = times, .only_forward = true};
    engine->assignments[0] =
        (Assignment){.rows = (uint32_t)engine->base.plan->data.rows, .operations = 1};
    return runner->variant->run(runner, request, engine->assignments, 1, error);
}

static percl_status time_on(percl_device_engine *engine, const percl_product *p, double span,
                            double *seconds, percl_error *error) {
    percl_engine *base = &engine->base;
    PERCL_TRY(percl_device_engine_start(engine, error));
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

/* Times the product as a network of one layer. `tiles` gets a bit for the tile that the tuning
 * chooses, or 0 in the cpu family. If `seconds` is NULL, only that choice is made. */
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
    PERCL_SCRATCH(scratch);
    PERCL_TRY(percl_arena_keep(&scratch, network, free, error));
    percl_device_engine *engine = NULL;
    PERCL_TRY(percl_device_engine_plan(device, &plan, &setup, &engine, error));
    PERCL_TRY(percl_arena_keep(&scratch, engine, percl_release_engine, error));
    *tiles = engine->runners[0]->tiles;
    return seconds ? time_on(engine, product, span, seconds, error) : PERCL_OK;
}

percl_status percl_time_matmul(percl_device *device, const percl_product *product, double *seconds,
                               percl_error *error) {
    uint32_t tiles = 0;
    PERCL_TRY(percl_load_tuning(device, error));
    return time_product(device, percl_device_tuning(device), product, PERCL_BENCH_SPAN, seconds,
                        &tiles, error);
}

/* Makes up the operands of a product. */
static percl_status make_product(percl_arena *arena, size_t rows, size_t inputs, size_t outputs,
                                 percl_product *product, percl_error *error) {
    const size_t operand = percl_max(rows, outputs) * inputs;
    float *values = NULL;
    PERCL_TRY_ALLOCATE(arena, values, rows * outputs + operand, error);
    float *shared = values + rows * outputs;
    for (size_t i = 0; i < operand; i++) {
        shared[i] = (float)(i % 251) / 125 - 1;
    }
    *product = (percl_product){rows, inputs, outputs, shared, shared, values};
    return PERCL_OK;
}

static double gflops_of(const percl_product *p, double seconds) {
    return 2e-9 * (double)(p->rows * p->inputs * p->outputs) / seconds;
}

/* Checks a tile's three kernels against the reference. PERCL_ERROR_DEVICE means that it failed,
 * which the device remembers. */
static percl_status check_tile(percl_device *device, size_t tile, percl_error *error) {
    const percl_setup setup = {percl_default_tuning(device), .variant = &percl_layered_wide};
    percl_plan plan;
    percl_device_engine *engine = NULL;
    PERCL_SCRATCH(scratch);
    PERCL_TRY(percl_plan_classifier(&scratch, (percl_step_shape){8, 8, 8}, &plan, error));
    percl_status status = percl_device_engine_plan(device, &plan, &setup, &engine, error);
    if (status == PERCL_OK) {
        status = percl_prove(engine->runners[0], tile, error);
        percl_device_engine_close(engine);
    }
    if (status == PERCL_ERROR_DEVICE && tile != percl_last_tile(device)) {
        device->failed_tiles |= 1U << tile;
    }
    return status;
}

typedef struct {
    double seconds, gflops; /* both are 0 if the tile failed */
    percl_error failure;
} TileTime;

/* Checks a tile, and times it on a product. It is no error if this tile alone fails. */
static percl_status time_tile(percl_device *device, size_t tile, const percl_product *product,
                              double span, TileTime *time, percl_error *error) {
    uint32_t used = 0;
    percl_status status = check_tile(device, tile, &time->failure);
    if (status == PERCL_OK) {
        status = time_product(device, percl_only_tile(percl_default_tuning(device), tile), product,
                              span, &time->seconds, &used, &time->failure);
    }
    if (status == PERCL_OK) {
        time->gflops = gflops_of(product, time->seconds);
        return PERCL_OK;
    }
    if (status != PERCL_ERROR_DEVICE) {
        return PERCL_FAIL(error, status, "%s", time->failure.message);
    }
    time->seconds = time->gflops = 0;
    /* The last tile is a fallback, and is never timed. It must work once two others have not. */
    return percl_doubts_all_tiles(device) ? check_tile(device, percl_last_tile(device), error)
                                          : PERCL_OK;
}

percl_status percl_bench_product(percl_device *device, const percl_product *p, percl_tile_fn report,
                                 void *context, percl_error *error) {
    percl_tile_result result = {sizeof result, p->rows, p->inputs, p->outputs, .chosen = 1};
    if (!device->gpu_kernels) { /* the cpu family has only one tile */
        double seconds = 0;
        PERCL_TRY(percl_time_matmul(device, p, &seconds, error));
        char name[48];
        percl_format(name, sizeof name, "%zux%zu", percl_tall(device), percl_panel(device));
        result.tile = name;
        result.gflops = gflops_of(p, seconds);
        report(&result, context);
        return PERCL_OK;
    }
    PERCL_TRY(percl_load_tuning(device, error));
    double gflops[PERCL_TILES] = {0};
    for (size_t t = 0; t < PERCL_TILES - 1; t++) {
        if (percl_tile_fits(device, t)) {
            TileTime time;
            PERCL_TRY(time_tile(device, t, p, PERCL_BENCH_SPAN, &time, error));
            gflops[t] = time.gflops;
        }
    }
    /* The choice comes after the checks, as it passes over the tiles that failed them. */
    uint32_t chosen = 0;
    PERCL_TRY(time_product(device, percl_device_tuning(device), p, 0, NULL, &chosen, error));
    for (size_t t = 0; t < PERCL_TILES - 1; t++) {
        if (percl_tile_fits(device, t) || device->failed_tiles >> t & 1) {
            const percl_tile_name name = percl_name_tile(t);
            result.tile = name.text;
            result.chosen = (chosen >> t & 1) != 0;
            result.gflops = gflops[t];
            report(&result, context);
        }
    }
    return PERCL_OK;
}

percl_status percl_bench_tiles(percl_device *device, percl_tile_fn report, void *context,
                               percl_error *error) {
    static const size_t shapes[][3] = {{32, 64, 64},      {128, 784, 32},     {128, 784, 256},
                                       {256, 1024, 1024}, {1024, 1024, 1024}, {4096, 4096, 4096}};
    PERCL_TRY(percl_need_opencl(device, error));
    /* The last would take a CPU minutes in the gpu family. */
    const size_t count = COUNT(shapes) - device->is_cpu;
    for (size_t s = 0; s < count; s++) {
        PERCL_SCRATCH(scratch);
        percl_product p;
        PERCL_TRY(make_product(&scratch, shapes[s][0], shapes[s][1], shapes[s][2], &p, error));
        PERCL_TRY(percl_bench_product(device, &p, report, context, error));
    }
    return PERCL_OK;
}

typedef struct {
    percl_device *device;
    percl_tune_fn report;
    void *context;
    percl_tuning tuning; /* so far */
} Tuner;

static void report_trial(const Tuner *tuner, percl_tune_result trial) {
    trial.size = sizeof trial;
    if (tuner->report) {
        tuner->report(&trial, tuner->context);
    }
}

/* A tile's speed is taken on the largest square product that keeps a launch short. */
static percl_status tune_tile(Tuner *tuner, size_t tile, percl_error *error) {
    enum { LEAST_SIDE = 128, MOST_SIDE = 4096, ROOM_IN_MATRICES = 16 };
    TileTime time = {0};
    size_t n = LEAST_SIDE;
    for (;; n *= 2) {
        PERCL_SCRATCH(scratch);
        percl_product product;
        PERCL_TRY(make_product(&scratch, n, n, n, &product, error));
        PERCL_TRY(time_tile(tuner->device, tile, &product, TUNING_SPAN, &time, error));
        if (time.gflops == 0 || n == MOST_SIDE || 10 * time.seconds > LONGEST_LAUNCH ||
            4 * n * n * ROOM_IN_MATRICES * sizeof(float) > percl_buffer_room(tuner->device)) {
            break;
        }
    }
    char shape[64] = "";
    if (time.gflops > 0) {
        percl_format(shape, sizeof shape, "%zux%zux%zu", n, n, n);
    }
    tuner->tuning.tile_speed[tile] = (float)time.gflops;
    const percl_tile_name name = percl_name_tile(tile);
    report_trial(tuner, (percl_tune_result){.setting = "tiles",
                                            name.text,
                                            shape,
                                            time.seconds,
                                            time.gflops,
                                            time.gflops > 0 ? NULL : time.failure.message});
    return PERCL_OK;
}

typedef struct {
    percl_speed speed;
    double work;       /* as percl_step_work counts it */
    size_t slice_rows; /* that a work-group took, in the two-launch step */
} StepTime;

/* Checks the setup's variant, then times it. PERCL_ERROR_ARGUMENT means that the variant cannot run
 * that shape, and PERCL_ERROR_DEVICE that it failed. */
static percl_status time_step(percl_device *device, percl_setup setup, percl_step_shape shape,
                              StepTime *time, percl_error *error) {
    percl_plan plan;
    percl_device_engine *engine = NULL;
    PERCL_SCRATCH(scratch);
    PERCL_TRY(percl_plan_classifier(&scratch, shape, &plan, error));
    PERCL_TRY(percl_checked_engine_open(device, &plan, setup, &engine, error));
    PERCL_TRY(percl_arena_keep(&scratch, engine, percl_release_engine, error));
    time->work = percl_step_work(&engine->store, 0);
    time->slice_rows = engine->store.models[0].slice_rows;
    return percl_time_engine(&engine->base, TUNING_SPAN, &time->speed, error);
}

/* Times and reports a candidate. Its seconds are 0 if the variant cannot run the shape, and
 * infinite if the device failed. */
static percl_status try_step(const Tuner *tuner, const char *setting, const char *candidate,
                             percl_setup setup, percl_step_shape s, StepTime *time,
                             percl_error *error) {
    percl_error cause;
    const percl_status status = time_step(tuner->device, setup, s, time, &cause);
    /* Local memory may allow fewer rows than the candidate stands for, and a small device may take
     * more. */
    const bool cut = status == PERCL_OK && strcmp(setting, "slice_rows") == 0 &&
                     time->slice_rows != setup.tuning.slice_rows;
    if (status == PERCL_ERROR_ARGUMENT || cut) {
        time->speed.step_seconds = 0;
        return PERCL_OK;
    }
    const bool replaceable =
        setup.variant != &percl_layered_wide && setup.variant != &percl_layered_cpu;
    if (status != PERCL_OK && (status != PERCL_ERROR_DEVICE || !replaceable)) {
        return PERCL_FAIL(error, status, "%s", cause.message);
    }
    char shape[64];
    percl_format(shape, sizeof shape, "%u-%u-%u-%d, batch %u", s.inputs, s.width, s.width,
                 PERCL_BENCH_CLASSES, s.batch);
    report_trial(tuner, (percl_tune_result){.setting = setting,
                                            candidate,
                                            shape,
                                            time->speed.step_seconds,
                                            time->speed.gflops,
                                            status == PERCL_OK ? NULL : cause.message});
    if (status != PERCL_OK) {
        time->speed.step_seconds = INFINITY;
    }
    return PERCL_OK;
}

/* On a large GPU the batch has as many rows as a step of the default recipe's eight networks. */
static percl_status tune_slice_rows(Tuner *tuner, percl_error *error) {
    const size_t batch = percl_min(percl_max(16 * percl_units(tuner->device), 256), 2048);
    const percl_step_shape shape = {64, 128, (uint32_t)batch};
    percl_setup setup = {tuner->tuning, .variant = &percl_layered_sliced};
    double least = INFINITY;
    for (size_t rows = PERCL_LEAST_SLICE_ROWS; rows <= PERCL_MOST_TUNED_ROWS; rows *= 2) {
        char name[24];
        percl_format(name, sizeof name, "%zu", rows);
        StepTime time = {0};
        setup.tuning.slice_rows = rows;
        PERCL_TRY(try_step(tuner, "slice_rows", name, setup, shape, &time, error));
        const double seconds = time.speed.step_seconds;
        if (seconds > 0 && seconds < MARGIN * least) {
            least = seconds;
            tuner->tuning.slice_rows = rows;
        }
    }
    return PERCL_OK;
}

/* A race times a variant for small networks against one for large networks, on growing shapes. */
typedef struct {
    size_t wins;          /* how many shapes there are up to the small form's last win */
    double ahead, behind; /* the work of that shape, and of the next; 0 if there was none */
    bool overtaken;       /* false if the small form still led when the race ended */
} Race;

static const percl_variant *layered_variant(const Tuner *tuner, uint32_t width) {
    return !tuner->device->gpu_kernels           ? &percl_layered_cpu
           : width <= tuner->tuning.sliced_width ? &percl_layered_sliced
                                                 : &percl_layered_wide;
}

/* Each shape has at most four times the work of the one before. One loss may be noise, so it takes
 * two in a row to end the race. */
static percl_status run_race(const Tuner *tuner, const percl_variant *small,
                             const percl_step_shape *shapes, size_t count, Race *race,
                             percl_error *error) {
    const bool sliced = small == &percl_layered_sliced;
    const char *setting = sliced ? "sliced_width" : "step_overhead";
    *race = (Race){0};
    for (size_t r = 0; r < count && r < race->wins + 2; r++) {
        const percl_variant *large =
            sliced ? &percl_layered_wide : layered_variant(tuner, shapes[r].width);
        StepTime first = {0}, second = {0};
        PERCL_TRY(try_step(tuner, setting, sliced ? "two launches" : "fused",
                           (percl_setup){tuner->tuning, .variant = small}, shapes[r], &first,
                           error));
        if (first.speed.step_seconds > 0) {
            PERCL_TRY(try_step(tuner, setting, sliced ? "wide" : "layered",
                               (percl_setup){tuner->tuning, .variant = large}, shapes[r], &second,
                               error));
        }
        if (second.speed.step_seconds == 0) {
            break;
        }
        /* A tie goes to the variant for large networks, which gains more from an idle device. */
        if (first.speed.step_seconds < MARGIN * second.speed.step_seconds) {
            *race = (Race){r + 1, .ahead = first.work};
        } else if (!race->overtaken) {
            race->overtaken = true;
            race->behind = second.work;
        }
        if (4 * fmax(first.speed.step_seconds, second.speed.step_seconds) > LONGEST_LAUNCH) {
            break;
        }
    }
    return PERCL_OK;
}

static percl_status tune_sliced_width(Tuner *tuner, percl_error *error) {
    static const percl_step_shape shapes[] = {{64, 32, 256},  {64, 64, 256},  {64, 128, 256},
                                              {64, 256, 256}, {64, 512, 256}, {64, 1024, 256}};
    Race race;
    PERCL_TRY(run_race(tuner, &percl_layered_sliced, shapes, COUNT(shapes), &race, error));
    const size_t width = race.wins ? shapes[race.wins - 1].width : 0;
    tuner->tuning.sliced_width =
        race.overtaken ? width : percl_max(width, tuner->tuning.sliced_width);
    return PERCL_OK;
}

/* A lone model gets the fused engine, on one compute unit, while work <= work / units +
 * step_overhead. This solves that for the overhead, at the work where the two engines tie. */
static percl_status tune_step_overhead(Tuner *tuner, percl_error *error) {
    static const percl_step_shape shapes[] = {{16, 16, 16},   {16, 16, 64},   {32, 32, 32},
                                              {32, 32, 128},  {32, 64, 128},  {32, 64, 256},
                                              {32, 128, 256}, {32, 256, 256}, {32, 512, 256}};
    const percl_device *device = tuner->device;
    const double units = (double)percl_units(device);
    Race race;
    PERCL_TRY(run_race(tuner, device->gpu_kernels ? &percl_fused_gpu : &percl_fused_cpu, shapes,
                       COUNT(shapes), &race, error));
    const double level = race.overtaken ? sqrt(race.ahead * race.behind) : race.ahead;
    const double overhead = round(level * (1 - 1 / units));
    tuner->tuning.step_overhead =
        race.overtaken ? overhead : fmax(overhead, tuner->tuning.step_overhead);
    return PERCL_OK;
}

static percl_status tune(Tuner *tuner, percl_error *error) {
    percl_device *device = tuner->device;
    bool timed[PERCL_TILES] = {0};
    PERCL_TRY(percl_prepare_tuning_file(error));
    if (device->gpu_kernels) {
        device->failed_tiles = 0;
        for (size_t t = 0; t < PERCL_TILES; t++) {
            timed[t] = t < PERCL_TILES - 1 && percl_tile_fits(device, t);
            tuner->tuning.tile_speed[t] = 0;
            PERCL_TRY(timed[t] ? tune_tile(tuner, t, error) : PERCL_OK);
        }
        PERCL_TRY(tune_slice_rows(tuner, error));
        PERCL_TRY(tune_sliced_width(tuner, error));
    }
    PERCL_TRY(tune_step_overhead(tuner, error));
    for (size_t t = 0; t < PERCL_TILES; t++) {
        tuner->tuning.tile_speed[t] = timed[t] ? tuner->tuning.tile_speed[t] : NAN;
    }
    return percl_store_tuning(device, &tuner->tuning, error);
}

percl_status percl_tune(percl_device *device, int measure, percl_tune_fn report, void *context,
                        percl_error *error) {
    if (!device || !device->id) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "only an OpenCL device can be tuned; choose one with --device");
    }
    if (measure && device->precision != PERCL_FLOAT32) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "only the float32 kernels are tuned; leave out --precision");
    }
    Tuner tuner = {device, report, context, .tuning = percl_default_tuning(device)};
    PERCL_TRY(measure ? tune(&tuner, error) : percl_load_tuning(device, error));
    const percl_tuning tuning = percl_device_tuning(device);
    const percl_path path = percl_find_tuning_file();
    char *text = percl_tuning_text(percl_tuning_to_json(device, &tuning), JSON_COMPACT);
    if (!text) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const percl_tune_result outcome = {sizeof outcome, .tuning = text, path.text,
                                       device->tuning != NULL};
    if (report) {
        report(&outcome, context);
    }
    free(text);
    return PERCL_OK;
}
