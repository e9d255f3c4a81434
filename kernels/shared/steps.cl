/* Which rows a model takes in each step of a run; as host/backend/graph/plan.c. */
#ifndef STEPS_CL
#define STEPS_CL

#include "shared/random.cl"

/* The batch of the run's current step. It has no rows and no flags if the model sits the step
 * out. Outside training there is one step, on the job's own rows. */
INLINE Pass current_batch(const Model *model, const Run *run, const Job *job) {
    const uint operations = run->flags & PASS_RESULTS ? job->operations : model->operations;
    Pass pass = {0,        job->model, run->flags,   operations, job->rows, 0,
                 job->row, 0,          job->results, 1.0f,       0.0f};
    if (!(run->flags & PASS_TRAIN)) {
        return pass;
    }
    const ulong epoch_start = run->epoch * model->batches;
    pass.number = model->prior_steps + epoch_start + run->slot;
    pass.position = run->slot * model->batch;
    pass.rows = run->slot < model->batches ? min(model->batch, model->rows - pass.position) : 0;
    pass.row = model->first_row + pass.position;
    pass.scale = 1.0f / (float)pass.rows;
    if (model->schedule != PERCL_CONSTANT) {
        pass.progress = (float)(epoch_start + run->slot) / model->planned_steps;
    }
    if (model->shuffled) {
        pass.flags |= PASS_SHUFFLED;
        pass.shuffle_key = random_key(model, STREAM_SHUFFLE, model->prior_steps + epoch_start);
    }
    if (job->done >= run->unmeasured) {
        pass.flags |= PASS_MEASURE;
    }
    pass.flags = pass.rows ? pass.flags : 0;
    return pass;
}

INLINE void finish_step(Run *run, Job *job) {
    job->done++;
    if (++run->slot == run->slots) {
        run->slot = 0;
        run->epoch++;
    }
}

/* Models differ in cost, so a CPU's work-items take them from a queue, the largest first. */
INLINE uint take_job(global Job *jobs, const Run *run) {
    return atomic_inc(&jobs[run->job_count].done);
}

#endif
