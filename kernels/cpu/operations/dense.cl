/* The dense layer on a CPU. Its three products all use cpu/matmul.cl:
 *
 *   forward   z[rows, outputs]  = x[rows, inputs] W[inputs, outputs] + b
 *   backward  dx[rows, inputs]  = deltas[rows, outputs] Wᵀ
 *   update    dW[inputs, outputs] = xᵀ deltas
 *
 * A vector holds neighbouring units of one row. Rows are independent in the first two products, so
 * a work-item owns a range of rows, and works through one panel of weights at a time while that is
 * in its cache. The third sums over all rows, so there a work-item owns blocks of weights. */
#ifndef CPU_DENSE_CL
#define CPU_DENSE_CL

#include "cpu/optimizer.cl"
#include "cpu/packing.cl"
#include "shared/table.cl"

/* A strip is the rows that are multiplied before their epilogue runs. Its height is a multiple of
 * TALL and of SHORT, and small enough for its sums to stay in the L1 cache. */
enum { STRIP = 48 };

/* How many of a panel's vectors hold real units, and not just padding. */
INLINE uint vectors_in(uint units, uint panel) {
    return min(divide_up(units - panel * PANEL, WIDTH), (uint)VECTORS);
}

/* What the epilogue needs for one column of vectors in a strip. In each of the arrays, one row is
 * VECTORS elements after the last. */
typedef struct {
    const vec *sums;
    global vec *values, *deltas, *kept;
    bool keeps_slope;
    bool adds; /* going backward, add to the existing deltas and do not replace them */
    long rows;
    uvec index; /* dropout's indices for the first row; they grow by `width` with each row */
    uint width;
} Strip;

INLINE Strip strip_of(const Context *c, const Pass *pass, Operation op, const vec *sums, uint row,
                      uint rows, uint column) {
    const Strip strip = {sums,
                         (global vec *)in_work(c, op.work.values, row, column),
                         (global vec *)in_work(c, op.work.deltas, row, column),
                         (global vec *)in_work(c, op.work.kept, row, column),
                         op.work.kept != op.work.values,
                         false,
                         rows,
                         dropout_index(pass, op.outputs, row, column),
                         op.outputs};
    return strip;
}

INLINE void finish_rows(Epilogue epilogue, const bool forward, Strip s, vec bias) {
    for (long i = 0; i < s.rows * VECTORS; i += VECTORS, s.index += s.width) {
        if (forward) {
            const Activated h = epilogue_forward(epilogue, s.sums[i] + bias, s.index);
            s.values[i] = h.value;
            if (KEEPS_SLOPE(epilogue) && s.keeps_slope) {
                s.kept[i] = h.slope;
            }
        } else {
            const vec delta = epilogue_backward(epilogue, s.kept[i], s.sums[i], s.index);
            s.deltas[i] = s.adds ? s.deltas[i] + delta : delta;
        }
    }
}

/* Runs the epilogue on a strip. Each common case passes constants, so that the compiler makes a
 * copy of the loop for it with no branch inside. */
INLINE void finish(Epilogue epilogue, const bool forward, Strip strip, vec bias) {
    if (!epilogue.drops && epilogue.activation == PERCL_TANH) {
        finish_rows(without_dropout(PERCL_TANH), forward, strip, bias);
    } else if (!epilogue.drops && epilogue.activation == PERCL_RELU) {
        finish_rows(without_dropout(PERCL_RELU), forward, strip, bias);
    } else if (epilogue.activation == PERCL_RELU) {
        epilogue.activation = PERCL_RELU;
        epilogue.drops = true;
        finish_rows(epilogue, forward, strip, bias);
    } else if (epilogue.activation == PERCL_LINEAR && !epilogue.drops) {
        finish_rows(without_dropout(PERCL_LINEAR), forward, strip, bias);
    } else {
        finish_rows(epilogue, forward, strip, bias);
    }
}

OUTLINE void multiply_sparse(const Context *c, uint nth, uint row, uint rows, uint column,
                             uint vectors, vec *z) {
    for (uint r = 0; r < rows; r++) {
        for (uint v = 0; v < vectors; v++) {
            z[r * VECTORS + v] = sparse_sum(c, c->operations + nth, row + r, column + v * WIDTH);
        }
    }
}

/* Whether a layer's weights are worth prefetching. A smaller layer's stay in the core's cache. */
INLINE bool is_large(Operation op) {
    return !IS_SPARSE(op) && op.tensors[DENSE_WEIGHT].count >= 1 << 15;
}

/* Plans to prefetch the next panel of weights while the rows are multiplied by the current one. */
INLINE Prefetch next_panel(global const float *const *panel, bool wanted, uint depth, Range rows) {
    return prefetch_of(panel, wanted, depth * PANEL, runs_in(rows.end - rows.first, depth));
}

