/* Bringing a pass's rows to the owners of a hash grid's entries, on a GPU; see shared/grid.cl.
 *
 * A level has GRID_GROUPS work-groups, each with GROUP_OWNERS of its owners. A group reads the rows
 * together, a chunk at a time, and sets a bit in an owner's mask for each row that has a corner in
 * that owner's entries. The owner then visits only those rows, in order. */
#ifndef GPU_GRID_UPDATE_CL
#define GPU_GRID_UPDATE_CL

#include "shared/grid.cl"

/* The masks fit in the least local memory that gpu/update.cl has. They lie as [words, owners]. */
enum {
    GROUP_OWNERS = GPU_GRID_OWNERS / GRID_GROUPS,
    GRID_CHUNK = 512,
    GRID_MASKS = GROUP_OWNERS * GRID_CHUNK / 32
};

/* Fills the masks for `rows` rows, at most GRID_CHUNK. `points` is the first of them, in the panel
 * layout. `group` counts the groups of all levels. It has barriers, also at its start. */
INLINE void mark_rows(global const Operation *op, uint group, global const float *points, uint rows,
                      local uint *masks) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = ITEM; i < GRID_MASKS; i += GROUP) {
        masks[i] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint row = ITEM; row < rows; row += GROUP) {
        const GridLevel level = levels_of(op)[group / GRID_GROUPS].grid;
        float point[GRID_MOST_INPUTS];
        read_points(points + row * PANEL, op->numbers, point);
        const GridCell cell = cell_of(&level, op->numbers, point);
        for (uint corner = 0; corner < 1U << op->numbers; corner++) {
            const uint entry = corner_entry(&level, op->numbers, &cell, corner);
            if (entry / GROUP_OWNERS % GRID_GROUPS == group % GRID_GROUPS) {
                atomic_or(masks + row / 32 * GROUP_OWNERS + entry % GROUP_OWNERS, 1U << row % 32);
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* The first row from `row` on that is marked for one of the group's owners, or else GRID_CHUNK. */
INLINE uint next_marked(local const uint *masks, uint owner, uint row) {
    for (; row < GRID_CHUNK; row = (row | 31) + 1) {
        const uint bits = masks[row / 32 * GROUP_OWNERS + owner] >> row % 32;
        if (bits) {
            return row + 31 - clz(bits & -bits);
        }
    }
    return GRID_CHUNK;
}

INLINE GridOwner owner_in_group(global const Operation *op, global float *gradient, uint group,
                                uint owner) {
    return grid_owner(op, gradient, group / GRID_GROUPS,
                      group % GRID_GROUPS * GROUP_OWNERS + owner);
}

INLINE void add_grid_row(const GridOwner *owner, uint inputs, global const float *row,
                         float2 deltas) {
    float point[GRID_MOST_INPUTS];
    read_points(row, inputs, point);
    const GridCell cell = cell_of(&owner->level.grid, inputs, point);
    for (uint corner = 0; corner < 1U << inputs; corner++) {
        add_to_entry(owner, corner_entry(&owner->level.grid, inputs, &cell, corner),
                     corner_weight(inputs, &cell, corner) * deltas);
    }
}

/* Sums the gradient of a group's entries, and then applies it if the pass does. All work-groups
 * call it, because it has barriers. Those without `owns_part` make no iterations. */
INLINE void update_grid(const Context *c, Update u, global const Operation *op, uint rows,
                        uint group, bool owns_part, local uint *masks) {
    const uint column = GRID_VALUES * (group / GRID_GROUPS), height = c->model->capacity;
    for (uint first = 0; first < (owns_part ? rows : 0); first += GRID_CHUNK) {
        global const float *points = c->work + op->work.source + first * PANEL;
        global const float *deltas = c->work + op->work.deltas + panel_index(height, first, column);
        mark_rows(op, group, points, min(rows - first, (uint)GRID_CHUNK), masks);
        for (uint nth = ITEM; nth < GROUP_OWNERS; nth += GROUP) {
            const GridOwner owner = owner_in_group(op, c->gradient, group, nth);
            for (uint row = next_marked(masks, nth, 0); row < GRID_CHUNK;
                 row = next_marked(masks, nth, row + 1)) {
                add_grid_row(&owner, op->numbers, points + row * PANEL,
                             vload2(0, deltas + row * PANEL));
            }
        }
    }
    for (uint nth = ITEM; nth < (owns_part ? GROUP_OWNERS : 0); nth += GROUP) {
        const GridOwner owner = owner_in_group(op, c->gradient, group, nth);
        apply_grid(&owner, table_rate(u, op), state_of(c), rows);
    }
}

#endif
