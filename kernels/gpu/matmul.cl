/* The three products of a wide dense layer in the gpu family. The host builds this once for each
 * tile. A work-group with nothing to do multiplies matrices of no rows. */
#include "gpu/task.cl"
#include "gpu/tile.cl"
#include "shared/epilogue.cl"

INLINE Matrix activations(const Context *c, uint offset, uint rows, uint units) {
    const Matrix matrix = {c->work + offset, c->model.capacity, rows, padded(units)};
    return matrix;
}

INLINE Matrix weights_of(const Context *c, global const Operation *op) {
    const Matrix matrix = {c->weights + op->tensors[DENSE_WEIGHT].first, padded(op->inputs),
                           op->inputs, padded(op->outputs)};
    return matrix;
}

/* Places the block as one task of a product with `splits` tasks a tile, and gives its split. */
INLINE uint place(Block *block, uint task, uint columns, uint splits) {
    const uint tile = task / splits, across = divide_up(padded(columns), TILE_COLUMNS);
    const uint down = tile / across;
    block->row = down * TILE_ROWS;
    block->column = left_over(tile, across, down) * TILE_COLUMNS;
    return left_over(task, splits, tile);
}

/* One split's length along K. It is a whole number of steps for every tile. */
INLINE uint share_of(uint depth, uint splits) {
    return round_up(divide_up(depth, splits), PANEL);
}

/* The epilogues are not inlined: a work-item has up to 16 runs, and each would copy every
 * activation. Both leave 0 in the padding, which the next matmul reads. They take a Unit's fields
 * as vectors, because a struct would go through memory. */
INLINE Epilogue epilogue_from(uint4 integers, float2 factors) {
    const Epilogue epilogue = {integers.x, integers.y != 0, integers.y,
                               integers.z, factors.x,       factors.y};
    return epilogue;
}

OUTLINE void finish_forward(uint4 integers, float2 factors, float4 z, uint index, uint units_left,
                            global float4 *values, global float4 *kept) {
    const Epilogue epilogue = epilogue_from(integers, factors);
    const Activated x = epilogue_forward(epilogue, z.x, index),
                    y = epilogue_forward(epilogue, z.y, index + 1);
    const Activated v = epilogue_forward(epilogue, z.z, index + 2),
                    w = epilogue_forward(epilogue, z.w, index + 3);
    if (kept != values) {
        *kept = JOINED((float4)(x.slope, y.slope, v.slope, w.slope));
    }
    *values = (int4)(0, 1, 2, 3) < (int)units_left ? (float4)(x.value, y.value, v.value, w.value)
                                                   : (float4)0.0f;
}

OUTLINE float4 finish_backward(uint4 integers, float2 factors, float4 kept, float4 sum,
                               uint index) {
    const Epilogue epilogue = epilogue_from(integers, factors);
    return (float4)(epilogue_backward(epilogue, kept.x, sum.x, index),
                    epilogue_backward(epilogue, kept.y, sum.y, index + 1),
                    epilogue_backward(epilogue, kept.z, sum.z, index + 2),
                    epilogue_backward(epilogue, kept.w, sum.w, index + 3));
}

/* Stores `rows` rows of the block as an operation's values. Each split of K has a matrix of its
 * own, and the first adds the biases. Backward, stores them as its deltas, or `adds` to those. */
INLINE void finish(const Context *c, const Pass *pass, uint nth, const Block *block, uint rows,
                   uint split, const bool forward, bool adds) {
    const Matrices m = c->operations[nth].work;
    const uint outputs = c->operations[nth].outputs,
               biases = c->operations[nth].tensors[DENSE_BIAS].first;
    const Epilogue epilogue = epilogue_of(c, pass, nth);
    const uint4 integers = (uint4)(epilogue.activation, epilogue.drop_below, epilogue.key, 0);
    const float2 factors = (float2)(epilogue.keep, epilogue.boost);
#pragma unroll
    for (int run = 0; run < RUNS; run++) {
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) {
            const uint row = row_of(block, r), column = column_of(block, run);
            if (row < rows && column < padded(c->operations[nth].trained)) {
                const uint index = (pass->position + row) * outputs + column;
                global float *at =
                    in_work(c, split * c->model.capacity * padded(outputs), row, column);
                global float4 *kept = (global float4 *)(at + m.kept);
                if (forward) {
                    const float4 bias = *(global const float4 *)(c->weights + biases + column);
                    finish_forward(integers, factors,
                                   block->sums[r][run] + (split ? (float4)0.0f : bias), index,
                                   outputs - column, (global float4 *)(at + m.values), kept);
                } else {
                    global float4 *deltas = (global float4 *)(at + m.deltas);
                    const float4 share =
                        finish_backward(integers, factors, *kept, block->sums[r][run], index);
                    *deltas = adds ? *deltas + share : share;
                }
            }
        }
    }
}

