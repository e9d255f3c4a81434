/* The cpu family's kernel, for both the layered and the fused engine. It takes models through many
 * training steps in one launch. The shapes are arguments, so one build runs every network.
 *
 * Each work-group is a single work-item, which is a thread on one core, and there are no barriers.
 * A work-item either trains a model alone or shares it with a team; see cpu/team.cl. Read this file
 * from the bottom up: assignments are made of steps, steps of passes, and passes of stages. */
#include "cpu/backward.cl"
#include "cpu/forward.cl"
#include "cpu/team.cl"
#include "cpu/update.cl"
#include "shared/steps.cl"

/* A pass through n operations is a sequence of stages. Stage 0 gathers the rows, and stages 1 to n
 * go forward. Stage n + 1 computes the loss or writes the results. Stages n + 2 to 2n go backward,
 * from the last operation to the second. The first has no backward stage, because it reads only the
 * encoded rows, which need no gradient. */
CONTROL void run_stage(const Context *c, const Pass *pass, uint stage, Range rows, uint later,
                       uint slice, uint slices) {
    const uint n = pass->operations;
    if (stage == 0) {
        gather(c, pass, rows, later);
    } else if (stage <= n) {
        if (!(pass->flags & PASS_FORWARDED)) {
            forward(c, pass, stage - 1, rows, slice, slices);
        }
    } else if (stage > n + 1) {
        backward(c, pass, 2 * n + 1 - stage, rows, slice, slices);
    } else if (pass->flags & PASS_RESULTS) {
        write_results(c, pass, rows);
    } else {
        score(c, pass, rows);
    }
}

/* A task has at most MOST_TASK_ROWS rows, so that their activations stay in the core's L2 cache
 * while the weights stream past. Slicing a stage costs an extra wait for the team, which pays only
 * if each slice has about SLICE_WORK multiply-adds. */
enum { MOST_TASK_ROWS = 128, SLICE_WORK = 1 << 16 };

/* Chooses how many slices a stage's columns are cut into.
 *
 * A team can divide a product by rows or by columns. By rows, every core must read all the weights,
 * which other cores have just updated. By columns, every core must read all the activations, which
 * other cores have just written. So the columns are divided if the weights are the larger of the
 * two. Otherwise they are divided only when there are too few rows to occupy every member. */
CONTROL uint slices_for(const Context *c, const Pass *pass, uint stage, uint members) {
    const uint n = pass->operations;
    if (stage == 0 || stage == n + 1) {
        return 1;
    }
    const bool forwards = stage <= n;
    global const Operation *op = c->operations + (forwards ? stage - 1 : 2 * n + 1 - stage);
    if (!op->product) {
        return 1;
    }
    const uint depth = forwards ? op->inputs : op->outputs;
    const uint units = forwards ? op->outputs : op->first.trained;
    const bool trains = pass->flags & PASS_TRAIN;
    const uint wanted =
        trains && depth > pass->rows ? members : members / divide_up(pass->rows, 16);
    const ulong worth = (ulong)pass->rows * depth * units / SLICE_WORK;
    return max(min((ulong)min(wanted, panels_of(units)), worth), 1UL);
}

/* Runs a range of stages on the pass's rows. Consecutive stages that need no slicing make one
 * round, in which a task takes its rows through all of them. A sliced stage is a round by itself.
 * This returns false if the member gave up waiting, and has left its team. */
INLINE bool propagate(const Context *c, const Pass *pass, Team *team, Range stages) {
    for (uint first = stages.first, end; first < stages.end; first = end) {
        const uint slices = team->size > 1 ? slices_for(c, pass, first, team->size) : 1;
        end = team->size > 1 ? first + 1 : stages.end;
        while (slices == 1 && end < stages.end && slices_for(c, pass, end, team->size) == 1) {
            end++;
        }
        /* A grid wants many rows at once, so it has a round with one task for each member. */
        const bool grid = BUILT(PART_GRID) && first <= 1 && c->operations->levels;
        end = grid ? min(end, 2U) : end;
        const uint blocks =
            round_up(grid ? 1 : divide_up(pass->rows, MOST_TASK_ROWS), team->size / slices);
        const uint task_rows = round_up(divide_up(pass->rows, blocks), 16);
        for (begin_round(team, blocks * slices); take_task(team); finish_task(team)) {
            const uint slice = team->task / blocks, row = team->task % blocks * task_rows;
            const Range own = {row, min(row + task_rows, pass->rows)};
            const uint later = team->each == 1 ? pass->rows + row : own.end;
            for (uint stage = first; stage < end && row < pass->rows && slice < slices; stage++) {
                run_stage(c, pass, stage, own, later, slice, slices);
            }
        }
        if (!end_round(team)) {
            return false;
        }
    }
    return true;
}

/* The last round of a pass. Each task updates a share of every operation's parameters, and task 0
 * also adds up the losses. A work-item that is alone keeps those sums in its private `assignment`.
 * A team keeps them in global memory at `origin`, because any member may get task 0. */
