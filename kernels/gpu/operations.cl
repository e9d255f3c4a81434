/* The gpu family's table of row operations; see gpu/operands.cl. OpenCL C has no function pointers,
 * so each column of the table is a switch. The operations themselves are in gpu/operations/.
 *
 * A product is not here, because each form of the family multiplies in its own way: gpu/forward.cl
 * and gpu/backward.cl in local memory, and gpu/matmul.cl in the workspace. */
#ifndef GPU_OPERATIONS_CL
#define GPU_OPERATIONS_CL

#include "gpu/operations/add.cl"
#include "gpu/operations/embedding.cl"
#include "gpu/operations/layer_norm.cl"

/* The operation's kind, if this program was built with it. Otherwise the only row operation is the
 * embedding, and the compiler leaves the rest out. */
INLINE uint kind_of(global const Operation *op) {
    return BUILT(PART_GRAPHS) ? op->kind : PERCL_PERIODIC;
}

/* Writes a row's z, with zeros in the padding. An operation that has an activation must write just
 * the lane's own columns, since the same work-item activates them next. */
INLINE void operation_forward(Operands on, const Context *c, HEAD_SPACE float *memory, Lane own) {
    switch (kind_of(on.op)) {
    case PERCL_PERIODIC:
        embedding_forward(on, memory, own);
        break;
    case PERCL_ADD:
        add_forward(on, c, memory, own);
        break;
    case PERCL_LAYER_NORM:
        layer_norm_forward(on, memory, own);
        break;
    }
}

/* Sums over a whole row that the gradient of every input column needs. */
INLINE float2 operation_row_sums(Operands on, HEAD_SPACE const float *memory, uint row) {
    switch (kind_of(on.op)) {
    case PERCL_LAYER_NORM:
        return layer_norm_row_sums(on, memory, row);
    default:
        return (float2)0.0f;
    }
}

/* The gradient of one column of a row's input. Two inputs of one operation have the same. */
INLINE float operation_input_gradient(Operands on, HEAD_SPACE const float *memory, uint row,
                                      uint column, float2 row_sums) {
    switch (kind_of(on.op)) {
    case PERCL_ADD:
        return add_input_gradient(on, memory, row, column);
    case PERCL_LAYER_NORM:
        return layer_norm_input_gradient(on, memory, row, column, row_sums);
    default:
        return embedding_input_gradient(on, memory, row, column);
    }
}

/* One lane's sums for one block of the parameter gradient. */
INLINE LaneSums operation_sums(Operands on, WEIGHT_SPACE const float *memory, uint block, uint lane,
                               Rows rows) {
    switch (kind_of(on.op)) {
    case PERCL_LAYER_NORM:
        return layer_norm_sums(on, memory, block, lane, rows);
    default:
        return embedding_sums(on, memory, block, lane, rows);
    }
}

/* The parameter that one of those sums is for. */
INLINE Place operation_place(global const Operation *op, uint block, uint lane, uint sum) {
    switch (kind_of(op)) {
    case PERCL_LAYER_NORM:
        return layer_norm_place(op, block, lane, sum);
    default:
        return embedding_place(op, block, lane, sum);
    }
}

#endif
