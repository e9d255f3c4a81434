/* The gpu family's step of two launches. In the first, a work-group owns a slice of one model's
 * rows. Their activations stay in local memory, while the weights stream from the cache. It leaves
 * each layer's inputs and deltas in the workspace for the second, which is gpu/update.cl. */
#include "gpu/slice.cl"
#include "gpu/update.cl"

/* Copies a matrix of the slice to the workspace, from the row `first` on. */
INLINE void publish(const Context *c, const Pass *pass, Slice s, uint first, uint from, uint to,
                    uint units) {
    for (uint i = ITEM; i < divide_up(units, 4) * pass->rows; i += GROUP) {
        const uint quad = i / pass->rows, row = left_over(i, pass->rows, quad);
        local const float *v = in_slice(s, from, 4 * quad) + row;
        *(global float4 *)in_work(c, to, first + row, 4 * quad) =
            JOINED((float4)(v[0], v[s.pitch], v[2 * s.pitch], v[3 * s.pitch]));
    }
}

kernel GROUP_SIZE(GROUP) void propagate(BUFFERS, Step step, local float4 *memory) {
    TASK;
    const uint first = task * c.model.slice_rows;
    Pass part = part_of(pass, first, c.model.slice_rows);
    part.layers = part.rows ? part.layers : 0;
    const Slice s = {weights,       (local float *)memory,   0,
                     c.model.pitch, divide_up(part.rows, 4), models + job->model};
    forward(&c, &part, s);
    /* As in gpu/fused.cl, the known bound spares AMD's scalar registers. */
    for (uint group = 0; group < MOST_SLICE_ROWS; group += GROUP) {
        const uint row = group + ITEM;
        const float2 scores = row < 4 * s.quads ? finish_row(&c, &part, s, row) : (float2)0.0f;
        if (row < part.rows && (part.flags & PASS_MEASURE)) {
            ((global float2 *)(c.work + c.model.scores))[first + row] = scores;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint l = part.flags & PASS_TRAIN ? part.layers : 0; l > 0; l--) {
        global const Layer *layer = c.layers + l - 1;
        publish(&c, &part, s, first, layer->shared.source, layer->work.source, layer->inputs);
        publish(&c, &part, s, first, layer->shared.deltas, layer->work.deltas, layer->trained);
        backward(&c, &part, s, l - 1);
    }
}
