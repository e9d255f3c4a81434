/* The backward pass of a slice of rows, in local memory; see gpu/slice.cl. Networks that are too
 * wide for local memory use gpu/wide.cl and gpu/matmul.cl instead.
 *
 * Local memory is scarce, so an operation's deltas overwrite its values wherever the buffer planner
 * finds that the values are no longer needed. */
#ifndef GPU_BACKWARD_CL
#define GPU_BACKWARD_CL

#include "gpu/slice_product.cl"

#include "gpu/row_backward.cl"

/* Takes a band of a product's deltas times Wᵀ back through the epilogue of the operation that feeds
 * it, which gives that operation's deltas. */
INLINE void finish_band(const Context *c, const Pass *pass, const Slice *s,
                        global const Input *input, Band band) {
    global const Operation *below = c->operations + input->writer;
    const Epilogue epilogue = epilogue_of(c, pass, input->writer);
    for (uint i = ITEM; i < band.rows * band.columns; i += GROUP) {
        const uint down = i / band.columns, unit = left_over(i, band.columns, down);
        const uint row = band.first + down;
        local float *delta = in_slice(s, below->slice.deltas, unit) + row;
        const float share = epilogue_backward(epilogue, in_slice(s, below->slice.kept, unit)[row],
                                              sum_of_splits(s, band, i),
                                              dropout_index(pass, below->outputs, row, unit));
        *delta = unit >= input->trained              ? 0
                 : BUILT(PART_GRAPHS) && input->adds ? *delta + share
                                                     : share;
    }
}

/* Uses the deltas of operation `nth` to compute the deltas of the operations that feed it. That may
 * overwrite its inputs, but only after a barrier, so the caller may read them right up to the call.
 * The scratch memory is overwritten at once. */
INLINE void backward(const Context *c, const Pass *pass, const Slice *s, uint nth) {
    global const Operation *op = c->operations + nth;
    Band band = first_band(s, op, BACKWARD);
    do {
        multiply_band(s, op, BACKWARD, band);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (op->product) {
            finish_band(c, pass, s, &op->first, band);
        } else if (BUILT(PART_GRAPHS)) {
            const Operands on = operands_in(s, op);
            for (uint first = 0; first < MOST_SLICE_ROWS; first += GROUP) {
                const uint i = first + ITEM;
                if (i < 4 * s->quads * lanes_in(s)) {
                    row_backward(&on, c, pass, s->memory, lane_at(s, i));
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (next_band(s, &band));
}

#endif
