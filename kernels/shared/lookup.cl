/* The embedding's look-up of categories, for both families.
 *
 * After its numbers the layer has `lookups` inputs that are indices into its table, and after the
 * numbers' values come those entries. A step changes only the parameters that have a gradient, so
 * its time does not depend on the table's size. Their gradients add up in the gradient's buffer,
 * where the table's part is all zeros between steps. */
#ifndef LOOKUP_CL
#define LOOKUP_CL

#include "shared/layout.cl"
#include "shared/optimizer.cl"

/* A caller's own buffer may hold any number, so the index is kept within the table. */
INLINE uint entry_of(global const Layer *layer, float input) {
    return min(convert_uint_sat(input), layer->entries - 1);
}

/* Where an entry starts among the parameters. The table is the layer's last tensor. */
INLINE uint entry_at(global const Layer *layer, uint entry) {
    return layer->tensors[layer->tensor_count - 1].first + entry * LOOKUP_VALUES;
}

/* Where a look-up's values start among the layer's outputs. */
INLINE uint lookup_output(global const Layer *layer, uint lookup) {
    return layer->blocks * PERIODIC_VALUES + lookup * LOOKUP_VALUES;
}

/* Applies the stored gradient of the vector `at`, in the lanes that have one, and clears it. */
INLINE void apply_stored(Update u, State state, size_t at) {
    const vec g = state.gradient[at], w = state.weights[at];
    if (!any_lane(g != 0.0f)) {
        return;
    }
    const bool second = u.optimizer == PERCL_ADAM, first = second || u.has_velocity;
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

/* Takes a pass's gradient for the vector from `value` on, in the entries whose index is `owner`
 * modulo `owners`, a power of two. The owner adds their rows in order, so the sums need no atomics.
 */
INLINE void table_update(const Context *c, Update u, global const Layer *layer, uint rows,
                         uint value, uint owner, uint owners) {
    const State state = state_of(c);
    const uint height = c->model.capacity;
    global const float *source = c->work + layer->work.source;
    global const float *deltas = c->work + layer->work.deltas;
    const uint stage = u.flags & (PASS_ADD | PASS_APPLY);
    /* A gradient that is only stored replaces any that was never applied. */
    for (uint entry = owner; stage == 0 && entry < layer->entries; entry += owners) {
        state.gradient[(entry_at(layer, entry) + value) / WIDTH] = 0.0f;
    }
    for (uint lookup = 0; lookup < layer->lookups; lookup++) {
        for (uint row = 0; row < rows; row++) {
            const uint entry =
                entry_of(layer, source[panel_index(height, row, layer->blocks + lookup)]);
            for (uint i = 0; i < WIDTH && (entry & (owners - 1)) == owner; i++) {
                c->gradient[entry_at(layer, entry) + value + i] +=
                    deltas[panel_index(height, row, lookup_output(layer, lookup) + value + i)];
            }
        }
    }
    u = at_rate(u, layer->tensors[layer->tensor_count - 1].rate);
    /* The batch's earlier parts, or other ranks, may have touched any entry. */
    const bool all = stage == (PASS_ADD | PASS_APPLY);
    const uint lookups = all ? 1 : stage == PASS_APPLY ? layer->lookups : 0;
    for (uint lookup = 0; lookup < lookups; lookup++) {
        for (uint i = 0; i < (all ? layer->entries : rows); i++) {
            const uint entry =
                all ? i : entry_of(layer, source[panel_index(height, i, layer->blocks + lookup)]);
            if ((entry & (owners - 1)) == owner) {
                apply_stored(u, state, (entry_at(layer, entry) + value) / WIDTH);
            }
        }
    }
}

#endif
