#include "backend/engines/layered/launches.h"

#include "base/error.h"

void percl_launches_add(percl_launches *launches, percl_listed_launch launch) {
    if (launch.stage.tasks > 0) {
        launches->items[launches->count++] = launch;
    }
}

percl_status percl_launches_queue(const percl_launches *launches, percl_device *device,
                                  const percl_buffer buffers[BUFFER_COUNT], Step step,
                                  percl_error *error) {
    for (size_t i = 0; i < launches->count; i++) {
        const percl_listed_launch *listed = &launches->items[i];
        step.stage = listed->stage;
        const percl_launch launch = {.buffers = buffers,
                                     .buffer_count = BUFFER_COUNT,
                                     .constants = &step,
                                     .constant_bytes = sizeof step,
                                     .local_bytes = listed->local_floats * sizeof(float),
                                     .groups = (size_t)step.run.job_count * step.stage.tasks,
                                     .group_size = listed->set->group_size};
        PERCL_TRY(percl_enqueue(device, &listed->set->kernels[listed->kernel], &launch, error));
    }
    return PERCL_OK;
}
