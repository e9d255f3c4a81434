/* Adding two buffers on a CPU: z = x + x2. It joins a residual connection or the linear path. */
#ifndef CPU_ADD_CL
#define CPU_ADD_CL

#include "cpu/workspace.cl"
#include "shared/sparse.cl"

/* Reads a vector of the second input. That input may be the encoded row, and so may be sparse. */
INLINE vec second_input(const Context *c, global const Operation *op, uint row, uint column) {
    if (!HOLDS_SPANS(op->second)) {
        return read_vector(c, op->work.second, row, column, op->second.width);
    }
    Floats values;
    for (uint i = 0; i < WIDTH; i++) {
        values.lane[i] = sparse_value(gathered_row(c, row), column + i);
    }
    return values.vector;
}

OUTLINE void add_forward(const Context *c, const Pass *pass, uint nth, Range rows) {
    global const Operation *op = c->operations + nth;
    for (uint column = 0; column < op->outputs; column += WIDTH) {
        for (uint row = rows.first; row < rows.end; row++) {
            const vec x = read_vector(c, op->work.source, row, column, op->outputs);
            write_values(c, pass, op, without_dropout(PERCL_LINEAR), row, column,
                         x + second_input(c, op, row, column));
        }
    }
}

/* The gradient of a sum passes unchanged to both of its inputs. */
OUTLINE void add_backward(const Context *c, const Pass *pass, uint nth, Range rows) {
    global const Operation *op = c->operations + nth;
    for (uint k = 0; k < 2; k++) {
        const Input input = k ? op->second : op->first;
        const Epilogue epilogue = epilogue_of(c, pass, input.writer);
        for (uint column = 0; column < input.trained; column += WIDTH) {
            for (uint row = rows.first; row < rows.end; row++) {
                write_deltas(c, pass, input, epilogue, row, column,
                             read_vector(c, op->work.deltas, row, column, op->outputs));
            }
        }
    }
}

#endif
