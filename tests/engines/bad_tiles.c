/* A tile that does not build, or gives wrong numbers, is passed over. */
#include "backend/bench/bench.h"
#include "backend/engines/tuning.h"
#include "base/text.h"
#include "engines/problem.h"
#include "engines/spy.h"
#include "harness/scratch.h"

#include <string.h>

#define WRONG "b.word[0][w] = four.y"
#define UNBUILDABLE "b.word[0][w] = oops.x"

enum { BAD = 3, NEXT = 4 };

/* In the tile BAD, or in all. */
static void sabotage(const char *text, bool all) {
    static char defines[64];
    percl_format(defines, sizeof defines, "-DTILE_ROWS=%zu -DTILE_COLUMNS=%zu ",
                 percl_tiles[BAD].rows, percl_tiles[BAD].columns);
    spy.sabotage[0] = "b.word[0][w] = four.x";
    spy.sabotage[1] = text;
    spy.victim = all ? "-DTILE_ROWS=" : defines;
}

/* Every model gets the wide step, with BAD if it can, then NEXT, then any other tile. */
static percl_device *device_that_prefers_bad(void) {
    percl_device *device = open_device("gpu", "layered");
    percl_tuning tuning = percl_default_tuning(device);
    tuning.sliced_width = 0;
    tuning.tile_speed[BAD] = 1e8F;
    tuning.tile_speed[NEXT] = 1e5F;
    MUST(percl_store_tuning(device, &tuning, &failure));
    return device;
}

static Problem *small_problem(void) {
    return make_problem(
        (percl_architecture){3, {7, 34, 9, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX}, 45,
        20);
}

static uint32_t tiles_taken(percl_device *device, const Problem *problem) {
    percl_engine *engine = NULL;
    MUST(percl_engine_open(device, &problem->plan, &engine, &failure));
    const uint32_t tiles = ((percl_device_engine *)engine)->runners[0]->tiles;
    engine->ops->close(engine);
    return tiles;
}

static void train_past(const char *text) {
    percl_device *device = device_that_prefers_bad();
    Problem *problem = small_problem();
    sabotage(text, false);
    cr_expect_eq(tiles_taken(device, problem), 1U << NEXT);
    cr_expect_eq(device->failed_tiles, 1U << BAD);
    conform(device, problem);
    cr_expect_eq(spy.programs, 3, "the step's own program, and each tile once");
    free_problem(problem);
    percl_device_close(device);
}

Test(bad_tiles, training_passes_over_one_that_does_not_build) {
    train_past(UNBUILDABLE);
}

Test(bad_tiles, training_passes_over_one_that_is_wrong) {
    train_past(WRONG);
}

Test(bad_tiles, when_all_are_wrong_the_error_comes_after_three) {
    percl_device *device = device_that_prefers_bad();
    Problem *problem = small_problem();
    percl_engine *engine = NULL;
    sabotage(WRONG, true);
    cr_expect_eq(percl_engine_open(device, &problem->plan, &engine, &failure), PERCL_ERROR_DEVICE);
    cr_expect(strstr(failure.message, "gave wrong answers") && strstr(failure.message, "--device"),
              "%s", failure.message);
    cr_expect_eq(spy.programs, 1 + 3);
    free_problem(problem);
    percl_device_close(device);
}

Test(bad_tiles, when_none_builds_tuning_fails_after_three) {
    percl_device *device = open_device("gpu", "auto");
    sabotage(UNBUILDABLE, true);
    cr_expect_eq(percl_tune(device, 1, NULL, NULL, &failure), PERCL_ERROR_DEVICE);
    cr_expect(strstr(failure.message, "failed to build"), "%s", failure.message);
    cr_expect(spy.programs == 1 + 3 && !device->tuning);
    percl_device_close(device);
}

static void note_tile(const percl_tile_result *result, void *context) {
    percl_tile_result *results = context;
    for (size_t t = 0; t < PERCL_TILES; t++) {
        results[t] = strcmp(result->tile, percl_name_tile(t).text) == 0 ? *result : results[t];
    }
}

Test(bad_tiles, the_benchmark_reports_one_and_goes_on) {
    static float values[2][64];
    percl_device *device = device_that_prefers_bad();
    device->failed_tiles = (1U << BAD) - 1; /* spares timing the others */
    percl_tile_result results[PERCL_TILES] = {{0}};
    sabotage(UNBUILDABLE, false);
    MUST(percl_bench_product(device, &(percl_product){8, 8, 8, values[0], values[0], values[1]},
                             note_tile, results, &failure));
    cr_expect(results[BAD].rows == 8 && results[BAD].gflops == 0 && !results[BAD].chosen);
    cr_expect(results[NEXT].gflops > 0 && results[NEXT].chosen);
    percl_device_close(device);
}

typedef struct {
    size_t failures, steps;
    int tuned;
} Trials;

static void note_trial(const percl_tune_result *result, void *context) {
    Trials *trials = context;
    if (result->failure) {
        trials->failures++;
        cr_expect_str_eq(result->candidate, percl_name_tile(BAD).text);
        cr_expect(strstr(result->failure, "gave wrong answers") && result->gflops == 0);
    }
    trials->steps += result->setting && strcmp(result->setting, "step_overhead") == 0;
    trials->tuned = result->tuned;
}

Test(bad_tiles, tuning_reports_one_and_rules_it_out_for_later_devices) {
    enter_folder();
    set_variable("PERCL_TUNING_FILE", "tuning.json");
    percl_device *device = open_device("gpu", "auto"), *later = open_device("gpu", "auto");
    Trials trials = {0};
    sabotage(WRONG, false);
    const percl_status status = percl_tune(device, 1, note_trial, &trials, &failure);
    MUST(percl_load_tuning(later, &failure));
    MUST(status);
    cr_expect(trials.failures == 1 && trials.steps >= 2 && trials.tuned);
    const percl_tuning stored = percl_device_tuning(later), own = percl_device_tuning(device);
    cr_expect(stored.tile_speed[BAD] == 0 && stored.tile_speed[NEXT] > 0);
    cr_expect(stored.tile_speed[NEXT] == own.tile_speed[NEXT] &&
              stored.step_overhead == own.step_overhead);
    percl_device_close(device);
    percl_device_close(later);
}
