/* percl_bench: turns options into a list of networks, as a job does, and has the backend time
 * them. */
#include "backend/bench/bench.h"
#include "base/error.h"
#include "base/sizes.h"
#include "train/setup.h"

/* The rows take about this many floats, so that they do not all stay in a core's cache. */
enum { DATA_VALUES = 1 << 22, LEAST_BATCHES = 4 };

static percl_status list_networks(percl_arena *arena, const percl_training_request *request,
                                  size_t inputs, size_t classes, percl_training_setup *setup,
                                  percl_candidates *candidates, percl_error *error) {
    if (request->values.batch == UINT64_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a benchmark has no data set; give --batch a number of rows");
    }
    percl_facts facts = percl_facts_of_numbers(LEAST_BATCHES * request->values.batch, inputs,
                                               PERCL_TASK_CLASSIFICATION, classes);
    facts.made_up = true;
    const percl_preset *preset = percl_named_preset(request->preset);
    PERCL_TRY(percl_set_up(request, &facts, preset, setup, error));
    if (setup->settings.algorithm != PERCL_BACKPROP) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a benchmark times backpropagation; leave --algorithm out");
    }
    return percl_list_candidates(arena, request, setup, preset, &(percl_encoder){.inputs = inputs},
                                 candidates, error);
}

percl_status percl_bench(percl_device *device, const percl_options *options, size_t inputs,
                         size_t classes, int profile, percl_bench_fn report, void *context,
                         percl_error *error) {
    if (!report || inputs < 1 || classes < 2 || percl_max(inputs, classes) > PERCL_MAX_WIDTH) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a benchmark needs 1 to %d inputs, 2 to as many classes, and a callback",
                          PERCL_MAX_WIDTH);
    }
    static const char *const fallbacks[][2] = {{"preset", "plain"},
                                               {"hidden", "16..1024x4"},
                                               {"batch", "128"},
                                               {"optimizer", "adam"},
                                               {NULL}};
    PERCL_SCRATCH(scratch);
    PERCL_CLEARED_BY(percl_request_clear) percl_training_request request = {0};
    percl_training_setup setup;
    percl_candidates candidates;
    percl_plan plan = {0};
    PERCL_TRY(percl_request_parse(options, fallbacks, &request, error));
    PERCL_TRY(list_networks(&scratch, &request, inputs, classes, &setup, &candidates, error));
    const size_t batch = setup.settings.batch;
    const size_t batches = percl_max(DATA_VALUES / inputs / batch, LEAST_BATCHES);
    PERCL_TRY(percl_synthetic_plan(&scratch, inputs, classes, batch, batches, &plan, error));
    plan.data.class_indices = setup.outputs > 1;
    plan.shuffle = !setup.settings.no_shuffle;
    return percl_bench_networks(device, plan, candidates.recipes, candidates.count, profile, report,
                                context, error);
}
