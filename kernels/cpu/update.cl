/* The update on a CPU. It follows the backward pass of all the rows. Each block of a parameter
 * gradient is computed and handed to the optimiser while it is still in the cache. */
#ifndef CPU_UPDATE_CL
#define CPU_UPDATE_CL

#include "cpu/operations.cl"

/* Updates one of `tasks` equal shares of every operation's parameters. */
CONTROL void update_share(const Context *c, const Pass *pass, ulong task, ulong tasks) {
    const Update u = update_of(c->model, pass);
    for (uint nth = 0; nth < pass->operations; nth++) {
        operation_update(c, pass, &u, nth, task, tasks);
    }
}

/* Adds the pass's losses and its count of right answers to the assignment's sums. */
OUTLINE void tally(const Context *c, const Pass *pass, Assignment *assignment) {
    global const vec *losses = (global const vec *)(c->work + c->model->scores);
    global const vec *corrects = losses + round_up(c->model->capacity, 16) / WIDTH;
    vec loss = 0.0f, correct = 0.0f;
    for (uint v = 0; v < divide_up(pass->rows, WIDTH); v++) {
        loss += losses[v];
        correct += corrects[v];
    }
    add_scores(assignment, sum_lanes(loss), sum_lanes(correct));
}

#endif
