/* The last launch of a layered step in the gpu family. It finishes every parameter's gradient,
 * applies or stores it, and adds up the pass's losses.
 *
 * A work-group owns one block of one operation's parameters. Its work-items divide the pass's rows
 * into splits, and leave their partial sums in local memory as [splits, values]. After a barrier,
 * each work-item adds up the splits of some values, always in the same order, and hands the results
 * to the optimiser. These are the kinds of block:
 *
 *   dense weights  PANEL x PANEL values. The warps multiply them out, or else they are
 *                  added up from the partial gradients that gpu/matmul.cl left.
 *   dense biases   PANEL values.
 *   row operation  [LANE_SUMS, BLOCK_LANES] values; see gpu/operands.cl.
 *   table          No partial sums, since each work-item updates a Share by itself; see
 *                  shared/table.cl, gpu/lookups.cl and gpu/grid_update.cl. These follow the
 *                  operation's other blocks.
 *   scores         The loss and the right answers. This group follows all the operations'. */
#ifndef GPU_UPDATE_CL
#define GPU_UPDATE_CL

#include "gpu/grid_update.cl"
#include "gpu/lookups.cl"
#include "gpu/operations.cl"
#include "gpu/warp_product.cl"

enum { BLOCK = PANEL * PANEL, ROW_BLOCK = LANE_SUMS * BLOCK_LANES };

/* How many splits a group can sum at once, if one split needs `items` work-items. */
#define SPLITS(items) (GROUP > (items) ? GROUP / (items) : 1)

typedef struct {
    uint values, splits;
} Shape;

/* How many blocks a dense layer's weights have. If it reads sparse rows, they are a table
 * instead. */
INLINE uint weight_blocks(global const Operation *op) {
    return IS_SPARSE(*op) ? 0 : op->tensors[DENSE_WEIGHT].count / BLOCK;
}

INLINE uint summed_blocks(global const Operation *op) {
    return !op->product ? op->blocks : weight_blocks(op) + panels_of(op->outputs);
}

/* How many work-groups an operation needs: one for each block of sums, and then those for its
 * table. */
INLINE uint blocks_of(global const Operation *op) {
    const uint owners = IS_SPARSE(*op) ? divide_up(op->inputs, GPU_SPARSE_INPUTS) : 0;
    return summed_blocks(op) + (BUILT(PART_GRID) ? op->levels * GRID_GROUPS : 0) +
           (op->lookups ? LOOKUP_GROUPS : divide_up(owners * op->outputs, GROUP));
}

INLINE Share sparse_share(global const Operation *op, uint group) {
    const uint item = group * GROUP + ITEM, owner = item / op->outputs;
    const uint first = owner * GPU_SPARSE_INPUTS;
    const Share share = {left_over(item, op->outputs, owner), first,
                         min(first + GPU_SPARSE_INPUTS, op->inputs), 1};
    return share;
}

/* Sums sourceᵀ deltas for one block of weights. A warp owns one tile of it, in one split of the
 * rows. */
INLINE Shape sum_products(const Context *c, uint rows, global const Operation *op, uint block,
                          local float4 *sums) {
    enum { ACROSS = (PANEL + WARP_COLUMNS - 1) / WARP_COLUMNS, TILES = PANEL / MMA_ROWS * ACROSS };
    const uint panel = block / panels_of(op->inputs);
    const uint input = left_over(block, panels_of(op->inputs), panel) * PANEL;
    const Product product = {0,
                             in_work(c, op->work.source, 0, input),
                             PANEL,
                             in_work(c, op->work.deltas, 0, panel * PANEL),
                             c->model->capacity,
                             min(round_up(op->inputs - input, 4), (uint)PANEL),
                             min(round_up(op->outputs - panel * PANEL, 4), (uint)PANEL),
                             rows};
    const Shape result = {BLOCK, SPLITS(TILES * WARP)};
    for (uint warp = ITEM / WARP; warp < TILES * result.splits; warp += GROUP / WARP) {
        const uint split = warp / TILES;
        const Cell tile = {warp % TILES / ACROSS * MMA_ROWS, warp % ACROSS * WARP_COLUMNS};
        Sums own;
        multiply_split(GRADIENT, &product, tile, split, result.splits, &own);
#pragma unroll
        for (uint i = 0; i < SUMS; i++) {
            const Cell cell = sum_place(ITEM % WARP, i);
            const uint row = tile.row + cell.row, column = tile.column + cell.column;
            if (column < PANEL) {
                sums[(split * BLOCK + row * PANEL + column) / 4] =
                    row < product.rows && column < product.columns ? JOINED(vload4(0, own.of[i]))
                                                                   : (float4)0.0f;
            }
        }
    }
    return result;
}

INLINE Shape sum_partials(const Context *c, uint rows, global const Operation *op, uint block,
                          local float4 *sums) {
    global const float4 *partials = (global const float4 *)(c->work + op->partials);
    const uint stride = op->tensors[DENSE_WEIGHT].count / 4;
    for (uint i = ITEM; i < BLOCK / 4; i += GROUP) {
        float4 sum = 0.0f;
        for (uint split = 0; split < (rows ? op->splits : 0); split++) {
            sum += partials[split * stride + block * (BLOCK / 4) + i];
        }
        sums[i] = sum;
    }
    const Shape result = {BLOCK, 1};
    return result;
}

