/* The hash grid on a CPU; shared/grid.cl has its arithmetic.
 *
 * Most of the time goes to waiting for the table's entries. So both passes take one level at a time
 * through as many rows as they can, which keeps that level in the cache. They find all the corners
 * of a strip of rows in vectors first. The loop that then visits the entries is so short that the
 * processor has many of them on their way at once. */
#ifndef CPU_GRID_CL
#define CPU_GRID_CL

#include "cpu/workspace.cl"
#include "shared/grid.cl"

enum { STRIP_CORNERS = 512 };

/* A strip's corners, as [vectors of rows, corners, lanes]. */
typedef struct {
    union {
        uvec vectors[STRIP_CORNERS / WIDTH];
        uint lanes[STRIP_CORNERS];
    } entries;
    union {
        vec vectors[STRIP_CORNERS / WIDTH];
        float lanes[STRIP_CORNERS];
    } weights;
} Corners;

/* The last vector of rows may reach past `rows`, which the workspace has room for. */
INLINE void list_corners(const GridLevel *level, const uint inputs, global const float *points,
                         long rows, Corners *corners) {
    for (long row = 0, next = 0; row < rows; row += WIDTH) {
        vec point[GRID_MOST_INPUTS];
        read_points(points + row * PANEL, inputs, point);
        const GridCell cell = cell_of(level, inputs, point);
#pragma unroll 4
        for (uint corner = 0; corner < 1U << inputs; corner++, next++) {
            corners->entries.vectors[next] = corner_entry(level, inputs, &cell, corner);
            corners->weights.vectors[next] = corner_weight(inputs, &cell, corner);
        }
    }
}

/* Images and volumes each get a copy of the loops with their number of inputs as a constant. */
OUTLINE void find_corners(GridLevel level, uint inputs, global const float *points, long rows,
                          Corners *corners) {
    if (inputs == 2) {
        list_corners(&level, 2, points, rows, corners);
    } else if (inputs == 3) {
        list_corners(&level, 3, points, rows, corners);
    } else {
        list_corners(&level, inputs, points, rows, corners);
    }
}

INLINE void interpolate(const Corners *corners, long each, global const float2 *table,
                        global float *values, long rows) {
    for (long row = 0, next = 0; row < rows; row += WIDTH) {
        float2 sums[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            sums[i] = 0.0f;
        }
        for (long corner = 0; corner < each; corner++, next += WIDTH) {
#pragma unroll
            for (int i = 0; i < WIDTH; i++) {
                sums[i] +=
                    corners->weights.lanes[next + i] * table[corners->entries.lanes[next + i]];
            }
        }
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            *(global float2 *)(values + (row + i) * PANEL) = sums[i];
        }
    }
}

OUTLINE void grid_forward(const Context *c, uint nth, Range rows) {
    global const Operation *op = c->operations + nth;
    const uint strip = STRIP_CORNERS >> op->numbers;
    Corners corners;
    for (uint l = 0; l < op->levels; l++) {
        const GridLevel level = levels_of(op)[l].grid;
        global const float2 *table =
            (global const float2 *)(c->weights + op->tensors[0].first) + level.first;
        for (uint row = rows.first; row < rows.end; row += strip) {
            const uint count = min(rows.end - row, strip);
            find_corners(level, op->numbers, in_work(c, op->work.source, row, 0), count, &corners);
            interpolate(&corners, 1 << op->numbers, table,
                        in_work(c, op->work.values, row, GRID_VALUES * l), count);
        }
    }
    for (uint i = op->numbers; i < op->inputs; i++) {
        copy_column(c, op->work.source, i, op->work.values, op->trained + i - op->numbers, rows);
    }
}

INLINE void spread_deltas(const Corners *corners, long each, const GridOwner *owner,
                          global const float *deltas, long rows) {
    for (long row = 0; row < rows; row++) {
        const float2 delta = *(global const float2 *)(deltas + row * PANEL);
        const long first = row / WIDTH * WIDTH * each + row % WIDTH;
#pragma unroll 2
        for (long at = first; at < first + each * WIDTH; at += WIDTH) {
            add_to_entry(owner, corners->entries.lanes[at], corners->weights.lanes[at] * delta);
        }
    }
}

/* A level without lists gets a copy of the loop that does not ask for them. */
INLINE void sum_level(const Context *c, global const Operation *op, GridOwner owner, uint level,
                      uint rows) {
    const uint strip = STRIP_CORNERS >> op->numbers;
    Corners corners;
    for (uint row = 0; row < rows; row += strip) {
        const uint count = min(rows - row, strip);
        global const float *deltas = in_work(c, op->work.deltas, row, GRID_VALUES * level);
        find_corners(owner.level.grid, op->numbers, in_work(c, op->work.source, row, 0), count,
                     &corners);
        if (owner.level.capacity == 0) {
            owner.level.capacity = 0;
            spread_deltas(&corners, 1 << op->numbers, &owner, deltas, count);
        } else {
            spread_deltas(&corners, 1 << op->numbers, &owner, deltas, count);
        }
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
        sum_level(c, op, owner, level, pass->rows);
        if (u.optimizer == PERCL_ADAM) {
            u.optimizer = PERCL_ADAM;
            apply_grid(&owner, u, state_of(c), pass->rows);
        } else {
            apply_grid(&owner, u, state_of(c), pass->rows);
        }
    }
}

#endif
