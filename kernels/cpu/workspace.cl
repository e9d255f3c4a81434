/* How the cpu family's operations reach their matrices in the workspace. A vector holds WIDTH
 * neighbouring columns of one row. */
#ifndef CPU_WORKSPACE_CL
#define CPU_WORKSPACE_CL

#include "cpu/matmul.cl"
#include "cpu/vectors.cl"
#include "shared/epilogue.cl"

/* A range of rows, panels or blocks. A range of rows always starts at a multiple of 16. */
typedef struct {
    uint first, end;
} Range;

/* Cuts `count` things into `parts` nearly equal ranges, and returns the one numbered `part`. */
INLINE Range part_of_count(uint count, ulong part, ulong parts) {
    const Range range = {part ? count * part / parts : 0,
                         parts == 1 ? count : count * (part + 1) / parts};
    return range;
}

INLINE Range all_panels(uint units) {
    return part_of_count(panels_of(units), 0, 1);
}

INLINE global float *in_work(const Context *c, uint matrix, uint row, uint column) {
    return c->work + matrix + panel_index(c->model->capacity, row, column);
}

INLINE void copy_column(const Context *c, uint source, uint from, uint target, uint to,
                        Range rows) {
    global const float *values = in_work(c, source, 0, from);
    global float *copies = in_work(c, target, 0, to);
    for (long row = rows.first; row < rows.end; row++) {
        copies[row * PANEL] = values[row * PANEL];
    }
}

/* The functions below are for operations that go through a row one vector at a time. The lanes
 * beyond a matrix's last column may hold anything, so they are read as 0 and written as 0. */

INLINE vec within(vec x, uint column, uint columns) {
    return column + LANES < columns ? x : (vec)0.0f;
}

INLINE vec read_vector(const Context *c, uint matrix, uint row, uint column, uint columns) {
    return within(*(global const vec *)in_work(c, matrix, row, column), column, columns);
}

/* Applies the epilogue to a vector of an operation's z, and stores the result as its values. */
INLINE void write_values(const Context *c, const Pass *pass, global const Operation *op,
                         Epilogue epilogue, uint row, uint column, vec z) {
    const Activated h =
        epilogue_forward(epilogue, z, dropout_index(pass, op->outputs, row, column));
    /* If the activation does not keep its slope, `kept` is the same matrix as `values`, and the
     * next line overwrites this. */
    *(global vec *)in_work(c, op->work.kept, row, column) = h.slope;
    *(global vec *)in_work(c, op->work.values, row, column) = within(h.value, column, op->outputs);
}

/* Turns a vector of the gradient of an input into deltas of the operation that wrote that input,
 * and stores them. `epilogue` must be the writer's. */
INLINE void write_deltas(const Context *c, const Pass *pass, Input input, Epilogue epilogue,
                         uint row, uint column, vec gradient) {
    global const Operation *writer = c->operations + input.writer;
    global vec *deltas = (global vec *)in_work(c, writer->work.deltas, row, column);
    const vec kept = *(global const vec *)in_work(c, writer->work.kept, row, column);
    const vec share = within(epilogue_backward(epilogue, kept, gradient,
                                               dropout_index(pass, writer->outputs, row, column)),
                             column, input.trained);
    *deltas = input.adds ? *deltas + share : share;
}

#endif
