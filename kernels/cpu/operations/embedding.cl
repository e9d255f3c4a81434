/* The embedding on a CPU; shared/embedding.cl has its arithmetic. A vector holds one column of
 * WIDTH rows, so the lanes compute their cosines independently. Lanes are added together only once,
 * at the end of the parameter gradient. */
#ifndef CPU_EMBEDDING_CL
#define CPU_EMBEDDING_CL

#include "cpu/optimizer.cl"
#include "cpu/workspace.cl"
#include "shared/embedding.cl"
#include "shared/table.cl"

/* Reads one column of WIDTH rows, starting at `row`. Rows at or beyond `end` read as 0. */
INLINE vec load_column(const Context *c, uint matrix, uint row, uint end, uint column) {
    global const float *from = in_work(c, matrix, row, column);
    Floats values;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        values.lane[i] = from[i * PANEL];
    }
    return row + LANES < end ? values.vector : (vec)0.0f;
}

INLINE void store_column(const Context *c, uint matrix, uint row, uint column, vec vector) {
    global float *to = in_work(c, matrix, row, column);
    Floats values;
    values.vector = vector;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        to[i * PANEL] = values.lane[i];
    }
}

/* Copies the selected table entries of WIDTH rows to the outputs. It also writes 0 over the index
 * in the outputs' copy of the inputs, since an index is not a quantity. */
INLINE void look_up(const Context *c, global const Operation *op, uint row, uint lookup) {
    const uint column = op->numbers + lookup;
    global const float *indices = in_work(c, op->work.source, row, column);
    Indices entries;
    for (int r = 0; r < WIDTH; r++) {
        entries.lane[r] = entry_of(op, indices[r * PANEL]);
    }
    for (uint v = 0; v < LOOKUP_VALUES; v++) {
        store_column(c, op->work.values, row, lookup_output(op, lookup) + v,
                     gather_column(c->weights + entry_at(op, 0), LOOKUP_VALUES, v, &entries));
    }
    store_column(c, op->work.values, row, op->trained + column, (vec)0.0f);
}

OUTLINE void embedding_forward(const Context *c, uint nth, Range range) {
    global const Operation *op = c->operations + nth;
    const Matrices work = op->work;
    const uint numbers = op->numbers, inputs = op->inputs;
    for (uint row = range.first; row < range.end; row += WIDTH) {
        for (uint n = 0; n < numbers; n++) {
            const Embedded e = embed(number_of(c->weights, 0, op, n),
                                     load_column(c, work.source, row, range.end, n));
#pragma unroll
            for (int m = 0; m < EMBEDDING_VALUES; m++) {
                store_column(c, work.values, row, n * EMBEDDING_VALUES + m, e.value[m]);
            }
        }
        for (uint i = 0; i < inputs; i++) {
            global const float *from = in_work(c, work.source, row, i);
            global float *to = in_work(c, work.values, row, op->trained + i);
#pragma unroll
            for (int r = 0; r < WIDTH; r++) {
                to[r * PANEL] = from[r * PANEL];
            }
        }
        for (uint lookup = 0; lookup < op->lookups; lookup++) {
            look_up(c, op, row, lookup);
        }
    }
}

/* `sums` has a vector for each of one number's parameters in a tensor, whose lanes are partial
 * gradients from different rows. This adds up each vector's lanes, and applies or stores the
 * results. */
OUTLINE void apply_or_store_sums(const Context *c, const Update *u, global const Operation *op,
                                 uint tensor, uint number, vec *sums) {
    const uint vectors = number_share(tensor) / WIDTH;
    for (uint v = 0; v < vectors; v++) {
        sums[v] = sum_each(sums + v * WIDTH);
    }
    apply_or_store_block(c, u, op->tensors[tensor], number_at(op, tensor, number), sums, vectors,
                         1);
}

/* Computes the gradient of one numeric input's parameters, and applies or stores it. The rows go in
 * strips, so that one term's sums stay in registers for a whole strip. */
OUTLINE void number_update(const Context *c, const Pass *pass, const Update *update, uint nth,
                           uint number) {
    enum { STRIP_VECTORS = 16 };
    global const Operation *op = c->operations + nth;
    const Number p = number_of(c->weights, 0, op, number);
    vec terms[TERM_FLOATS * EMBEDDING_TERMS] = {(vec)0.0f}, bias[ROW_PADDING] = {(vec)0.0f};
    for (uint row = 0; row < pass->rows;) {
        vec u[STRIP_VECTORS];
        Embedded deltas[STRIP_VECTORS];
        uint count = 0;
        for (; count < STRIP_VECTORS && row < pass->rows; count++, row += WIDTH) {
            u[count] = load_column(c, op->work.source, row, pass->rows, number);
            for (int m = 0; m < EMBEDDING_VALUES; m++) {
                bias[m] += deltas[count].value[m] =
                    load_column(c, op->work.deltas, row, pass->rows, number * EMBEDDING_VALUES + m);
            }
        }
        for (uint j = 0; j < EMBEDDING_TERMS; j++) {
            TermSums sums = {{(vec)0.0f}};
            for (uint v = 0; v < count; v++) {
                add_term_gradient(p, j, u[v], deltas[v], &sums);
            }
#pragma unroll
            for (int k = 0; k < TERM_FLOATS; k++) {
                terms[k * EMBEDDING_TERMS + j] += sums.of[k];
            }
        }
    }
    for (uint t = 0, at = 0; t < PERIODIC_BIAS; at += number_share(t++)) {
        apply_or_store_sums(c, update, op, t, number, terms + at);
    }
    apply_or_store_sums(c, update, op, PERIODIC_BIAS, number, bias);
}

/* Updates this task's share of the table. The number of shares must be a power of two, so any tasks
 * beyond the largest such number do nothing. */
OUTLINE void lookups_update(const Context *c, const Pass *pass, const Update *update, uint nth,
                            uint task, uint tasks) {
    const uint owners = 1U << (31 - clz(tasks));
    for (uint value = 0; value < LOOKUP_VALUES && task < owners; value += WIDTH) {
        const Share share = {value, task, c->operations[nth].entries, owners};
        table_update(c, *update, c->operations + nth, pass->rows, share);
    }
}

INLINE void embedding_update(const Context *c, const Pass *pass, const Update *u, uint nth,
                             ulong task, ulong tasks) {
    const Range numbers = part_of_count(c->operations[nth].numbers, task, tasks);
    for (uint number = numbers.first; number < numbers.end; number++) {
        number_update(c, pass, u, nth, number);
    }
    if (c->operations[nth].lookups) {
        lookups_update(c, pass, u, nth, task, tasks);
    }
}

#endif
