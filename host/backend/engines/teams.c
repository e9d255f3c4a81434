#include "backend/engines/teams.h"

#include "backend/engines/steps.h"
#include "backend/runtime/sources.h"
#include "base/error.h"
#include "base/text.h"

#include <math.h>

/* In multiply-adds: a team of n needs a step of n² times MEMBER_WORK, a share of the update should
 * have SHARE_WORK, and a core does REST_WORK during a rest. */
static const double MEMBER_WORK = 4e5, SHARE_WORK = 4e6, REST_WORK = 1e3;
/* A member waits for a few milliseconds, and as long again as its part of a step takes. */
enum { LEAST_PATIENCE = 200000, MOST_SHARES = 16 };

Stage percl_team_for(const percl_runner *runner, uint32_t flags, const Job *job, size_t cores) {
    const percl_store *store = runner->store;
    const Model *model = &store->models[job->model];
    const double rows = fmin(flags & PASS_TRAIN ? model->batch : job->rows, model->capacity);
    const double work = flags & PASS_TRAIN
                            ? percl_step_work(store, job->model) * rows / model->batch
                            : percl_row_work(store, job->model) * rows;
    /* The members' traffic grows with their number, so each must bring more than the one before. */
    const double useful = store->device->is_cpu ? sqrt(work / MEMBER_WORK) : 1;
    const double size = floor(fmax(fmin(useful, (double)cores), 1)), each = work / size;
    return (Stage){.tasks = (uint32_t)size,
                   .shares = size > 1 ? (uint32_t)fmin(1 + each / SHARE_WORK, MOST_SHARES) : 1,
                   .patience = (uint32_t)fmin(LEAST_PATIENCE + each / REST_WORK, 1e9)};
}

uint32_t percl_parts_for(const percl_runner *runner) {
    const percl_plan *plan = runner->store->plan;
    uint32_t parts = runner->setup->parts | (plan->data.entries ? PART_EXTRAS : 0U);
    for (size_t m = 0; m < plan->model_count; m++) {
        const percl_network *network = plan->models[m].network;
        const percl_architecture *own = &network->architecture;
        for (size_t o = 0; o < network->operation_count; o++) {
            parts |= PART_FOR(network->operations[o].kind);
        }
        parts |= PERCL_KEEPS_SLOPE(own->activation) || own->loss > PERCL_SQUARED ? PART_EXTRAS : 0U;
    }
    return parts;
}

percl_status percl_build_gpu_kernels(percl_runner *runner, const char *source,
                                     const char *const *names, percl_error *error) {
    char defines[24];
    percl_format(defines, sizeof defines, "-DPARTS=%u",
                 percl_parts_for(runner) | PART_EMBEDDING | PART_EXTRAS);
    return percl_kernel_set_fit(runner->store->device, source, defines, names, &runner->kernels,
                                error);
}

percl_status percl_build_cpu_steps(percl_runner *runner, percl_error *error) {
    static const char *const names[] = {"steps", NULL};
    percl_store *store = runner->store;
    percl_buffer *board = &store->buffers[BUFFER_BOARD];
    if (!board->handle) {
        PERCL_TRY(percl_buffer_create(store->device, percl_board_bytes(store->device),
                                      "the cores' counters", board, error));
        PERCL_TRY(percl_buffer_zero(store->device, *board, error));
    }
    char defines[24];
    percl_format(defines, sizeof defines, "-DPARTS=%u", percl_parts_for(runner));
    return percl_kernel_set_open(store->device, percl_cpu_steps_source, defines, names, 1,
                                 &runner->kernels, error);
}
