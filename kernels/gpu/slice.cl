/* A slice is some of a pass's rows, which one work-group takes through the whole network in local
 * memory, with gpu/forward.cl and then gpu/backward.cl. Both gpu/fused.cl and gpu/sliced.cl work
 * this way.
 *
 * A matrix in a slice is stored as [units, pitch], so that a float4 holds one unit of four rows.
 * Its units and its rows are padded with zeros to multiples of 4. In a product, a work-item keeps 4
 * rows by 4 units in registers, so that two loads feed 16 multiply-adds. Epilogues run in separate
 * loops, with one value for each work-item. That keeps the code small, and spreads a narrow layer's
 * work over the whole group.
 *
 * All work-items reach every barrier the same number of times, and no barrier is under an `if`,
 * since some compilers mishandle that. To skip work, the code runs a loop with no iterations. */
#ifndef GPU_SLICE_CL
#define GPU_SLICE_CL

#define HEAD_SPACE local

#include "gpu/operations.cl"
#include "shared/epilogue.cl"

typedef struct {
    WEIGHT_SPACE float *parameters; /* parameters[0] is the parameter at the offset `first` */
    local float *memory;
    uint first, pitch;
    uint quads; /* the slice's rows, divided by 4 and rounded up */
    WEIGHT_SPACE const Model *model;
} Slice;

/* Returns the context with its model read from memory again. Without this, the compiler keeps all
 * of the model's fields in registers for the whole kernel, along with much that it derives from
 * them. AMD's scalar registers then spill. */
INLINE Context reload_model(const Context *c, Slice s) {
    Context fresh = *c;
    fresh.model = *s.model;
    return fresh;
}

INLINE local float *in_slice(Slice s, uint matrix, uint unit) {
    return s.memory + matrix + unit * s.pitch;
}

INLINE WEIGHT_SPACE const float4 *four_weights(Slice s, global const Operation *op, uint input,
                                               uint output) {
    const uint at = panel_index(padded(op->inputs), input, output);
    return (WEIGHT_SPACE const float4 *)(s.parameters +
                                         (op->tensors[DENSE_WEIGHT].first - s.first + at));
}

/* The operands of an operation whose matrices are in the slice. */
INLINE Operands operands_in(Slice s, global const Operation *op) {
    const Operands on = {op, op->slice,    1,       s.pitch, s.pitch * PANEL,
                         4,  s.parameters, s.first, true};
    return on;
}

/* How many work-items share each row. It is more than 1 if the group has more work-items than the
 * slice has rows. */
INLINE uint lanes_in(Slice s) {
    return max(GROUP / max(4 * s.quads, 1U), 1U);
}

/* Neighbouring work-items take neighbouring rows, which lie in different banks of local memory. */
INLINE Lane lane_at(Slice s, uint item) {
    const uint rows = 4 * s.quads, lane = item / rows;
    const Lane own = {left_over(item, rows, lane), lane, lanes_in(s)};
    return own;
}

#endif
