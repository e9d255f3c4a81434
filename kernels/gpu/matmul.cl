/* The gpu family's three matmuls, in the panel layout. The host builds this once for each tile.
 *
 * A work-group owns a TILE x TILE block of the result, and walks along K in steps of DEPTH through
 * local memory. A work-item owns OWN x OWN of the block in registers, as runs of four that lie
 * SIDE runs apart, so that neighbours read neighbouring local memory. The next step's operands are
 * fetched into registers while this step's are multiplied. */
#include "shared/layout.cl"
#include "shared/random.cl"

#define SIDE (TILE / OWN)
#define ITEMS (SIDE * SIDE)
#define FETCHES (TILE * DEPTH / 4 / ITEMS)
#define PITCH (TILE / 4 + 1) /* float4s a row of a local tile; the extra one spreads the banks */

/* Reads outside `rows` and `columns` give 0. `columns` is padded. */
typedef struct {
    global const float *values;
    uint height, rows, columns;
} Matrix;

INLINE Matrix activations(const Context *c, uint offset, uint rows, uint units) {
    const Matrix matrix = {c->work + offset, c->model.capacity, rows, padded(units)};
    return matrix;
}

INLINE Matrix weights_of(const Context *c, Layer layer) {
    const Matrix matrix = {c->weights + layer.weights, padded(layer.inputs), layer.inputs,
                           padded(layer.outputs)};
    return matrix;
}

/* The work-item's share of a tile that starts at `first` across K and at `k` along it. */
INLINE void fetch(Matrix m, const bool k_is_column, uint first, uint k, float4 *staged) {
#pragma unroll
    for (int f = 0; f < FETCHES; f++) {
        const uint i = get_local_id(0) + f * ITEMS;
        const uint row = k_is_column ? first + i / (DEPTH / 4) : k + i / (TILE / 4);
        const uint column = k_is_column ? k + i % (DEPTH / 4) * 4 : first + i % (TILE / 4) * 4;
        staged[f] = (float4)0.0f;
        if (row < m.rows && column < m.columns) {
            staged[f] = *(global const float4 *)(m.values + panel_index(m.height, row, column));
        }
    }
}

/* Local tiles are [DEPTH, TILE]. */
INLINE void deposit(const float4 *staged, const bool k_is_column, local float4 *tile) {
#pragma unroll
    for (int f = 0; f < FETCHES; f++) {
        const uint i = get_local_id(0) + f * ITEMS;
        if (k_is_column) {
            local float *to = (local float *)(tile + i % (DEPTH / 4) * 4 * PITCH) + i / (DEPTH / 4);
            to[0] = staged[f].x;
            to[4 * PITCH] = staged[f].y;
            to[8 * PITCH] = staged[f].z;
            to[12 * PITCH] = staged[f].w;
        } else {
            tile[i / (TILE / 4) * PITCH + i % (TILE / 4)] = staged[f];
        }
    }
}

typedef struct {
    uint row, column;            /* of the group's block */
    float4 sums[OWN][OWN / 4];   /* the work-item's part of it */
    float4 column_sums[OWN / 4]; /* of B alone */
} Block;

INLINE void place(Block *block, uint index, uint columns) {
    const uint across = divide_up(columns, TILE), down = index / across;
    block->row = down * TILE;
    block->column = left_over(index, across, down) * TILE;
}

INLINE uint row_of(const Block *block, int r) {
    return block->row + (r / 4 * SIDE + (uint)get_local_id(0) / SIDE) * 4 + r % 4;
}

INLINE uint column_of(const Block *block, int run) {
    return block->column + (run * SIDE + (uint)get_local_id(0) % SIDE) * 4;
}

INLINE void multiply_tiles(local const float4 *a, local const float4 *b, Block *block) {
#pragma unroll 4
    for (int k = 0; k < DEPTH; k++) {
        float4 right[OWN / 4];
#pragma unroll
        for (int run = 0; run < OWN / 4; run++) {
            right[run] = b[k * PITCH + run * SIDE + (uint)get_local_id(0) % SIDE];
            block->column_sums[run] += right[run];
        }
#pragma unroll
        for (int r = 0; r < OWN; r += 4) {
            const float4 left = a[k * PITCH + r / 4 * SIDE + (uint)get_local_id(0) / SIDE];
#pragma unroll
            for (int run = 0; run < OWN / 4; run++) {
                block->sums[r][run] += left.x * right[run];
                block->sums[r + 1][run] += left.y * right[run];
                block->sums[r + 2][run] += left.z * right[run];
                block->sums[r + 3][run] += left.w * right[run];
            }
        }
    }
}

