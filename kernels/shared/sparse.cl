/* A first dense layer with sparse rows, for both families; shared/table.cl updates its weights.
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
#else
#define SPARSE_PANEL WIDTH
#endif

#define IS_SPARSE(layer) (BUILT(PART_EXTRAS) && (layer).sparse)

INLINE uint row_floats(global const Layer *first) {
    return first->sparse ? 2 : first->inputs;
}

/* Where a weight lies among the parameters. */
INLINE uint sparse_at(global const Layer *layer, uint input, uint output) {
    const uint height = round_up(layer->inputs, SPARSE_PANEL);
    return layer->tensors[DENSE_WEIGHT].first +
           (output / SPARSE_PANEL * height + input) * SPARSE_PANEL + output % SPARSE_PANEL;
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
    global const float *weights = c->weights + sparse_at(c->layers, 0, output);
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

#endif
