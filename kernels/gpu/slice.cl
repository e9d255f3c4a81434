/* A work-group takes a slice of a pass's rows through a whole network, forward and backward.
 *
 * Each layer's values lie in local memory as [units, pitch], with the units and the rows padded to
 * a multiple of 4 by zeros. In a product a work-item owns 4 rows by 4 units in registers, so two
 * loads feed 16 multiply-adds. Activations run in loops of their own, a value a work-item, which
 * keeps the code small and a narrow layer's work spread out. The backward pass turns a layer's
 * values into its deltas in place.
 *
 * Every barrier is reached the same number of times by all work-items, and none is under an `if`:
 * what a pass skips is a loop with no iterations. */
#ifndef GPU_SLICE_CL
#define GPU_SLICE_CL

#define HEAD_SPACE local

#include "gpu/columns.cl"
#include "shared/unit.cl"

typedef struct {
    WEIGHT_SPACE float *parameters; /* from the offset `first` on */
    local float *memory;
    uint first, pitch;
    uint quads; /* of rows */
    WEIGHT_SPACE const Model *model;
} Slice;

/* The context, with the model read again. A compiler would otherwise keep all of its fields, and
 * much that follows from them, in registers for the whole kernel. AMD's scalar ones then spill. */
INLINE Context afresh(const Context *c, Slice s) {
    Context fresh = *c;
    fresh.model = *s.model;
    return fresh;
}

INLINE local float *in_slice(Slice s, uint matrix, uint unit) {
    return s.memory + matrix + unit * s.pitch;
}

INLINE WEIGHT_SPACE const float4 *four_weights(Slice s, global const Layer *layer, uint input,
                                               uint output) {
    const uint at = panel_index(padded(layer->inputs), input, output);
    return (WEIGHT_SPACE const float4 *)(s.parameters +
                                         (layer->tensors[DENSE_WEIGHT].first - s.first + at));
}

INLINE void gather(const Context *c, const Pass *pass, Slice s) {
    const Context fresh = afresh(c, s);
    const uint inputs = c->layers[0].inputs, rows = 4 * s.quads;
    /* Few rows leave work-items free to share a row's columns. */
    const uint sharers = max(GROUP / max(rows, 1U), 1U);
    for (uint i = ITEM; i < rows * sharers; i += GROUP) {
        const uint row = i / sharers;
        global const float *from =
            c->features +
            (size_t)source_rows(&fresh.model, pass, min(row, pass->rows - 1)) * inputs;
        for (uint k = left_over(i, sharers, row); k < round_up(inputs, 4); k += sharers) {
            in_slice(s, c->layers[0].shared.source, k)[row] =
                k < inputs && row < pass->rows ? from[k] : 0;
        }
    }
}

/* values = z = source W + b */
INLINE void dense_forward(Slice s, global const Layer *layer) {
    const uint inputs = layer->inputs, blocks = divide_up(layer->outputs, 4) * s.quads;
    for (uint i = ITEM; i < blocks; i += GROUP) {
        const uint block = i / s.quads, quad = left_over(i, s.quads, block), output = 4 * block;
        WEIGHT_SPACE const float4 *w = four_weights(s, layer, 0, output);
        local const float4 *x = (local const float4 *)in_slice(s, layer->shared.source, 0) + quad;
        const float4 b =
            *(WEIGHT_SPACE const float4 *)(s.parameters + output +
                                           (layer->tensors[DENSE_BIAS].first - s.first));
        float4 z0 = b.x, z1 = b.y, z2 = b.z, z3 = b.w;
#pragma unroll 4
        for (uint k = 0; k < inputs; k++, w += PANEL / 4, x += s.pitch / 4) {
            const float4 rows = *x, weights = *w;
            z0 += rows * weights.x;
            z1 += rows * weights.y;
            z2 += rows * weights.z;
            z3 += rows * weights.w;
        }
        local float4 *z = (local float4 *)in_slice(s, layer->shared.values, output) + quad;
        z[0] = z0;
        z[s.pitch / 4] = z1;
        z[2 * (s.pitch / 4)] = z2;
        z[3 * (s.pitch / 4)] = z3;
    }
}

INLINE void columns_forward(Slice s, global const Layer *layer) {
    const uint rows = 4 * s.quads, columns = round_up(layer->outputs, 4) - layer->trained;
    for (uint i = ITEM; i < columns * rows; i += GROUP) {
        const uint column = i / rows;
        column_forward(layer, s.parameters, s.first, s.memory + layer->shared.source,
                       s.memory + layer->shared.values, slice_strides(s.pitch),
                       left_over(i, rows, column), column);
    }
}

