/* What the gpu family's row operations work on. A row operation is any operation that is not a
 * product. It treats each row separately, and does little arithmetic for each value.
 *
 * Each one is written once, but must run both on panels in the workspace and on a slice in local
 * memory. So its caller passes a block of `memory`, and it finds every element there with
 * offset_of. The address space of that block is HEAD_SPACE in the forward and backward passes, and
 * WEIGHT_SPACE in the parameter gradient. Each program defines those two as `global` or `local`.
 * The host defines GROUP, the size of the work-groups, as a power of two. */
#ifndef GPU_OPERANDS_CL
#define GPU_OPERANDS_CL

#include "shared/embedding.cl"
#include "shared/loss.cl"
#include "shared/random.cl"
#include "shared/sparse.cl"

typedef struct {
    global const Operation *op;
    Matrices m;
    uint row_step, column_step, panel_step; /* the strides, which all the matrices share */
    uint padding; /* a matrix's columns are padded with zeros to a multiple of this */
    WEIGHT_SPACE const float *parameters;
    uint first;    /* the offset, among all parameters, of parameters[0] */
    bool in_slice; /* the matrices are in local memory, and not in the workspace */
} Operands;

INLINE uint offset_of(const Operands *on, uint matrix, uint row, uint column) {
    return matrix + row * on->row_step + column % PANEL * on->column_step +
           column / PANEL * on->panel_step;
}

INLINE WEIGHT_SPACE const float *tensor_of(const Operands *on, uint tensor) {
    return on->parameters + (on->op->tensors[tensor].first - on->first);
}

/* The operands of an operation whose matrices are in the workspace, in the panel layout. */
INLINE Operands in_panels(global const Operation *op, uint capacity,
                          WEIGHT_SPACE const float *weights) {
    const Operands on = {op, op->work, PANEL, 1, capacity * PANEL, PANEL, weights, 0, false};
    return on;
}

/* A work-item's part of a row. `lanes` work-items share the row, and this one owns the columns
 * lane, lane + lanes, and so on. */
typedef struct {
    uint row, lane, lanes;
} Lane;

/* For the parameter gradient, an operation's parameters are cut into `blocks`. BLOCK_LANES
 * work-items share a block, and each sums the gradients of up to LANE_SUMS parameters over rows. */
enum { BLOCK_LANES = 16, LANE_SUMS = 6 };

typedef struct {
    float value[LANE_SUMS];
} LaneSums;

/* The rows that a work-item sums over: first, first + step and so on, below `end`. */
typedef struct {
    uint first, step, end;
} Rows;

/* The parameter whose gradient a sum is: its tensor, and its offset among the parameters. If
 * `exists` is false, the sum is spare and must be ignored. */
typedef struct {
    bool exists;
    uint tensor, at;
} Place;

#endif
