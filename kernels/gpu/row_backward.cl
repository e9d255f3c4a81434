/* The backward pass of a row operation, in the workspace or in a slice; see gpu/operands.cl. */
#ifndef GPU_ROW_BACKWARD_CL
#define GPU_ROW_BACKWARD_CL

#include "gpu/operations.cl"
#include "shared/epilogue.cl"

/* Computes the gradient of the lane's columns of each input. It takes that back through the
 * epilogue of the operation that wrote the input, and stores it in that operation's deltas. */
INLINE void row_backward(const Operands *on, const Context *c, const Pass *pass,
                         HEAD_SPACE float *memory, Lane own) {
    const float2 row_sums = operation_row_sums(on, memory, own.row);
#pragma unroll
    for (uint k = 0; k < 2; k++) {
        global const Input *input = k ? &on->op->second : &on->op->first;
        global const Operation *writer = c->operations + input->writer;
        global const Matrices *m = on->in_slice ? &writer->slice : &writer->work;
        const Epilogue epilogue = epilogue_of(c, pass, input->writer);
        for (uint column = own.lane; column < round_up(input->trained, on->padding);
             column += own.lanes) {
            HEAD_SPACE float *delta = memory + offset_of(on, m->deltas, own.row, column);
            float share = 0;
            if (column < input->trained) {
                share = epilogue_backward(
                    epilogue, memory[offset_of(on, m->kept, own.row, column)],
                    operation_input_gradient(on, memory, own.row, column, row_sums),
                    dropout_index(pass, writer->outputs, own.row, column));
            }
            *delta = input->adds ? *delta + share : share;
        }
    }
}

#endif