/* Sums over K from `k` to `end`. */
INLINE void multiply(Matrix a, const bool a_k_is_column, Matrix b, const bool b_k_is_column, uint k,
                     uint end, local float4 *a_tile, local float4 *b_tile, Block *block) {
#pragma unroll
    for (int run = 0; run < OWN / 4; run++) {
        block->column_sums[run] = 0.0f;
#pragma unroll
        for (int r = 0; r < OWN; r++) {
            block->sums[r][run] = 0.0f;
        }
    }
    float4 a_next[FETCHES], b_next[FETCHES];
    fetch(a, a_k_is_column, block->row, k, a_next);
    fetch(b, b_k_is_column, block->column, k, b_next);
    do {
        deposit(a_next, a_k_is_column, a_tile);
        deposit(b_next, b_k_is_column, b_tile);
        barrier(CLK_LOCAL_MEM_FENCE);
        k += DEPTH;
        fetch(a, a_k_is_column, block->row, k, a_next);
        fetch(b, b_k_is_column, block->column, k, b_next);
        multiply_tiles(a_tile, b_tile, block);
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (k < end);
}

/* The epilogues are not inlined: a work-item has up to 16 runs, and each would copy every
 * activation. Both leave 0 in the padding, which the next matmul reads. They take a Unit's fields
 * as vectors, because a struct would go through memory. */
INLINE Unit unit_from(uint4 integers, float2 factors) {
    const Unit unit = {integers.x, integers.y, integers.z, factors.x, factors.y};
    return unit;
}

OUTLINE float4 finish_forward(uint4 integers, float2 factors, float4 z, uint index,
                              uint units_left) {
    const Unit unit = unit_from(integers, factors);
    const float4 h =
        (float4)(unit_forward(unit, z.x, index), unit_forward(unit, z.y, index + 1),
                 unit_forward(unit, z.z, index + 2), unit_forward(unit, z.w, index + 3));
    return (int4)(0, 1, 2, 3) < (int)units_left ? h : (float4)0.0f;
}

OUTLINE float4 finish_backward(uint4 integers, float2 factors, float4 h, float4 sum, uint index) {
    const Unit unit = unit_from(integers, factors);
    return (float4)(unit_backward(unit, h.x, sum.x, index),
                    unit_backward(unit, h.y, sum.y, index + 1),
                    unit_backward(unit, h.z, sum.z, index + 2),
                    unit_backward(unit, h.w, sum.w, index + 3));
}

/* Stores the block as the layer's values, or as its deltas. */
INLINE void finish(const Context *c, const Pass *pass, uint l, const Block *block,
                   const bool forward) {
    const Layer layer = c->layers[l];
    const Unit unit = unit_of(&c->model, pass, l);
    const uint4 integers = (uint4)(unit.activation, unit.drop_below, unit.key, 0);
    const float2 factors = (float2)(unit.keep, unit.boost);
#pragma unroll
    for (int run = 0; run < OWN / 4; run++) {
#pragma unroll
        for (int r = 0; r < OWN; r++) {
            const uint row = row_of(block, r), column = column_of(block, run);
            if (row < pass->rows && column < padded(layer.outputs)) {
                const uint index = (pass->position + row) * layer.outputs + column;
                global float *at = c->work + panel_index(c->model.capacity, row, column);
                global float4 *values = (global float4 *)(at + layer.values);
                if (forward) {
                    const float4 bias =
                        *(global const float4 *)(c->weights + layer.biases + column);
                    *values = finish_forward(integers, factors, block->sums[r][run] + bias, index,
                                             layer.outputs - column);
                } else {
                    *(global float4 *)(at + layer.deltas) =
                        finish_backward(integers, factors, *values, block->sums[r][run], index);
                }
            }
        }
    }
}

/* values[rows, outputs] = unit(source[rows, inputs] W + b) */
kernel GROUP_SIZE(ITEMS) void forward(BUFFERS, Stage stage) {
    local float4 a_tile[DEPTH * PITCH], b_tile[DEPTH * PITCH];
    CONTEXT(c, stage.pass.model);
    const Pass pass = stage.pass;
    const Layer layer = c.layers[stage.layer];
    Block block;
    place(&block, get_group_id(0), padded(layer.outputs));
    multiply(activations(&c, layer.source, pass.rows, layer.inputs), true, weights_of(&c, layer),
             false, 0, layer.inputs, a_tile, b_tile, &block);
    finish(&c, &pass, stage.layer, &block, true);
}

/* deltas[rows, outputs] = (the next layer's deltas Wᵀ) times the derivative */
kernel GROUP_SIZE(ITEMS) void backward(BUFFERS, Stage stage) {
    local float4 a_tile[DEPTH * PITCH], b_tile[DEPTH * PITCH];
    CONTEXT(c, stage.pass.model);
    const Pass pass = stage.pass;
    const Layer above = c.layers[stage.layer + 1];
    Block block;
    place(&block, get_group_id(0), padded(above.inputs));
    multiply(activations(&c, above.deltas, pass.rows, above.outputs), true, weights_of(&c, above),
             true, 0, above.outputs, a_tile, b_tile, &block);
    finish(&c, &pass, stage.layer, &block, false);
}

/* partials[split][inputs, outputs] = sourceᵀ deltas over the split's rows, and then the biases'.
 * The result is small and K is long, so splitting K is what fills the device. */
kernel GROUP_SIZE(ITEMS) void weight_gradient(BUFFERS, Stage stage) {
    local float4 a_tile[DEPTH * PITCH], b_tile[DEPTH * PITCH];
    CONTEXT(c, stage.pass.model);
    const Layer layer = c.layers[stage.layer];
    const uint inputs = padded(layer.inputs), outputs = padded(layer.outputs);
    const uint group = get_group_id(0), index = group / layer.splits;
    const uint split = left_over(group, layer.splits, index);
    const uint share = round_up(divide_up(stage.pass.rows, layer.splits), DEPTH);
    const uint end = min((split + 1) * share, stage.pass.rows);
    Block block;
    place(&block, index, outputs);
    multiply(activations(&c, layer.source, end, layer.inputs), false,
             activations(&c, layer.deltas, end, layer.outputs), false, split * share, end, a_tile,
             b_tile, &block);

    global float *partial = work + layer.partials + split * (inputs + 1) * outputs;
#pragma unroll
    for (int run = 0; run < OWN / 4; run++) {
        const uint column = column_of(&block, run);
#pragma unroll
        for (int r = 0; r < OWN; r++) {
            if (row_of(&block, r) < inputs && column < outputs) {
                *(global float4 *)(partial + panel_index(inputs, row_of(&block, r), column)) =
                    block.sums[r][run];
            }
        }
        if (row_of(&block, 0) == 0 && column < outputs) {
            *(global float4 *)(partial + inputs * outputs + column) = block.column_sums[run];
        }
    }
}
