/* The innermost level of the gpu family's matmul. A work-group computes a tile of the result
 * (gpu/tile.cl), and each work-item keeps a block of that tile in registers. The block is OWN_ROWS
 * x OWN_COLUMNS, and each of its rows is made of runs: float4s of neighbouring columns.
 *
 * This file says which elements a work-item owns, and adds DEPTH terms of K to their sums. The
 * operands are in local memory, as [DEPTH, TILE_ROWS] and [DEPTH, TILE_COLUMNS]. There are two
 * versions: one in float32, and one on tensor cores for when the host defines TF32 as 1. */
#ifndef GPU_BLOCK_CL
#define GPU_BLOCK_CL

#include "shared/common.cl"

enum {
    DOWN = TILE_ROWS / OWN_ROWS,
    ACROSS = TILE_COLUMNS / OWN_COLUMNS,
    ITEMS = DOWN * ACROSS,
    RUNS = OWN_COLUMNS / 4
};

/* How many float4s apart the rows of an operand's tile are. The extra one makes neighbouring rows
 * start in different banks of local memory. */
#define PITCH(side) ((side) / 4 + 1)

typedef struct {
    uint row, column;            /* where the work-group's tile starts in the result */
    float4 sums[OWN_ROWS][RUNS]; /* the work-item's part of it */
} Block;

#if !TF32

#define EXCHANGE_MEMORY(items) 0
#define as_operand(values) (values)

/* The row and column in the result of a block's element. The work-items' runs are interleaved, so
 * that neighbouring work-items read neighbouring float4s of local memory. */
INLINE uint row_of(const Block *block, int r) {
    return block->row + (r / 4 * DOWN + ITEM / ACROSS) * 4 + r % 4;
}

INLINE uint column_of(const Block *block, int run) {
    return block->column + (run * ACROSS + ITEM % ACROSS) * 4;
}

INLINE void multiply_tiles(local const float4 *a, local const float4 *b, local float4 *exchange,
                           Block *block) {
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

#else

#include "gpu/mma.cl"

#if OWN_ROWS != 4 || OWN_COLUMNS != 8
#error "a TF32 tile's work-items own 4 x 8"
#endif

#define as_operand round_to_tf32

/* A warp owns 32 x 32 elements, for which every 8 terms of K take 2 x 4 matrix instructions. The
 * instruction does not care which rows, columns and terms it is given, as long as its operands
 * agree. So they are assigned to let each lane read whole float4s from different banks, and end up
 * with whole runs. With g and t as in gpu/mma.cl:
 *
 *   in instruction (m, n)   is the warp's
 *   rows g and g + 8        rows 4g + 2m and 4g + 2m + 1
 *   column g                column 4g + n
 *   K t and t + 4           K 2t and 2t + 1 */
INLINE uint warp_row(void) {
    return ITEM / WARP / (TILE_COLUMNS / 32) * 32;
}

INLINE uint warp_column(void) {
    return ITEM / WARP % (TILE_COLUMNS / 32) * 32;
}

INLINE uint row_of(const Block *block, int r) {
    return block->row + warp_row() + ITEM % WARP / 4 * 4 + r;
}

INLINE uint column_of(const Block *block, int run) {
    return block->column + warp_column() + ITEM % 4 * 8 + 4 * run;
}

INLINE void multiply_tiles(local const float4 *a, local const float4 *b, local float4 *exchange,
                           Block *block) {
    const uint g = ITEM % WARP / 4, t = ITEM % 4;
    a += 2 * t * PITCH(TILE_ROWS) + warp_row() / 4 + g;
    b += 2 * t * PITCH(TILE_COLUMNS) + warp_column() / 4 + g;
#if EMULATE_MMA
#pragma unroll 1 /* unrolling the emulation's barriers makes a CPU's compiler slow */
#else
#pragma unroll
#endif
    for (int k = 0; k < DEPTH; k += 8) {
        const float4 a0 = a[k * PITCH(TILE_ROWS)], a1 = a[(k + 1) * PITCH(TILE_ROWS)];
        const float4 b0 = b[k * PITCH(TILE_COLUMNS)], b1 = b[(k + 1) * PITCH(TILE_COLUMNS)];
#pragma unroll
        for (int m = 0; m < 2; m++) {
            const Fragment left = {m ? a0.z : a0.x, m ? a0.w : a0.y, m ? a1.z : a1.x,
                                   m ? a1.w : a1.y};
            float4 *upper = block->sums[2 * m], *lower = block->sums[2 * m + 1];
/* This is a macro because OpenCL C cannot index a vector's components with a loop's variable. */
#define INSTRUCTION(n)                                                                             \
    do {                                                                                           \
        const Fragment right = {b0.n, b1.n, 0, 0};                                                 \
        Fragment c = {upper[0].n, upper[1].n, lower[0].n, lower[1].n};                             \
        c = multiply_fragments(left, right, c, exchange);                                          \
        upper[0].n = c.x, upper[1].n = c.y, lower[0].n = c.z, lower[1].n = c.w;                    \
    } while (0)
            INSTRUCTION(x);
            INSTRUCTION(y);
            INSTRUCTION(z);
            INSTRUCTION(w);
        }
    }
}

#endif
#endif
