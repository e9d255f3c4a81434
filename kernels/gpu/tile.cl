/* One tile of a matrix product in the gpu family, in the panel layout.
 *
 * A work-group owns TILE_ROWS x TILE_COLUMNS of the result, and walks along K in steps of DEPTH
 * through local memory. The next step's operands are fetched into registers while gpu/block.cl
 * multiplies this step's. Each sum runs along K in order, so tiles of one precision give the same
 * bits. */
#ifndef GPU_TILE_CL
#define GPU_TILE_CL

#include "gpu/block.cl"
#include "shared/layout.cl"

/* For an operand's tile of `side` across K: the float4s that a work-item fetches. */
#define FETCHES(side) (((side)*DEPTH / 4 + ITEMS - 1) / ITEMS)
#define MOST_FETCHES FETCHES(TILE_ROWS > TILE_COLUMNS ? TILE_ROWS : TILE_COLUMNS)

/* Reads outside `rows` and `columns` give 0. `columns` is padded. */
typedef struct {
    global const float *values;
    uint height, rows, columns;
} Matrix;

/* Where a tile's float4 number `i` starts, across K and along it. Where K runs along the rows, at
 * most four neighbours share a row, since they will deposit into only two banks. */
INLINE uint2 place_in_tile(const bool k_is_column, const uint side, uint i) {
    const uint span = DEPTH < 16 ? DEPTH / 4 : 4;
    return k_is_column ? (uint2)(i / span % side, (i / (span * side) * span + i % span) * 4)
                       : (uint2)(i % (side / 4) * 4, i / (side / 4));
}

/* The work-item's share of a tile that starts at `first` across K and at `k` along it. */
INLINE void fetch(Matrix m, const bool k_is_column, const uint side, uint first, uint k,
                  float4 *staged) {
#pragma unroll
    for (int f = 0; f < MOST_FETCHES; f++) {
        const uint i = ITEM + f * ITEMS;
        const uint2 at = place_in_tile(k_is_column, side, i);
        const uint row = k_is_column ? first + at.x : k + at.y;
        const uint column = k_is_column ? k + at.y : first + at.x;
        staged[f] = (float4)0.0f;
        if (f < FETCHES(side) && i < side * DEPTH / 4 && row < m.rows && column < m.columns) {
            staged[f] = *(global const float4 *)(m.values + panel_index(m.height, row, column));
        }
    }
}

/* Local tiles are [DEPTH, side]. */
INLINE void deposit(const float4 *staged, const bool k_is_column, const uint side,
                    local float4 *tile) {
#pragma unroll
    for (int f = 0; f < MOST_FETCHES; f++) {
        const uint i = ITEM + f * ITEMS;
        if (f >= FETCHES(side) || i >= side * DEPTH / 4) {
            continue;
        }
        const uint2 at = place_in_tile(k_is_column, side, i);
        const float4 values = as_operand(staged[f]);
        if (k_is_column) {
            local float *to = (local float *)(tile + at.y * PITCH(side)) + at.x;
            to[0] = values.x;
            to[4 * PITCH(side)] = values.y;
            to[8 * PITCH(side)] = values.z;
            to[12 * PITCH(side)] = values.w;
        } else {
            tile[at.y * PITCH(side) + at.x / 4] = values;
        }
    }
}

#define TILE_MEMORY (DEPTH * (PITCH(TILE_ROWS) + PITCH(TILE_COLUMNS)) + EXCHANGE_MEMORY(ITEMS))

/* Sums over K from `k` to `end`, or to the next multiple of DEPTH. `memory` has TILE_MEMORY. */
INLINE void multiply(Matrix a, const bool a_k_is_column, Matrix b, const bool b_k_is_column, uint k,
                     uint end, local float4 *memory, Block *block) {
    local float4 *a_tile = memory, *b_tile = memory + DEPTH * PITCH(TILE_ROWS);
#pragma unroll
    for (int run = 0; run < RUNS; run++) {
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) {
            block->sums[r][run] = 0.0f;
        }
    }
    float4 a_next[MOST_FETCHES], b_next[MOST_FETCHES];
    fetch(a, a_k_is_column, TILE_ROWS, block->row, k, a_next);
    fetch(b, b_k_is_column, TILE_COLUMNS, block->column, k, b_next);
    do {
        deposit(a_next, a_k_is_column, TILE_ROWS, a_tile);
        deposit(b_next, b_k_is_column, TILE_COLUMNS, b_tile);
        barrier(CLK_LOCAL_MEM_FENCE);
        k += DEPTH;
        fetch(a, a_k_is_column, TILE_ROWS, block->row, k, a_next);
        fetch(b, b_k_is_column, TILE_COLUMNS, block->column, k, b_next);
        multiply_tiles(a_tile, b_tile, b_tile + DEPTH * PITCH(TILE_COLUMNS), block);
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (k < end);
}

#endif
