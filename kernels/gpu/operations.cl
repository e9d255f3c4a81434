/* The gpu family's table of row operations; see gpu/operands.cl. OpenCL C has no function pointers,
 * so each function here is a switch. The operations themselves are in gpu/operations/.
 *
 * Products are not here, because their code depends on where the matrices are. gpu/forward.cl and
 * gpu/backward.cl multiply in local memory, and gpu/matmul.cl in the workspace. */
#ifndef GPU_OPERATIONS_CL
#define GPU_OPERATIONS_CL

#include "gpu/operations/add.cl"
#include "gpu/operations/embedding.cl"
#include "gpu/operations/grid.cl"
#include "gpu/operations/layer_norm.cl"

INLINE uint kind_of(global const Operation *op) {
    return built_kind(op->kind, PERCL_EMBEDDING);
}

/* Writes a row's z, with zeros in the padding. An operation that has an epilogue must write only
 * the lane's own columns, because gpu/wide.cl applies the epilogue to them with no barrier
 * between. */
INLINE void operation_forward(const Operands *on, const Context *c, HEAD_SPACE float *memory,
                              Lane own) {
    switch (kind_of(on->op)) {
    case PERCL_EMBEDDING:
        embedding_forward(on, memory, own);
        break;
    case PERCL_GRID:
        grid_forward(on, memory, own);
        break;
    case PERCL_ADD:
        add_forward(on, c, memory, own);
        break;
    case PERCL_LAYER_NORM:
        layer_norm_forward(on, memory, own);
        break;
    }
}

/* Up to two sums over a whole row, which operation_input_gradient then needs for every column. */
INLINE float2 operation_row_sums(const Operands *on, HEAD_SPACE const float *memory, uint row) {
    switch (kind_of(on->op)) {
    case PERCL_LAYER_NORM:
        return layer_norm_row_sums(on, memory, row);
    default:
        return (float2)0.0f;
    }
}

/* The gradient with respect to one column of a row's input. If an operation has two inputs, both
 * get this same gradient. */
INLINE float operation_input_gradient(const Operands *on, HEAD_SPACE const float *memory, uint row,
                                      uint column, float2 row_sums) {
    switch (kind_of(on->op)) {
    case PERCL_ADD:
        return add_input_gradient(on, memory, row, column);
    case PERCL_LAYER_NORM:
        return layer_norm_input_gradient(on, memory, row, column, row_sums);
    default:
        return 0; /* the others read only the encoded row, which needs no gradient */
    }
}

/* One lane's part of one block of the parameter gradient, summed over the given rows. */
INLINE LaneSums operation_sums(const Operands *on, WEIGHT_SPACE const float *memory, uint block,
                               uint lane, Rows rows) {
    switch (kind_of(on->op)) {
    case PERCL_LAYER_NORM:
        return layer_norm_sums(on, memory, block, lane, rows);
    default:
        return embedding_sums(on, memory, block, lane, rows);
    }
}

/* Which parameter each of operation_sums's results belongs to. */
INLINE Place operation_place(global const Operation *op, uint block, uint lane, uint sum) {
    switch (kind_of(op)) {
    case PERCL_LAYER_NORM:
        return layer_norm_place(op, block, lane, sum);
    default:
        return embedding_place(op, block, lane, sum);
    }
}

#endif