/* Sums one panel of deltas over the rows, which gives the gradient of its biases. */
INLINE Shape sum_deltas(const Context *c, uint rows, global const Operation *op, uint panel,
                        local float4 *sums) {
    enum { ITEMS = PANEL / 4 };
    for (uint i = ITEM; i < ITEMS * SPLITS(ITEMS); i += GROUP) {
        const uint output = panel * PANEL + i % ITEMS * 4;
        float4 sum = 0.0f;
        for (uint row = i / ITEMS; row < (output < op->outputs ? rows : 0); row += SPLITS(ITEMS)) {
            sum += *(global const float4 *)in_work(c, op->work.deltas, row, output);
        }
        sums[i] = sum;
    }
    const Shape result = {PANEL, SPLITS(ITEMS)};
    return result;
}

INLINE Shape sum_lanes_of_block(const Context *c, uint rows, global const Operation *op, uint block,
                                local float *sums) {
    const Operands on = in_panels(op, c->model->capacity, c->weights);
    for (uint i = ITEM; i < BLOCK_LANES * SPLITS(BLOCK_LANES); i += GROUP) {
        const uint split = i / BLOCK_LANES, lane = i % BLOCK_LANES;
        const Rows own_rows = {split, SPLITS(BLOCK_LANES), rows};
        const LaneSums own = operation_sums(&on, c->work, block, lane, own_rows);
#pragma unroll
        for (int k = 0; k < LANE_SUMS; k++) {
            sums[split * ROW_BLOCK + k * BLOCK_LANES + lane] = own.value[k];
        }
    }
    const Shape result = {ROW_BLOCK, SPLITS(BLOCK_LANES)};
    return result;
}

INLINE Shape sum_scores(const Context *c, uint rows, local float *sums) {
    float2 own = 0.0f;
    for (uint row = ITEM; row < rows; row += GROUP) {
        own += ((global const float2 *)(c->work + c->model->scores))[row];
    }
    vstore2(own, ITEM, sums);
    const Shape result = {2, GROUP};
    return result;
}

INLINE float join(Shape shape, local const float *sums, uint value) {
    float sum = 0;
    for (uint split = 0; split < shape.splits; split++) {
        sum += sums[split * shape.values + value];
    }
    return sum;
}

INLINE Place place_of(global const Operation *op, uint block, uint value) {
    if (!op->product) {
        return operation_place(op, block, value % BLOCK_LANES, value / BLOCK_LANES);
    }
    const uint weights = weight_blocks(op);
    const uint tensor = block < weights ? DENSE_WEIGHT : DENSE_BIAS;
    const uint start = block < weights ? block * BLOCK : (block - weights) * PANEL;
    const Place place = {true, tensor, op->tensors[tensor].first + start + value};
    return place;
}

kernel GROUP_OF_WARPS(GROUP) void update(BUFFERS, LaunchConstants constants) {
    local float4 memory[BLOCK / 4 * SPLITS(BLOCK / 16)];
    local float *sums = (local float *)memory;
    TASK;
    const uint trained = pass.flags & PASS_TRAIN ? pass.operations : 0;
    uint nth = 0, block = task;
    for (; nth < trained && block >= blocks_of(c.operations + nth); nth++) {
        block -= blocks_of(c.operations + nth);
    }
    global const Operation *op = c.operations + (nth < trained ? nth : 0);
    const bool in_table = nth < trained && block >= summed_blocks(op);
    const bool tallies = nth == trained && block == 0 && (pass.flags & PASS_MEASURE);

    Shape shape = {0, 0};
    if (tallies) {
        shape = sum_scores(&c, pass.rows, sums);
    } else if (in_table && IS_SPARSE(*op)) {
        table_update(&c, update_of(c.model, &pass), op, pass.rows,
                     sparse_share(op, block - summed_blocks(op)));
    } else if (nth < trained && !in_table) {
        const uint weights = weight_blocks(op);
        shape = !op->product       ? sum_lanes_of_block(&c, pass.rows, op, block, sums)
                : block >= weights ? sum_deltas(&c, pass.rows, op, block - weights, memory)
                : op->splits       ? sum_partials(&c, pass.rows, op, block, memory)
                                   : sum_products(&c, pass.rows, op, block, memory);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    if (tallies && ITEM == 0) {
        Assignment own = *assignment;
        add_scores(&own, join(shape, sums, 0), join(shape, sums, 1));
        assignment->loss = own.loss;
        assignment->carry = own.carry;
        assignment->correct = own.correct;
    }
    const Update u = update_of(c.model, &pass);
    if (nth < trained) {
        for (uint value = ITEM; value < shape.values; value += GROUP) {
            const Place place = place_of(op, block, value);
            const Tensor tensor = op->tensors[place.tensor];
            if (place.exists) {
                weights[place.at] =
                    apply_or_store(at_rate(u, tensor.rate), state_of(&c), place.at,
                                   weights[place.at], join(shape, sums, value), tensor.penalised);
            }
        }
    }
    update_lookups(&c, u, op, pass.rows,
                   in_table && op->lookups ? block - summed_blocks(op) : LOOKUP_GROUPS,
                   (local Chunk *)memory);
    if (BUILT(PART_GRID)) {
        update_grid(&c, u, op, pass.rows, block, in_table && op->levels, (local uint *)memory);
    }
}

#endif
