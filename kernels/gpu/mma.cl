/* The matrix instruction of NVIDIA's tensor cores, and an emulation of it for tests.
 *
 * A warp is 32 neighbouring work-items, called lanes. In one instruction it adds A[16, 8] B[8, 8]
 * to C[16, 8]. Each lane holds a few elements of each matrix, which are its fragment. With g = lane
 * / 4 and t = lane % 4, the PTX manual gives the fragments of mma.m16n8k8 as
 *
 *        x          y              z              w
 *   a    A[g][t]    A[g + 8][t]    A[g][t + 4]    A[g + 8][t + 4]
 *   b    B[t][g]    B[t + 4][g]
 *   c    C[g][2t]   C[g][2t + 1]   C[g + 8][2t]   C[g + 8][2t + 1]
 *
 * If the host defines EMULATE_MMA as 1, the lanes exchange their fragments through local memory
 * instead, which any device can do. */
#ifndef GPU_MMA_CL
#define GPU_MMA_CL

#include "shared/common.cl"

enum { WARP = 32 };

/* This is not a float4, because Oclgrind 21.10 crashes on the shuffles that would build one. */
typedef struct {
    float x, y, z, w;
} Fragment;

/* Rounds to TF32's 10 bits of fraction, with ties away from zero. The instruction itself would
 * truncate, which biases every product towards zero. A NaN is left alone, because the rounding's
 * carry could turn it into 0 and hide divergence. */
INLINE float4 round_to_tf32(float4 x) {
    return isnan(x) ? x : as_float4((as_uint4(x) + 0x1000U) & 0xFFFFE000U);
}

#if !EMULATE_MMA

#define EXCHANGE_MEMORY(items) 0

INLINE Fragment multiply_fragments(Fragment a, Fragment b, Fragment c, local float4 *exchange) {
    __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
                     : "r"(as_uint(a.x)), "r"(as_uint(a.y)), "r"(as_uint(a.z)), "r"(as_uint(a.w)),
                       "r"(as_uint(b.x)), "r"(as_uint(b.y)));
    return c;
}

#else

/* The local memory that the emulation needs, in float4s: 6 floats for each work-item. */
#define EXCHANGE_MEMORY(items) ((items)*6 / 4)

/* All of the group's work-items must call it together. */
INLINE Fragment multiply_fragments(Fragment a, Fragment b, Fragment c, local float4 *exchange) {
    local float *all_a = (local float *)exchange + ITEM / WARP * WARP * 6,
                *all_b = all_a + 4 * WARP;
    const uint lane = ITEM % WARP, g = lane / 4, t = lane % 4;
    all_a[g * 8 + t] = a.x;
    all_a[(g + 8) * 8 + t] = a.y;
    all_a[g * 8 + t + 4] = a.z;
    all_a[(g + 8) * 8 + t + 4] = a.w;
    all_b[g * 8 + t] = b.x; /* transposed */
    all_b[g * 8 + t + 4] = b.y;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < 2; k++) {
        const float4 upper = vload4(2 * g + k, all_a), lower = vload4(2 * (g + 8) + k, all_a);
        const float4 left = vload4(4 * t + k, all_b), right = vload4(4 * t + 2 + k, all_b);
        c.x += dot(upper, left);
        c.y += dot(upper, right);
        c.z += dot(lower, left);
        c.w += dot(lower, right);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return c;
}

#endif
#endif
