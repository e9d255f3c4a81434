/* The hash grid on a CPU; shared/grid.cl has its arithmetic. Both passes take one level at a time,
 * so that its entries stay in the cache. The corners of WIDTH points are found together in vectors,
 * and their entries are then read or written one by one. */
#ifndef CPU_GRID_CL
#define CPU_GRID_CL

#include "cpu/workspace.cl"
#include "shared/grid.cl"

/* Writes one level's values. The last vector of rows may reach past the range, which the workspace
 * has room for. */
INLINE void interpolate_level(const Context *c, global const Operation *op, uint inputs, uint nth,
                              Range rows) {
    const GridLevel level = levels_of(op)[nth].grid;
    global const float2 *table =
        (global const float2 *)(c->weights + op->tensors[0].first) + level.first;
    global const float *points = in_work(c, op->work.source, 0, 0);
    global float *values = in_work(c, op->work.values, 0, GRID_VALUES * nth);
    for (long row = rows.first; row < rows.end; row += WIDTH) {
        vec point[GRID_MOST_INPUTS];
        read_points(points + row * PANEL, inputs, point);
        const GridCell cell = cell_of(&level, inputs, point);
        float2 sums[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            sums[i] = 0.0f;
        }
        for (uint corner = 0; corner < 1U << inputs; corner++) {
            Indices entries;
            Floats weights;
            entries.vector = corner_entry(&level, inputs, &cell, corner);
            weights.vector = corner_weight(inputs, &cell, corner);
#pragma unroll
            for (int i = 0; i < WIDTH; i++) {
                sums[i] += weights.lane[i] * table[entries.lane[i]];
            }
        }
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            *(global float2 *)(values + (row + i) * PANEL) = sums[i];
        }
    }
}

/* Images have two inputs, and get a copy of the loops with that constant. */
OUTLINE void grid_forward(const Context *c, uint nth, Range rows) {
    global const Operation *op = c->operations + nth;
    for (uint level = 0; level < op->levels; level++) {
        if (op->numbers == 2) {
            interpolate_level(c, op, 2, level, rows);
        } else {
            interpolate_level(c, op, op->numbers, level, rows);
        }
    }
    for (uint i = op->numbers; i < op->inputs; i++) {
        copy_column(c, op->work.source, i, op->work.values, op->trained + i - op->numbers, rows);
    }
}

INLINE void sum_level(const Context *c, global const Operation *op, uint inputs,
                      const GridOwner *owner, uint level, long rows) {
    global const float *points = in_work(c, op->work.source, 0, 0);
    global const float *deltas = in_work(c, op->work.deltas, 0, GRID_VALUES * level);
    for (long row = 0; row < rows; row += WIDTH) {
        add_grid_rows(owner, inputs, points + row * PANEL, deltas + row * PANEL, rows - row);
    }
}

/* A task owns every `tasks`-th level, so that each gets some small ones and some large. The usual
 * Adam step sets its fields to constants, for a loop with no branch on them. */
OUTLINE void grid_update(const Context *c, const Pass *pass, const Update *update, uint nth,
                         uint task, uint tasks) {
    global const Operation *op = c->operations + nth;
    Update u = table_rate(*update, op);
    u.decays = u.sparsifies = false; /* the table has no penalties */
    for (uint level = task; level < op->levels; level += tasks) {
        const GridOwner owner = grid_owner(op, c->gradient, level, 0);
        if (op->numbers == 2) {
            sum_level(c, op, 2, &owner, level, pass->rows);
        } else {
            sum_level(c, op, op->numbers, &owner, level, pass->rows);
        }
        if (u.optimizer == PERCL_ADAM) {
            u.optimizer = PERCL_ADAM;
            apply_grid(&owner, u, state_of(c), pass->rows);
        } else {
            apply_grid(&owner, u, state_of(c), pass->rows);
        }
    }
}

#endif
