/* The forward pass of a slice of rows, in local memory; see gpu/slice.cl. Networks that are too
 * wide for local memory use gpu/wide.cl and gpu/matmul.cl instead. */
#ifndef GPU_FORWARD_CL
#define GPU_FORWARD_CL

#include "gpu/slice.cl"

/* Copies the slice's rows from the features to local memory, with zeros in the padding. */
INLINE void gather(const Context *c, const Pass *pass, Slice s) {
    const Context fresh = reload_model(c, s);
    const uint inputs = c->operations[0].inputs, rows = 4 * s.quads;
    const uint sharers = lanes_in(s);
    for (uint i = ITEM; i < rows * sharers; i += GROUP) {
        const uint row = i / sharers;
        global const float *from =
            c->features +
            (size_t)source_rows(&fresh.model, pass, min(row, pass->rows - 1)) * inputs;
        for (uint k = left_over(i, sharers, row); k < round_up(inputs, 4); k += sharers) {
            in_slice(s, c->operations[0].slice.source, k)[row] =
                k < inputs && row < pass->rows ? from[k] : 0;
        }
    }
}

/* Writes z = source W + b to the operation's values. A work-item owns 4 rows by 4 outputs. */
INLINE void dense_forward(Slice s, global const Operation *op) {
    const uint inputs = op->inputs, blocks = divide_up(op->outputs, 4) * s.quads;
    for (uint i = ITEM; i < blocks; i += GROUP) {
        const uint block = i / s.quads, quad = left_over(i, s.quads, block), output = 4 * block;
        WEIGHT_SPACE const float4 *w = four_weights(s, op, 0, output);
        local const float4 *x = (local const float4 *)in_slice(s, op->slice.source, 0) + quad;
        const float4 b = *(WEIGHT_SPACE const float4 *)(s.parameters + output +
                                                        (op->tensors[DENSE_BIAS].first - s.first));
        float4 z0 = b.x, z1 = b.y, z2 = b.z, z3 = b.w;
#pragma unroll 4
        for (uint k = 0; k < inputs; k++, w += PANEL / 4, x += s.pitch / 4) {
            const float4 rows = *x, weights = *w;
            z0 += rows * weights.x;
            z1 += rows * weights.y;
            z2 += rows * weights.z;
            z3 += rows * weights.w;
        }
        local float4 *z = (local float4 *)in_slice(s, op->slice.values, output) + quad;
        z[0] = z0;
        z[s.pitch / 4] = z1;
        z[2 * (s.pitch / 4)] = z2;
        z[3 * (s.pitch / 4)] = z3;
    }
}

/* Applies an operation's epilogue to its z, in place. */
INLINE void activate_values(const Context *c, const Pass *pass, Slice s, uint nth) {
    global const Operation *op = c->operations + nth;
    const Context fresh = reload_model(c, s);
    const Epilogue epilogue = epilogue_of(&fresh, pass, nth);
    const uint rows = 4 * s.quads, units = has_epilogue(op) ? op->outputs : 0;
    for (uint i = ITEM; i < units * rows; i += GROUP) {
        const uint output = i / rows, row = left_over(i, rows, output);
        local float *value = in_slice(s, op->slice.values, output) + row;
        const Activated h =
            epilogue_forward(epilogue, *value, dropout_index(pass, units, row, output));
        /* If the activation does not keep its slope, `kept` is the same matrix as `values`, and the
         * next line overwrites this. */
        in_slice(s, op->slice.kept, output)[row] = h.slope;
        *value = h.value;
    }
}

INLINE void forward(const Context *c, const Pass *pass, Slice s) {
    gather(c, pass, s);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint nth = 0; nth < pass->operations; nth++) {
        global const Operation *op = c->operations + nth;
        if (op->product) {
            dense_forward(s, op);
        } else {
            /* The constant bound saves registers, as run_pass in gpu/fused.cl explains. */
            for (uint first = 0; first < MOST_SLICE_ROWS; first += GROUP) {
                const uint i = first + ITEM;
                if (i < 4 * s.quads * lanes_in(s)) {
                    operation_forward(operands_in(s, op), c, s.memory, lane_at(s, i));
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        activate_values(c, pass, s, nth);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/* Ends one row's forward pass. With PASS_RESULTS, it copies the outputs to where the host reads
 * them. Otherwise it overwrites z with the deltas, and returns the row's loss and whether it is
 * right. A row of padding gets deltas of 0. */
INLINE float2 finish_row(const Context *c, const Pass *pass, Slice s, uint row) {
    global const Operation *op = c->operations + pass->operations - 1;
    const uint outputs = op->outputs;
    local float *z = in_slice(s, op->slice.values, 0) + row;
    if (row < pass->rows && !(pass->flags & PASS_RESULTS)) {
        const Context fresh = reload_model(c, s);
        return score_row(&fresh, pass, row, z, s.memory + fresh.model.slice_targets + row, outputs,
                         s.pitch);
    }
    for (uint o = 0; o < outputs; o++) {
        if (row < pass->rows) {
            c->results[pass->results + (pass->position + row) * outputs + o] = z[o * s.pitch];
        }
        z[o * s.pitch] = 0;
    }
    return (float2)0.0f;
}

#endif
