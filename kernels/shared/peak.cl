/* A benchmark of the device's peak speed. It does nothing but multiply-adds, in enough independent
 * chains to keep all the arithmetic units busy. */
#include "shared/common.cl"

kernel GROUP_SIZE(GROUP) void peak(global vec *results, uint iterations) {
    const vec factor = 1.0f / (float)iterations;
    vec sums[PEAK_CHAINS];
#pragma unroll
    for (int i = 0; i < PEAK_CHAINS; i++) {
        sums[i] = as_vec(0x3F800000U + LANES + (uint)get_global_id(0) * PEAK_CHAINS + i);
    }
#pragma unroll 8
    for (uint k = 0; k < iterations; k++) {
#pragma unroll
        for (int i = 0; i < PEAK_CHAINS; i++) {
            sums[i] = sums[i] * factor + sums[i];
        }
    }
#pragma unroll
    for (int i = 1; i < PEAK_CHAINS; i++) {
        sums[0] += sums[i];
    }
    results[get_global_id(0)] = sums[0];
}