/* Forward, turns z into the layer's values. Backward, turns those into their derivatives by z. */
INLINE void activate_layer(const Context *c, const Pass *pass, Slice s, uint l,
                           const bool forward) {
    const Matrices m = c->layers[l].shared;
    const Context fresh = afresh(c, s);
    const Unit unit = unit_of(&fresh, pass, l);
    const uint rows = 4 * s.quads, outputs = c->layers[l].outputs;
    const uint units = forward ? (c->layers[l].hidden ? outputs : 0) : c->layers[l].trained;
    for (uint i = ITEM; i < units * rows; i += GROUP) {
        const uint output = i / rows, row = left_over(i, rows, output);
        const uint index = (pass->position + row) * outputs + output;
        local float *value = in_slice(s, m.values, output) + row;
        local float *kept = in_slice(s, m.kept, output) + row;
        if (forward) {
            const Activated h = unit_forward(unit, *value, index);
            *kept = h.slope; /* overwritten next, unless the layer keeps its slopes */
            *value = h.value;
        } else {
            *value = unit_backward(unit, *kept, 1.0f, index);
        }
    }
}

/* Multiplies the derivatives in the layer below by the deltas of the dense `layer`, times its Wᵀ.
 */
INLINE void dense_backward(Slice s, global const Layer *layer) {
    const uint outputs = layer->outputs, blocks = divide_up(layer[-1].trained, 4) * s.quads;
    const uint step = s.pitch / 4;
    for (uint i = ITEM; i < blocks; i += GROUP) {
        const uint block = i / s.quads, quad = left_over(i, s.quads, block), input = 4 * block;
        local const float4 *d = (local const float4 *)in_slice(s, layer->shared.deltas, 0) + quad;
        float4 sums[4] = {(float4)0.0f, (float4)0.0f, (float4)0.0f, (float4)0.0f};
        for (uint o = 0; o < outputs; o += 4, d += 4 * step) {
            WEIGHT_SPACE const float4 *w = four_weights(s, layer, input, o);
            const float4 d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step];
#pragma unroll
            for (int k = 0; k < 4; k++) {
                const float4 weights = w[k * (PANEL / 4)];
                sums[k] += d0 * weights.x;
                sums[k] += d1 * weights.y;
                sums[k] += d2 * weights.z;
                sums[k] += d3 * weights.w;
            }
        }
        local float4 *below = (local float4 *)in_slice(s, layer->shared.source, input) + quad;
#pragma unroll
        for (int k = 0; k < 4; k++) {
            below[k * step] *= sums[k];
        }
    }
}

INLINE void forward(const Context *c, const Pass *pass, Slice s) {
    gather(c, pass, s);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint l = 0; l < pass->layers; l++) {
        if (c->layers[l].kind != PERCL_DENSE) {
            columns_forward(s, c->layers + l);
        } else {
            dense_forward(s, c->layers + l);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        activate_layer(c, pass, s, l, true);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/* Writes a row's results; or turns its z into deltas, and gives its scores. A row of padding gets
 * deltas of 0. */
INLINE float2 finish_row(const Context *c, const Pass *pass, Slice s, uint row) {
    global const Layer *layer = c->layers + pass->layers - 1;
    const uint outputs = layer->outputs;
    local float *z = in_slice(s, layer->shared.values, 0) + row;
    if (row < pass->rows && !(pass->flags & PASS_RESULTS)) {
        const Context fresh = afresh(c, s);
        return score_row(&fresh, pass, row, z, s.memory + fresh.model.shared_targets + row, outputs,
                         s.pitch);
    }
    for (uint o = 0; o < outputs; o++) {
        if (row < pass->rows) {
            c->results[pass->results + (pass->position + row) * outputs + o] = z[o * s.pitch];
        }
        z[o * s.pitch] = 0;
    }
    return (float2)0.0f;
}

/* Turns layer l's inputs into the deltas of the layer below, if there is one. It starts with a
 * barrier, so the inputs may be read until then. */
INLINE void backward(const Context *c, const Pass *pass, Slice s, uint l) {
    s.quads = l > 0 ? s.quads : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    activate_layer(c, pass, s, max(l, 1U) - 1, false);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l > 0) {
        dense_backward(s, c->layers + l);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

#endif
