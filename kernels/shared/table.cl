/* The gradient and the update of a table, for both families.
 *
 * A table is a tensor of which each row of data uses only a few entries. In the embedding, the
 * row's categories select them (shared/lookup.cl). In a dense layer that reads sparse rows, an
 * entry is the weights of one input, and the row's stored values select them (shared/sparse.cl).
 *
 * The gradients are summed in the gradient's buffer, where a table's part is all zeros between
 * steps. Each work-item owns one vector of values in some of the entries. It takes the
 * rows in order, and adds only to what it owns, so the sums need no atomics.
 *
 * The embedding's table is updated lazily: a step changes only the parameters that have a gradient,
 * so its time does not depend on the table's size. A dense layer's table is updated in full, so
 * that sparse rows give the same model as dense ones. */
#ifndef TABLE_CL
#define TABLE_CL

#include "shared/lookup.cl"
#include "shared/optimizer.cl"
#include "shared/sparse.cl"

/* The part of a table that one work-item owns. It has the entries first, first + step and so on
 * below `end`, and in each of them the WIDTH values starting at `value`. `step` is a power of
 * two. */
typedef struct {
    uint value, first, end, step;
} Share;

/* One use of an entry by a row: the entry, times `factor`, goes into the operation's outputs
 * starting at `output`. */
typedef struct {
    uint entry, output;
    float factor;
} Selection;

INLINE bool owns(Share share, uint entry) {
    return entry >= share.first && ((entry - share.first) & (share.step - 1)) == 0;
}

/* The range of a row's selections that may fall in the share, as a start and an end. */
INLINE uint2 selections_in(const Context *c, global const Operation *op, uint row, Share share) {
    if (!IS_SPARSE(*op)) {
        return (uint2)(0, op->lookups);
    }
    const SparseRow x = gathered_row(c, row);
    return (uint2)(entries_below(x, share.first), entries_below(x, share.end));
}

INLINE Selection looked_up(const Context *c, global const Operation *op, uint row, uint lookup) {
    const uint at = op->work.source + panel_index(c->model->capacity, row, op->numbers + lookup);
    const Selection selected = {entry_of(op, c->work[at]), lookup_output(op, lookup), 1};
    return selected;
}

INLINE Selection selection(const Context *c, global const Operation *op, uint row, uint index) {
    if (IS_SPARSE(*op)) {
        const Entry stored = gathered_row(c, row).entries[index];
        const Selection selected = {stored.index, 0, stored.value};
        return selected;
    }
    return looked_up(c, op, row, index);
}

/* Where the share's values of an entry lie in the weights, the moments and the gradient, counted in
 * vectors. */
INLINE size_t vector_of(global const Operation *op, Share share, uint entry) {
    return (IS_SPARSE(*op) ? sparse_at(op, entry, share.value)
                           : entry_at(op, entry) + share.value) /
           WIDTH;
}

/* Adds one row's deltas, times the factor, to the gradient of the entry that it selected. */
INLINE void add_selection(const Context *c, global const Operation *op, Share share, uint row,
                          Selection selected) {
    global vec *sum = state_of(c).gradient + vector_of(op, share, selected.entry);
    global const float *deltas = c->work + op->work.deltas;
    const uint output = selected.output + share.value, height = c->model->capacity;
    if (output % WIDTH == 0) {
        *sum += selected.factor * *(global const vec *)(deltas + panel_index(height, row, output));
        return;
    }
    for (uint i = 0; i < WIDTH; i++) { /* unaligned, so perhaps in two panels */
        ((global float *)sum)[i] += selected.factor * deltas[panel_index(height, row, output + i)];
    }
}

/* Applies the stored gradient at the vector index `at`, and clears it. A lane whose gradient is 0
 * keeps its parameter and its moments unchanged. */
