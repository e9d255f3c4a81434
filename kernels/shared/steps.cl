/* Which rows a model trains on in each step. This must agree with host/backend/graph/plan.c. */
#ifndef STEPS_CL
#define STEPS_CL

#include "shared/random.cl"

/* The batch of the range's current step. A model with fewer batches than the others skips the last
 * steps of an epoch, and then gets a batch with no rows and no flags. Outside training there is
 * just one step, whose batch is the assignment's own rows. */
INLINE Pass current_batch(MODEL_SPACE const Model *model, const StepRange *range,
                          const Assignment *assignment) {
    const uint operations =
        range->flags & PASS_RESULTS ? assignment->operations : model->operations;
    Pass pass = {
        0, assignment->model,   range->flags, operations, assignment->rows, 0, assignment->row,
        0, assignment->results, 1.0f,         0.0f};
    if (!(range->flags & PASS_TRAIN)) {
        return pass;
    }
    const ulong epoch_start = range->epoch * model->batches;
    pass.number = model->prior_steps + epoch_start + range->batch;
    pass.position = range->batch * model->batch;
    pass.rows = range->batch < model->batches ? min(model->batch, model->rows - pass.position) : 0;
    pass.row = model->first_row + pass.position;
    pass.scale = 1.0f / (float)pass.rows;
    if (model->schedule != PERCL_CONSTANT) {
        pass.progress = (float)(epoch_start + range->batch) / model->planned_steps;
    }
    if (model->shuffled) {
        pass.flags |= PASS_SHUFFLED;
        pass.shuffle_key = random_key(model, STREAM_SHUFFLE, model->prior_steps + epoch_start);
    }
    if (assignment->done >= range->unmeasured) {
        pass.flags |= PASS_MEASURE;
    }
    pass.flags = pass.rows ? pass.flags : 0;
    return pass;
}

INLINE void finish_step(StepRange *range, Assignment *assignment) {
    assignment->done++;
    if (++range->batch == range->batches) {
        range->batch = 0;
        range->epoch++;
    }
}

/* Draws the next number from a counter that all work-items share. Models differ in cost, so a CPU's
 * work-items use it to take assignments from a queue, which has the largest first. */
INLINE uint next_ticket(global Assignment *assignments, const StepRange *range) {
    return atomic_inc(&assignments[range->assignment_count].done);
}

#endif
