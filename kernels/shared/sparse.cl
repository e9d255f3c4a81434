/* Sparse rows, for both families. shared/table.cl updates the weights that multiply them.
 *
 * In place of its features, a sparse row has a span: the position of its first stored value in
 * `entries`, and the number of its values. Each entry's index selects one row of the weights, which
 * are [inputs, outputs] in panels of SPARSE_PANEL columns. On a CPU such a panel is only one vector
 * wide, so that a layer with few units and millions of inputs wastes little on padding. */
#ifndef SPARSE_CL
#define SPARSE_CL

#include "shared/layout.cl"

#if WIDTH == 1
#define SPARSE_PANEL PANEL
#else
#define SPARSE_PANEL WIDTH
#endif

#define HOLDS_SPANS(input) (BUILT(PART_EXTRAS) && (input).element == PERCL_SPANS)
#define IS_SPARSE(op) HOLDS_SPANS((op).first)

/* How many 32-bit elements one encoded row has. The first operation always reads that row. */
INLINE uint row_elements(const Context *c) {
    return IS_SPARSE(*c->operations) ? 2 : c->operations->inputs;
}

/* Where a weight lies among the parameters. */
INLINE uint sparse_at(global const Operation *op, uint input, uint output) {
    const uint height = round_up(op->inputs, SPARSE_PANEL);
    return op->tensors[DENSE_WEIGHT].first +
           (output / SPARSE_PANEL * height + input) * SPARSE_PANEL + output % SPARSE_PANEL;
}

typedef struct {
    global const Entry *entries;
    uint count;
} SparseRow;

INLINE SparseRow sparse_row(const Context *c, global const uint *span) {
    const SparseRow row = {c->entries + span[0], span[1]};
    return row;
}

/* A row of the current pass. `gather` has already copied its span to the workspace. */
INLINE SparseRow gathered_row(const Context *c, uint row) {
    return sparse_row(c, (global const uint *)c->work + c->operations->work.source + row * PANEL);
}

/* The product x W for one sparse row x of the pass, and for WIDTH outputs starting at `output`. */
INLINE vec sparse_sum(const Context *c, global const Operation *op, uint row, uint output) {
    global const float *weights = c->weights + sparse_at(op, 0, output);
    const SparseRow x = gathered_row(c, row);
    vec sum = 0.0f;
    for (uint e = 0; e < x.count; e++) {
        sum +=
            x.entries[e].value * *(global const vec *)(weights + x.entries[e].index * SPARSE_PANEL);
    }
    return sum;
}

/* How many of a row's entries have an index below `index`. They are sorted, so this is a binary
 * search. */
INLINE uint entries_below(SparseRow x, uint index) {
    uint below = 0, count = x.count;
    for (; count > 1; count -= count / 2) {
        below += x.entries[below + count / 2 - 1].index < index ? count / 2 : 0;
    }
    return below + (count && x.entries[below].index < index);
}

/* One input of a sparse row, which is 0 if the row does not store it. */
INLINE float sparse_value(SparseRow x, uint index) {
    const uint at = entries_below(x, index);
    return at < x.count && x.entries[at].index == index ? x.entries[at].value : 0;
}

#endif
