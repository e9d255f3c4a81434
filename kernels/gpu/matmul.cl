/* The three products of a wide dense layer in the gpu family: forward, backward and the weight
 * gradient. A work-group owns one tile of the result; see gpu/tile.cl. The host builds this file
 * once for each shape of tile.
 *
 * A result with few tiles would leave most of the device idle. Its sums over K are then cut into
 * splits, and each split of a tile gets a work-group. A work-group with nothing to do multiplies
 * matrices with no rows, so that it still reaches every barrier. */
#include "gpu/task.cl"
#include "gpu/tile.cl"
#include "shared/epilogue.cl"

INLINE Matrix activations(const Context *c, uint offset, uint rows, uint units) {
    const Matrix matrix = {c->work + offset, c->model->capacity, rows, padded(units)};
    return matrix;
}

INLINE Matrix weights_of(const Context *c, global const Operation *op) {
    const Matrix matrix = {c->weights + op->tensors[DENSE_WEIGHT].first, padded(op->inputs),
                           op->inputs, padded(op->outputs)};
    return matrix;
}

/* Finds which tile and which split of K a task stands for. It sets the block's position to the
 * tile's, and returns the split. */
INLINE uint place(Block *block, uint task, uint columns, uint splits) {
    const uint tile = task / splits, across = divide_up(padded(columns), TILE_COLUMNS);
    const uint down = tile / across;
    block->row = down * TILE_ROWS;
    block->column = left_over(tile, across, down) * TILE_COLUMNS;
    return left_over(task, splits, tile);
}

/* How many terms of K each split sums. It is a multiple of PANEL words, and so of every tile's
 * DEPTH. */
INLINE uint share_of(uint depth, uint splits) {
    return round_up(divide_up(depth, splits), PANEL * TERMS);
}

/* These two apply the epilogue to a run of four values. Both leave 0 in the padding, which the next
 * matmul reads. */
