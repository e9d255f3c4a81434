/* The dense operation on dual numbers. A work-item owns a block of DUAL_BLOCK rows and one vector
 * of columns at a time. On a GPU, neighbouring work-items then read neighbouring columns. */
#ifndef DERIVATIVES_DENSE_CL
#define DERIVATIVES_DENSE_CL

#include "derivatives/dual.cl"

/* Adds a[r * row_step + k * k_step] times the vector at b[k * PANEL] to sums[r], for each k below
 * `depth`. */
INLINE void multiply_run(global const float *a, const int row_step, const int k_step,
                         global const float *b, long depth, vec *sums) {
    for (long k = 0; k < depth; k++) {
        const vec right = load(b + k * PANEL);
#pragma unroll
        for (int r = 0; r < DUAL_BLOCK; r++) {
            sums[r] += a[r * row_step + k * k_step] * right;
        }
    }
}

/* Adds A B to a block of C. B has `depth` rows and is laid out as weights are. Its tangent is read
 * only if the parameters have directions. The three turns add A B to the values, and then A's
 * tangent times B and A times B's tangent to the tangents. */
INLINE void multiply_dual(const Stage *s, global float *a, global const float *b,
                          global const float *b_tangent, uint depth, global float *c, uint row,
                          uint column) {
    const uint turns = !s->k.tangents ? 1 : s->k.has_directions ? 3 : 2;
    for (uint turn = 0; turn < turns; turn++) {
        global const float *right =
            (turn == 2 ? b_tangent : b) + panel_index(padded(depth), 0, column);
        global float *to = element(s, c, row + (turn ? s->k.tangents : 0), column);
        vec sums[DUAL_BLOCK];
#pragma unroll
        for (int r = 0; r < DUAL_BLOCK; r++) {
            sums[r] = load(to + r * PANEL);
        }
        for (uint k = 0; k < depth; k += PANEL) {
            multiply_run(element(s, a, row + (turn == 1 ? s->k.tangents : 0), k), PANEL, 1,
                         right + k * PANEL, min(depth - k, (uint)PANEL), sums);
        }
#pragma unroll
        for (int r = 0; r < DUAL_BLOCK; r++) {
            store(sums[r], to + r * PANEL);
        }
    }
}

/* z = x W + b. */
INLINE void dense_forward(const Stage *s, uint row, uint column) {
    const uint weights = s->op->tensors[DENSE_WEIGHT].first;
    const uint biases = s->op->tensors[DENSE_BIAS].first + column;
    const Dual bias = dual(load(s->weights + biases),
                           s->k.has_directions ? load(s->directions + biases) : (vec)0.0f);
    for (uint r = 0; r < DUAL_BLOCK; r++) {
        write_across(s, s->z, row + r, column, bias);
    }
    multiply_dual(s, s->x, s->weights + weights, s->directions + weights, s->op->inputs, s->z, row,
                  column);
}

/* Copies one weight, and its direction, to Wᵀ. The directions follow all the weights there. */
INLINE void transpose_weight(const Stage *s, global float *transposed, uint output, uint input) {
    const Tensor weights = s->op->tensors[DENSE_WEIGHT];
    const uint from = weights.first + panel_index(padded(s->op->inputs), input, output);
    const uint to = panel_index(padded(s->op->outputs), output, input);
    transposed[to] = s->weights[from];
    if (s->k.has_directions) {
        transposed[weights.count + to] = s->directions[from];
    }
}

/* by_x += by_z Wᵀ. */
INLINE void dense_backward(const Stage *s, global const float *transposed, uint row, uint column) {
    multiply_dual(s, s->by_y, transposed, transposed + s->op->tensors[DENSE_WEIGHT].count,
                  s->op->outputs, s->by_x, row, column);
}

/* The gradient of the weights is xᵀ by_z, and this finds it for a block of inputs. Its tangent has
 * two terms, each with the tangent of one factor. The first block also sums the biases'. */
INLINE void dense_gradient(const Stage *s, uint input, uint column) {
    const uint tangents = s->k.tangents, rows = s->k.pass.rows;
    global float *weights = s->gradient + s->op->tensors[DENSE_WEIGHT].first +
                            panel_index(padded(s->op->inputs), input, column);
    vec sums[DUAL_BLOCK];
#pragma unroll
    for (int r = 0; r < DUAL_BLOCK; r++) {
        sums[r] = 0.0f;
    }
    for (uint term = 0; term < (tangents ? 2 : 1); term++) {
        multiply_run(element(s, s->x, term * tangents, input), 1, PANEL,
                     element(s, s->by_y, (1 - term) * tangents, column), rows, sums);
    }
#pragma unroll
    for (int r = 0; r < DUAL_BLOCK; r++) {
        store(s->k.adds_gradient ? load(weights + r * PANEL) + sums[r] : sums[r],
              weights + r * PANEL);
    }
    if (input == 0) {
        global float *biases = s->gradient + s->op->tensors[DENSE_BIAS].first + column;
        vec sum = 0.0f;
        for (uint row = 0; row < rows; row++) {
            sum += load(element(s, s->by_y, tangents + row, column));
        }
        store(s->k.adds_gradient ? load(biases) + sum : sum, biases);
    }
}

#endif
