/* A layered step in two launches, for networks whose activations fit in local memory.
 *
 * In the first, `propagate`, a work-group owns a slice of one model's rows, and takes it forward
 * and backward through the whole network. The activations stay in local memory, while the weights
 * are read from global memory through the cache. It copies each operation's inputs and deltas to
 * the workspace. The second launch, gpu/update.cl, computes the parameter gradients from those. */
#define SHARES_ROWS 1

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
INLINE void publish(const Context *c, const Pass *pass, const Slice *s, uint first, Copy copy) {
    for (uint i = ITEM; i < divide_up(copy.units, 4) * pass->rows; i += GROUP) {
        const uint q = i / pass->rows, row = left_over(i, pass->rows, q);
        local const float *v = in_slice(s, copy.from, 4 * q) + row;
        *(global float4 *)in_work(c, copy.to, first + row, 4 * q) =
            JOINED((float4)(v[0], v[s->pitch], v[2 * s->pitch], v[3 * s->pitch]));
    }
}

/* Computes the deltas and the scores of the slice's rows. Each output has a work-item of its own,
 * up to MOST_SHARERS for a row. Their number decides the order of additions, so it does not depend
 * on the slice's rows. Spare work-items get a row with no outputs, and only keep the barriers. */
INLINE void score_slice(const Context *c, const Pass *pass, const Slice *s, uint first) {
    enum { MOST_SHARERS = GROUP < 64 ? GROUP : 64 };
    const uint sharers = min(head_of(c, s, 0).outputs, (uint)MOST_SHARERS),
               at_once = GROUP / sharers;
    const uint rows = pass->flags & PASS_RESULTS ? 0 : 4 * s->quads, nth = ITEM / sharers;
    for (uint done = 0; done < rows; done += at_once) {
        const uint row = done + nth;
        const bool spare = nth >= at_once || row >= rows;
        Head head = head_of(c, s, spare ? 0 : row);
        head.outputs = spare ? 0 : head.outputs;
        head.sharer = left_over(ITEM, sharers, nth);
        head.sharers = sharers;
        head.exchange = scratch_of(s) + nth * sharers;
        const float2 scores = score_row(pass, s, &head);
        if (!spare && LEADS_ROW(&head) && row < pass->rows && (pass->flags & PASS_MEASURE)) {
            ((global float2 *)(c->work + s->model->scores))[first + row] = scores;
        }
    }
}

kernel GROUP_OF_WARPS(GROUP) void propagate(BUFFERS, LaunchConstants constants,
                                            local float4 *memory) {
    TASK;
    spare_for_buffers(&c);
    SPARE_SCALAR_REGISTERS(c.work);
    const uint first = task * c.model->slice_rows; /* the slice's first row in the pass */
    Pass part = part_of(pass, first, c.model->slice_rows);
    part.operations = part.rows ? part.operations : 0;
    SPARE_SCALAR_REGISTERS(part.number);
    SPARE_SCALAR_REGISTERS(part.position);
    SPARE_SCALAR_REGISTERS(part.results);
    SPARE_SCALAR_REGISTERS(part.scale);
    SPARE_SCALAR_REGISTERS(part.progress);
    const Slice s = {
        c.weights, (local float *)memory, 0, as_stride(c.model->pitch), divide_up(part.rows, 4),
        c.model};

    forward(&c, &part, &s);
    write_results(&c, &part, &s);
    score_slice(&c, &part, &s, first);
    barrier(CLK_LOCAL_MEM_FENCE); /* the loss has finished with the scratch memory */
    for (uint nth = part.flags & PASS_TRAIN ? part.operations : 0; nth > 0; nth--) {
        global const Operation *op = c.operations + nth - 1;
        /* Three calls in a row would need more scalar registers than AMD's GPUs have. */
#pragma unroll 1
        for (uint k = 0; k < 3; k++) {
            const Copy copy = copy_for_update(op, k);
            publish(&c, &part, &s, first, copy);
        }
        backward(&c, &part, &s, nth - 1);
    }
}
