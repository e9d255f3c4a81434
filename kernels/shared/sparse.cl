/* The two products of a first dense layer with sparse rows, for both families.
 *
 * Such a row has two features, which are the bits of its first entry's position and of its count of
 * entries. The gather copies those as it does any features. An entry's index selects a row of the
 * weights, [inputs, outputs] in panels of SPARSE_PANEL: on a CPU that is one vector, so that a
 * layer of few units and millions of inputs has little padding. */
#ifndef SPARSE_CL
#define SPARSE_CL

#include "shared/layout.cl"

#if WIDTH == 1
#define SPARSE_PANEL PANEL
#define SUMS_SPACE global
#else
#define SPARSE_PANEL WIDTH
#define SUMS_SPACE private
#endif

INLINE uint row_floats(global const Layer *first) {
    return first->sparse ? 2 : first->inputs;
}

/* Where a weight lies in its tensor. */
INLINE uint sparse_index(global const Layer *layer, uint input, uint output) {
    const uint height = round_up(layer->inputs, SPARSE_PANEL);
    return (output / SPARSE_PANEL * height + input) * SPARSE_PANEL + output % SPARSE_PANEL;
}

typedef struct {
    global const Entry *entries;
    uint count;
} SparseRow;

INLINE SparseRow sparse_row(const Context *c, global const float *features) {
    const SparseRow row = {c->entries + as_uint(features[0]), as_uint(features[1])};
    return row;
}

INLINE SparseRow gathered_row(const Context *c, uint row) {
    return sparse_row(c, c->work + c->layers->work.source + row * PANEL);
}

/* x W, for a row of the pass and the vector of outputs from `output`. */
INLINE vec sparse_sum(const Context *c, uint row, uint output) {
    global const float *weights =
        c->weights + c->layers->tensors[DENSE_WEIGHT].first + sparse_index(c->layers, 0, output);
    const SparseRow x = gathered_row(c, row);
    vec sum = 0.0f;
    for (uint e = 0; e < x.count; e++) {
        sum +=
            x.entries[e].value * *(global const vec *)(weights + x.entries[e].index * SPARSE_PANEL);
    }
    return sum;
}

/* How many of a row's entries have a lower index. They are sorted. */
INLINE uint entries_below(SparseRow x, uint index) {
    uint below = 0, count = x.count;
    for (; count > 1; count -= count / 2) {
        below += x.entries[below + count / 2 - 1].index < index ? count / 2 : 0;
    }
    return below + (count && x.entries[below].index < index);
}

/* Writes xᵀ deltas for `count` inputs from `input`, and the vector of outputs from `output`. A
 * weight has one owner, which adds its rows in order, so the sums need no atomics. */
INLINE void sparse_gradient(const Context *c, uint rows, uint input, uint count, uint output,
                            SUMS_SPACE vec *sums) {
    enum { STRIDE = SPARSE_PANEL / WIDTH };
    global const float *deltas =
        c->work + c->layers->work.deltas + panel_index(c->model.capacity, 0, output);
    for (uint i = 0; i < count; i++) {
        sums[i * STRIDE] = 0.0f;
    }
    for (uint row = 0; row < rows; row++) {
        const SparseRow x = gathered_row(c, row);
        for (uint e = entries_below(x, input); e < x.count && x.entries[e].index < input + count;
             e++) {
            sums[(x.entries[e].index - input) * STRIDE] +=
                x.entries[e].value * *(global const vec *)(deltas + row * PANEL);
        }
    }
}

#endif
