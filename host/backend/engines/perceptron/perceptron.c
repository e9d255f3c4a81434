/* The perceptron engine, in both families. A model's units learn apart, so each gets a job and a
 * work-item of its own. */
#include "backend/engines/steps.h"
#include "backend/runtime/sources.h"
#include "base/error.h"

typedef struct {
    percl_runner base;
    Job *units; /* each job's units side by side, and a spare */
} Perceptrons;

static void place(percl_runner *runner, size_t room) {
    (void)room;
    const percl_store *store = runner->store;
    const double work = store->device->is_cpu ? PERCL_CPU_LAUNCH_WORK : PERCL_LANE_LAUNCH_WORK;
    runner->jobs_each = store->operations[0].outputs;
    runner->job_rows = (size_t)work / ((size_t)percl_row_values(&store->plan->data) + 1) + 1;
}

static percl_status build(percl_runner *runner, percl_error *error) {
    static const char *const names[] = {"fused", NULL};
    Perceptrons *self = (Perceptrons *)runner;
    self->units = percl_allocate(runner->store->job_capacity, sizeof *self->units);
    if (!self->units) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return percl_kernel_set_open(runner->store->device, percl_perceptron_source, "", names, 1,
                                 &runner->kernels, error);
}

/* A pocket's occasional steps read all the rows, so the time of earlier launches says little. */
static uint64_t most_steps(const percl_store *store) {
    const Model *model = store->models;
    if (!model->pocket_interval || !store->device->gpu_kernels) {
        return INT32_MAX;
    }
    const size_t scans =
        (size_t)PERCL_LANE_LAUNCH_WORK / percl_max(model->rows, 1) / store->operations[0].inputs;
    return model->pocket_interval * percl_max(scans, 1);
}

static percl_status run(percl_runner *runner, percl_request request, Job *jobs, size_t count,
                        percl_error *error) {
    Job *units = ((Perceptrons *)runner)->units;
    const size_t each = runner->jobs_each, total = count * each;
    for (size_t u = 0; u < total; u++) {
        units[u] = jobs[u / each];
        units[u].updates = 0;
    }
    for (uint64_t step = request.first, end = step + request.count; step < end;) {
        const uint64_t steps = percl_min(end - step, most_steps(runner->store));
        const Run own = percl_run_of(runner->store->plan, request, step, steps, total);
        PERCL_TRY(percl_launch_steps(runner, (Step){.run = own}, units, total, 0, error));
        step += steps;
    }
    for (size_t u = 0; u < total; u++) {
        jobs[u / each].updates += units[u].updates;
    }
    return PERCL_OK;
}

static void close_runner(percl_runner *runner) {
    free(((Perceptrons *)runner)->units);
}

const percl_form percl_perceptron_form = {.engine = "perceptron",
                                          .size = sizeof(Perceptrons),
                                          .layout = PERCL_FLAT,
                                          .place = place,
                                          .build = build,
                                          .run = run,
                                          .close = close_runner};
