/* What the gpu family's row operations work on. A row operation is any that is not a product: it
 * treats each row alone, and does little arithmetic for each value.
 *
 * It is written once, and runs on matrices in the workspace or in local memory. So it reaches them
 * through `offset_of`, in a block of `memory` that its caller gives. That block is in HEAD_SPACE
 * for the forward and backward passes, and in WEIGHT_SPACE for the parameter gradient. */
#ifndef GPU_OPERANDS_CL
#define GPU_OPERANDS_CL

#include "gpu/score.cl"
#include "shared/embedding.cl"
#include "shared/sparse.cl"

typedef struct {
    global const Operation *op;
    Matrices m;
    uint row_step, column_step, panel_step; /* of every matrix */
    uint padding; /* a matrix has zeros in its columns up to a multiple of this */
    WEIGHT_SPACE const float *parameters;
    uint first; /* the offset at which `parameters` starts */
} Operands;

INLINE uint offset_of(Operands on, uint matrix, uint row, uint column) {
    return matrix + row * on.row_step + column % PANEL * on.column_step +
           column / PANEL * on.panel_step;
}

INLINE WEIGHT_SPACE const float *tensor_of(Operands on, uint tensor) {
    return on.parameters + (on.op->tensors[tensor].first - on.first);
}

/* An operation's matrices in the workspace, where they lie in panels. */
INLINE Operands in_panels(global const Operation *op, uint capacity,
                          WEIGHT_SPACE const float *weights) {
    const Operands on = {op, op->work, PANEL, 1, capacity * PANEL, PANEL, weights, 0};
    return on;
}

/* Several work-items share a row. This one owns the columns lane, lane + lanes, and so on. */
typedef struct {
    uint row, lane, lanes;
} Lane;

/* For the parameter gradient, an operation's parameters are cut into `blocks`. BLOCK_LANES
 * work-items share a block, and each sums the gradients of up to LANE_SUMS parameters over rows. */
enum { BLOCK_LANES = 16, LANE_SUMS = 6 };

typedef struct {
    float value[LANE_SUMS];
} LaneSums;

/* The rows that a work-item sums over: every `step`th from `first`, up to `end`. */
typedef struct {
    uint first, step, end;
} Rows;

/* The parameter that a sum is for: its tensor, and its offset among the parameters. */
typedef struct {
    bool exists;
    uint tensor, at;
} Place;

#endif
