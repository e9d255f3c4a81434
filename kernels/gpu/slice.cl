/* A slice is some of a pass's rows, which one work-group takes through the whole network in local
 * memory, with gpu/forward.cl and then gpu/backward.cl. Both gpu/fused.cl and gpu/sliced.cl work
 * this way.
 *
 * A matrix in a slice is stored as [units, pitch], so that a float4 holds one unit of four rows.
 * Its units and its rows are padded with zeros to multiples of 4. After the matrices come the rows'
 * targets and weights, and then scratch memory.
 *
 * The two-launch step has few rows in a slice, so it defines SHARES_ROWS as 1. Several work-items
 * then share each of a product's sums, and each row's loss.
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
    global const Model *model;
} Slice;

/* AMD's compiler keeps a value that all work-items share in scalar registers, of which it has too
 * few. This empty assembly moves a variable to vector registers, and leaves its value alone. */
#ifdef __AMDGCN__
#define SPARE_SCALAR_REGISTERS(variable) __asm__("" : "+v"(variable))
#else
#define SPARE_SCALAR_REGISTERS(variable)
#endif

/* Returns a stride unchanged. Many multiples of it would be kept in those registers. */
INLINE uint as_stride(uint stride) {
    SPARE_SCALAR_REGISTERS(stride);
    return stride;
}

/* The buffers' addresses are needed until a kernel's end, and would fill those registers too. */
INLINE void spare_for_buffers(Context *c) {
    SPARE_SCALAR_REGISTERS(c->features);
    SPARE_SCALAR_REGISTERS(c->targets);
    SPARE_SCALAR_REGISTERS(c->row_weights);
    SPARE_SCALAR_REGISTERS(c->quantiles);
    SPARE_SCALAR_REGISTERS(c->weights);
    SPARE_SCALAR_REGISTERS(c->moment1);
    SPARE_SCALAR_REGISTERS(c->moment2);
    SPARE_SCALAR_REGISTERS(c->gradient);
    SPARE_SCALAR_REGISTERS(c->results);
}

INLINE local float *in_slice(const Slice *s, uint matrix, uint unit) {
    return s->memory + matrix + unit * s->pitch;
}

/* A row's weight follows its targets, as if it were one more. */
INLINE local float *targets_of(const Slice *s) {
    return in_slice(s, s->model->slice_targets, 0);
}

INLINE local float *scratch_of(const Slice *s) {
    return in_slice(s, s->model->slice_targets, s->model->target_width + 1);
}

INLINE WEIGHT_SPACE const float *tensor_in(const Slice *s, global const Operation *op,
                                           uint tensor) {
    return s->parameters + (op->tensors[tensor].first - s->first);
}

/* The operands of an operation whose matrices are in the slice. */
INLINE Operands operands_in(const Slice *s, global const Operation *op) {
    const Operands on = {op, op->slice,     1,        s->pitch, s->pitch * PANEL,
                         4,  s->parameters, s->first, true};
    return on;
}

/* How many work-items share each row. It is more than 1 if the group has more work-items than the
 * slice has rows. */
INLINE uint lanes_in(const Slice *s) {
    return max(GROUP / max(4 * s->quads, 1U), 1U);
}

/* Neighbouring work-items take neighbouring rows, which lie in different banks of local memory. */
INLINE Lane lane_at(const Slice *s, uint item) {
    const uint rows = 4 * s->quads, lane = item / rows;
    const Lane own = {left_over(item, rows, lane), lane, lanes_in(s)};
    return own;
}

#endif
