/* A layered step in two launches, for networks whose activations fit in local memory.
 *
 * In the first, `propagate`, a work-group owns a slice of one model's rows, and takes it forward
 * and backward through the whole network. The activations stay in local memory, while the weights
 * are read from global memory through the cache. It copies each operation's inputs and deltas to
 * the workspace. The second launch, gpu/update.cl, computes the parameter gradients from those. */
#include "gpu/backward.cl"
#include "gpu/forward.cl"
#include "gpu/update.cl"

/* The first `units` columns of a matrix, which lies at `from` in the slice and at `to` in the
 * workspace. */
typedef struct {
    uint from, to, units;
} Copy;

/* The update needs three matrices of an operation: its deltas, its inputs and what it saved. */
INLINE Copy copy_for_update(global const Operation *op, uint which) {
    const Copy deltas = {op->slice.deltas, op->work.deltas, op->trained};
    const Copy inputs = {op->slice.source, op->work.source, op->tensor_count ? op->inputs : 0};
    const Copy saved = {op->slice.saved, op->work.saved, op->saved};
    return which == 0 ? deltas : which == 1 ? inputs : saved;
}

/* Copies a matrix of the slice to the workspace, where the slice starts at the row `first`. */
INLINE void publish(const Context *c, const Pass *pass, Slice s, uint first, Copy copy) {
    for (uint i = ITEM; i < divide_up(copy.units, 4) * pass->rows; i += GROUP) {
        const uint quad = i / pass->rows, row = left_over(i, pass->rows, quad);
        local const float *v = in_slice(s, copy.from, 4 * quad) + row;
        *(global float4 *)in_work(c, copy.to, first + row, 4 * quad) =
            JOINED((float4)(v[0], v[s.pitch], v[2 * s.pitch], v[3 * s.pitch]));
    }
}

kernel GROUP_SIZE(GROUP) void propagate(BUFFERS, LaunchConstants constants, local float4 *memory) {
    TASK;
    const uint first = task * c.model.slice_rows;
    Pass part = part_of(pass, first, c.model.slice_rows);
    part.operations = part.rows ? part.operations : 0;
    const Slice s = {weights,       (local float *)memory,   0,
                     c.model.pitch, divide_up(part.rows, 4), models + assignment->model};
    forward(&c, &part, s);
    /* The constant bound saves scalar registers on AMD's GPUs, as run_pass in gpu/fused.cl
     * explains. */
    for (uint group = 0; group < MOST_SLICE_ROWS; group += GROUP) {
        const uint row = group + ITEM;
        const float2 scores = row < 4 * s.quads ? finish_row(&c, &part, s, row) : (float2)0.0f;
        if (row < part.rows && (part.flags & PASS_MEASURE)) {
            ((global float2 *)(c.work + c.model.scores))[first + row] = scores;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint nth = part.flags & PASS_TRAIN ? part.operations : 0; nth > 0; nth--) {
        global const Operation *op = c.operations + nth - 1;
        /* Three calls in a row would need more scalar registers than AMD's GPUs have. */
#pragma unroll 1
        for (uint k = 0; k < 3; k++) {
            const Copy copy = copy_for_update(op, k);
            publish(&c, &part, s, first, copy);
        }
        backward(&c, &part, s, nth - 1);
    }
}
