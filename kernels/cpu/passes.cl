/* The cpu family's kernels with vectors across units. Shapes are arguments, so one build serves
 * every network. Work-groups have one work-item, and no barriers. */
#include "cpu/layers.cl"
#include "shared/steps.cl"

INLINE Range slice_of(uint units, uint slice, uint slices) {
    const Range panels = {panels_of(units) * slice / slices,
                          panels_of(units) * (slice + 1) / slices};
    return panels;
}

/* With n layers in the pass, stage 0 gathers, 1 to n go forward, n + 1 is the loss or the results,
 * and n + 2 to 2n go backward. */
OUTLINE void run_stage(const Context *c, const Pass *pass, uint stage, Range rows, uint slice,
                       uint slices, global float *results) {
    const uint n = pass->layers;
    if (stage == 0) {
        gather(c, pass, rows);
    } else if (stage <= n) {
        forward(c, pass, stage - 1, rows, slice_of(c->layers[stage - 1].outputs, slice, slices));
    } else if (stage > n + 1) {
        const uint l = 2 * n - stage;
        backward(c, pass, l, rows, slice_of(c->layers[l].outputs, slice, slices));
    } else if (pass->flags & PASS_RESULTS) {
        write_results(c, pass, rows, results);
    } else {
        score(c, pass, rows);
    }
}

/* A work-item owns task_rows rows. With one slice it takes them through many stages while they
 * are in its cache; with more, the launch is one stage and it owns a slice of the units. */
kernel GROUP_SIZE(1) void propagate(BUFFERS, Stage stage) {
    CONTEXT(c, stage.pass.model);
    const Pass pass = stage.pass;
    const uint task = get_global_id(0);
    const uint first = task / stage.slices * stage.task_rows;
    const Range rows = {first, min(first + stage.task_rows, pass.rows)};
    for (uint s = stage.first_stage; s <= stage.last_stage; s++) {
        run_stage(&c, &pass, s, rows, task % stage.slices, stage.slices, work + c.model.results);
    }
}

/* A work-item owns an equal share of every layer's blocks of weights. The first also tallies. */
kernel GROUP_SIZE(1) void update(BUFFERS, Stage stage) {
    CONTEXT(c, stage.pass.model);
    const Pass pass = stage.pass;
    const ulong task = get_global_id(0), tasks = get_global_size(0);
    if (task == 0 && (pass.flags & PASS_MEASURE)) {
        Job job = jobs[0];
        tally(&c, &pass, &job);
        jobs[0] = job;
    }
    if (pass.flags & PASS_TRAIN) {
        const Update u = update_of(&c.model, &pass);
        for (uint l = 0; l < pass.layers; l++) {
            const uint blocks = blocks_of(c.layers[l]);
            const uint end = blocks * (task + 1) / tasks;
            for (uint block = blocks * task / tasks; block < end; block++) {
                update_block(&c, &pass, &u, l, block);
            }
        }
    }
}

INLINE void run_pass(const Context *c, const Pass *pass, Job *job, global float *results) {
    const Range rows = {0, pass->rows};
    const uint last_stage = pass->flags & PASS_TRAIN ? 2 * pass->layers : pass->layers + 1;
    for (uint stage = 0; stage <= last_stage; stage++) {
        run_stage(c, pass, stage, rows, 0, 1, results);
    }
    if (pass->flags & PASS_MEASURE) {
        tally(c, pass, job);
    }
    if (pass->flags & PASS_TRAIN) {
        const Update u = update_of(&c->model, pass);
        for (uint l = 0; l < pass->layers; l++) {
            for (uint block = 0; block < blocks_of(c->layers[l]); block++) {
                update_block(c, pass, &u, l, block);
            }
        }
    }
}

/* A work-item owns one model at a time, and a workspace, and makes the run's steps in it. */
kernel GROUP_SIZE(1) void fused(BUFFERS, Run constants) {
    for (uint j = take_job(jobs, &constants); j < constants.job_count;
         j = take_job(jobs, &constants)) {
        Run run = constants;
        Job job = jobs[j];
        CONTEXT(c, job.model);
        c.work += get_global_id(0) * run.work_size;
        const uint capacity = c.model.capacity / 16 * 16;
        for (; job.done < run.steps; finish_step(&run, &job)) {
            const Pass batch = current_batch(&c.model, &run, &job);
            const uint width = c.layers[batch.layers - 1].outputs;
            for (uint first = 0; first < batch.rows; first += capacity) {
                const Pass pass = part_of(batch, first, capacity);
                run_pass(&c, &pass, &job, work + c.model.results + first * width);
            }
        }
        jobs[j] = job;
    }
}
