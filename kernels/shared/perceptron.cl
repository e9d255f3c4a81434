/* The perceptron learning algorithm and the pocket algorithm, in both families.
 *
 * Each row's update depends on the one before, so a work-item owns one unit of one model, and goes
 * through the rows in order. The weights are flat, as [outputs, inputs].
 *
 * The pocket holds the best weights so far, in the buffer `best`. A perceptron has no moments, so
 * their buffers hold its counters. At the index of a unit's bias, moment1 has the number of rows
 * that its pocket gets right, and moment2 has the number of steps until it may count them again. */
#include "shared/sparse.cl"
#include "shared/steps.cl"

#if WIDTH == 1
#define sum_lanes(x) (x)
#else
#include "cpu/vectors.cl"
#endif

typedef struct {
    global float *weights;
    float bias;
    uint index, inputs;
} Perceptron;

INLINE float response(const Context *c, Perceptron p, uint row) {
    global const float *x = c->features + (size_t)row * row_elements(c);
    if (IS_SPARSE(*c->operations)) {
        const SparseRow own = sparse_row(c, (global const uint *)x);
        float z = 0;
        for (uint e = 0; e < own.count; e++) {
            z += p.weights[own.entries[e].index] * own.entries[e].value;
        }
        return z + p.bias;
    }
    vec sums = 0.0f;
    uint i = 0;
    for (; i + WIDTH <= p.inputs; i += WIDTH) {
        sums += load(p.weights + i) * load(x + i);
    }
    float z = sum_lanes(sums);
    for (; i < p.inputs; i++) {
        z += p.weights[i] * x[i];
    }
    return z + p.bias;
}

/* The target minus the output, which is -1, 0 or 1. */
INLINE float miss_of(const Context *c, Perceptron p, uint row) {
    const float target = c->model->class_indices
                             ? (float)(c->targets[row] == (float)p.index)
                             : c->targets[(size_t)row * c->model->target_width + p.index];
    return target - (float)(response(c, p, row) >= 0);
}

/* Puts the weights in the pocket if they get more rows right than the pocket's weights do. It stops
 * counting as soon as they cannot. */
INLINE void try_pocket(const Context *c, Perceptron p, Operation op, global float *best) {
    const uint record = c->moment1[op.tensors[DENSE_BIAS].first + p.index];
    uint right = c->model->rows;
    for (uint i = 0; i < c->model->rows && right > record; i++) {
        right -= miss_of(c, p, c->model->first_row + i) != 0;
    }
    if (right > record) {
        c->moment1[op.tensors[DENSE_BIAS].first + p.index] = right;
        best[op.tensors[DENSE_BIAS].first + p.index] = p.bias;
        for (uint i = 0; i < p.inputs; i++) {
            best[op.tensors[DENSE_WEIGHT].first + p.index * p.inputs + i] = p.weights[i];
        }
    }
}

/* Applies the learning rule for one row, and returns whether that changed the unit. */
INLINE bool learn(const Context *c, Perceptron *p, uint row) {
    const float weight = c->model->weighted ? c->row_weights[row] : 1;
    const float miss = miss_of(c, *p, row) * weight;
    if (miss == 0) {
        return false;
    }
    global const float *x = c->features + (size_t)row * row_elements(c);
    if (IS_SPARSE(*c->operations)) {
        const SparseRow own = sparse_row(c, (global const uint *)x);
        for (uint e = 0; e < own.count; e++) {
            p->weights[own.entries[e].index] += c->model->lr * miss * own.entries[e].value;
        }
    } else {
        for (uint i = 0; i < p->inputs; i++) {
            p->weights[i] += c->model->lr * miss * x[i];
        }
    }
    p->bias += c->model->lr * miss;
    return true;
}

/* The host makes an assignment for each unit, with a model's units next to each other. */
kernel GROUP_SIZE(1) void fused(BUFFERS, LaunchConstants constants) {
    StepRange range = constants.range;
    Assignment assignment = assignments[get_global_id(0)];
    CONTEXT(c, assignment.model);
    const Operation op = c.operations[0];
    const uint index = get_global_id(0) % op.outputs;
    Perceptron p = {weights + op.tensors[DENSE_WEIGHT].first + index * op.inputs,
                    weights[op.tensors[DENSE_BIAS].first + index], index, op.inputs};
    if (range.flags & PASS_RESULTS) {
        for (uint i = 0; i < assignment.rows; i++) {
            work[assignment.results + i * op.outputs + index] = response(&c, p, assignment.row + i);
        }
        assignments[get_global_id(0)].done = 1;
        return;
    }
    uint wait = c.model->pocket_interval ? moment2[op.tensors[DENSE_BIAS].first + index] : 0;
    for (; assignment.done < range.steps; finish_step(&range, &assignment)) {
        const Pass pass = current_batch(c.model, &range, &assignment);
        if (pass.rows == 0) {
            continue;
        }
        wait -= wait > 0;
        if (learn(&c, &p, first_lane(source_rows(c.model, &pass, (uvec)0)))) {
            assignment.updates += (pass.flags & PASS_MEASURE) != 0;
            if (c.model->pocket_interval && wait == 0) {
                try_pocket(&c, p, op, best);
                wait = c.model->pocket_interval;
            }
        }
    }
    weights[op.tensors[DENSE_BIAS].first + index] = p.bias;
    if (c.model->pocket_interval) {
        moment2[op.tensors[DENSE_BIAS].first + index] = wait;
    }
    assignments[get_global_id(0)].done = assignment.done;
    assignments[get_global_id(0)].updates = assignment.updates;
}
