/* The forward pass on a CPU. Rows do not depend on each other, so each function takes a range of
 * the pass's rows: `gather` copies them to the workspace, and `forward` runs one operation. */
#ifndef CPU_FORWARD_CL
#define CPU_FORWARD_CL

#include "cpu/operations.cl"

/* Where WIDTH rows of the pass, starting at `first`, lie in the features. Lanes that would reach
 * `end` repeat the last row before it. */
OUTLINE Indices rows_from(const Context *c, const Pass *pass, uint first, uint end) {
    Indices rows;
    rows.vector = source_rows(c->model, pass, min(first + LANES, end - 1));
    return rows;
}

/* Copies one row of features into the panel layout, and meanwhile prefetches the row `later`. */
INLINE void copy_row(global const float *from, global const float *later, long inputs,
                     global float *to, long height) {
    for (; inputs >= PANEL; inputs -= PANEL, from += PANEL, later += PANEL, to += height * PANEL) {
#pragma unroll
        for (int v = 0; v < VECTORS; v++) {
            if (v * WIDTH % 16 == 0) {
                fetch_soon(later + v * WIDTH);
            }
            ((global vec *)to)[v] = load(from + v * WIDTH);
        }
    }
    fetch_soon(later + inputs - 1);
    if (inputs >= WIDTH) {
        fetch_soon(later);
        *(global vec *)to = load(from);
    }
    for (long i = inputs >= WIDTH ? WIDTH : 0; i < inputs; i++) {
        to[i] = from[i];
    }
}

INLINE void gather_targets(const Context *c, const Indices *rows, uint first) {
    const Model *model = c->model;
    global vec *targets = (global vec *)(c->work + model->targets + first * model->target_width);
    for (uint t = 0; t < model->target_width; t++) {
        targets[t] = gather_column(c->targets, model->target_width, t, rows);
    }
    /* The rows' weights are stored where their losses will go. `score` reads each weight before it
     * overwrites it. */
    *(global vec *)(c->work + model->scores + first) =
        model->weighted ? gather_column(c->row_weights, 1, 0, rows) : (vec)1.0f;
}

/* Copies a range of rows to the workspace. The features go into panels, and the targets and weights
 * into vectors with one row in each lane.
 *
 * Shuffled rows defeat the processor's own prefetcher, so each WIDTH rows are prefetched while the
 * ones before them are copied. At the end of the range it prefetches from the position `later`,
 * where the caller expects this core to continue. */
OUTLINE void gather(const Context *c, const Pass *pass, Range range, uint later) {
    const size_t inputs = row_elements(c);
    const uint known_rows =
        pass->flags & PASS_SHUFFLED ? c->model->rows - pass->position : pass->rows;
    Indices next = rows_from(c, pass, range.first, known_rows);
    for (uint first = range.first; first < range.end; first += WIDTH) {
        const Indices rows = next;
        next = rows_from(c, pass, first + WIDTH < range.end ? first + WIDTH : later, known_rows);
        global float *to = in_work(c, c->operations[0].work.source, first, 0);
        for (uint i = 0; i < min(range.end - first, (uint)WIDTH); i++) {
            fetch_soon(c->targets + (size_t)next.lane[i] * c->model->target_width);
            if (IS_SPARSE(*c->operations)) {
                *(global uint2 *)(to + i * PANEL) =
                    vload2(rows.lane[i], (global const uint *)c->features);
                continue;
            }
            copy_row(c->features + rows.lane[i] * inputs, c->features + next.lane[i] * inputs,
                     inputs, to + i * PANEL, c->model->capacity);
        }
        if (!(pass->flags & PASS_RESULTS)) {
            gather_targets(c, &rows, first);
        }
    }
    const Matrices m = c->operations->work;
    pack(c, m.source, m.packed_source, inputs, range, all_panels(inputs));
}

/* Runs operation `nth` on some rows. A product cuts its output columns into `slices` parts, and
 * computes only the part `slice`. */
INLINE void forward(const Context *c, const Pass *pass, uint nth, Range rows, uint slice,
                    uint slices) {
    global const Operation *op = c->operations + nth;
    const Range panels = part_of_count(panels_of(op->outputs), slice, slices);
    operation_forward(c, pass, nth, rows, panels);
    pack(c, op->work.values, op->work.packed_values, op->outputs, rows, panels);
}

/* Copies the outputs of the last operation that ran to where the host reads them, row by row. */
OUTLINE void write_results(const Context *c, const Pass *pass, Range range) {
    global float *results = c->results + pass->results;
    const Operation op = c->operations[pass->operations - 1];
    for (uint row = range.first; row < range.end; row++) {
        for (uint o = 0; o < op.outputs; o++) {
            results[(pass->position + row) * op.outputs + o] = *in_work(c, op.work.values, row, o);
        }
    }
}

#endif
