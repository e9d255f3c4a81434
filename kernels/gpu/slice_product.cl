/* A dense layer's forward or backward product in a slice; see gpu/slice.cl.
 *
 * It has two phases, with a barrier between them. First the warps multiply, and leave their sums in
 * the slice's scratch memory as [splits, rows, columns]. Then each work-item takes single values
 * through the epilogue. That keeps the code small, and spreads it over the whole group.
 *
 * A layer with few units would leave most warps idle, so its K is cut into splits, which the second
 * phase adds up. Splits decide the order of additions, and so the results' last bits. They depend
 * on the layer alone, so that the rows of a slice can be chosen freely. If the scratch memory
 * cannot hold all the rows, the two phases are repeated for each band of rows. */
#ifndef GPU_SLICE_PRODUCT_CL
#define GPU_SLICE_PRODUCT_CL

#include "gpu/slice.cl"
#include "gpu/warp_product.cl"

enum { WARPS = GROUP / WARP };

typedef struct {
    uint columns; /* padded to a multiple of 4. It is 0 for a row operation */
    uint depth, splits;
    uint first, rows; /* the current band */
    uint most_rows;   /* in a band */
} Band;

/* The first band. A row operation has just one, with all the rows. */
INLINE Band first_band(const Slice *s, global const Operation *op, const int kind) {
    const uint units = kind == FORWARD ? op->outputs : op->first.trained;
    Band band = {op->product ? round_up(units, 4) : 0,
                 round_up(kind == FORWARD ? op->inputs : op->outputs, 4),
                 1,
                 0,
                 4 * s->quads,
                 4 * s->quads};
    if (SHARES_ROWS && band.columns > 0) {
        band.splits = clamp(WARPS / divide_up(band.columns, WARP_COLUMNS), 1U,
                            divide_up(band.depth, STEP_TERMS));
        band.most_rows =
            max(s->model->scratch_size / (band.splits * band.columns * MMA_ROWS), 1U) * MMA_ROWS;
        band.rows = min(band.rows, band.most_rows);
    }
    return band;
}

/* Moves on to the next band, and returns whether there is one. */
INLINE bool next_band(const Slice *s, Band *band) {
    band->first += band->rows;
    band->rows = min(4 * s->quads - band->first, band->most_rows);
    return SHARES_ROWS && band->rows > 0;
}

/* The first phase. */
INLINE void multiply_band(const Slice *s, global const Operation *op, const int kind, Band band) {
    const Product product = {in_slice(s, kind == FORWARD ? op->slice.source : op->slice.deltas, 0) +
                                 band.first,
                             0,
                             s->pitch,
                             tensor_in(s, op, DENSE_WEIGHT),
                             as_stride(padded(op->inputs)),
                             band.rows,
                             band.columns,
                             band.depth};
    const uint across = divide_up(band.columns, WARP_COLUMNS);
    const uint tiles = across * divide_up(band.rows, MMA_ROWS);
    for (uint warp = ITEM / WARP; warp < tiles * band.splits; warp += WARPS) {
        const uint split = SHARES_ROWS ? warp / tiles : 0, index = left_over(warp, tiles, split);
        const uint down = index / across;
        const Cell tile = {down * MMA_ROWS, left_over(index, across, down) * WARP_COLUMNS};
        Sums sums;
        multiply_split(kind, &product, tile, split, band.splits, &sums);
#pragma unroll
        for (uint i = 0; i < SUMS; i++) {
            const Cell cell = sum_place(ITEM % WARP, i);
            const uint row = tile.row + cell.row, column = tile.column + cell.column;
            if (WARP == 1 || (row < band.rows && column < band.columns)) {
                *(local float4 *)(scratch_of(s) + (split * band.rows + row) * band.columns +
                                  column) = JOINED(vload4(0, sums.of[i]));
            }
        }
    }
}

/* For the second phase: the band's value number `i`, counted row by row. */
INLINE float sum_of_splits(const Slice *s, Band band, uint i) {
    local const float *partial = scratch_of(s) + i;
    float sum = partial[0];
    for (uint split = 1; split < band.splits; split++) {
        sum += partial[split * band.rows * band.columns];
    }
    return sum;
}

#endif
