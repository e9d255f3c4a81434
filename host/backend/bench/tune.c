/* Finding a device's tuning by timing the candidates for each of its settings. */
#include "backend/bench/products.h"
#include "backend/bench/steps.h"
#include "backend/bench/timing.h"
#include "backend/engines/proven.h"
#include "backend/engines/tuning_file.h"
#include "backend/engines/tuning_json.h"
#include "base/error.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Times that are closer than this may differ only by noise. */
static const double MARGIN = 0.92;

typedef struct {
    percl_device *device;
    percl_tune_fn report;
    void *context;
    percl_tuning tuning; /* so far */
    bool timed[PERCL_TILES];
} Tuner;

/* Reports a trial that ran or that the device failed, and passes any other failure on. */
static percl_status record(const Tuner *tuner, percl_tune_result trial, percl_status status,
                           const percl_error *cause, percl_error *error) {
    if (status != PERCL_OK && status != PERCL_ERROR_DEVICE) {
        return PERCL_FAIL(error, status, "%s", cause->message);
    }
    trial.size = sizeof trial;
    if (status != PERCL_OK) {
        trial.failure = cause->message;
        trial.seconds = trial.gflops = 0;
    }
    if (tuner->report) {
        tuner->report(&trial, tuner->context);
    }
    return PERCL_OK;
}

static percl_status try_tile(Tuner *tuner, size_t tile, percl_error *error) {
    percl_error cause;
    size_t side = 0;
    double seconds = 1;
    percl_status status = percl_check_tile(tuner->device, tile, &cause);
    if (status == PERCL_OK) {
        status = percl_time_tile(tuner->device, tile, &side, &seconds, &cause);
    }
    char shape[64] = "";
    if (status == PERCL_OK) {
        percl_format(shape, sizeof shape, "%zux%zux%zu", side, side, side);
    }
    const double gflops = status == PERCL_OK ? 2e-9 * pow((double)side, 3) / seconds : 0;
    tuner->tuning.tile_speed[tile] = (float)gflops;
    const percl_tile_name name = percl_name_tile(tile);
    const percl_tune_result trial = {.setting = "tiles", name.text, shape, seconds, gflops};
    return record(tuner, trial, status, &cause, error);
}

/* The last tile is only a fallback, so it is not timed. It must work once two others have not. */
static percl_status tune_tiles(Tuner *tuner, percl_error *error) {
    percl_device *device = tuner->device;
    device->failed_tiles = 0;
    for (size_t t = 0; t < PERCL_TILES - 1; t++) {
        tuner->timed[t] = percl_tile_fits(device, t);
        PERCL_TRY(tuner->timed[t] ? try_tile(tuner, t, error) : PERCL_OK);
        PERCL_TRY(percl_doubts_all_tiles(device) ? percl_check_tile(device, PERCL_TILES - 1, error)
                                                 : PERCL_OK);
    }
    for (size_t t = 0; t < PERCL_TILES; t++) {
        tuner->tuning.tile_speed[t] *= (float)tuner->timed[t];
    }
    return PERCL_OK;
}

/* The seconds are 0 if the form cannot run the shape, and infinite if the device failed. */
static percl_status try_step(const Tuner *tuner, const char *setting, const char *candidate,
                             percl_setup setup, percl_step_shape s, percl_step_time *time,
                             percl_error *error) {
    percl_error cause;
    const percl_status status = percl_time_step(tuner->device, setup, s, time, &cause);
    /* Local memory may allow fewer rows than the candidate stands for. */
    const bool cut = status == PERCL_OK && strcmp(setting, "slice_rows") == 0 &&
                     time->slice_rows != setup.tuning.slice_rows;
    if (status == PERCL_ERROR_ARGUMENT || cut) {
        time->seconds = 0;
        return PERCL_OK;
    }
    if (status == PERCL_ERROR_DEVICE &&
        (setup.form == &percl_layered_wide || setup.form == &percl_layered_cpu)) {
        return PERCL_FAIL(error, status, "%s", cause.message); /* nothing can take its place */
    }
    time->seconds = status == PERCL_OK ? time->seconds : INFINITY;
    char shape[64];
    percl_format(shape, sizeof shape, "%u-%u-%u-%d, batch %u", s.inputs, s.width, s.width,
                 PERCL_STEP_CLASSES, s.batch);
    const double flops =
        2.0 * s.batch * s.width * (2.0 * s.inputs + 3.0 * (s.width + PERCL_STEP_CLASSES));
    const percl_tune_result trial = {
        .setting = setting, candidate, shape, time->seconds, 1e-9 * flops / time->seconds};
    return record(tuner, trial, status, &cause, error);
}

static percl_status tune_slice_rows(Tuner *tuner, percl_error *error) {
    const size_t usual = tuner->tuning.slice_rows;
    percl_setup setup = {tuner->tuning, .form = &percl_layered_sliced};
    double least = INFINITY;
    for (size_t rows = PERCL_LEAST_TUNED_ROWS; rows <= PERCL_MOST_TUNED_ROWS; rows *= 2) {
        char name[24];
        percl_format(name, sizeof name, "%zu", rows);
        percl_step_time time = {0};
        setup.tuning.slice_rows = rows;
        PERCL_TRY(try_step(tuner, "slice_rows", name, setup, (percl_step_shape){64, 128, 256},
                           &time, error));
        const double seconds = time.seconds * (rows == usual ? MARGIN : 1);
        if (seconds > 0 && seconds < least) {
            least = seconds;
            tuner->tuning.slice_rows = rows;
        }
    }
    return PERCL_OK;
}

