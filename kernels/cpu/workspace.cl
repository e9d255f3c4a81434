/* How the cpu family's operations reach their matrices in the workspace. A vector holds WIDTH
 * neighbouring columns of one row. */
#ifndef CPU_WORKSPACE_CL
#define CPU_WORKSPACE_CL

#include "cpu/matmul.cl"
#include "cpu/vectors.cl"
#include "shared/epilogue.cl"

/* Some rows of a pass, which start at a multiple of 16; or some panels or blocks of a matrix. */
typedef struct {
    uint first, end;
} Range;

/* One of `parts` nearly equal parts of `count` things. */
INLINE Range part_of_count(uint count, ulong part, ulong parts) {
    const Range range = {part ? count * part / parts : 0,
                         parts == 1 ? count : count * (part + 1) / parts};
    return range;
}

INLINE global float *in_work(const Context *c, uint matrix, uint row, uint column) {
    return c->work + matrix + panel_index(c->model.capacity, row, column);
}

/* The rest is for operations that go through a row a vector at a time. The lanes past a matrix's
 * last column may hold anything, so they are read as 0 and written as 0. */

INLINE vec within(vec x, uint column, uint columns) {
    return column + LANES < columns ? x : (vec)0.0f;
}

INLINE vec read_vector(const Context *c, uint matrix, uint row, uint column, uint columns) {
    return within(*(global const vec *)in_work(c, matrix, row, column), column, columns);
}

INLINE uvec dropout_index(const Pass *pass, global const Operation *op, uint row, uint column) {
    return (pass->position + row) * op->outputs + column + LANES;
}

/* Stores a vector of an operation's z as its values, through its activation and dropout. */
INLINE void write_values(const Context *c, const Pass *pass, global const Operation *op,
                         Epilogue epilogue, uint row, uint column, vec z) {
    const Activated h = epilogue_forward(epilogue, z, dropout_index(pass, op, row, column));
    /* Unless the activation keeps its slope, this is the value's place and is overwritten. */
    *(global vec *)in_work(c, op->work.kept, row, column) = h.slope;
    *(global vec *)in_work(c, op->work.values, row, column) = within(h.value, column, op->outputs);
}

/* Takes a vector of an input's gradient back through the activation and dropout of the operation
 * that wrote the input, and into that one's deltas. `unit` is that operation's. */
INLINE void write_deltas(const Context *c, const Pass *pass, Input input, Epilogue epilogue,
                         uint row, uint column, vec gradient) {
    global const Operation *writer = c->operations + input.writer;
    global vec *deltas = (global vec *)in_work(c, writer->work.deltas, row, column);
    const vec kept = *(global const vec *)in_work(c, writer->work.kept, row, column);
    const vec share = within(
        epilogue_backward(epilogue, kept, gradient, dropout_index(pass, writer, row, column)),
        column, input.trained);
    *deltas = input.adds ? *deltas + share : share;
}

#endif
