/* How a work-group of a layered launch finds its work. The launch has constants.dispatch.tasks
 * work-groups for each assignment, which is as many as the largest model needs. A smaller model's
 * spare groups have nothing to do. In a kernel with barriers they still must not return early,
 * because some compilers mishandle a barrier that may be skipped. */
#ifndef GPU_TASK_CL
#define GPU_TASK_CL

#include "shared/layout.cl"
#include "shared/steps.cl"

INLINE Pass pass_in(const Context *c, const LaunchConstants *constants,
                    global const Assignment *assignment) {
    if (constants->range.assignment_count == 1) {
        return constants->pass;
    }
    const StepRange range = constants->range;
    const Assignment own = {assignment->model, assignment->row, assignment->rows,
                            assignment->operations, assignment->results};
    return part_of(current_batch(c->model, &range, &own), constants->part, constants->part_rows);
}

/* Declares the group's `assignment`, its context `c`, its `pass`, and `task`, which is its number
 * among the assignment's groups. */
#define TASK                                                                                       \
    const uint slot = (uint)get_group_id(0) / constants.dispatch.tasks;                            \
    const uint task = left_over(get_group_id(0), constants.dispatch.tasks, slot);                  \
    global Assignment *assignment = assignments + constants.range.first_assignment + slot;         \
    CONTEXT(c, assignment->model);                                                                 \
    c.work += slot * constants.range.work_size;                                                    \
    const Pass pass = pass_in(&c, &constants, assignment)

INLINE global float *in_work(const Context *c, uint matrix, uint row, uint column) {
    return c->work + matrix + panel_index(c->model->capacity, row, column);
}

#endif
