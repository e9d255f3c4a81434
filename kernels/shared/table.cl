/* The gradient and the update of a table, for both families.
 *
 * A table is a tensor of which each row selects a few entries: by its categories in the embedding
 * (shared/lookup.cl), or by its stored values in a first dense layer (shared/sparse.cl). Their
 * gradients add up in the gradient's buffer, where the table's part is all zeros between steps. A
 * work-item owns some entries for one vector of their values, and adds their rows in order, so the
 * sums need no atomics.
 *
 * The embedding's table is lazy: a step changes only the parameters that have a gradient, so its
 * time does not depend on the table's size. A dense layer's is updated whole, so that sparse rows
 * give the same model as dense ones. */
#ifndef TABLE_CL
#define TABLE_CL

#include "shared/lookup.cl"
#include "shared/optimizer.cl"
#include "shared/sparse.cl"

/* What a work-item owns: the vector from `value` on, in every `step`th entry from `first` to `end`.
 * The step is a power of two. */
typedef struct {
    uint value, first, end, step;
} Share;

/* The layer's outputs from `output` on take this entry, times the factor. */
typedef struct {
    uint entry, output;
    float factor;
} Selection;

INLINE bool owns(Share share, uint entry) {
    return entry >= share.first && ((entry - share.first) & (share.step - 1)) == 0;
}

/* The first of a row's selections that may be in the share, and the end of them. */
INLINE uint2 selections_in(const Context *c, global const Operation *op, uint row, Share share) {
    if (!IS_SPARSE(*op)) {
        return (uint2)(0, op->lookups);
    }
    const SparseRow x = gathered_row(c, row);
    return (uint2)(entries_below(x, share.first), entries_below(x, share.end));
}

INLINE Selection selection(const Context *c, global const Operation *op, uint row, uint index) {
    if (IS_SPARSE(*op)) {
        const Entry stored = gathered_row(c, row).entries[index];
        const Selection selected = {stored.index, 0, stored.value};
        return selected;
    }
    const uint at = op->work.source + panel_index(c->model.capacity, row, op->numbers + index);
    const Selection selected = {entry_of(op, c->work[at]), lookup_output(op, index), 1};
    return selected;
}

/* The share's vector of an entry, among the vectors of the state. */
INLINE size_t vector_of(global const Operation *op, Share share, uint entry) {
    return (IS_SPARSE(*op) ? sparse_at(op, entry, share.value)
                           : entry_at(op, entry) + share.value) /
           WIDTH;
}

INLINE void add_selection(const Context *c, global const Operation *op, Share share, uint row,
                          Selection selected) {
    global vec *sum = state_of(c).gradient + vector_of(op, share, selected.entry);
    global const float *deltas = c->work + op->work.deltas;
    const uint output = selected.output + share.value, height = c->model.capacity;
    if (output % WIDTH == 0) {
        *sum += selected.factor * *(global const vec *)(deltas + panel_index(height, row, output));
        return;
    }
    for (uint i = 0; i < WIDTH; i++) { /* they may lie in two panels */
        ((global float *)sum)[i] += selected.factor * deltas[panel_index(height, row, output + i)];
    }
}

/* Applies the stored gradient of the vector `at`, in the lanes that have one, and clears it. */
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

/* Takes the stored gradient of the vector `at`, even if that is 0. Applying it clears it. */
INLINE void apply_or_store_summed(Update u, State state, size_t at, float penalised) {
    const vec g = state.gradient[at];
    if (any_lane(g != 0.0f)) { /* most lines then need no writing back */
        state.gradient[at] = 0.0f;
    }
    u.flags &= ~PASS_ADD;
    state.weights[at] = apply_or_store(u, state, at, state.weights[at], g, (vec)penalised);
}

/* Takes a pass's gradient for a share of the layer's table. */
INLINE void table_update(const Context *c, Update u, global const Operation *op, uint rows,
                         Share share) {
    const State state = state_of(c);
    const Tensor tensor = op->tensors[IS_SPARSE(*op) ? DENSE_WEIGHT : op->tensor_count - 1];
    u = at_rate(u, tensor.rate);
    const uint stage = u.flags & (PASS_ADD | PASS_APPLY);
    /* A gradient that is only stored replaces any that was never applied. */
    for (uint entry = share.first; stage == 0 && entry < share.end; entry += share.step) {
        state.gradient[vector_of(op, share, entry)] = 0.0f;
    }
    /* After PASS_ADD, the batch's earlier parts or other ranks may have touched any entry. */
    const bool only_selected = !IS_SPARSE(*op) && stage == PASS_APPLY;
    for (uint row = 0; row < rows; row++) {
        const uint2 range = selections_in(c, op, row, share);
        for (uint index = range.x; index < range.y; index++) {
            const Selection selected = selection(c, op, row, index);
            if (owns(share, selected.entry)) {
                add_selection(c, op, share, row, selected);
            }
        }
    }
    for (uint row = 0; only_selected && row < rows; row++) {
        for (uint index = 0; index < op->lookups; index++) {
            const uint entry = selection(c, op, row, index).entry;
            if (owns(share, entry)) {
                apply_lazily(u, state, vector_of(op, share, entry));
            }
        }
    }
    if (IS_SPARSE(*op) && (u.flags & (PASS_APPLY | PASS_PENALTIES))) {
        const size_t first = vector_of(op, share, 0);
        for (uint entry = share.first; entry < share.end; entry += share.step) {
            apply_or_store_summed(u, state, first + entry * (SPARSE_PANEL / WIDTH),
                                  tensor.penalised);
        }
    } else if (stage == (PASS_ADD | PASS_APPLY)) {
        for (uint entry = share.first; entry < share.end; entry += share.step) {
            apply_lazily(u, state, vector_of(op, share, entry));
        }
    }
}

#endif
