#include "backend/engines/steps.h"

#include "base/error.h"

#include <math.h>

/* A product of sparse rows multiplies only their stored values. */
static double forward_work(const percl_matrix *data, const percl_operation *op) {
    const bool sparse = data->entries && op->input[0] == 0;
    return op->work * (sparse ? percl_row_values(data) / (double)data->inputs : 1);
}

double percl_row_work(const percl_store *store, size_t model) {
    const percl_network *network = store->plan->models[model].network;
    double work = 0;
    for (size_t o = 0; o < network->operation_count; o++) {
        work += forward_work(&store->plan->data, &network->operations[o]);
    }
    return work;
}

/* An operation does its forward work three times in a step, or twice if it reads the rows, which
 * need no gradient. Gathering a value costs about 8 multiply-adds, and an update as much as 8 rows.
 */
double percl_step_work(const percl_store *store, size_t model) {
    const percl_network *network = store->plan->models[model].network;
    const Model *own = &store->models[model];
    const percl_matrix *data = &store->plan->data;
    double each_row = 8 * percl_row_values(data), once = 0;
    for (size_t o = 0; o < network->operation_count; o++) {
        const percl_operation *op = &network->operations[o];
        each_row += (op->input[0] == 0 ? 2 : 3) * forward_work(data, op);
        /* Weights that no sparse row selects are updated too. */
        once += data->entries && op->input[0] == 0 ? 16 * op->work : 0;
    }
    return each_row * (double)((own->rows ? own->batch : data->rows) + 8) + once;
}

Run percl_run_of(const percl_plan *plan, percl_request request, uint64_t first, uint64_t steps,
                 size_t jobs) {
    const uint64_t slots = request.flags & PASS_TRAIN ? percl_plan_batches(plan) : 1;
    const uint64_t unmeasured = request.tally_from > first ? request.tally_from - first : 0;
    return (Run){.epoch = first / slots,
                 .slot = (uint32_t)(first % slots),
                 .slots = (uint32_t)slots,
                 .steps = (uint32_t)steps,
                 .unmeasured = (uint32_t)percl_min(unmeasured, steps),
                 .flags = request.flags,
                 .job_count = (uint32_t)jobs};
}

percl_status percl_launch_steps(const percl_runner *runner, Step step, Job *jobs, size_t groups,
                                size_t local_floats, percl_error *error) {
    percl_device *device = runner->store->device;
    const Run run = step.run;
    const percl_launch launch = {.buffers = runner->store->buffers,
                                 .buffer_count = BUFFER_COUNT,
                                 .constants = &step,
                                 .constant_bytes = sizeof step,
                                 .local_bytes = local_floats * sizeof(float),
                                 .groups = groups,
                                 .group_size = runner->kernels.group_size};
    for (size_t j = 0; j <= run.job_count; j++) {
        jobs[j].done = 0;
    }
    const percl_buffer buffer = runner->store->buffers[BUFFER_JOBS];
    const size_t bytes = run.job_count * sizeof *jobs;
    PERCL_TRY(percl_buffer_send(device, buffer, bytes + sizeof *jobs, jobs, error));
    const percl_status status = percl_enqueue(device, &runner->kernels.kernels[0], &launch, error);
    PERCL_TRY(percl_buffer_receive(device, buffer, bytes, jobs, status, error));
    for (size_t j = 0; j < run.job_count; j++) {
        if (jobs[j].done != run.steps) {
            return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                              "%s stopped a kernel after %u of %u steps; use --engine layered, or "
                              "another --device",
                              device->info.name, jobs[j].done, run.steps);
        }
    }
    return PERCL_OK;
}

const char *percl_fused_obstacle(const percl_store *store, size_t model, double most_work) {
    if (store->plan->ranks > 1) {
        return "the ranks exchange gradients in every step";
    }
    if (store->streams) {
        return "the data is too large to stay on the device";
    }
    if (store->models[model].rows && percl_step_work(store, model) > most_work) {
        return "one step of this batch would keep a compute unit busy for too long";
    }
    return NULL;
}

size_t percl_fused_job_rows(const percl_runner *runner, double most_work) {
    double work = 1;
    for (size_t i = 0; i < runner->model_count; i++) {
        work = fmax(work, percl_row_work(runner->store, runner->models[i]));
    }
    return (size_t)(most_work / work) + 1;
}