INLINE bool update(const Context *c, const Pass *pass, Team *team, uint shares,
                   Assignment *assignment, global Assignment *origin) {
    const uint tasks = pass->flags & PASS_TRAIN ? shares * team->size : 1;
    for (begin_round(team, tasks); take_task(team); finish_task(team)) {
        if (team->task == 0 && (pass->flags & PASS_MEASURE)) {
            Assignment sums = team->size > 1 ? *origin : *assignment;
            tally(c, pass, &sums);
            if (team->size > 1) {
                *origin = sums;
            } else {
                *assignment = sums;
            }
        }
        if (pass->flags & PASS_TRAIN) {
            update_share(c, pass, team->task, tasks);
        }
    }
    return end_round(team);
}

INLINE bool run_pass(const Context *c, const Pass *pass, Team *team, Dispatch dispatch,
                     Assignment *assignment, global Assignment *origin) {
    const uint n = pass->operations;
    const Range stages = {dispatch.only_forward, dispatch.only_forward      ? n + 1
                                                 : pass->flags & PASS_TRAIN ? 2 * n + 1
                                                                            : n + 2};
    return (pass->rows == 0 || propagate(c, pass, team, stages)) &&
           (!(pass->flags & (PASS_TRAIN | PASS_MEASURE)) ||
            update(c, pass, team, dispatch.shares, assignment, origin));
}

/* Makes an assignment's steps from `first` up to `end`. If the host has given a pass, it runs just
 * that. */
CONTROL void run_steps(const Context *c, const LaunchConstants *constants, Team *team,
                       global Assignment *origin, uint first, uint end) {
    const uint capacity = c->model->capacity / 16 * 16;
    const bool given = constants->pass.flags;
    Assignment assignment = {origin->model, origin->row, origin->rows, origin->operations,
                             origin->results};
    if (team->size == 1) {
        assignment = *origin;
    }
    StepRange range = constants->range;
    if ((range.flags & PASS_COPY) && first < end) {
        copy_weights(c);
    }
    range.epoch += (range.batch + first) / range.batches;
    range.batch = (range.batch + first) % range.batches;
    for (assignment.done = first; assignment.done < end; finish_step(&range, &assignment)) {
        const Pass batch = given ? constants->pass : current_batch(c->model, &range, &assignment);
        for (uint row = 0; row < max(batch.rows, (uint)given); row += capacity) {
            const Pass pass = part_of(batch, row, capacity);
            if (!run_pass(c, &pass, team, constants->dispatch, &assignment, origin)) {
                return;
            }
        }
    }
    if (team->size == 1) {
        *origin = assignment;
    } else {
        atomic_max(&origin->done, end);
    }
}

/* Finds this work-item's assignments, and runs them. There are two ways to share them out.
 *
 * If there are no more assignments than cores, each has a team, and each team has a workspace.
 *
 * Otherwise each work-item has a workspace, and draws tickets from a queue. An early ticket is a
 * whole assignment. The last assignments have a ticket for each segment of their steps, so that all
 * cores finish at about the same time. A model's segments must run in order. So `owed` counts the
 * tickets that were drawn for it and not yet run, and a work-item that finds the model busy leaves
 * its segment to the one that is running it. */
CONTROL void run_assignments(BUFFERS, const LaunchConstants *constants, uint item) {
    const Dispatch dispatch = constants->dispatch;
    const uint slot = item / dispatch.tasks,
               whole = constants->range.assignment_count - dispatch.segmented;
    Team team = {sync_counters + slot * (1 + dispatch.tasks) * COUNTER_STRIDE,
                 left_over(item, dispatch.tasks, slot), dispatch.tasks, dispatch.usual_spins};
    for (uint ticket = dispatch.segments ? next_ticket(assignments, &constants->range) : slot;
         ticket < whole + dispatch.segmented * dispatch.segments;
         ticket = dispatch.segments ? next_ticket(assignments, &constants->range) : UINT_MAX) {
        const bool segmented = ticket >= whole;
        const uint j = segmented ? whole + (ticket - whole) % dispatch.segmented : ticket;
        global Assignment *assignment = assignments + constants->range.first_assignment + j;
        volatile global uint *owed = sync_counters + (segmented ? j - whole : 0) * COUNTER_STRIDE;
        CONTEXT(c, assignment->model);
        c.work += slot * constants->range.work_size;
        for (bool mine = !segmented || atomic_inc(owed) == 0; mine;
             mine = segmented && atomic_dec(owed) > 1) {
            fence();
            const uint first = segmented ? assignment->done : 0;
            const uint length = segmented ? divide_up(constants->range.steps, dispatch.segments)
                                          : constants->range.steps;
            run_steps(&c, constants, &team, assignment, first,
                      min(first + length, constants->range.steps));
            fence();
        }
    }
    leave(&team, assignments + constants->range.first_assignment + slot);
}

/* PoCL compiles a kernel's own body three times, so the work is in a function that is not
 * inlined. */
kernel GROUP_SIZE(1) void steps(BUFFERS, LaunchConstants by_value) {
    const LaunchConstants constants = by_value;
    run_assignments(models, operations, assignments, features, targets, row_weights, weights,
                    moment1, moment2, best, gradient, work, entries, sync_counters, &constants,
                    get_global_id(0));
}
