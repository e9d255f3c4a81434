/* The embedding on a CPU; shared/embedding.cl has its arithmetic.
 *
 * The cosines take most of the time, and the columns of real tables repeat their values: counts,
 * grades, flags, and amounts that are mostly 0. So both passes take one column of a strip of rows,
 * find its distinct values, and compute the cosines of only those. */
#ifndef CPU_EMBEDDING_CL
#define CPU_EMBEDDING_CL

#include "cpu/optimizer.cl"
#include "cpu/workspace.cl"
#include "shared/embedding.cl"
#include "shared/table.cl"

/* A row's number within a strip fits in a uchar. */
enum { COLUMN_STRIP = 256, SLOT_BITS = 10 };

typedef struct {
    uint count;
    float values[COLUMN_STRIP + WIDTH]; /* followed by a vector of zeros */
    uchar of_row[COLUMN_STRIP];         /* which of the values each row has */
} Distinct;

INLINE uint slot_of(float value) {
    return as_uint(value) * 0x9E3779B9U >> (32 - SLOT_BITS);
}

/* The first loop notes the first row whose value hashes to each slot. In the second, a row shares
 * that row's entry if their values are equal, and otherwise gets a new one. A collision can so list
 * a value twice, which costs only time. Neither loop branches on the values. */
OUTLINE void find_distinct(global const float *column, long rows, Distinct *found) {
    uchar first_in[1 << SLOT_BITS];
    for (long row = rows - 1; row >= 0; row--) {
        first_in[slot_of(column[row * PANEL])] = row;
    }
    long count = 0;
    for (long row = 0; row < rows; row++) {
        const float value = column[row * PANEL];
        const long first = first_in[slot_of(value)];
        const long twin = as_uint(column[first * PANEL]) == as_uint(value) ? first : row;
        found->values[count] = value;
        found->of_row[row] = count;
        found->of_row[row] = found->of_row[twin];
        count += twin == row;
    }
    store((vec)0.0f, found->values + count);
    found->count = count;
}

/* Writes the values of one numeric input, for `rows` rows from `first` on. */
INLINE void number_forward(const Context *c, global const Operation *op, uint number, uint first,
                           long rows) {
    Distinct u;
    find_distinct(in_work(c, op->work.source, first, number), rows, &u);
    const Number p = number_of(c->weights, 0, op, number);
    float embedded[EMBEDDING_VALUES][COLUMN_STRIP];
    for (uint i = 0; i < u.count; i += WIDTH) {
        const Embedded e = embed(p, load(u.values + i));
#pragma unroll
        for (int m = 0; m < EMBEDDING_VALUES; m++) {
            store(e.value[m], embedded[m] + i);
        }
    }
    global float *to[EMBEDDING_VALUES];
#pragma unroll
    for (int m = 0; m < EMBEDDING_VALUES; m++) {
        to[m] = in_work(c, op->work.values, first, number * EMBEDDING_VALUES + m);
    }
    for (long row = 0; row < rows; row++) {
        const uint i = u.of_row[row];
#pragma unroll
        for (int m = 0; m < EMBEDDING_VALUES; m++) {
            to[m][row * PANEL] = embedded[m][i];
        }
    }
}

/* Copies the table's entry that one of a row's indices selects to the outputs. It also writes 0
 * over the index in the outputs' copy of the inputs, since an index is not a quantity. */
INLINE void look_up(const Context *c, global const Operation *op, uint row, uint lookup) {
    global float *index = in_work(c, op->work.values, row, op->trained + op->numbers + lookup);
    global const float *entry = c->weights + entry_at(op, entry_of(op, *index));
    for (uint v = 0; v < LOOKUP_VALUES; v++) {
        *in_work(c, op->work.values, row, lookup_output(op, lookup) + v) = entry[v];
    }
    *index = 0;
}

OUTLINE void embedding_forward(const Context *c, uint nth, Range range) {
    global const Operation *op = c->operations + nth;
    for (uint first = range.first; first < range.end; first += COLUMN_STRIP) {
        for (uint number = 0; number < op->numbers; number++) {
            number_forward(c, op, number, first, min(range.end - first, (uint)COLUMN_STRIP));
        }
    }
    for (uint i = 0; i < op->inputs; i++) {
        copy_column(c, op->work.source, i, op->work.values, op->trained + i, range);
    }
    for (uint lookup = 0; lookup < op->lookups; lookup++) {
        for (uint row = range.first; row < range.end; row++) {
            look_up(c, op, row, lookup);
        }
    }
}

/* The gradient of one numeric input's parameters, with its tensors' shares in their order. */
enum { TERM_VECTORS = EMBEDDING_TERMS / WIDTH, BIAS_AT = TERM_FLOATS * EMBEDDING_TERMS };
typedef union {
    vec vectors[(BIAS_AT + ROW_PADDING) / WIDTH];
    float floats[BIAS_AT + ROW_PADDING];
} NumberGradient;

/* Adds the share of `rows` rows from `first` on to the gradient. Rows with the same value have the
 * same cosines, so their deltas are added together first. */
INLINE void add_number_gradient(const Context *c, global const Operation *op, uint number,
                                uint first, long rows, NumberGradient *gradient) {
    Distinct u;
    find_distinct(in_work(c, op->work.source, first, number), rows, &u);
    global const float *from[EMBEDDING_VALUES];
#pragma unroll
    for (int m = 0; m < EMBEDDING_VALUES; m++) {
        from[m] = in_work(c, op->work.deltas, first, number * EMBEDDING_VALUES + m);
    }
    float deltas[COLUMN_STRIP][EMBEDDING_VALUES];
    for (long i = 0; i < u.count; i++) {
#pragma unroll
        for (int m = 0; m < EMBEDDING_VALUES; m++) {
            deltas[i][m] = 0;
        }
    }
    float *biases = gradient->floats + BIAS_AT;
    for (long row = 0; row < rows; row++) {
#pragma unroll
        for (int m = 0; m < EMBEDDING_VALUES; m++) {
            const float delta = from[m][row * PANEL];
            deltas[u.of_row[row]][m] += delta;
            biases[m] += delta;
        }
    }
    const Number p = number_of(c->weights, 0, op, number);
#pragma unroll 1
    for (uint v = 0; v < TERM_VECTORS; v++) {
        TermSums sums = {{(vec)0.0f}};
        for (long i = 0; i < u.count; i++) {
            Embedded d;
#pragma unroll
            for (int m = 0; m < EMBEDDING_VALUES; m++) {
                d.value[m] = deltas[i][m];
            }
            add_term_gradient(p, v * WIDTH, u.values[i], d, &sums);
        }
#pragma unroll
        for (int k = 0; k < TERM_FLOATS; k++) {
            gradient->vectors[k * TERM_VECTORS + v] += sums.of[k];
        }
    }
}

/* Computes the gradient of one numeric input's parameters, and applies or stores it. */
OUTLINE void number_update(const Context *c, const Pass *pass, const Update *update, uint nth,
                           uint number) {
    global const Operation *op = c->operations + nth;
    NumberGradient gradient = {{(vec)0.0f}};
    for (uint first = 0; first < pass->rows; first += COLUMN_STRIP) {
        add_number_gradient(c, op, number, first, min(pass->rows - first, (uint)COLUMN_STRIP),
                            &gradient);
    }
    for (uint t = 0, at = 0; t < EMBEDDING_TENSORS; at += number_share(t++) / WIDTH) {
        apply_or_store_block(c, update, op->tensors[t], number_at(op, t, number),
                             gradient.vectors + at, number_share(t) / WIDTH, 1);
    }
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
