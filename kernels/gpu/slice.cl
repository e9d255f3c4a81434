/* A slice is some of a pass's rows, which one work-group takes through the whole network in local
 * memory: gpu/forward.cl and then gpu/backward.cl. The fused and the two-launch forms work so.
 *
 * Each matrix lies there as [units, pitch], with its units and its rows padded by zeros to a
 * multiple of 4. In a product a work-item keeps 4 rows by 4 units in registers, so that two loads
 * feed 16 multiply-adds. Activations run in loops of their own, with one value for each work-item.
 * That keeps the code small, and spreads a narrow layer's work over the group.
 *
 * All work-items reach every barrier the same number of times, and no barrier is under an `if`.
 * Work that a pass skips is a loop with no iterations. */
#ifndef GPU_SLICE_CL
#define GPU_SLICE_CL

#define HEAD_SPACE local

#include "gpu/operations.cl"
#include "shared/epilogue.cl"

typedef struct {
    WEIGHT_SPACE float *parameters; /* from the offset `first` on */
    local float *memory;
    uint first, pitch;
    uint quads; /* of rows */
    WEIGHT_SPACE const Model *model;
} Slice;

/* The context, with the model read again. A compiler would otherwise keep all of its fields, and
 * much that follows from them, in registers for the whole kernel. AMD's scalar ones then spill. */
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

/* An operation's matrices in the slice. */
INLINE Operands operands_in(Slice s, global const Operation *op) {
    const Operands on = {op, op->slice, 1, s.pitch, s.pitch * PANEL, 4, s.parameters, s.first};
    return on;
}

/* How many work-items share each of the slice's rows. Few rows leave work-items free for that. */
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
