/* The loss's gradient with respect to a network's inputs, from the deltas that a layered pass left
 * in the workspace. Training never needs it, so one plain kernel serves both families.
 *
 * A work-item owns four inputs of one row, which share each load of the deltas. */
#undef WIDTH
#define WIDTH 1

#include "shared/embedding.cl"

/* The deltas of a dense layer's row, times the weights of its four inputs from `first`. Those past
 * its last input repeat that one. */
INLINE float4 through_dense(global const Layer *layer, global const float *weights,
                            global const float *work, uint height, uint row, uint first) {
    global const float *matrix = weights + layer->tensors[DENSE_WEIGHT].first;
    float4 sums[4] = {(float4)0.0f, (float4)0.0f, (float4)0.0f, (float4)0.0f};
    for (uint o = 0; o < layer->outputs; o += 4) {
        const float4 deltas = vload4(0, work + layer->work.deltas + panel_index(height, row, o));
#pragma unroll
        for (uint k = 0; k < 4; k++) {
            const uint input = min(first + k, layer->inputs - 1);
            sums[k] += deltas * vload4(0, matrix + panel_index(padded(layer->inputs), input, o));
        }
    }
    const float4 ones = 1.0f;
    return (float4)(dot(sums[0], ones), dot(sums[1], ones), dot(sums[2], ones), dot(sums[3], ones));
}

/* What reaches a number through its embedding. */
INLINE float through_terms(global const Layer *layer, global const float *weights,
                           global const float *work, uint height, uint row, uint number) {
    const Number p = number_of(weights, 0, layer, number);
    const float u = work[layer->work.source + panel_index(height, row, number)];
    Embedded deltas;
    for (uint m = 0; m < EMBEDDING_VALUES; m++) {
        deltas.value[m] =
            work[layer->work.deltas + panel_index(height, row, number * EMBEDDING_VALUES + m)];
    }
    float sum = 0;
    for (uint j = 0; j < EMBEDDING_TERMS; j++) {
        TermSums unused = {{0.0f}};
        sum += add_term_gradient(p, j, u, deltas, &unused);
    }
    return sum;
}

kernel GROUP_SIZE(GROUP) void input_gradient(global const Model *model, global const Layer *layers,
                                             global const float *weights, global const float *work,
                                             global float *result, uint rows) {
    const uint inputs = layers[0].inputs, quads = divide_up(inputs, 4);
    const uint item = get_global_id(0), row = item / quads, first = 4 * left_over(item, quads, row);
    if (row >= rows) {
        return;
    }
    /* An embedding hands its inputs on, after its own values. */
    const bool embeds = layers[0].kind != PERCL_DENSE;
    float direct[4];
    vstore4(through_dense(layers + embeds, weights, work, model->capacity, row,
                          (embeds ? layers[0].trained : 0) + first),
            0, direct);
    for (uint i = first; i < min(first + 4, inputs); i++) {
        const bool embedded = embeds && i < layers[0].blocks;
        result[(size_t)row * inputs + i] =
            direct[i - first] +
            (embedded ? through_terms(layers, weights, work, model->capacity, row, i) : 0);
    }
}
