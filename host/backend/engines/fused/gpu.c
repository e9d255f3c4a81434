/* The fused engine in the gpu family: a work-group keeps one model in its local memory through all
 * the steps of a launch. */
#include "backend/engines/steps.h"
#include "backend/engines/teams.h"
#include "backend/engines/workspace.h"
#include "backend/runtime/sources.h"
#include "base/error.h"

/* The spare floats of a unit's row keep neighbouring units in different banks. */
enum { SPARE = 4, MOST_ITEMS = 256 };

/* The kernel's Progress, which has no more pointers and other words than there are buffers. */
enum {
    PROGRESS_BYTES =
        sizeof(Model) + BUFFER_COUNT * sizeof(uint64_t) + sizeof(Run) + sizeof(Job) + sizeof(Pass)
};

typedef struct {
    percl_runner base;
    size_t local_size; /* floats */
} Fused;

/* The rows that a work-group can take through a model at once; 0 if it does not fit. */
static size_t slice_rows(const percl_store *store, size_t model) {
    const percl_device *device = store->device;
    const size_t items = percl_min(device->group_limit, MOST_ITEMS);
    const size_t room = percl_local_room(device, 4 * items * sizeof(float) + PROGRESS_BYTES);
    const size_t parameters = percl_padded_parameters(store->plan->models[model].network, 4);
    const size_t pitch =
        room > parameters ? (room - parameters) / percl_slice_units(store, model) : 0;
    const size_t batch = store->models[model].rows ? store->models[model].batch : MOST_SLICE_ROWS;
    const size_t wanted = percl_round_up(percl_min(percl_max(batch, 16), MOST_SLICE_ROWS), 8);
    return pitch > SPARE ? percl_min(wanted, (pitch - SPARE) / 8 * 8) : 0;
}

static const char *obstacle(const percl_store *store, const percl_setup *setup, size_t model) {
    (void)setup;
    if (percl_has_table(store, model)) {
        return "the weights for its categories or sparse rows must stay in global memory";
    }
    return slice_rows(store, model) == 0
               ? "its weights and activations do not fit in a work-group's local memory"
               : percl_fused_obstacle(store, model, PERCL_GPU_LAUNCH_WORK);
}

static void place(percl_runner *runner, size_t room) {
    (void)room;
    Fused *self = (Fused *)runner;
    for (size_t i = 0; i < runner->model_count; i++) {
        const size_t m = runner->models[i], rows = slice_rows(runner->store, m);
        self->local_size = percl_max(self->local_size,
                                     runner->store->models[m].parameters +
                                         percl_place_slice(runner->store, m, rows, rows + SPARE));
    }
    runner->stores_gradient = true;
    runner->job_rows = percl_fused_job_rows(runner, PERCL_GPU_LAUNCH_WORK);
}

static percl_status build(percl_runner *runner, percl_error *error) {
    static const char *const names[] = {"fused", NULL};
    return percl_build_gpu_kernels(runner, percl_gpu_fused_source, names, error);
}

/* One step of every model may be more than a GPU should take at once, so the jobs go in turns. */
static percl_status launch(const Fused *self, Run run, Job *jobs, percl_error *error) {
    const percl_store *store = self->base.store;
    const size_t units = percl_units(store->device);
    for (const Job *const end = jobs + run.job_count; jobs < end; jobs += run.job_count) {
        double work = 0;
        for (run.job_count = 0;
             jobs + run.job_count < end &&
             (run.job_count < units || work < (double)units * PERCL_GPU_LAUNCH_WORK);
             run.job_count++) {
            const Job *job = jobs + run.job_count;
            work += run.flags & PASS_TRAIN ? run.steps * percl_step_work(store, job->model)
                                           : job->rows * percl_row_work(store, job->model);
        }
        PERCL_TRY(percl_launch_steps(&self->base, (Step){.run = run}, jobs, run.job_count,
                                     self->local_size, error));
    }
    return PERCL_OK;
}

static percl_status run(percl_runner *runner, percl_request request, Job *jobs, size_t count,
                        percl_error *error) {
    for (uint64_t step = request.first, end = step + request.count; step < end; step += INT32_MAX) {
        const uint64_t steps = percl_min(end - step, INT32_MAX);
        PERCL_TRY(launch((Fused *)runner,
                         percl_run_of(runner->store->plan, request, step, steps, count), jobs,
                         error));
    }
    return PERCL_OK;
}

const percl_form percl_fused_gpu = {.engine = "fused",
                                    .size = sizeof(Fused),
                                    .layout = PERCL_QUADS,
                                    .obstacle = obstacle,
                                    .place = place,
                                    .build = build,
                                    .run = run};
