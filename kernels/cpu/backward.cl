/* The backward pass on a CPU, for a range of the pass's rows. `score` takes the loss, which gives
 * the last operation's deltas, and `backward` then carries deltas through one operation. The
 * parameters' gradients need all the rows, so they wait for cpu/update.cl. */
#ifndef CPU_BACKWARD_CL
#define CPU_BACKWARD_CL

#include "cpu/operations.cl"
#include "shared/loss.cl"

/* The losses work on vectors whose lanes are different rows. So WIDTH rows of z are transposed into
 * that form, and their gradient is transposed back. */
OUTLINE void score(const Context *c, const Pass *pass, Range range) {
    const Model model = c->model;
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
        const Score scores = run_head(&model, head, pass->flags, *loss, pass->scale);
        *loss = row + LANES < range.end ? scores.loss : (vec)0.0f;
        *(global vec *)(c->work + model.scores + round_up(model.capacity, 16) + row) =
            row + LANES < range.end ? scores.correct : (vec)0.0f;
        /* The padding's z is 0, which serves as its gradient. */
        for (uint o = 0; o < op.outputs && (pass->flags & PASS_TRAIN); o += WIDTH) {
            transpose(head.z + o, 1, (global vec *)in_work(c, op.work.deltas, row, o), VECTORS);
        }
    }
}

/* From operation `nth`'s deltas to those of the operations whose outputs it reads. A product
 * computes only one of `slices` parts of them. */
INLINE void backward(const Context *c, const Pass *pass, uint nth, Range rows, uint slice,
                     uint slices) {
    const Range panels = part_of_count(panels_of(c->operations[nth].first.trained), slice, slices);
    operation_backward(c, pass, nth, rows, panels);
}

#endif