/* values = epilogue(source W + b), for a range of rows and a range of output panels. */
OUTLINE void dense_forward(const Context *c, const Pass *pass, uint nth, Range range,
                           Range panels) {
    const Operation op = c->operations[nth];
    const Epilogue epilogue = epilogue_of(c, pass, nth);
    const Operand source = over_columns(c, op.work.source, op.work.packed_source, op.inputs);
    const uint depth = words_in(op.inputs), height = padded(op.inputs) / TERMS;
    vec z[STRIP * VECTORS];
    for (uint panel = panels.first; panel < panels.end; panel++) {
        const uint column = panel * PANEL, vectors = vectors_in(op.outputs, panel);
        global const float *weights = c->weights + op.multiplied + column * height;
        global const vec *biases =
            (global const vec *)(c->weights + op.tensors[DENSE_BIAS].first + column);
        global const float *next = weights + PANEL * height;
        Prefetch upcoming = next_panel(&next, is_large(op) && panel + 1 < panels.end, depth, range);
        for (uint row = range.first; row < range.end; row += STRIP) {
            const uint rows = min(range.end - row, (uint)STRIP);
            if (IS_SPARSE(op)) {
                multiply_sparse(c, nth, row, rows, column, vectors, z);
            } else {
                multiply_rows(rows, vectors, word_at(source, row, 0), source.height, weights, depth,
                              z, &upcoming);
            }
            for (uint v = 0; v < vectors; v++) {
                finish(epilogue, true, strip_of(c, pass, op, z + v, row, rows, column + v * WIDTH),
                       biases[v]);
            }
        }
    }
}

/* Computes the deltas of `below`, the operation that feeds this one, for a range of its panels.
 * They are this operation's deltas times Wᵀ, times the derivative of below's epilogue. The product
 * uses the forward pass's matmul, on a transposed copy of W. */
OUTLINE void dense_backward(const Context *c, const Pass *pass, uint nth, Range range,
                            Range panels) {
    const Operation op = c->operations[nth], below = c->operations[op.first.writer];
    const Epilogue epilogue = epilogue_of(c, pass, op.first.writer);
    const Operand deltas = over_columns(c, op.work.deltas, op.work.packed_deltas, op.outputs);
    const uint depth = words_in(op.outputs), height = padded(op.outputs) / TERMS;
    vec sums[STRIP * VECTORS];
    for (uint panel = panels.first; panel < panels.end; panel++) {
        const uint column = panel * PANEL, vectors = vectors_in(below.trained, panel);
        global const float *transposed = c->weights + op.transposed + column * height;
        global const float *next = transposed + PANEL * height;
        Prefetch upcoming = next_panel(&next, is_large(op) && panel + 1 < panels.end, depth, range);
        for (uint row = range.first; row < range.end; row += STRIP) {
            const uint rows = min(range.end - row, (uint)STRIP);
            multiply_rows(rows, vectors, word_at(deltas, row, 0), deltas.height, transposed, depth,
                          sums, &upcoming);
            for (uint v = 0; v < vectors; v++) {
                Strip strip = strip_of(c, pass, below, sums + v, row, rows, column + v * WIDTH);
                strip.adds = BUILT(PART_GRAPHS) && op.first.adds;
                finish(epilogue, false, strip, (vec)0.0f);
            }
        }
    }
}

/* Sums a panel's columns over its rows, which gives the biases' gradient. Even and odd rows have
 * separate sums, so that the processor can overlap the additions. */
INLINE void sum_rows(global const vec *panel, long rows, uint vectors, vec *sums) {
    for (uint v = 0; v < vectors; v++) {
        vec even = 0.0f, odd = rows % 2 ? panel[(rows - 1) * VECTORS + v] : (vec)0.0f;
        for (long row = 0; row + 1 < rows; row += 2) {
            even += panel[row * VECTORS + v];
            odd += panel[(row + 1) * VECTORS + v];
        }
        sums[v] = even + odd;
    }
}

/* The update of a layer that reads sparse rows. Each task owns the weights of an equal share of the
 * inputs, and task 0 also owns the biases. */
OUTLINE void update_sparse(const Context *c, const Pass *pass, const Update *u, uint nth,
                           ulong task, ulong tasks) {
    global const Operation *op = c->operations + nth;
    const Tensor bias = op->tensors[DENSE_BIAS];
    for (uint output = 0; output < op->outputs; output += WIDTH) {
        const Share share = {output, op->inputs * task / tasks, op->inputs * (task + 1) / tasks, 1};
        table_update(c, *u, op, pass->rows, share);
        if (task == 0) {
            vec sum;
            sum_rows((global const vec *)in_work(c, op->work.deltas, 0, output), pass->rows, 1,
                     &sum);
            apply_or_store_block(c, u, bias, bias.first + output, &sum, 1, 1);
        }
    }
}

/* One PANEL x PANEL block of a layer's weights, which starts at that input and that output. */
typedef struct {
    uint input, output;
    uint at; /* its offset among the parameters */
    /* Its copies. The first is the block itself in float32. The second is NULL if the backward pass
     * does not use these weights. */
    global float *multiplied, *transposed;
} Block;

