/* Layer normalisation in the gpu family: z = weight n + bias, where n = (x - mean) scale, and scale
 * is 1 over the row's standard deviation. The forward pass saves each row's mean and scale, from
 * which the gradients find n again.
 *
 * Each of the work-items that share a row makes the row's sums for itself. They read the same
 * addresses together, which costs about what one of them would, and they need no barrier. */
#ifndef GPU_LAYER_NORM_CL
#define GPU_LAYER_NORM_CL

#include "gpu/operands.cl"

/* A row is summed in four interleaved parts, which overlap in time and round less than one long
 * sum. The padding of a matrix makes its columns a multiple of 4, and is 0. The parts are an array,
 * because Oclgrind 21.10 crashes on the shuffles that would put a float4 together. */
INLINE float sum_of_four(const float *parts) {
    return (parts[0] + parts[1]) + (parts[2] + parts[3]);
}

INLINE void layer_norm_forward(const Operands *on, HEAD_SPACE float *memory, Lane own) {
    const uint row = own.row, units = on->op->outputs;
    float sums[4] = {0, 0, 0, 0}, squares[4] = {0, 0, 0, 0};
    for (uint first = 0; first < units; first += 4) {
#pragma unroll
        for (uint k = 0; k < 4; k++) {
            sums[k] += memory[offset_of(on, on->m.source, row, first + k)];
        }
    }
    const float mean = sum_of_four(sums) / (float)units;
    for (uint first = 0; first < units; first += 4) {
#pragma unroll
        for (uint k = 0; k < 4; k++) {
            const float centred = memory[offset_of(on, on->m.source, row, first + k)] - mean;
            squares[k] += first + k < units ? centred * centred : 0;
        }
    }
    const float scale = 1.0f / sqrt(sum_of_four(squares) / (float)units + NORM_EPSILON);
    for (uint column = own.lane; column < round_up(units, on->padding); column += own.lanes) {
        float z = 0;
        if (column < units) {
            const float n = (memory[offset_of(on, on->m.source, row, column)] - mean) * scale;
            z = tensor_of(on, NORM_WEIGHT)[column] * n + tensor_of(on, NORM_BIAS)[column];
        }
        memory[offset_of(on, on->m.values, row, column)] = z;
        /* The saved values are padded to 4 columns, and the outputs have at least as many. */
        if (column < 4) {
            memory[offset_of(on, on->m.saved, row, column)] = column == NORM_MEAN ? mean : scale;
        }
    }
}

/* A macro, because `memory` is not always in the same address space. */
#define NORMALISED(on, memory, row, column)                                                        \
    ((memory[offset_of(on, on->m.source, row, column)] -                                           \
      memory[offset_of(on, on->m.saved, row, NORM_MEAN)]) *                                        \
     memory[offset_of(on, on->m.saved, row, NORM_SCALE)])

INLINE float gradient_of_normalised(const Operands *on, HEAD_SPACE const float *memory, uint row,
                                    uint column) {
    return tensor_of(on, NORM_WEIGHT)[column] * memory[offset_of(on, on->m.deltas, row, column)];
}

/* With g the gradient of n, that of x is (g - mean(g) - n mean(g n)) scale. This gives the sums for
 * those two means. */
INLINE float2 layer_norm_row_sums(const Operands *on, HEAD_SPACE const float *memory, uint row) {
    float sum_g[4] = {0, 0, 0, 0}, sum_gn[4] = {0, 0, 0, 0};
    for (uint first = 0; first < on->op->outputs; first += 4) {
#pragma unroll
        for (uint k = 0; k < 4; k++) {
            const float g = gradient_of_normalised(on, memory, row, first + k);
            sum_g[k] += g;
            sum_gn[k] += g * NORMALISED(on, memory, row, first + k);
        }
    }
    return JOINED((float2)(sum_of_four(sum_g), sum_of_four(sum_gn)));
}

INLINE float layer_norm_input_gradient(const Operands *on, HEAD_SPACE const float *memory, uint row,
                                       uint column, float2 row_sums) {
    const float shared_part =
        (row_sums.x + NORMALISED(on, memory, row, column) * row_sums.y) / (float)on->op->outputs;
    const float g = gradient_of_normalised(on, memory, row, column);
    return (g - shared_part) * memory[offset_of(on, on->m.saved, row, NORM_SCALE)];
}

/* A lane is one column of the block. Its sums are for that column's weight and bias. */
INLINE LaneSums layer_norm_sums(const Operands *on, WEIGHT_SPACE const float *memory, uint block,
                                uint lane, Rows rows) {
    const uint column = block * NORM_BLOCK + lane;
    float by_weight = 0, by_bias = 0;
    for (uint row = rows.first; row < rows.end && column < on->op->outputs; row += rows.step) {
        const float delta = memory[offset_of(on, on->m.deltas, row, column)];
        by_weight += delta * NORMALISED(on, memory, row, column);
        by_bias += delta;
    }
    LaneSums sums;
#pragma unroll
    for (int k = 0; k < LANE_SUMS; k++) {
        sums.value[k] = k == NORM_WEIGHT ? by_weight : by_bias;
    }
    return sums;
}

INLINE Place layer_norm_place(global const Operation *op, uint block, uint lane, uint sum) {
    const uint column = block * NORM_BLOCK + lane, tensor = min(sum, (uint)NORM_BIAS);
    const Place place = {sum <= NORM_BIAS && column < op->outputs, tensor,
                         op->tensors[tensor].first + column};
    return place;
}

#endif
