/* Moving values between a vector's lanes, for the cpu family. */
#ifndef CPU_VECTORS_CL
#define CPU_VECTORS_CL

#include "common.cl"

/* OpenCL's own prefetch does nothing in PoCL. */
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define fetch_early(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#else
#define fetch_early(address) prefetch((global const float *)(address), 1)
#endif

/* A vector and its lanes by number. */
typedef union {
    vec vector;
    float lane[WIDTH];
} Floats;

typedef union {
    uvec vector;
    uint lane[WIDTH];
} Indices;

INLINE float sum_lanes(vec x) {
    Floats parts;
    parts.vector = x;
#pragma unroll
    for (int half_width = WIDTH / 2; half_width > 0; half_width /= 2) {
#pragma unroll
        for (int i = 0; i < half_width; i++) {
            parts.lane[i] += parts.lane[i + half_width];
        }
    }
    return parts.lane[0];
}

/* Transposes WIDTH vectors; the strides count vectors. Each round rotates the bits of an element's
 * index by one, so log2(WIDTH) rounds swap its row and its lane. */
OUTLINE void transpose(global const vec *from, long from_stride, global vec *to, long to_stride) {
    vec rows[WIDTH];
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        rows[i] = from[i * from_stride];
    }
#pragma unroll
    for (int round = 1; round < WIDTH; round *= 2) {
        vec next[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH / 2; i++) {
            next[i] = (vec)(rows[2 * i].even, rows[2 * i + 1].even);
            next[i + WIDTH / 2] = (vec)(rows[2 * i].odd, rows[2 * i + 1].odd);
        }
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            rows[i] = next[i];
        }
    }
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        to[i * to_stride] = rows[i];
    }
}

/* One column of a row-major table, for WIDTH of its rows. */
INLINE vec gather_column(global const float *table, uint columns, uint column,
                         const Indices *rows) {
    Floats values;
    for (int i = 0; i < WIDTH; i++) {
        values.lane[i] = table[(size_t)rows->lane[i] * columns + column];
    }
    return values.vector;
}

#endif
