/* Adding two buffers in the gpu family: z = x + x2. It joins a residual connection or the linear
 * path. */
#ifndef GPU_ADD_CL
#define GPU_ADD_CL

#include "gpu/operands.cl"

INLINE void add_forward(const Operands *on, const Context *c, HEAD_SPACE float *memory, Lane own) {
    const uint row = own.row, outputs = on->op->outputs;
    for (uint column = own.lane; column < round_up(outputs, on->padding); column += own.lanes) {
        float z = column < outputs ? memory[offset_of(on, on->m.source, row, column)] : 0;
        if (column < on->op->second.width) {
            /* The second input may be the encoded row, and so may be sparse. A slice never has
             * sparse rows. */
            z += !on->in_slice && HOLDS_SPANS(on->op->second)
                     ? sparse_value(gathered_row(c, row), column)
                     : memory[offset_of(on, on->m.second, row, column)];
        }
        memory[offset_of(on, on->m.values, row, column)] = z;
    }
}

INLINE float add_input_gradient(const Operands *on, HEAD_SPACE const float *memory, uint row,
                                uint column) {
    return memory[offset_of(on, on->m.deltas, row, column)];
}

#endif
