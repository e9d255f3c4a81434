/* The loss's gradient with respect to a network's inputs, from the deltas that a layered pass left
 * in the workspace. Training never needs it, so one plain kernel serves both families: it uses the
 * gpu family's row operations, which can read the panels of either.
 *
 * A work-item owns four inputs of one row, which share each load of the deltas. */
#undef WIDTH
#define WIDTH 1

#include "gpu/operations.cl"

/* The deltas of a dense layer's row, times the weights of its four inputs from `first`. Those past
 * its last input repeat that one. */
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

/* The gradient that an operation gives to four columns of the encoded row, through one of its
 * inputs. That input has a copy of the row after its trained columns, if it has more columns. */
INLINE float4 through_input(Operands on, global const Input *input, global const float *work,
                            uint height, uint row, uint first) {
    const uint column = input->trained + first;
    if (column >= input->width) {
        return (float4)0.0f;
    }
    if (on.op->product) {
        return through_dense(on.op, on.parameters, work, height, row, column);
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
        sum += through_input(on, &op->first, work, model->capacity, row, first);
        sum += through_input(on, &op->second, work, model->capacity, row, first);
    }
    float four[4];
    vstore4(sum, 0, four);
    for (uint i = first; i < min(first + 4, inputs); i++) {
        result[(size_t)row * inputs + i] = four[i - first];
    }
}
