/* Scoring a row in the gpu family. The host defines GROUP, the size of the work-groups of every
 * kernel but the matmuls, as a power of two. */
#ifndef GPU_SCORE_CL
#define GPU_SCORE_CL

#include "shared/loss.cl"
#include "shared/random.cl"

/* Computes the loss of one row of the pass, and overwrites its z with the gradient. `targets` is
 * scratch space for the row's targets. It returns the loss, and whether the row is predicted
 * right. */
INLINE float2 score_row(const Context *c, const Pass *pass, uint row, HEAD_SPACE float *z,
                        HEAD_SPACE float *targets, uint outputs, uint stride) {
    const size_t source = source_rows(&c->model, pass, row);
    for (uint t = 0; t < c->model.target_width; t++) {
        targets[t * stride] = c->targets[source * c->model.target_width + t];
    }
    const Head head = {z, targets, outputs, stride, c->quantiles};
    const float weight = c->model.weighted ? c->row_weights[source] : 1;
    const Score score = run_head(&c->model, head, pass->flags, weight, pass->scale);
    return JOINED((float2)(score.loss, score.correct));
}

#endif
