/* Moving values between a vector's lanes, for the cpu family. */
#ifndef CPU_VECTORS_CL
#define CPU_VECTORS_CL

#include "shared/lanes.cl"

/* Takes WIDTH vectors, and returns one whose lane i is the sum of vector i's lanes. It is a tree:
 * each step packs two vectors into one by adding their neighbouring lanes. */
INLINE vec sum_each(const vec *vectors) {
    vec sums[2 * WIDTH - 1];
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        sums[i] = vectors[i];
    }
#pragma unroll
    for (int i = 0; i < WIDTH - 1; i++) {
        const vec a = sums[2 * i], b = sums[2 * i + 1];
        sums[WIDTH + i] = (vec)(a.even, b.even) + (vec)(a.odd, b.odd);
    }
    return sums[2 * WIDTH - 2];
}

/* Transposes a WIDTH x WIDTH block, whose rows are `stride` vectors apart. It works in blocks of 4
 * x 4, which need only the cheap shuffles within 128 bits. That measures faster than shuffling
 * whole vectors. */
OUTLINE void transpose(global const vec *from, long from_stride, global vec *to, long to_stride) {
    enum { QUADS = WIDTH / 4 };
    const long in = from_stride * QUADS, out = to_stride * QUADS;
    for (long i = 0; i < QUADS; i++) {
#pragma unroll
        for (long j = 0; j < QUADS; j++) {
            global const float4 *f = (global const float4 *)from + 4 * j * in + i;
            global float4 *t = (global float4 *)to + 4 * i * out + j;
            const float4 a = f[0], b = f[in], c = f[2 * in], d = f[3 * in];
            t[0] = (float4)(a.x, b.x, c.x, d.x);
            t[out] = (float4)(a.y, b.y, c.y, d.y);
            t[2 * out] = (float4)(a.z, b.z, c.z, d.z);
            t[3 * out] = (float4)(a.w, b.w, c.w, d.w);
        }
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
