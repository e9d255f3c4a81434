/* The cpu family's kernel, for both the layered and the fused engine. Shapes are arguments, so one
 * build serves every network. Work-groups have one work-item, and no barriers. */
#include "cpu/backward.cl"
#include "cpu/forward.cl"
#include "cpu/team.cl"
#include "cpu/update.cl"
#include "shared/steps.cl"

/* A pass through n operations is a sequence of stages. Stage 0 gathers the rows, and stages 1 to n
 * go forward. Stage n + 1 takes the loss or writes the results. Stages n + 2 to 2n go backward,
 * from the last operation to the second; the first reads only the rows, which need no gradient. */
OUTLINE void run_stage(const Context *c, const Pass *pass, uint stage, Range rows, uint later,
                       uint slice, uint slices) {
    const uint n = pass->operations;
    if (stage == 0) {
        gather(c, pass, rows, later);
    } else if (stage <= n) {
        forward(c, pass, stage - 1, rows, slice, slices);
    } else if (stage > n + 1) {
        backward(c, pass, 2 * n + 1 - stage, rows, slice, slices);
    } else if (pass->flags & PASS_RESULTS) {
        write_results(c, pass, rows);
    } else {
        score(c, pass, rows);
    }
}

/* A task's rows stay in a core's L2 cache while the weights stream past. A slice of a stage is
 * worth a round of its own from about SLICE_WORK multiply-adds. */
enum { MOST_TASK_ROWS = 128, SLICE_WORK = 1 << 16 };

/* Into how many slices a team cuts a stage's units. Members that share out the rows must fetch each
 * other's weights, and those that share out the units each other's activations. So the units are
 * cut where the weights are the larger, and otherwise only for members that the rows leave idle. */
INLINE uint slices_for(const Context *c, const Pass *pass, uint stage, uint members) {
    const uint n = pass->operations;
    if (members == 1 || stage == 0 || stage == n + 1) {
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

/* Takes the rows through the stages. A task owns some rows for as many stages as need no slices,
 * and otherwise one slice of one stage. False if the member has left its team. */
INLINE bool propagate(const Context *c, const Pass *pass, Team *team, Range stages) {
    for (uint first = stages.first, end = first; first < stages.end; first = end) {
        const uint slices = slices_for(c, pass, end++, team->size);
        while (slices == 1 && end < stages.end && slices_for(c, pass, end, team->size) == 1) {
            end++;
        }
        const uint blocks = round_up(divide_up(pass->rows, MOST_TASK_ROWS), team->size / slices);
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

/* The last round of a pass. Each task owns a share of every operation's parameters, and the first
 * also tallies. A team keeps the job's sums where all its members find them. */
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

/* Makes the job's steps from `first` to `end`, or else the one pass that the host gives. */
INLINE void run_steps(const Context *c, const LaunchConstants *constants, Team *team,
                      global Assignment *origin, uint first, uint end) {
    const uint capacity = c->model.capacity / 16 * 16;
    const bool given = constants->pass.flags;
    Assignment assignment = {origin->model, origin->row, origin->rows, origin->operations,
                             origin->results};
    if (team->size == 1) {
        assignment = *origin;
    }
    StepRange range = constants->range;
    range.epoch += (range.batch + first) / range.batches;
    range.batch = (range.batch + first) % range.batches;
    for (assignment.done = first; assignment.done < end; finish_step(&range, &assignment)) {
        const Pass batch = given ? constants->pass : current_batch(&c->model, &range, &assignment);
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

/* Each team has a workspace and a job. Or each work-item has a workspace, and takes jobs from a
 * queue: the first ones whole, and the last `split` in turns, so that all cores finish together. A
 * turn of a job that is running falls to the work-item that runs it. */
OUTLINE void run_assignments(BUFFERS, const LaunchConstants *constants, uint item) {
    const Dispatch dispatch = constants->dispatch;
    const uint slot = item / dispatch.tasks,
               whole = constants->range.assignment_count - dispatch.segmented;
    Team team = {sync_counters + slot * (1 + dispatch.tasks) * COUNTER_STRIDE,
                 left_over(item, dispatch.tasks, slot), dispatch.tasks, dispatch.max_spins};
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
    leave(&team);
}

/* PoCL compiles a kernel's own body three times. */
kernel GROUP_SIZE(1) void steps(BUFFERS, LaunchConstants by_value) {
    const LaunchConstants constants = by_value;
    run_assignments(models, operations, assignments, features, targets, row_weights, weights,
                    moment1, moment2, best, gradient, work, entries, sync_counters, &constants,
                    get_global_id(0));
}
