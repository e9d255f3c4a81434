/* The backward pass of a slice of rows, in local memory; see gpu/slice.cl. Networks that are too
 * wide for local memory use gpu/wide.cl and gpu/matmul.cl instead.
 *
 * Local memory is scarce, so an operation's deltas overwrite its values wherever the buffer planner
 * finds that the values are no longer needed. */
#ifndef GPU_BACKWARD_CL
#define GPU_BACKWARD_CL

#include "gpu/slice.cl"

#include "gpu/row_backward.cl"

/* Writes the derivative of an operation's epilogue to its `slopes` matrix, for its first `units`
 * outputs. */
INLINE void find_slopes(const Context *c, const Pass *pass, Slice s, uint nth, uint units) {
    global const Operation *op = c->operations + nth;
    const Context fresh = reload_model(c, s);
    const Epilogue epilogue = epilogue_of(&fresh, pass, nth);
    const uint rows = 4 * s.quads;
    for (uint i = ITEM; i < round_up(units, 4) * rows; i += GROUP) {
        const uint output = i / rows, row = left_over(i, rows, output);
        const uint index = dropout_index(pass, op->outputs, row, output);
        in_slice(s, op->slice.slopes, output)[row] =
            output < units
                ? epilogue_backward(epilogue, in_slice(s, op->slice.kept, output)[row], 1.0f, index)
                : 0;
    }
}

/* Computes the deltas of `below`, the operation that feeds this one. They are this operation's
 * deltas times Wᵀ, times the slopes that find_slopes wrote. A work-item owns 4 rows by 4 inputs. */
INLINE void dense_backward(Slice s, global const Operation *op, global const Operation *below) {
    const uint outputs = op->outputs, blocks = divide_up(op->first.trained, 4) * s.quads;
    const uint step = s.pitch / 4;
    for (uint i = ITEM; i < blocks; i += GROUP) {
        const uint block = i / s.quads, quad = left_over(i, s.quads, block), input = 4 * block;
        local const float4 *d = (local const float4 *)in_slice(s, op->slice.deltas, 0) + quad;
        float4 sums[4] = {(float4)0.0f, (float4)0.0f, (float4)0.0f, (float4)0.0f};
        for (uint o = 0; o < outputs; o += 4, d += 4 * step) {
            WEIGHT_SPACE const float4 *w = four_weights(s, op, input, o);
            const float4 d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step];
#pragma unroll
            for (int k = 0; k < 4; k++) {
                const float4 weights = w[k * (PANEL / 4)];
                sums[k] += d0 * weights.x;
                sums[k] += d1 * weights.y;
                sums[k] += d2 * weights.z;
                sums[k] += d3 * weights.w;
            }
        }
        local float4 *deltas = (local float4 *)in_slice(s, below->slice.deltas, input) + quad;
        /* Without PART_GRAPHS the network is a plain chain, where the slopes always reuse the delta
         * buffer. One pointer then does for both. */
        local const float4 *slopes =
            BUILT(PART_GRAPHS) ? (local float4 *)in_slice(s, below->slice.slopes, input) + quad
                               : deltas;
        const bool adds = BUILT(PART_GRAPHS) && op->first.adds;
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const float4 share = slopes[k * step] * sums[k];
            deltas[k * step] = adds ? deltas[k * step] + share : share;
        }
    }
}

/* Uses the deltas of operation `nth` to compute the deltas of the operations that feed it. That may
 * overwrite its inputs. It starts with a barrier, so the caller may read them right up to the
 * call. */
INLINE void backward(const Context *c, const Pass *pass, Slice s, uint nth) {
    global const Operation *op = c->operations + nth;
    barrier(CLK_LOCAL_MEM_FENCE);
    find_slopes(c, pass, s, op->first.writer, op->product ? op->first.trained : 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (op->product) {
        dense_backward(s, op, c->operations + op->first.writer);
    } else if (BUILT(PART_GRAPHS)) {
        const Context fresh = reload_model(c, s);
        for (uint first = 0; first < MOST_SLICE_ROWS; first += GROUP) {
            const uint i = first + ITEM;
            if (i < 4 * s.quads * lanes_in(s)) {
                row_backward(operands_in(s, op), &fresh, pass, s.memory, lane_at(s, i));
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

#endif
