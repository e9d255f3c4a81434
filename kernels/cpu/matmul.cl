/* The cpu family's matmul: one register block of C = A B, in the panel layout.
 *
 * A block is TALL or SHORT rows by one or two vectors. Each step along K loads the vectors from B
 * and broadcasts one element of A a row. TALL is 8 with 32 registers and 6 with 16: enough
 * accumulators to hide the latency of two multiply-add units, with room for the operands. */
#ifndef CPU_MATMUL_CL
#define CPU_MATMUL_CL

#include "cpu/prefetch.cl"
#include "shared/layout.cl"

enum { SHORT = 4, VECTORS = PANEL / WIDTH, RUN = PANEL, PIECE = 128 };

/* The height of the next block. It never leaves just two rows of a multiple of SHORT. */
INLINE uint block_height(uint rows_left) {
    return rows_left <= SHORT || (rows_left > TALL && rows_left <= 2 * SHORT) ? SHORT : TALL;
}

/* A's element (r, k) is a[r * PANEL + k], or with `across` a[k * PANEL + r]. After every PANEL
 * steps of k it goes on `jump` floats from where that run began. */
INLINE void multiply(const int rows, const int vectors, const bool across, global const float *a,
                     long jump, global const vec *b, long depth, bool adds, vec *block,
                     Prefetch *upcoming) {
    const int row_step = across ? 1 : PANEL, k_step = across ? PANEL : 1;
    /* Trip counts are literal, so that the loops unroll before this function is inlined. */
    vec sum[TALL * VECTORS];
#pragma unroll
    for (int i = 0; i < TALL * VECTORS; i++) {
        sum[i] = 0.0f;
    }
    if (adds) {
#pragma unroll
        for (int i = 0; i < TALL * VECTORS; i++) {
            if (i / VECTORS < rows && i % VECTORS < vectors) {
                sum[i] = block[i];
            }
        }
    }
    for (; depth > 0; depth -= RUN, a += jump) {
        prefetch_some(upcoming, across);
        const long steps = depth < RUN ? depth : RUN;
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

/* Fills `rows` rows of `block`, and maybe up to SHORT - 1 more. All the rows take one piece of B
 * while it is in the L1 cache, before any takes the next. Each sum still runs along K in order. */
INLINE void multiply_blocks(uint rows, uint vectors, const bool across, global const float *a,
                            long jump, global const vec *b, long depth, vec *block,
                            Prefetch *later) {
    Prefetch upcoming = *later;
    long k = 0;
    do {
        const long steps = min(depth - k, (long)PIECE);
        for (uint done = 0, height; done < rows; done += height) {
            global const float *from = a + k / RUN * jump + done * (across ? 1 : PANEL);
            global const vec *with = b + k * VECTORS;
            vec *to = block + done * VECTORS;
            height = block_height(rows - done);
            if (height == TALL && vectors == VECTORS) {
                multiply(TALL, VECTORS, across, from, jump, with, steps, k, to, &upcoming);
            } else if (height == TALL) {
                multiply(TALL, 1, across, from, jump, with, steps, k, to, &upcoming);
            } else if (vectors == VECTORS) {
                multiply(SHORT, VECTORS, across, from, jump, with, steps, k, to, &upcoming);
            } else {
                multiply(SHORT, 1, across, from, jump, with, steps, k, to, &upcoming);
            }
        }
    } while ((k += PIECE) < depth);
    *later = upcoming;
}

/* How often such a product fetches some of what lies ahead, at the least. */
INLINE uint runs_in(uint rows, uint depth) {
    return rows / TALL * divide_up(depth, RUN);
}

/* block[rows, PANEL] = A[rows, depth] B[depth, PANEL]. A has room for `height` rows. */
OUTLINE void multiply_rows(uint rows, uint vectors, global const float *a, uint height,
                           global const float *b, uint depth, vec *block, Prefetch *upcoming) {
    multiply_blocks(rows, vectors, false, a, (long)height * PANEL, (global const vec *)b, depth,
                    block, upcoming);
}

/* block[columns, PANEL] = A[depth, columns]ᵀ B[depth, PANEL], within one panel of A. */
OUTLINE void multiply_columns(uint columns, uint vectors, global const float *a,
                              global const float *b, uint depth, vec *block, Prefetch *upcoming) {
    multiply_blocks(columns, vectors, true, a, RUN * PANEL, (global const vec *)b, depth, block,
                    upcoming);
}

#endif
