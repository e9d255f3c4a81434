/* The cpu family's matmul: one register block of C = A B, in the panel layout.
 *
 * A block is TALL or SHORT rows by one or two vectors. Each step along K loads the vectors from B
 * and broadcasts one element of A a row. TALL is 8 with 32 registers and 6 with 16: enough
 * accumulators to hide the latency of two multiply-add units, with room for the operands. */
#ifndef CPU_MATMUL_CL
#define CPU_MATMUL_CL

#include "shared/layout.cl"

enum { SHORT = 4, VECTORS = PANEL / WIDTH };

/* The height of the next block. It never leaves just two rows of a multiple of SHORT. */
INLINE uint block_height(uint rows_left) {
    return rows_left <= SHORT || (rows_left > TALL && rows_left <= 2 * SHORT) ? SHORT : TALL;
}

/* A's element (r, k) is a[r * row_step + k * k_step]. After every `run` steps of k it goes on
 * `jump` floats from where that run began. */
INLINE void multiply(const int rows, const int vectors, const int row_step, const int k_step,
                     global const float *a, long run, long jump, global const vec *b, long depth,
                     vec *block) {
    /* Trip counts are literal, so that the loops unroll before this function is inlined. */
    vec sum[TALL * VECTORS];
#pragma unroll
    for (int i = 0; i < TALL * VECTORS; i++) {
        sum[i] = 0.0f;
    }
    for (; depth > 0; depth -= run, a += jump) {
        const long steps = depth < run ? depth : run;
#pragma unroll 2
        for (long k = 0; k < steps; k++, b += VECTORS) {
#pragma unroll
            for (int i = 0; i < TALL * VECTORS; i++) {
                if (i / VECTORS < rows && i % VECTORS < vectors) {
                    sum[i] += a[i / VECTORS * row_step + k * k_step] * b[i % VECTORS];
                }
            }
        }
    }
#pragma unroll
    for (int i = 0; i < TALL * VECTORS; i++) {
        if (i / VECTORS < rows && i % VECTORS < vectors) {
            block[i] = sum[i];
        }
    }
}

/* Picks the unrolled form, and repeats it until `rows` rows of `block` are filled. It may fill up
 * to SHORT - 1 more. */
INLINE void multiply_blocks(uint rows, uint vectors, const int row_step, const int k_step,
                            global const float *a, long run, long jump, global const vec *b,
                            long depth, vec *block) {
    for (uint done = 0; done < rows;) {
        const uint height = block_height(rows - done);
        if (height == TALL && vectors == VECTORS) {
            multiply(TALL, VECTORS, row_step, k_step, a, run, jump, b, depth, block);
        } else if (height == TALL) {
            multiply(TALL, 1, row_step, k_step, a, run, jump, b, depth, block);
        } else if (vectors == VECTORS) {
            multiply(SHORT, VECTORS, row_step, k_step, a, run, jump, b, depth, block);
        } else {
            multiply(SHORT, 1, row_step, k_step, a, run, jump, b, depth, block);
        }
        done += height;
        a += height * row_step;
        block += height * VECTORS;
    }
}

/* block[rows, PANEL] = A[rows, depth] B[depth, PANEL]. A has room for `height` rows. */
OUTLINE void multiply_rows(uint rows, uint vectors, global const float *a, uint height,
                           global const float *b, uint depth, vec *block) {
    multiply_blocks(rows, vectors, PANEL, 1, a, PANEL, (long)height * PANEL, (global const vec *)b,
                    depth, block);
}

/* block[columns, PANEL] = A[depth, columns]ᵀ B[depth, PANEL], within one panel of A. */
OUTLINE void multiply_columns(uint columns, uint vectors, global const float *a,
                              global const float *b, uint depth, vec *block) {
    multiply_blocks(columns, vectors, 1, PANEL, a, depth, 0, (global const vec *)b, depth, block);
}

#endif