INLINE uint blocks_in(global const Operation *op) {
    return panels_of(op->inputs) * panels_of(op->outputs);
}

INLINE Block block_of(const Context *c, global const Operation *op, uint index) {
    Block block;
    block.input = index % panels_of(op->inputs) * PANEL;
    block.output = index / panels_of(op->inputs) * PANEL;
    block.at = op->tensors[DENSE_WEIGHT].first + index * PANEL * PANEL;
    block.multiplied = c->weights + op->multiplied + index * (PANEL * PANEL / TERMS);
    const uint across = panel_index(padded(op->outputs), block.output, block.input) / TERMS;
    const bool goes_back = op->transposed && block.input < op->first.trained;
    block.transposed = goes_back ? c->weights + op->transposed + across : 0;
    return block;
}

/* Brings a block's copies up to date with its weights. */
OUTLINE void copy_block(const Context *c, global const Operation *op, const Block *block) {
    global const vec *weights = (global const vec *)(c->weights + block->at);
    global vec *transposed = (global vec *)block->transposed;
    if (TERMS == 2) {
        pack_weights(weights, (global vec *)block->multiplied);
        if (transposed) {
            transpose_packed((global const vec *)block->multiplied, transposed);
        }
        return;
    }
    for (uint i = 0; transposed && i < vectors_in(op->inputs, block->input / PANEL); i++) {
        for (uint o = 0; o < vectors_in(op->outputs, block->output / PANEL); o++) {
            transpose(weights + i * WIDTH * VECTORS + o, VECTORS,
                      transposed + o * WIDTH * VECTORS + i, VECTORS);
        }
    }
}

/* Makes all the copies of a model's weights, after the host has written them. */
OUTLINE void copy_weights(const Context *c) {
    for (global const Operation *op = c->operations; op < c->operations + c->model->operations;
         op++) {
        for (uint index = 0; op->product && !IS_SPARSE(*op) && index < blocks_in(op); index++) {
            const Block block = block_of(c, op, index);
            copy_block(c, op, &block);
        }
    }
}

/* Computes the gradient of one block of weights. While that is still in the cache, it is applied or
 * stored, and the block's copies are refreshed. The first block of each output panel also updates
 * that panel's biases. */
OUTLINE void update_block(const Context *c, const Pass *pass, const Update *u, uint nth,
                          uint index) {
    const Operation op = c->operations[nth];
    const Block block = block_of(c, c->operations + nth, index);
    const uint inputs = min(op.inputs - block.input, (uint)PANEL);
    const uint vectors = vectors_in(op.outputs, block.output / PANEL);
    const uint depth = divide_up(pass->rows, TERMS);
    const Operand source = over_rows(c, op.work.source, op.work.packed_source);
    const Operand deltas = over_rows(c, op.work.deltas, op.work.packed_deltas);

    vec gradient[(PANEL + SHORT) * VECTORS];
    /* A prefetch's spans have one length. That is the transposed copy's, so in bfloat16 each of the
     * other arrays takes two spans. */
    const uint length = inputs * PANEL / TERMS;
    global const float *written[3 * TERMS + 1];
#pragma unroll
    for (int t = 0; t < TERMS; t++) {
        written[t] = c->weights + block.at + t * length;
        written[TERMS + t] = c->moment1 + block.at + t * length;
        written[2 * TERMS + t] = c->moment2 + block.at + t * length;
    }
    written[3 * TERMS] = block.transposed;
    const uint spans = !is_large(op)                ? 0
                       : u->optimizer == PERCL_ADAM ? 3 * TERMS + (block.transposed != 0)
                                                    : TERMS;
    Prefetch upcoming = prefetch_of(written, spans, length, runs_in(inputs, depth));
    multiply_columns(inputs, vectors, word_at(source, 0, block.input),
                     word_at(deltas, 0, block.output), depth, gradient, &upcoming);
    apply_or_store_block(c, u, op.tensors[DENSE_WEIGHT], block.at, gradient, inputs * VECTORS,
                         VECTORS / vectors);
    if ((pass->flags & PASS_APPLY) && (TERMS == 2 || block.transposed)) {
        copy_block(c, c->operations + nth, &block);
    }
    if (block.input == 0) {
        sum_rows((global const vec *)in_work(c, op.work.deltas, 0, block.output), pass->rows,
                 vectors, gradient);
        const Tensor bias = op.tensors[DENSE_BIAS];
        apply_or_store_block(c, u, bias, bias.first + block.output, gradient, vectors, 1);
    }
}

INLINE void dense_update(const Context *c, const Pass *pass, const Update *u, uint nth, ulong task,
                         ulong tasks) {
    global const Operation *op = c->operations + nth;
    if (IS_SPARSE(*op)) {
        update_sparse(c, pass, u, nth, task, tasks);
        return;
    }
    const Range blocks = part_of_count(blocks_in(op), task, tasks);
    for (uint block = blocks.first; block < blocks.end; block++) {
        update_block(c, pass, u, nth, block);
    }
}

#endif
