/* The hash grid, for both families; shared/kinds.h describes it. Each lane of a vector holds one
 * point.
 *
 * The table's gradient is summed in the gradient's buffer, which is all zeros there between steps.
 * Every entry has one owner, which takes the rows in order, so the sums need no atomics. A CPU has
 * one owner for each level, and a GPU has GPU_GRID_OWNERS, which take the entries in turn.
 *
 * The update is lazy, as in shared/table.cl. So that it need not search a large level, an owner
 * lists the entries that it adds to. The list holds a quarter of its entries. If a step touches
 * more, then going through all of them costs no more than a few times the step's own work. */
#ifndef GRID_CL
#define GRID_CL

#include "shared/lanes.cl"
#include "shared/table.cl"

enum { GRID_OWNERS = WIDTH == 1 ? GPU_GRID_OWNERS : 1 };

INLINE global const Level *levels_of(global const Operation *op) {
    return (global const Level *)(op + op->levels_after);
}

/* Where a point lies in a level. Both arrays have an element for each input. */
typedef struct {
    vec fraction[GRID_MOST_INPUTS]; /* of the way across its cell */
    uvec first[GRID_MOST_INPUTS];   /* the cell's lower coordinate, times the stride */
} GridCell;

/* The loops over the inputs have constant bounds, so that the arrays stay in registers. A point
 * outside the unit cube counts as the nearest one inside, and NaN as 0. */
INLINE GridCell cell_of(const GridLevel *level, uint inputs, const vec *point) {
    GridCell cell;
#pragma unroll
    for (uint d = 0; d < GRID_MOST_INPUTS; d++) {
        const vec x = d < inputs ? point[d] : (vec)0.0f;
        const vec inside = x > 0.0f ? at_most(x, 1.0f) : (vec)0.0f;
        const ivec whole =
            convert_ivec(at_most(inside * (float)level->cells, (float)(level->cells - 1)));
        cell.fraction[d] = inside * (float)level->cells - convert_vec(whole);
        cell.first[d] = as_uvec(whole) * level->stride[d];
    }
    return cell;
}

/* Bit d of `corner` tells on which side of the cell the corner lies along input d. This gives its
 * entry, counted from the level's first. */
INLINE uvec corner_entry(const GridLevel *level, uint inputs, const GridCell *cell, uint corner) {
    uvec sum = 0, hash = 0;
#pragma unroll
    for (uint d = 0; d < GRID_MOST_INPUTS; d++) {
        if (d < inputs) {
            const uvec term = cell->first[d] + (corner >> d & 1 ? level->stride[d] : 0U);
            sum += term;
            hash ^= term;
        }
    }
    return level->hashed ? hash & (level->entries - 1) : sum;
}

/* A corner's weight in the interpolation is the product of these over the inputs. */
INLINE vec corner_factor(const GridCell *cell, uint corner, uint d) {
    return corner >> d & 1 ? cell->fraction[d] : 1.0f - cell->fraction[d];
}

INLINE vec corner_weight(uint inputs, const GridCell *cell, uint corner) {
    vec weight = corner_factor(cell, corner, 0);
#pragma unroll
    for (uint d = 1; d < GRID_MOST_INPUTS; d++) {
        weight = d < inputs ? weight * corner_factor(cell, corner, d) : weight;
    }
    return weight;
}

/* Reads the points of WIDTH rows from a matrix in the panel layout. `first` is the first row. */
INLINE void read_points(global const float *first, uint inputs, vec *point) {
#pragma unroll
    for (uint d = 0; d < GRID_MOST_INPUTS; d++) {
        point[d] = d < inputs ? read_down(first + d) : (vec)0.0f;
    }
}

/* ---- The table's gradient ---- */

typedef struct {
    Level level;
    uint number;             /* among the level's owners */
    uint first;              /* the offset of the level's first entry among the parameters */
    global float2 *gradient; /* of the level's entries */
    /* How many entries it has listed, and then those. One more than the capacity means that the
     * list is incomplete. */
    global uint *list;
} GridOwner;

INLINE GridOwner grid_owner(global const Operation *op, global float *gradient, uint level,
                            uint number) {
    GridOwner owner;
    owner.level = levels_of(op)[level];
    owner.number = number;
    owner.first = op->tensors[0].first + GRID_VALUES * owner.level.grid.first;
    owner.gradient = (global float2 *)(gradient + owner.first);
    owner.list = (global uint *)gradient + owner.level.lists + number * (owner.level.capacity + 1);
    return owner;
}

/* Adds to an entry's gradient, if it is this owner's. One whose sum returns to 0 may be listed
 * twice, which does no harm. */
INLINE void add_to_entry(const GridOwner *owner, uint entry, float2 amount) {
    if (entry % GRID_OWNERS != owner->number) {
        return;
    }
    const float2 sum = owner->gradient[entry];
    const uint capacity = owner->level.capacity;
    if (capacity && sum.x == 0.0f && sum.y == 0.0f && (amount.x != 0.0f || amount.y != 0.0f)) {
        const uint count = owner->list[0];
        if (count < capacity) {
            owner->list[1 + count] = entry;
        }
        owner->list[0] = min(count, capacity) + 1;
    }
    owner->gradient[entry] = sum + amount;
}

/* With PASS_APPLY, updates the owner's entries that have a gradient. A pass without rows applies
 * the sum of several ranks' gradients, which the host wrote and nobody listed. A stepper's update
 * has no rows either, but has PASS_GIVEN. */
INLINE void apply_grid(const GridOwner *owner, Update u, State state, uint rows) {
    if (!(u.flags & PASS_APPLY)) {
        return;
    }
    const uint capacity = owner->level.capacity, listed = capacity ? owner->list[0] : 0;
    const bool uses_list = capacity && listed <= capacity && (rows || (u.flags & PASS_GIVEN));
    /* A CPU's vector holds several entries, and a GPU's entry takes several vectors. */
    enum {
        STEP = WIDTH == 1 ? GRID_OWNERS : WIDTH / GRID_VALUES,
        EACH = WIDTH == 1 ? GRID_VALUES : 1
    };
    const uint count =
        uses_list ? listed : divide_up(sub_sat(owner->level.grid.entries, owner->number), STEP);
    for (uint i = 0; i < count; i++) {
        const uint entry = uses_list ? owner->list[1 + i] : owner->number + i * STEP;
#pragma unroll
        for (uint k = 0; k < EACH; k++) {
            apply_lazily(u, state, (owner->first + GRID_VALUES * entry) / WIDTH + k);
        }
    }
    if (listed) {
        owner->list[0] = 0;
    }
}

#endif
