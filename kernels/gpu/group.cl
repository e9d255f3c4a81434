/* What the gpu family's layered and fused kernels share. The host defines GROUP, their
 * work-groups' size, as a power of two. */
#ifndef GPU_GROUP_CL
#define GPU_GROUP_CL

#include "shared/loss.cl"
#include "shared/random.cl"

/* The sum over the work-group, by a tree, for every work-item. */
INLINE float2 sum_group(float2 own, local float2 *sums) {
    const uint item = get_local_id(0);
    sums[item] = own;
    for (uint half_size = GROUP / 2; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < half_size) {
            sums[item] += sums[item + half_size];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return sums[0];
}

/* Runs the head on one row of the pass, whose z is in place, and gives its two scores. */
INLINE float2 score_row(const Context *c, const Pass *pass, uint row, HEAD_SPACE float *z,
                        HEAD_SPACE float *targets, uint outputs, uint stride) {
    const size_t source = source_rows(&c->model, pass, row);
    for (uint t = 0; t < c->model.target_width; t++) {
        targets[t * stride] = c->targets[source * c->model.target_width + t];
    }
    const Head head = {z, targets, outputs, stride};
    const float weight = c->model.weighted ? c->row_weights[source] : 1;
    const Score score = run_head(&c->model, head, pass->flags, weight, pass->scale);
    return (float2)(score.loss, score.correct);
}

#endif
