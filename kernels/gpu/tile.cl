/* One tile of a matrix product in the gpu family, in the panel layout.
 *
 * A work-group owns TILE_ROWS x TILE_COLUMNS of the result, and walks along K in steps of DEPTH
 * through local memory. A work-item owns OWN_ROWS x OWN_COLUMNS of that in registers, as runs of four
 * that lie far apart, so that neighbours read neighbouring local memory. The next step's operands are
 * fetched into registers while this step's are multiplied. Each sum runs along K in order, so the
 * tile does not change a result's bits. */
#ifndef GPU_TILE_CL
#define GPU_TILE_CL

#include "shared/layout.cl"

enum {
    DOWN = TILE_ROWS / OWN_ROWS,
    ACROSS = TILE_COLUMNS / OWN_COLUMNS,
    ITEMS = DOWN * ACROSS,
    RUNS = OWN_COLUMNS / 4
};

/* For an operand's tile of `side` across K: the float4s that a work-item fetches, and those in a row
 * of local memory, where one more spreads the banks. */
#define FETCHES(side) (((side)*DEPTH / 4 + ITEMS - 1) / ITEMS)
#define PITCH(side) ((side) / 4 + 1)
#define MOST_FETCHES FETCHES(TILE_ROWS > TILE_COLUMNS ? TILE_ROWS : TILE_COLUMNS)

/* Reads outside `rows` and `columns` give 0. `columns` is padded. */
typedef struct {
    global const float *values;
    uint height, rows, columns;
} Matrix;

/* The work-item's share of a tile that starts at `first` across K and at `k` along it. */
INLINE void fetch(Matrix m, const bool k_is_column, const uint side, uint first, uint k,
                  float4 *staged) {
#pragma unroll
    for (int f = 0; f < MOST_FETCHES; f++) {
        const uint i = ITEM + f * ITEMS;
        const uint row = k_is_column ? first + i / (DEPTH / 4) : k + i / (side / 4);
        const uint column = k_is_column ? k + i % (DEPTH / 4) * 4 : first + i % (side / 4) * 4;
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
        if (k_is_column) {
            local float *to =
                (local float *)(tile + i % (DEPTH / 4) * 4 * PITCH(side)) + i / (DEPTH / 4);
            to[0] = staged[f].x;
            to[4 * PITCH(side)] = staged[f].y;
            to[8 * PITCH(side)] = staged[f].z;
            to[12 * PITCH(side)] = staged[f].w;
        } else {
            tile[i / (side / 4) * PITCH(side) + i % (side / 4)] = staged[f];
        }
    }
}

typedef struct {
    uint row, column;            /* of the group's tile */
    float4 sums[OWN_ROWS][RUNS]; /* the work-item's part of it */
} Block;

INLINE uint row_of(const Block *block, int r) {
    return block->row + (r / 4 * DOWN + ITEM / ACROSS) * 4 + r % 4;
}

INLINE uint column_of(const Block *block, int run) {
    return block->column + (run * ACROSS + ITEM % ACROSS) * 4;
}

INLINE void multiply_tiles(local const float4 *a, local const float4 *b, Block *block) {
#pragma unroll 4
    for (int k = 0; k < DEPTH; k++) {
        float4 right[RUNS];
#pragma unroll
        for (int run = 0; run < RUNS; run++) {
            right[run] = b[k * PITCH(TILE_COLUMNS) + run * ACROSS + ITEM % ACROSS];
        }
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r += 4) {
            const float4 left = a[k * PITCH(TILE_ROWS) + r / 4 * DOWN + ITEM / ACROSS];
#pragma unroll
            for (int run = 0; run < RUNS; run++) {
                block->sums[r][run] += left.x * right[run];
                block->sums[r + 1][run] += left.y * right[run];
                block->sums[r + 2][run] += left.z * right[run];
                block->sums[r + 3][run] += left.w * right[run];
            }
        }
    }
}

#define TILE_MEMORY (DEPTH * (PITCH(TILE_ROWS) + PITCH(TILE_COLUMNS)))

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
        multiply_tiles(a_tile, b_tile, block);
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (k < end);
}

#endif