/* values[rows, outputs] = unit(source[rows, inputs] W + b). A narrow last layer would fill few
 * tiles, so its K is split. */
kernel GROUP_SIZE(ITEMS) void forward(BUFFERS, LaunchConstants constants) {
    local float4 memory[TILE_MEMORY];
    TASK;
    const uint nth = min(constants.dispatch.operation, pass.operations - 1);
    global const Operation *op = c.operations + nth;
    const uint splits = nth + 1 == c.model.operations ? c.model.output_splits : 1;
    Block block;
    const uint split = place(&block, task, op->outputs, splits);
    const bool idle = nth != constants.dispatch.operation || !op->product ||
                      op->first.element != PERCL_FLOATS || block.row >= pass.rows;
    const uint rows = idle ? 0 : pass.rows, share = share_of(op->inputs, splits);
    Matrix w = weights_of(&c, op);
    w.rows = idle ? 0 : w.rows;
    multiply(activations(&c, op->work.source, rows, op->inputs), true, w, false, split * share,
             min((split + 1) * share, w.rows), memory, &block);
    finish(&c, &pass, nth, &block, rows, split, true, false);
}

/* The deltas of the operation below = (these deltas times Wᵀ) times the derivative of that one's
 * activation. */
kernel GROUP_SIZE(ITEMS) void backward(BUFFERS, LaunchConstants constants) {
    local float4 memory[TILE_MEMORY];
    TASK;
    const uint nth = min(constants.dispatch.operation, pass.operations - 1);
    global const Operation *op = c.operations + nth;
    Block block;
    place(&block, task, max(op->first.trained, 1U), 1);
    const bool idle = nth != constants.dispatch.operation || !op->product ||
                      op->first.trained == 0 || block.row >= pass.rows;
    const uint rows = idle ? 0 : pass.rows;
    Matrix w = weights_of(&c, op);
    w.rows = idle ? 0 : w.rows;
    multiply(activations(&c, op->work.deltas, rows, op->outputs), true, w, true, 0,
             idle ? 0 : op->outputs, memory, &block);
    finish(&c, &pass, op->first.writer, &block, rows, 0, false, op->first.adds);
}

INLINE uint gradient_tasks(global const Operation *op) {
    return divide_up(padded(op->inputs), TILE_ROWS) * divide_up(padded(op->outputs), TILE_COLUMNS) *
           op->splits;
}

/* partials[split][inputs, outputs] = sourceᵀ deltas over the split's rows, for every dense layer.
 * The result is small and K is long, so splitting K is what fills the device. */
kernel GROUP_SIZE(ITEMS) void weight_gradient(BUFFERS, LaunchConstants constants) {
    local float4 memory[TILE_MEMORY];
    TASK;
    uint nth = 0, own = task;
    for (; nth + 1 < pass.operations && own >= gradient_tasks(c.operations + nth); nth++) {
        own -= gradient_tasks(c.operations + nth);
    }
    global const Operation *op = c.operations + nth;
    const bool idle = own >= gradient_tasks(op) || pass.rows == 0;
    const uint inputs = idle ? 0 : padded(op->inputs), outputs = padded(op->outputs);
    Block block;
    const uint split = place(&block, own, outputs, op->splits);
    const uint share = share_of(pass.rows, op->splits);
    const uint end = idle ? 0 : min((split + 1) * share, pass.rows);
    multiply(activations(&c, op->work.source, end, inputs), false,
             activations(&c, op->work.deltas, end, outputs), false, split * share, end, memory,
             &block);

    global float *partial = c.work + op->partials + split * inputs * outputs;
#pragma unroll
    for (int run = 0; run < RUNS; run++) {
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) {
            const uint row = row_of(&block, r), column = column_of(&block, run);
            if (row < inputs && column < outputs) {
                *(global float4 *)(partial + panel_index(inputs, row, column)) = block.sums[r][run];
            }
        }
    }
}
