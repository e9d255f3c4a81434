/* What a work-group of a layered launch is for. The launch has step.stage.tasks work-groups for
 * each of its jobs. A small model needs fewer than a large one, and its other groups find nothing
 * to do. They do not return early, since some compilers mishandle a barrier that may be skipped. */
#ifndef GPU_TASK_CL
#define GPU_TASK_CL

#include "shared/layout.cl"
#include "shared/steps.cl"

INLINE Pass pass_in(const Context *c, const Step *step, global const Job *job) {
    if (step->run.job_count == 1) {
        return step->pass;
    }
    const Run run = step->run;
    const Job own = {job->model, job->row, job->rows, job->operations, job->results};
    return part_of(current_batch(&c->model, &run, &own), step->part, step->part_rows);
}

/* Declares the group's `job`, its context `c`, its `pass`, and its number `task` within the job. */
#define TASK                                                                                       \
    const uint slot = (uint)get_group_id(0) / step.stage.tasks;                                    \
    const uint task = left_over(get_group_id(0), step.stage.tasks, slot);                          \
    global Job *job = jobs + step.run.first_job + slot;                                            \
    CONTEXT(c, job->model);                                                                        \
    c.work += slot * step.run.work_size;                                                           \
    const Pass pass = pass_in(&c, &step, job)

INLINE global float *in_work(const Context *c, uint matrix, uint row, uint column) {
    return c->work + matrix + panel_index(c->model.capacity, row, column);
}

#endif