INLINE void finish_forward(Epilogue epilogue, float4 z, uint index, uint units_left,
                           global float4 *values, global float4 *kept) {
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

INLINE float4 finish_backward(Epilogue epilogue, float4 kept, float4 sum, uint index) {
    return JOINED((float4)(epilogue_backward(epilogue, kept.x, sum.x, index),
                           epilogue_backward(epilogue, kept.y, sum.y, index + 1),
                           epilogue_backward(epilogue, kept.z, sum.z, index + 2),
                           epilogue_backward(epilogue, kept.w, sum.w, index + 3)));
}

/* Stores the part of the block that lies within `rows` rows, for operation `nth`. Going forward, it
 * stores the values: each split of K writes a matrix of its own, and split 0 adds the biases. Going
 * backward, it stores the deltas, or with `adds` adds to them. */
INLINE void finish(const Context *c, const Pass *pass, uint nth, Epilogue epilogue, Block *block,
                   uint rows, uint split, const bool forward, bool adds) {
    const Matrices m = c->operations[nth].work;
    const uint outputs = c->operations[nth].outputs, trained = c->operations[nth].trained;
    const uint biases = c->operations[nth].tensors[DENSE_BIAS].first;
    /* A work-item has up to 16 runs. Unrolled in full, each would get a copy of every activation's
     * code. */
#pragma unroll 1
    for (int run = 0; run < RUNS; run++, advance_runs(block)) {
        const Cell cell = place_of_run(block, run);
        if (cell.row < rows && cell.column < padded(trained)) {
            const uint index = dropout_index(pass, outputs, cell.row, cell.column);
            global float *at =
                in_work(c, split * c->model->capacity * padded(outputs), cell.row, cell.column);
            global float4 *kept = (global float4 *)(at + m.kept);
            const float4 sums = sums_of_run(block, 0);
            if (forward) {
                const float4 bias = *(global const float4 *)(c->weights + biases + cell.column);
                finish_forward(epilogue, sums + (split ? (float4)0.0f : bias), index,
                               outputs - cell.column, (global float4 *)(at + m.values), kept);
            } else {
                global float4 *deltas = (global float4 *)(at + m.deltas);
                const float4 share = finish_backward(epilogue, *kept, sums, index);
                *deltas = adds ? *deltas + share : share;
            }
        }
    }
}

/* values[rows, outputs] = epilogue(source[rows, inputs] W + b). Only a narrow last layer has its K
 * split. It has no epilogue, so output_of in gpu/wide.cl can add the splits up later. */
kernel GROUP_OF_WARPS(ITEMS) void forward(BUFFERS, LaunchConstants constants) {
    local uint4 memory[TILE_MEMORY];
    TASK;
    const uint nth = min(constants.dispatch.operation, pass.operations - 1);
    global const Operation *op = c.operations + nth;
    const uint splits = nth + 1 == c.model->operations ? c.model->output_splits : 1;
    Block block;
    const uint split = place(&block, task, op->outputs, splits);
    const bool idle = nth != constants.dispatch.operation || !op->product ||
                      op->first.element != PERCL_FLOATS || block.row >= pass.rows;
    const uint rows = idle ? 0 : pass.rows, share = share_of(op->inputs, splits);
    Matrix w = weights_of(&c, op);
    w.rows = idle ? 0 : w.rows;
    multiply(activations(&c, op->work.source, rows, op->inputs), true, w, false, split * share,
             min((split + 1) * share, w.rows), memory, &block);
    finish(&c, &pass, nth, epilogue_of(&c, &pass, nth), &block, rows, split, true, false);
}

/* Computes the deltas of the operation that feeds this one. They are this operation's deltas[rows,
 * outputs] times Wᵀ, times the derivative of that operation's epilogue. */
kernel GROUP_OF_WARPS(ITEMS) void backward(BUFFERS, LaunchConstants constants) {
    local uint4 memory[TILE_MEMORY];
    TASK;
    const uint nth = min(constants.dispatch.operation, pass.operations - 1);
    global const Operation *op = c.operations + nth;
    Block block;
    place(&block, task, max(op->first.trained, 1U), 1);
    /* With `||` the compiler branches here, and then runs out of scalar registers on AMD's GPUs. */
    const uint idle = (nth != constants.dispatch.operation) | !op->product | !op->first.trained |
                      (block.row >= pass.rows);
    const uint rows = idle ? 0 : pass.rows;
    Matrix w = weights_of(&c, op);
    w.rows = idle ? 0 : w.rows;
    /* Found before the product, since it takes fewer registers than what it is found from. */
    const Epilogue epilogue = epilogue_of(&c, &pass, op->first.writer);
    multiply(activations(&c, op->work.deltas, rows, op->outputs), true, w, true, 0,
             idle ? 0 : op->outputs, memory, &block);
    finish(&c, &pass, op->first.writer, epilogue, &block, rows, 0, false, op->first.adds);
}

INLINE uint gradient_tasks(global const Operation *op) {
    return divide_up(padded(op->inputs), TILE_ROWS) * divide_up(padded(op->outputs), TILE_COLUMNS) *
           op->splits;
}

/* partials[split][inputs, outputs] = sourceᵀ deltas, summed over the split's rows. One launch does
 * this for all dense layers, and gpu/update.cl adds the splits up. Here K is the rows, so it is
 * long and the result is small. Splitting K is what keeps the whole device busy. */
kernel GROUP_OF_WARPS(ITEMS) void weight_gradient(BUFFERS, LaunchConstants constants) {
    local uint4 memory[TILE_MEMORY];
    TASK;
    uint nth = 0, own = task;
    for (; nth + 1 < pass.operations && own >= gradient_tasks(c.operations + nth); nth++) {
        own -= gradient_tasks(c.operations + nth);
    }
    global const Operation *op = c.operations + nth;
    const bool idle = own >= gradient_tasks(op) || pass.rows == 0;
    const uint inputs = idle ? 0 : padded(op->inputs), outputs = padded(op->outputs);
    Block block;
    const uint splits = max(op->splits, 1U); /* an idle group's operation may have none */
    const uint split = place(&block, own, outputs, splits), share = share_of(pass.rows, splits);
    const uint end = idle ? 0 : min((split + 1) * share, pass.rows);
    multiply(activations(&c, op->work.source, end, inputs), false,
             activations(&c, op->work.deltas, end, outputs), false, split * share, end, memory,
             &block);

    global float *partial = c.work + op->partials + split * inputs * outputs;
#pragma unroll
    for (int run = 0; run < RUNS; run++) {
        const Cell cell = place_of_run(&block, run);
        if (cell.row < inputs && cell.column < outputs) {
            *(global float4 *)(partial + panel_index(inputs, cell.row, cell.column)) =
                sums_of_run(&block, run);
        }
    }
}
