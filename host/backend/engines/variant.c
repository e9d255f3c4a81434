#include "backend/engines/variant.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "base/text.h"

#include <math.h>

_Static_assert(BUFFER_COUNT * sizeof(uint64_t) <= sizeof((percl_arguments){0}.buffers),
               "a kernel remembers all of its buffers");

/* A product of sparse rows multiplies only their stored values. */
static double forward_work(const percl_matrix *data, const percl_operation *op) {
    const bool sparse = data->entries && op->input[0] == 0;
    return op->work * (sparse ? percl_row_values(data) / (double)data->inputs : 1);
}

double percl_row_work(const percl_plan *plan, size_t model) {
    const percl_network *network = plan->models[model].network;
    double work = 0;
    for (size_t o = 0; o < network->operation_count; o++) {
        work += forward_work(&plan->data, &network->operations[o]);
    }
    return work;
}

/* A step costs three times an operation's forward work: forward, backward and the parameter
 * gradient. An operation that reads the encoded rows has no backward pass. Gathering a value costs
 * about 8 multiply-adds, and the update costs about as much as 8 more rows. */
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

StepRange percl_step_range(const percl_plan *plan, percl_request request, uint64_t first,
                           uint64_t steps, size_t assignments) {
    const uint64_t batches = request.flags & PASS_TRAIN ? percl_plan_batches(plan) : 1;
    const uint64_t unmeasured = request.tally_from > first ? request.tally_from - first : 0;
    return (StepRange){.epoch = first / batches,
                       .batch = (uint32_t)(first % batches),
                       .batches = (uint32_t)batches,
                       .steps = (uint32_t)steps,
                       .unmeasured = (uint32_t)percl_min(unmeasured, steps),
                       .flags = request.flags,
                       .assignment_count = (uint32_t)assignments};
}

percl_status percl_queue_kernel(percl_device *device, const percl_kernel_set *set, size_t kernel,
                                const percl_buffer buffers[BUFFER_COUNT],
                                const LaunchConstants *constants, size_t groups,
                                size_t local_floats, percl_error *error) {
    const percl_launch launch = {.buffers = buffers,
                                 .buffer_count = BUFFER_COUNT,
                                 .constants = constants,
                                 .constant_bytes = sizeof *constants,
                                 .local_bytes = local_floats * sizeof(float),
                                 .groups = groups,
                                 .group_size = set->group_size};
    return percl_enqueue(device, &set->kernels[kernel], &launch, error);
}

percl_status percl_launch_steps(const percl_runner *runner, LaunchConstants constants,
                                Assignment *assignments, size_t groups, size_t local_floats,
                                percl_error *error) {
    percl_device *device = runner->store->device;
    const StepRange range = constants.range;
    for (size_t j = 0; j <= range.assignment_count; j++) {
        assignments[j].done = 0;
    }
    const percl_buffer buffer = runner->store->buffers[BUFFER_ASSIGNMENTS];
    const size_t bytes = range.assignment_count * sizeof *assignments;
    PERCL_TRY(percl_buffer_send(device, buffer, bytes + sizeof *assignments, assignments, error));
    const percl_status status =
        percl_queue_kernel(device, &runner->kernels, 0, runner->store->buffers, &constants, groups,
                           local_floats, error);
    PERCL_TRY(percl_buffer_receive(device, buffer, bytes, assignments, status, error));
    for (size_t j = 0; j < range.assignment_count; j++) {
        if (assignments[j].done != range.steps) {
            return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                              "%s stopped a kernel after %u of %u steps; use --engine layered, or "
                              "another --device",
                              device->info.name, assignments[j].done, range.steps);
        }
    }
    return PERCL_OK;
}

/* These count multiply-adds. A team of n members needs a step of at least n² times MEMBER_WORK. One
 * task of the update should have about SHARE_WORK. A working core does SPIN_WORK while a waiting
 * one spins once. */
static const double MEMBER_WORK = 4e5, SHARE_WORK = 4e6, SPIN_WORK = 1e3;
/* It is usual for a member to wait for the time of its own part of a step, plus LEAST_SPINS. Those
 * take some tenths of a millisecond, which is enough for an interrupt or a page fault. */
