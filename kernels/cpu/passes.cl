/* The cpu family's layered and fused kernels. Shapes are arguments, so one build serves every
 * network. Work-groups have one work-item, and no barriers. */
#include "cpu/dense.cl"
#include "cpu/periodic.cl"
#include "shared/steps.cl"

INLINE Range slice_of(uint units, uint slice, uint slices) {
    const Range panels = {panels_of(units) * slice / slices,
                          panels_of(units) * (slice + 1) / slices};
    return panels;
}

/* With n layers in the pass, stage 0 gathers, 1 to n go forward, n + 1 is the loss or the results,
 * and n + 2 to 2n go backward. Only a dense layer's stages are cut into slices. */
OUTLINE void run_stage(const Context *c, const Pass *pass, uint stage, Range rows, uint slice,
                       uint slices) {
    const uint n = pass->layers;
    if (stage == 0) {
        gather(c, pass, rows);
    } else if (stage <= n && c->layers[stage - 1].kind == PERCL_PERIODIC) {
        periodic_forward(c, stage - 1, rows);
    } else if (stage <= n) {
        const uint l = stage - 1;
        dense_forward(c, pass, l, rows, slice_of(c->layers[l].outputs, slice, slices));
    } else if (stage > n + 1) {
        const uint l = 2 * n - stage;
        dense_backward(c, pass, l, rows, slice_of(c->layers[l].trained, slice, slices));
    } else if (pass->flags & PASS_RESULTS) {
        write_results(c, pass, rows);
    } else {
        score(c, pass, rows);
    }
}

/* Computes and takes one of `tasks` equal shares of every layer's gradient. */
OUTLINE void update_share(const Context *c, const Pass *pass, ulong task, ulong tasks) {
    const Update u = update_of(&c->model, pass);
    for (uint l = 0; l < pass->layers; l++) {
        if (c->layers[l].sparse) {
            sparse_update(c, pass, &u, task, tasks);
            continue;
        }
        const bool periodic = c->layers[l].kind == PERCL_PERIODIC;
        const uint blocks = periodic ? c->layers[l].blocks : dense_blocks(c->layers[l]);
        const uint end = tasks == 1 ? blocks : blocks * (task + 1) / tasks;
        for (uint block = task ? blocks * task / tasks : 0; block < end; block++) {
            if (periodic) {
                periodic_update(c, pass, &u, l, block);
            } else {
                dense_update(c, pass, &u, l, block);
            }
        }
        if (c->layers[l].lookups) {
            lookups_update(c, pass, &u, l, task, tasks);
        }
    }
}

/* A work-item owns task_rows rows. With one slice it takes them through many stages while they
 * are in its cache; with more, the launch is one stage and it owns a slice of the units. */
kernel GROUP_SIZE(1) void propagate(BUFFERS, Step step) {
    CONTEXT(c, step.pass.model);
    const Pass pass = step.pass;
    const Stage stage = step.stage;
    const uint task = get_global_id(0);
    const uint first = task / stage.slices * stage.task_rows;
    const Range rows = {first, min(first + stage.task_rows, pass.rows)};
    for (uint s = stage.first_stage; s <= stage.last_stage && first < pass.rows; s++) {
        run_stage(&c, &pass, s, rows, task % stage.slices, stage.slices);
    }
}

/* A work-item owns a share of every layer's parameters. The first also tallies. */
kernel GROUP_SIZE(1) void update(BUFFERS, Step step) {
    CONTEXT(c, step.pass.model);
    const Pass pass = step.pass;
    if (get_global_id(0) == 0 && (pass.flags & PASS_MEASURE)) {
        Job job = jobs[step.run.first_job];
        tally(&c, &pass, &job);
        jobs[step.run.first_job] = job;
    }
    if (pass.flags & PASS_TRAIN) {
        update_share(&c, &pass, get_global_id(0), get_global_size(0));
    }
}

INLINE void run_pass(const Context *c, const Pass *pass, Job *job) {
    const Range rows = {0, pass->rows};
    const uint last_stage = pass->flags & PASS_TRAIN ? 2 * pass->layers : pass->layers + 1;
    for (uint stage = 0; stage <= last_stage; stage++) {
        run_stage(c, pass, stage, rows, 0, 1);
    }
    if (pass->flags & PASS_MEASURE) {
        tally(c, pass, job);
    }
    if (pass->flags & PASS_TRAIN) {
        update_share(c, pass, 0, 1);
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
            for (uint first = 0; first < batch.rows; first += capacity) {
                const Pass pass = part_of(batch, first, capacity);
                run_pass(&c, &pass, &job);
            }
        }
        jobs[j] = job;
    }
}
