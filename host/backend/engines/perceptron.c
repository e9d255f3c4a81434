/* The perceptron engine, in both families. A model's units learn independently, so each one gets an
 * assignment and a work-item of its own. */
#include "backend/engines/variant.h"
#include "base/error.h"

static void place(percl_runner *runner, size_t room) {
    (void)room;
    const percl_store *store = runner->store;
    const double work = store->device->is_cpu ? PERCL_CPU_LAUNCH_WORK : PERCL_LANE_LAUNCH_WORK;
    runner->entries_each = store->operations[0].outputs;
    runner->most_rows = (size_t)work / ((size_t)percl_row_values(&store->plan->data) + 1) + 1;
}

static percl_status build(percl_runner *runner, percl_error *error) {
    return percl_kernel_set_open(runner->store->device, runner->variant->source, "",
                                 runner->variant->kernel_names, 1, &runner->kernels, error);
}

/* The most steps in one launch. An occasional step of the pocket algorithm reads all the rows, so
 * on a GPU the time of earlier launches does not tell how long the next will take. */
static uint64_t most_steps(const percl_store *store) {
    const Model *model = store->models;
    if (!model->pocket_interval || !store->device->gpu_kernels) {
        return INT32_MAX;
    }
    const size_t scans =
        (size_t)PERCL_LANE_LAUNCH_WORK / percl_max(model->rows, 1) / store->operations[0].inputs;
    return model->pocket_interval * percl_max(scans, 1);
}

static percl_status run(percl_runner *runner, percl_request request, Assignment *assignments,
                        size_t count, percl_error *error) {
    const size_t each = runner->entries_each, total = count * each;
    /* Each model's entry is repeated for its units, and only the first keeps the count so far. */
    for (size_t u = total; u-- > 0;) {
        assignments[u] = assignments[u / each];
        assignments[u].updates *= u % each == 0;
    }
    for (uint64_t step = request.first, end = step + request.count; step < end;) {
        const uint64_t steps = percl_min(end - step, most_steps(runner->store));
        const StepRange own = percl_step_range(runner->store->plan, request, step, steps, total);
        PERCL_TRY(percl_launch_steps(runner, (LaunchConstants){.range = own}, assignments, total, 0,
                                     error));
        step += steps;
    }
    for (size_t u = 0; u < total; u++) {
        const uint32_t earlier = u % each ? assignments[u / each].updates : 0;
        assignments[u / each] = assignments[u];
        assignments[u / each].updates += earlier;
    }
    return PERCL_OK;
}

const percl_variant percl_perceptron_variant = {.engine = "perceptron",
                                                .layout = PERCL_FLAT,
                                                .source = percl_perceptron_source,
                                                .kernel_names = {"fused"},
                                                .place = place,
                                                .build = build,
                                                .run = run};