enum { LEAST_SPINS = 10000, MOST_SHARES = 16 };

/* The multiply-adds in an assignment's step, or in its first `most_rows` rows. */
static double work_of(const percl_store *store, uint32_t flags, const Assignment *assignment,
                      double most_rows) {
    const double batch = store->models[assignment->model].batch;
    return flags & PASS_TRAIN
               ? percl_step_work(store, assignment->model) * fmin(batch, most_rows) / batch
               : percl_row_work(store->plan, assignment->model) * fmin(assignment->rows, most_rows);
}

Dispatch percl_team_for(const percl_runner *runner, uint32_t flags, const Assignment *assignment,
                        size_t teams) {
    const percl_store *store = runner->store;
    const size_t cores = percl_cores_for_teams(&store->device->cores, percl_now()) / teams;
    const double work =
        work_of(store, flags, assignment, store->models[assignment->model].capacity);
    /* Traffic between the cores grows with their number, so each further member needs more work
     * than the last to be worthwhile. */
    const double useful =
        store->device->is_cpu ? sqrt(work / MEMBER_WORK) * (runner->race.doubles ? 2 : 1) : 1;
    const double wanted =
        fmax(useful, store->device->is_cpu ? (double)runner->setup->least_team : 1);
    const double size = floor(fmax(fmin(wanted, (double)cores), 1)), each = work / size;
    return (Dispatch){.tasks = (uint32_t)size,
                      .shares = size > 1 ? (uint32_t)fmin(1 + each / SHARE_WORK, MOST_SHARES) : 1,
                      .usual_spins = (uint32_t)fmin(LEAST_SPINS + each / SPIN_WORK, 1e9)};
}

void percl_review_teams(const percl_runner *runner, percl_request request, Assignment *assignments,
                        size_t count, size_t members) {
    double work = 0, stalled = 0;
    for (Assignment *assignment = assignments; assignment < assignments + count; assignment++) {
        work += work_of(runner->store, request.flags, assignment, INFINITY);
        stalled += assignment->stalled;
        assignment->stalled = 0;
    }
    percl_cores_review(&runner->store->device->cores, members,
                       work * (double)request.count / SPIN_WORK, stalled * STALL_UNIT, percl_now());
}

uint32_t percl_parts_for(const percl_plan *plan) {
    uint32_t parts = plan->data.entries ? PART_EXTRAS : 0U;
    for (size_t m = 0; m < plan->model_count; m++) {
        const percl_network *network = plan->models[m].network;
        for (size_t o = 0; o < network->operation_count; o++) {
            const percl_operation *op = &network->operations[o];
            parts |= PART_FOR(op->kind) | (PERCL_KEEPS_SLOPE(op->activation) ? PART_EXTRAS : 0U);
        }
        parts |= network->architecture.loss > PERCL_SQUARED ? PART_EXTRAS : 0U;
    }
    return parts;
}

percl_status percl_build_kernels(percl_runner *runner, percl_error *error) {
    const percl_variant *variant = runner->variant;
    percl_device *device = runner->store->device;
    /* The gpu family leaves out only PART_GRAPHS and PART_GRID. */
    const uint32_t always = device->gpu_kernels ? PART_EMBEDDING | PART_EXTRAS : 0U;
    char defines[24];
    percl_format(defines, sizeof defines, "-DPARTS=%u",
                 percl_parts_for(runner->store->plan) | runner->setup->parts | always);
    if (device->gpu_kernels) {
        return percl_kernel_set_fit(device, variant->source, defines, variant->kernel_names,
                                    variant->group_size, &runner->kernels, error);
    }
    percl_buffer *counters = &runner->store->buffers[BUFFER_SYNC_COUNTERS];
    if (!counters->handle) {
        PERCL_TRY(percl_buffer_create(device, percl_sync_counter_bytes(device),
                                      "the cores' counters", counters, error));
        PERCL_TRY(percl_buffer_zero(device, *counters, error));
    }
    return percl_kernel_set_open(device, variant->source, defines, variant->kernel_names, 1,
                                 &runner->kernels, error);
}
