/* The backward pass on a CPU, for a range of the pass's rows. `score` computes the loss, which
 * gives the last operation's deltas. `backward` then carries deltas back through one operation at a
 * time. The parameters' gradients need all the rows, so they come later, in cpu/update.cl. */
#ifndef CPU_BACKWARD_CL
#define CPU_BACKWARD_CL

#include "cpu/operations.cl"
#include "shared/loss.cl"

INLINE void pack_deltas(const Context *c, uint nth, Range rows, Range panels) {
    global const Operation *op = c->operations + nth;
    pack(c, op->work.deltas, op->work.packed_deltas, op->outputs, rows, panels);
}

/* Computes each row's loss and the last operation's deltas. In the workspace a vector holds several
 * outputs of one row, but the losses want one output of several rows. So z is transposed in blocks
 * of WIDTH rows, and its gradient is transposed back. */
OUTLINE void score(const Context *c, const Pass *pass, Range range) {
    const Model model = *c->model;
    const Operation op = c->operations[model.operations - 1];
    for (uint row = range.first; row < range.end; row += WIDTH) {
        const Head head = {(global vec *)(c->work + model.head + row * padded(op.outputs)),
                           (global const vec *)(c->work + model.targets + row * model.target_width),
                           op.outputs, 1, c->quantiles};
        for (uint o = 0; o < op.outputs; o += WIDTH) {
            transpose((global const vec *)in_work(c, op.work.values, row, o), VECTORS, head.z + o,
                      1);
        }
        global vec *loss = (global vec *)(c->work + model.scores + row);
        const Score scores = run_head(&model, &head, pass->flags, *loss, pass->scale);
        *loss = row + LANES < range.end ? scores.loss : (vec)0.0f;
        *(global vec *)(c->work + model.scores + round_up(model.capacity, 16) + row) =
            row + LANES < range.end ? scores.correct : (vec)0.0f;
        /* The padding columns still hold their z of 0, which is also the delta that they need. */
        for (uint o = 0; o < op.outputs && (pass->flags & PASS_TRAIN); o += WIDTH) {
            transpose(head.z + o, 1, (global vec *)in_work(c, op.work.deltas, row, o), VECTORS);
        }
    }
    if (pass->flags & PASS_TRAIN) {
        pack_deltas(c, model.operations - 1, range, all_panels(op.outputs));
    }
}

/* Uses the deltas of operation `nth` to compute the deltas of the operations that feed it. A
 * product cuts its input columns into `slices` parts, and computes only the part `slice`. */
INLINE void backward(const Context *c, const Pass *pass, uint nth, Range rows, uint slice,
                     uint slices) {
    const Input first = c->operations[nth].first, second = c->operations[nth].second;
    const Range panels = part_of_count(panels_of(first.trained), slice, slices);
    operation_backward(c, pass, nth, rows, panels);
    pack_deltas(c, first.writer, rows, panels);
    pack_deltas(c, second.writer, rows, all_panels(second.trained));
}

#endif
