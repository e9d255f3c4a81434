/* The innermost level of the gpu family's matmul. A work-group computes a tile of the result
 * (gpu/tile.cl), and each work-item keeps OWN_ROWS x OWN_COLUMNS of its sums in registers. Those
 * are the work-item's block, and are made of runs: four neighbouring columns of one row.
 *
 * This file says which elements a work-item owns, and adds DEPTH words of K to their sums with
 * gpu/mma.cl. The operands are in local memory, as [DEPTH, TILE_ROWS] and [DEPTH, TILE_COLUMNS]. */
#ifndef GPU_BLOCK_CL
#define GPU_BLOCK_CL

#include "gpu/mma.cl"

/* A warp owns DOWN x ACROSS patches of the tile, each of which is one call of multiply_warp. The
 * warps' patches are interleaved, so that neighbours read neighbouring addresses. */
enum {
    DOWN = OWN_ROWS / SUMS,
    ACROSS = OWN_COLUMNS / 4,
    WARPS_DOWN = TILE_ROWS / (DOWN * MMA_ROWS),
    WARPS_ACROSS = TILE_COLUMNS / (ACROSS * WARP_COLUMNS),
    ITEMS = WARPS_DOWN * WARPS_ACROSS * WARP,
    RUNS = DOWN * ACROSS * SUMS
};

/* How many words apart the rows of an operand's tile are. The extra four make neighbouring rows
 * start in different banks of local memory. */
#define PITCH(side) ((side) + 4)

typedef struct {
    uint row, column; /* where the work-group's tile starts in the result */
    Sums patches[DOWN * ACROSS];
} Block;

INLINE uint patch_row(int down) {
    return (down * WARPS_DOWN + ITEM / WARP / WARPS_ACROSS) * MMA_ROWS;
}

INLINE uint patch_column(int across) {
    return (across * WARPS_ACROSS + ITEM / WARP % WARPS_ACROSS) * WARP_COLUMNS;
}

/* Where a run starts in the result. */
INLINE Cell place_of_run(const Block *block, int run) {
    Cell cell = sum_place(ITEM % WARP, run % SUMS);
    cell.row += block->row + patch_row(run / SUMS / ACROSS);
    cell.column += block->column + patch_column(run / SUMS % ACROSS);
    return cell;
}

INLINE float4 sums_of_run(const Block *block, int run) {
    return JOINED(vload4(0, block->patches[run / SUMS].of[run % SUMS]));
}

/* Moves each run's sums into the place of the run before it. A loop can so find every run in the
 * first place. A variable index would force the block out of registers. */
INLINE void advance_runs(Block *block) {
#pragma unroll
    for (int i = 0; i < 4 * (RUNS - 1); i++) {
        const int to = i / 4, from = to + 1;
        block->patches[to / SUMS].of[to % SUMS][i % 4] =
            block->patches[from / SUMS].of[from % SUMS][i % 4];
    }
}

INLINE FragmentOfA fragment_of_a(local const uint *tile, int down, uint lane) {
    const Start start = a_start(lane);
    tile += start.word * PITCH(TILE_ROWS) + patch_row(down) + start.line;
    FragmentOfA a;
#pragma unroll
    for (int w = 0; w < A_WORDS; w++) {
        a.word[w] = *(local const Lines *)(tile + w * PITCH(TILE_ROWS));
    }
    return a;
}

INLINE FragmentsOfB fragments_of_b(local const uint *tile, int across, uint lane) {
    const Start start = b_start(lane);
    tile += start.word * PITCH(TILE_COLUMNS) + patch_column(across) + start.line;
    FragmentsOfB b;
#pragma unroll
    for (int w = 0; w < B_WORDS; w++) {
        const uint4 four = *(local const uint4 *)(tile + w * PITCH(TILE_COLUMNS));
        b.word[0][w] = four.x, b.word[1][w] = four.y, b.word[2][w] = four.z, b.word[3][w] = four.w;
    }
    return b;
}

INLINE void multiply_tiles(local const uint *a_tile, local const uint *b_tile, Block *block) {
#pragma unroll 1
    for (int k = 0; k < DEPTH; k += STEP_WORDS) {
#pragma unroll
        for (int patch = 0; patch < DOWN * ACROSS; patch++) {
            /* The compiler loads only once a fragment that several patches share. */
            FragmentOfA a[HELD];
            FragmentsOfB b[HELD];
#pragma unroll 1
            for (uint h = 0; h < HELD; h++) {
                a[h] = fragment_of_a(a_tile + k * PITCH(TILE_ROWS), patch / ACROSS, HELD_LANE(h));
                b[h] =
                    fragments_of_b(b_tile + k * PITCH(TILE_COLUMNS), patch % ACROSS, HELD_LANE(h));
            }
            multiply_warp(a, b, block->patches + patch);
        }
    }
}

#endif
