/* The gpu family's fused kernel. A work-group owns one model for a whole launch.
 *
 * Local memory holds the flat parameters and each layer's values as [units, capacity]. Neighbouring
 * work-items take neighbouring rows, or neighbouring units an odd pitch apart, so neither conflicts
 * in the banks. The backward pass turns a layer's values into its deltas in place. A parameter's
 * gradient and moments stay in global memory, where only one work-item touches them.
 *
 * Every barrier is reached the same number of times by all work-items, and none is under an `if`:
 * what a pass skips is a loop with no iterations. */
#define HEAD_SPACE local

#include "gpu/group.cl"
#include "shared/optimizer.cl"
#include "shared/steps.cl"

typedef struct {
    local float *parameters; /* indexed by a layer's offsets, less `first` */
    local float *work;
    uint first, pitch;
} Shared;

INLINE void gather(const Context *c, const Pass *pass, Shared s) {
    const Layer layer = c->layers[0];
    /* Few rows leave work-items free to share a row's columns. */
    const uint sharers = max(GROUP / pass->rows, 1U);
    for (uint i = get_local_id(0); i < pass->rows * sharers; i += GROUP) {
        const uint row = i / sharers;
        global const float *from =
            c->features + (size_t)source_rows(&c->model, pass, row) * layer.inputs;
        for (uint column = left_over(i, sharers, row); column < layer.inputs; column += sharers) {
            s.work[layer.source + column * s.pitch + row] = from[column];
        }
    }
}

INLINE void forward(const Context *c, const Pass *pass, Shared s, uint l) {
    const Layer layer = c->layers[l];
    const Unit unit = unit_of(&c->model, pass, l);
    for (uint i = get_local_id(0); i < layer.outputs * pass->rows; i += GROUP) {
        const uint output = i / pass->rows, row = left_over(i, pass->rows, output);
        local const float *w = s.parameters + (layer.weights - s.first) + output * layer.inputs;
        float z = s.parameters[layer.biases - s.first + output];
        for (uint k = 0; k < layer.inputs; k++) {
            z += w[k] * s.work[layer.source + k * s.pitch + row];
        }
        s.work[layer.values + output * s.pitch + row] =
            unit_forward(unit, z, (pass->position + row) * layer.outputs + output);
    }
}

/* Gives the work-item's share of the scores. */
INLINE float2 finish_rows(const Context *c, const Pass *pass, Shared s, global float *results) {
    const Layer layer = c->layers[pass->layers - 1];
    float2 scores = 0.0f;
    for (uint row = get_local_id(0); row < pass->rows; row += GROUP) {
        local float *z = s.work + layer.values + row;
        if (pass->flags & PASS_RESULTS) {
            for (uint o = 0; o < layer.outputs; o++) {
                results[row * layer.outputs + o] = z[o * s.pitch];
            }
        } else {
            scores +=
                score_row(c, pass, row, z, s.work + c->model.targets + row, layer.outputs, s.pitch);
        }
    }
    return scores;
}

INLINE void weight_gradient(const Context *c, const Pass *pass, Shared s, Layer layer) {
    const uint weights = layer.inputs * layer.outputs;
    for (uint i = get_local_id(0); i < weights + layer.outputs; i += GROUP) {
        const bool is_weight = i < weights;
        const uint output = is_weight ? i / layer.inputs : i - weights;
        const uint input = is_weight ? left_over(i, layer.inputs, output) : 0;
        local const float *deltas = s.work + layer.values + output * s.pitch;
        local const float *source = s.work + layer.source + input * s.pitch;
        float sum = 0;
        for (uint row = 0; row < pass->rows; row++) {
            sum += deltas[row] * (is_weight ? source[row] : 1);
        }
        global float *gradient = c->gradient + layer.weights + i;
        *gradient = pass->flags & PASS_ADD ? *gradient + sum : sum;
    }
}

/* Turns layer l's inputs into the deltas of the layer below, if there is one. */
INLINE void backward(const Context *c, const Pass *pass, Shared s, uint l) {
    const Layer layer = c->layers[l];
    const Unit unit = unit_of(&c->model, pass, max(l, 1U) - 1);
    for (uint i = get_local_id(0); i < (l > 0 ? layer.inputs * pass->rows : 0); i += GROUP) {
        const uint input = i / pass->rows, row = left_over(i, pass->rows, input);
        local const float *w = s.parameters + (layer.weights - s.first) + input;
        float sum = 0;
        for (uint o = 0; o < layer.outputs; o++) {
            sum += w[o * layer.inputs] * s.work[layer.values + o * s.pitch + row];
        }
        local float *value = s.work + layer.source + input * s.pitch + row;
        *value = unit_backward(unit, *value, sum, (pass->position + row) * layer.inputs + input);
    }
}

INLINE void update(const Context *c, const Pass *pass, Shared s) {
    Update u = update_of(&c->model, pass);
    u.flags |= PASS_ADD;
    const State state = state_of(c);
    for (uint l = 0; l < pass->layers; l++) {
        const Layer layer = c->layers[l];
        for (uint at = layer.weights + get_local_id(0); at < layer.biases + layer.outputs;
             at += GROUP) {
            local float *w = s.parameters + (at - s.first);
            *w = take_gradient(u, state, at, *w, 0, (float)(at < layer.biases));
        }
    }
}

/* Gives the work-item's share of the scores. */
INLINE float2 run_pass(const Context *c, const Pass *pass, Shared s, global float *results) {
    gather(c, pass, s);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint l = 0; l < pass->layers; l++) {
        forward(c, pass, s, l);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    const float2 scores = finish_rows(c, pass, s, results);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint l = pass->flags & PASS_TRAIN ? pass->layers : 0; l > 0; l--) {
        weight_gradient(c, pass, s, c->layers[l - 1]);
        barrier(CLK_LOCAL_MEM_FENCE);
        backward(c, pass, s, l - 1);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (pass->flags & (PASS_APPLY | PASS_PENALTIES)) {
        update(c, pass, s);
    }
    return scores;
}

kernel GROUP_SIZE(GROUP) void fused(BUFFERS, Run constants, local float *memory) {
    local float2 sums[GROUP];
    Run run = constants;
    Job job = jobs[get_group_id(0)];
    CONTEXT(c, job.model);
    const Shared s = {memory, memory + c.model.parameters, c.model.first_parameter,
                      c.model.capacity + 1};
    for (uint i = get_local_id(0); i < c.model.parameters; i += GROUP) {
        s.parameters[i] = weights[s.first + i];
    }
    for (; job.done < run.steps; finish_step(&run, &job)) {
        const Pass batch = current_batch(&c.model, &run, &job);
        const uint width = c.layers[batch.layers - 1].outputs;
        float2 own = 0.0f;
        for (uint first = 0; first < batch.rows; first += c.model.capacity) {
            const Pass pass = part_of(batch, first, c.model.capacity);
            own += run_pass(&c, &pass, s, work + c.model.results + first * width);
        }
        const float2 total = sum_group(own, sums);
        if (batch.rows && (batch.flags & PASS_MEASURE)) {
            add_scores(&job, total.x, total.y);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (uint i = get_local_id(0); i < c.model.parameters; i += GROUP) {
        weights[s.first + i] = s.parameters[i];
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        jobs[get_group_id(0)] = job;
    }
}
