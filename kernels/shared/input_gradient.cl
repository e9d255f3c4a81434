/* The loss's gradient with respect to a network's inputs, as [rows, inputs]. It is computed from
 * the deltas that a layered pass left in the workspace. Only a stepper's caller asks for it, so one
 * plain kernel is used in both families. It calls the gpu family's row operations, which can read
 * either family's panels.
 *
 * A work-item owns four neighbouring inputs of one row, so that each load of deltas is used four
 * times. */
#undef WIDTH
#define WIDTH 1

#include "gpu/operations.cl"

/* One row's gradient for four inputs of a dense layer, starting at `first`: the deltas times Wᵀ. A
 * lane beyond the layer's last input repeats that input. */
INLINE float4 through_dense(global const Operation *op, global const float *weights,
                            global const float *work, uint height, uint row, uint first) {
    global const float *matrix = weights + op->tensors[DENSE_WEIGHT].first;
    float4 sums[4] = {(float4)0.0f, (float4)0.0f, (float4)0.0f, (float4)0.0f};
    for (uint o = 0; o < op->outputs; o += 4) {
        const float4 deltas = vload4(0, work + op->work.deltas + panel_index(height, row, o));
#pragma unroll
        for (uint k = 0; k < 4; k++) {
            const uint input = min(first + k, op->inputs - 1);
            sums[k] += deltas * vload4(0, matrix + panel_index(padded(op->inputs), input, o));
        }
    }
    const float4 ones = 1.0f;
    return (float4)(dot(sums[0], ones), dot(sums[1], ones), dot(sums[2], ones), dot(sums[3], ones));
}

/* What one input of an operation contributes to the gradient of four columns of the encoded row. An
 * input's columns after its `trained` ones are a copy of that row. If it has none, it contributes
 * 0. */
INLINE float4 through_input(const Operands *on, global const Input *input, global const float *work,
                            uint height, uint row, uint first) {
    const uint column = input->trained + first;
    if (column >= input->width) {
        return (float4)0.0f;
    }
    if (on->op->product) {
        return through_dense(on->op, on->parameters, work, height, row, column);
    }
    const float2 row_sums = operation_row_sums(on, work, row);
    float four[4];
    for (uint k = 0; k < 4; k++) {
        four[k] = column + k < input->width
                      ? operation_input_gradient(on, work, row, column + k, row_sums)
                      : 0;
    }
    return vload4(0, four);
}

kernel GROUP_SIZE(GROUP) void input_gradient(global const Model *model,
                                             global const Operation *operations,
                                             global const float *weights, global const float *work,
                                             global float *result, uint rows) {
    const uint inputs = operations[0].inputs, quads = divide_up(inputs, 4);
    const uint item = get_global_id(0), row = item / quads, first = 4 * left_over(item, quads, row);
    if (row >= rows) {
        return;
    }
    float4 sum = 0.0f;
    for (global const Operation *op = operations; op < operations + model->operations; op++) {
        const Operands on = in_panels(op, model->capacity, weights);
        sum += through_input(&on, &op->first, work, model->capacity, row, first);
        sum += through_input(&on, &op->second, work, model->capacity, row, first);
    }
    float four[4];
    vstore4(sum, 0, four);
    for (uint i = first; i < min(first + 4, inputs); i++) {
        result[(size_t)row * inputs + i] = four[i - first];
    }
}