INLINE void apply_lazily(Update u, State state, size_t at) {
    const vec g = state.gradient[at], w = state.weights[at];
    if (!any_lane(g != 0.0f)) {
        return;
    }
    const bool first = moments_in_use(u) >= 1, second = moments_in_use(u) >= 2;
    const vec m = first ? state.moment1[at] : (vec)0.0f, v = second ? state.moment2[at] : (vec)0.0f;
    const vec moved = optimise(u, state, at, w, g, (vec)0.0f);
    state.weights[at] = g != 0.0f ? moved : w;
    if (first) {
        state.moment1[at] = g != 0.0f ? state.moment1[at] : m;
    }
    if (second) {
        state.moment2[at] = g != 0.0f ? state.moment2[at] : v;
    }
    state.gradient[at] = 0.0f;
}

/* Passes the summed gradient at the vector index `at` to apply_or_store, even if it is 0. If it is
 * applied, the buffer is left at 0. */
INLINE void apply_or_store_summed(Update u, State state, size_t at, float penalised) {
    const vec g = state.gradient[at];
    /* Most gradients are 0 already, and leaving them alone keeps their cache lines clean. */
    if (any_lane(g != 0.0f)) {
        state.gradient[at] = 0.0f;
    }
    u.flags &= ~PASS_ADD;
    state.weights[at] = apply_or_store(u, state, at, state.weights[at], g, (vec)penalised);
}

INLINE Update table_rate(Update u, global const Operation *op) {
    return at_rate(u, op->tensors[IS_SPARSE(*op) ? DENSE_WEIGHT : op->tensor_count - 1].rate);
}

/* A pass that starts a stored gradient first clears the buffer, which may hold an older gradient
 * that was never applied. */
INLINE void begin_table(const Context *c, Update u, global const Operation *op, Share share) {
    const bool starts = !(u.flags & (PASS_ADD | PASS_APPLY));
    for (uint entry = share.first; starts && entry < share.end; entry += share.step) {
        state_of(c).gradient[vector_of(op, share, entry)] = 0.0f;
    }
}

/* A lazy update can visit just the entries that the pass's rows select, unless PASS_ADD is set.
 * Then the batch's earlier parts, or other ranks, may have left a gradient in any entry. */
INLINE bool applies_selected(Update u, global const Operation *op) {
    return !IS_SPARSE(*op) && (u.flags & (PASS_ADD | PASS_APPLY)) == PASS_APPLY;
}

/* Makes any update that must visit all of a share's entries. */
INLINE void end_table(const Context *c, Update u, global const Operation *op, Share share) {
    if (IS_SPARSE(*op) && (u.flags & (PASS_APPLY | PASS_PENALTIES))) {
        const size_t first = vector_of(op, share, 0);
        for (uint entry = share.first; entry < share.end; entry += share.step) {
            apply_or_store_summed(u, state_of(c), first + entry * (SPARSE_PANEL / WIDTH),
                                  op->tensors[DENSE_WEIGHT].penalised);
        }
    } else if ((u.flags & PASS_ADD) && (u.flags & PASS_APPLY)) {
        for (uint entry = share.first; entry < share.end; entry += share.step) {
            apply_lazily(u, state_of(c), vector_of(op, share, entry));
        }
    }
}

/* Sums a pass's gradient for one share of an operation's table, and then applies or stores it. It
 * goes through all the rows by itself, so a GPU's look-ups use gpu/lookups.cl instead. */
INLINE void table_update(const Context *c, Update u, global const Operation *op, uint rows,
                         Share share) {
    u = table_rate(u, op);
    begin_table(c, u, op, share);
    for (uint row = 0; row < rows; row++) {
        const uint2 range = selections_in(c, op, row, share);
        for (uint index = range.x; index < range.y; index++) {
            const Selection selected = selection(c, op, row, index);
            if (owns(share, selected.entry)) {
                add_selection(c, op, share, row, selected);
            }
        }
    }
    for (uint row = 0; applies_selected(u, op) && row < rows; row++) {
        for (uint index = 0; index < op->lookups; index++) {
            const uint entry = looked_up(c, op, row, index).entry;
            if (owns(share, entry)) {
                apply_lazily(u, state_of(c), vector_of(op, share, entry));
            }
        }
    }
    end_table(c, u, op, share);
}

#endif
