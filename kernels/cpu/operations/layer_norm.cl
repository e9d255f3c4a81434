/* Layer normalisation on a CPU: z = weight n + bias, where n = (x - mean) scale, and scale is 1
 * over the row's standard deviation. The forward pass saves each row's mean and scale, from which
 * the gradients find n again. */
#ifndef CPU_LAYER_NORM_CL
#define CPU_LAYER_NORM_CL

#include "cpu/optimizer.cl"
#include "cpu/workspace.cl"

/* The padding of the parameters is 0. */
INLINE vec norm_parameters(const Context *c, global const Operation *op, uint tensor, uint column) {
    return *(global const vec *)(c->weights + op->tensors[tensor].first + column);
}

INLINE vec normalised(const Context *c, global const Operation *op, uint row, uint column) {
    global const float *saved = in_work(c, op->work.saved, row, 0);
    const vec x = read_vector(c, op->work.source, row, column, op->outputs);
    return (x - saved[NORM_MEAN]) * saved[NORM_SCALE];
}

/* The variance is summed after the mean is known. A sum of squares in the same loop would lose its
 * digits where the mean is large. */
INLINE void save_statistics(const Context *c, global const Operation *op, uint row) {
    const uint units = op->outputs;
    vec sums = 0.0f, squares = 0.0f;
    for (uint column = 0; column < units; column += WIDTH) {
        sums += read_vector(c, op->work.source, row, column, units);
    }
    const float mean = sum_lanes(sums) / (float)units;
    for (uint column = 0; column < units; column += WIDTH) {
        const vec x = read_vector(c, op->work.source, row, column, units);
        const vec centred = within(x - mean, column, units);
        squares += centred * centred;
    }
    global float *saved = in_work(c, op->work.saved, row, 0);
    saved[NORM_MEAN] = mean;
    saved[NORM_SCALE] = 1.0f / sqrt(sum_lanes(squares) / (float)units + NORM_EPSILON);
}

OUTLINE void layer_norm_forward(const Context *c, const Pass *pass, uint nth, Range rows) {
    global const Operation *op = c->operations + nth;
    const Epilogue epilogue = epilogue_of(c, pass, nth);
    for (uint row = rows.first; row < rows.end; row++) {
        save_statistics(c, op, row);
    }
    for (uint column = 0; column < op->outputs; column += WIDTH) {
        const vec weight = norm_parameters(c, op, NORM_WEIGHT, column);
        const vec bias = norm_parameters(c, op, NORM_BIAS, column);
        for (uint row = rows.first; row < rows.end; row++) {
            write_values(c, pass, op, epilogue, row, column,
                         weight * normalised(c, op, row, column) + bias);
        }
    }
}

INLINE vec gradient_of_normalised(const Context *c, global const Operation *op, uint row,
                                  uint column) {
    return norm_parameters(c, op, NORM_WEIGHT, column) *
           read_vector(c, op->work.deltas, row, column, op->outputs);
}

/* With g the gradient of n, that of x is (g - mean(g) - n mean(g n)) scale. */
OUTLINE void layer_norm_backward(const Context *c, const Pass *pass, uint nth, Range rows) {
    global const Operation *op = c->operations + nth;
    const Epilogue epilogue = epilogue_of(c, pass, op->first.writer);
    for (uint row = rows.first; row < rows.end; row++) {
        vec sum_g = 0.0f, sum_gn = 0.0f;
        for (uint column = 0; column < op->outputs; column += WIDTH) {
            const vec g = gradient_of_normalised(c, op, row, column);
            sum_g += g;
            sum_gn += g * normalised(c, op, row, column);
        }
        const float mean_g = sum_lanes(sum_g) / (float)op->outputs;
        const float mean_gn = sum_lanes(sum_gn) / (float)op->outputs;
        const float scale = in_work(c, op->work.saved, row, 0)[NORM_SCALE];
        for (uint column = 0; column < op->first.trained; column += WIDTH) {
            const vec g = gradient_of_normalised(c, op, row, column);
            write_deltas(c, pass, op->first, epilogue, row, column,
                         (g - mean_g - normalised(c, op, row, column) * mean_gn) * scale);
        }
    }
}

/* A task owns some vectors of columns, and sums their gradients over all the rows. */
OUTLINE void layer_norm_update(const Context *c, const Pass *pass, const Update *u, uint nth,
                               ulong task, ulong tasks) {
    global const Operation *op = c->operations + nth;
    const Tensor weight = op->tensors[NORM_WEIGHT], bias = op->tensors[NORM_BIAS];
    const Range vectors = part_of_count(divide_up(op->outputs, WIDTH), task, tasks);
    for (uint column = vectors.first * WIDTH; column < vectors.end * WIDTH; column += WIDTH) {
        vec by_weight = 0.0f, by_bias = 0.0f;
        for (uint row = 0; row < pass->rows; row++) {
            const vec delta = read_vector(c, op->work.deltas, row, column, op->outputs);
            by_weight += delta * normalised(c, op, row, column);
            by_bias += delta;
        }
        apply_or_store_block(c, u, weight, weight.first + column, &by_weight, 1, 1);
        apply_or_store_block(c, u, bias, bias.first + column, &by_bias, 1, 1);
    }
}

#endif