/* How far up a ladder of shapes a form for small networks stayed ahead of one for larger ones. */
typedef struct {
    size_t wins;          /* the rungs up to its last win */
    double ahead, behind; /* the work of that rung, and of the next; 0 if there was none */
    bool overtaken;       /* or else the race ended while it led */
} Race;

static const percl_form *layered_form(const Tuner *tuner, uint32_t width) {
    return !tuner->device->gpu_kernels           ? &percl_layered_cpu
           : width <= tuner->tuning.sliced_width ? &percl_layered_sliced
                                                 : &percl_layered_wide;
}

/* A rung has at most four times the work of the one before. One loss may be noise; two end the
 * race. */
static percl_status run_race(const Tuner *tuner, const percl_form *small,
                             const percl_step_shape *rungs, size_t count, Race *race,
                             percl_error *error) {
    const bool sliced = small == &percl_layered_sliced;
    const char *setting = sliced ? "sliced_width" : "step_overhead";
    *race = (Race){0};
    for (size_t r = 0; r < count && r < race->wins + 2; r++) {
        const percl_form *large =
            sliced ? &percl_layered_wide : layered_form(tuner, rungs[r].width);
        percl_step_time first = {0}, second = {0};
        PERCL_TRY(try_step(tuner, setting, sliced ? "two launches" : "fused",
                           (percl_setup){tuner->tuning, .form = small}, rungs[r], &first, error));
        if (first.seconds > 0) {
            PERCL_TRY(try_step(tuner, setting, sliced ? "wide" : "layered",
                               (percl_setup){tuner->tuning, .form = large}, rungs[r], &second,
                               error));
        }
        if (second.seconds == 0) {
            break;
        }
        /* A tie goes to the form for large networks, which gains more from an idle device. */
        if (first.seconds < MARGIN * second.seconds) {
            *race = (Race){r + 1, .ahead = first.work};
        } else if (!race->overtaken) {
            race->overtaken = true;
            race->behind = second.work;
        }
        if (4 * fmax(first.seconds, second.seconds) > PERCL_LONGEST_LAUNCH) {
            break;
        }
    }
    return PERCL_OK;
}

static percl_status tune_sliced_width(Tuner *tuner, percl_error *error) {
    static const percl_step_shape rungs[] = {{64, 32, 256},  {64, 64, 256},  {64, 128, 256},
                                             {64, 256, 256}, {64, 512, 256}, {64, 1024, 256}};
    Race race;
    PERCL_TRY(run_race(tuner, &percl_layered_sliced, rungs, COUNT(rungs), &race, error));
    const size_t width = race.wins ? rungs[race.wins - 1].width : 0;
    tuner->tuning.sliced_width =
        race.overtaken ? width : percl_max(width, tuner->tuning.sliced_width);
    return PERCL_OK;
}

/* One model is fused while its work is at most its work / units + step_overhead. */
static percl_status tune_step_overhead(Tuner *tuner, percl_error *error) {
    static const percl_step_shape rungs[] = {{16, 16, 16},   {16, 16, 64},   {32, 32, 32},
                                             {32, 32, 128},  {32, 64, 128},  {32, 64, 256},
                                             {32, 128, 256}, {32, 256, 256}, {32, 512, 256}};
    const percl_device *device = tuner->device;
    const double units = (double)percl_units(device);
    Race race;
    PERCL_TRY(run_race(tuner, device->gpu_kernels ? &percl_fused_gpu : &percl_fused_cpu, rungs,
                       COUNT(rungs), &race, error));
    const double level = race.overtaken ? sqrt(race.ahead * race.behind) : race.ahead;
    const double overhead = round(level * (1 - 1 / units));
    tuner->tuning.step_overhead =
        race.overtaken ? overhead : fmax(overhead, tuner->tuning.step_overhead);
    return PERCL_OK;
}

static percl_status tune(Tuner *tuner, percl_error *error) {
    PERCL_TRY(percl_prepare_tuning_file(error));
    if (tuner->device->gpu_kernels) {
        PERCL_TRY(tune_tiles(tuner, error));
        PERCL_TRY(tune_slice_rows(tuner, error));
        PERCL_TRY(tune_sliced_width(tuner, error));
    }
    PERCL_TRY(tune_step_overhead(tuner, error));
    for (size_t t = 0; t < PERCL_TILES; t++) {
        tuner->tuning.tile_speed[t] = tuner->timed[t] ? tuner->tuning.tile_speed[t] : NAN;
    }
    return percl_store_tuning(tuner->device, &tuner->tuning, error);
}

percl_status percl_tune(percl_device *device, int measure, percl_tune_fn report, void *context,
                        percl_error *error) {
    if (!device || !device->id) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "only an OpenCL device can be tuned; choose one with --device");
    }
    if (measure && device->tf32) {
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
