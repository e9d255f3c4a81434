/* The gpu family's fused kernel. A work-group owns one model for a whole launch, and takes each
 * batch through it a slice at a time.
 *
 * Local memory holds the parameters, in panels of 4, and then the slice. The gradient and the
 * moments stay in global memory. */
#undef PANEL
#define PANEL 4
#define WEIGHT_SPACE local

#include "gpu/slice.cl"
#include "shared/optimizer.cl"
#include "shared/steps.cl"

/* The sum over the work-group, by a tree, for every work-item. */
INLINE float2 sum_group(float2 own, local float2 *sums) {
    sums[ITEM] = own;
    for (uint half_size = GROUP / 2; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (ITEM < half_size) {
            sums[ITEM] += sums[ITEM + half_size];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return sums[0];
}

INLINE void store_gradient(const Context *c, const Pass *pass, uint at, float sum) {
    c->gradient[at] = pass->flags & PASS_ADD ? c->gradient[at] + sum : sum;
}

/* A block of a dense layer's gradient is one input, or the bias, by four outputs. A layer with
 * fewer blocks than the group has work-items splits its rows among them too. */
typedef struct {
    uint blocks, splits;
} Sharing;

INLINE Sharing sharing_of(Slice s, global const Layer *layer) {
    const uint blocks = (layer->inputs + 1) * divide_up(layer->outputs, 4);
    const Sharing sharing = {
        blocks, layer->kind == PERCL_DENSE ? max(min(GROUP / blocks, s.quads), 1U) : 1};
    return sharing;
}

INLINE void store_block(const Context *c, const Pass *pass, global const Layer *layer, uint block,
                        float4 sum) {
    const uint panel = block / (layer->inputs + 1);
    const uint input = left_over(block, layer->inputs + 1, panel);
    const uint at = input < layer->inputs ? layer->tensors[DENSE_WEIGHT].first +
                                                panel_index(padded(layer->inputs), input, 4 * panel)
                                          : layer->tensors[DENSE_BIAS].first + 4 * panel;
    global float4 *gradient = (global float4 *)(c->gradient + at);
    *gradient = pass->flags & PASS_ADD ? *gradient + sum : sum;
}

INLINE void dense_gradient(const Context *c, const Pass *pass, Slice s, global const Layer *layer,
                           local float4 *sums) {
    const Sharing sharing = sharing_of(s, layer);
    const uint inputs = layer->inputs, step = s.pitch / 4;
    for (uint i = ITEM; i < sharing.blocks * sharing.splits; i += GROUP) {
        const uint split = i / sharing.blocks, block = left_over(i, sharing.blocks, split);
        const uint panel = block / (inputs + 1), input = left_over(block, inputs + 1, panel);
        local const float4 *x =
            (local const float4 *)in_slice(s, layer->shared.source, min(input, inputs - 1));
        local const float4 *d = (local const float4 *)in_slice(s, layer->shared.deltas, 4 * panel);
        float own[4] = {0, 0, 0, 0};
        for (uint quad = split; quad < s.quads; quad += sharing.splits) {
            const float4 rows = input < inputs ? x[quad] : (float4)1.0f;
#pragma unroll
            for (int o = 0; o < 4; o++) {
                const float4 deltas = d[o * step + quad];
                own[o] += rows.x * deltas.x;
                own[o] += rows.y * deltas.y;
                own[o] += rows.z * deltas.z;
                own[o] += rows.w * deltas.w;
            }
        }
        const float4 sum = (float4)(own[0], own[1], own[2], own[3]);
        if (sharing.splits > 1) {
            sums[i] = sum;
        } else {
            store_block(c, pass, layer, block, sum);
        }
    }
}

INLINE void join_splits(const Context *c, const Pass *pass, Slice s, global const Layer *layer,
                        local const float4 *sums) {
    const Sharing sharing = sharing_of(s, layer);
    if (sharing.splits > 1 && ITEM < sharing.blocks) {
        float4 sum = 0.0f;
        for (uint split = 0; split < sharing.splits; split++) {
            sum += sums[split * sharing.blocks + ITEM];
        }
        store_block(c, pass, layer, ITEM, sum);
    }
}

/* A work-item owns one wave of one number. The first few also sum a bias's deltas. */
INLINE void periodic_gradient(const Context *c, const Pass *pass, Slice s,
                              global const Layer *layer) {
    for (uint i = ITEM; i < numbers_of(layer) * PERIODIC_WAVES; i += GROUP) {
        const uint n = i / PERIODIC_WAVES, j = i % PERIODIC_WAVES;
        const Periodic p = periodic_of(s.parameters, s.first, layer, n);
        local const float *d = in_slice(s, layer->shared.deltas, n * PERIODIC_VALUES);
        WaveGradient sums = {0.0f};
        float bias = 0;
        for (uint row = 0; row < pass->rows; row++) {
            Embedded deltas;
#pragma unroll
            for (int m = 0; m < PERIODIC_VALUES; m++) {
                deltas.value[m] = d[m * s.pitch + row];
                bias += j == m ? deltas.value[m] : 0;
            }
            add_wave_gradient(p, j, in_slice(s, layer->shared.source, n)[row], deltas, &sums);
        }
        store_gradient(c, pass, periodic_at(layer, PERIODIC_FREQUENCY, n) + j, sums.frequency);
        store_gradient(c, pass, periodic_at(layer, PERIODIC_PHASE, n) + j, sums.phase);
#pragma unroll
        for (int m = 0; m < PERIODIC_VALUES; m++) {
            const uint at = periodic_at(layer, PERIODIC_WEIGHT, n) + m * PERIODIC_WAVES + j;
            store_gradient(c, pass, at, sums.weight[m]);
        }
        if (j < PERIODIC_VALUES) {
            store_gradient(c, pass, periodic_at(layer, PERIODIC_BIAS, n) + j, bias);
        }
    }
}

/* Takes the stored gradient of every tensor. */
INLINE void update(const Context *c, const Pass *pass, Slice s) {
    Update u = update_of(&c->model, pass);
    u.flags |= PASS_ADD;
    for (uint l = 0; l < pass->layers; l++) {
        for (uint t = 0; t < c->layers[l].tensor_count; t++) {
            const Tensor tensor = c->layers[l].tensors[t];
            /* Work-items follow the offsets, so that small tensors go to different ones. */
            for (uint at = tensor.first + (ITEM + s.first - tensor.first) % GROUP;
                 at < tensor.first + tensor.count; at += GROUP) {
                local float *w = s.parameters + (at - s.first);
                *w = take_gradient(at_rate(u, tensor.rate), state_of(c), at, *w, 0,
                                   tensor.penalised);
            }
        }
    }
}

/* Gives the work-item's share of the scores. */
INLINE float2 run_pass(const Context *c, const Pass *pass, Slice s, local float4 *sums) {
    forward(c, pass, s);
    float2 scores = 0.0f;
    for (uint row = ITEM; row < 4 * s.quads; row += GROUP) {
        scores += finish_row(c, pass, s, row);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint l = pass->flags & PASS_TRAIN ? pass->layers : 0; l > 0; l--) {
        global const Layer *layer = c->layers + l - 1;
        if (layer->kind == PERCL_PERIODIC) {
            periodic_gradient(c, pass, s, layer);
        } else {
            dense_gradient(c, pass, s, layer, sums);
        }
        backward(c, pass, s, l - 1);
        join_splits(c, pass, s, layer, sums);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    if (pass->flags & (PASS_APPLY | PASS_PENALTIES)) {
        update(c, pass, s);
    }
    return scores;
}

kernel GROUP_SIZE(GROUP) void fused(BUFFERS, Run constants, local float4 *memory) {
    local float4 sums[GROUP];
    Run run = constants;
    Job job = jobs[get_group_id(0)];
    CONTEXT(c, job.model);
    Slice s = {(local float *)memory, (local float *)memory + c.model.parameters,
               c.model.first_parameter, c.model.pitch, 0};
    for (uint i = ITEM; i < c.model.parameters; i += GROUP) {
        s.parameters[i] = weights[s.first + i];
    }
    for (; job.done < run.steps; finish_step(&run, &job)) {
        const Pass batch = current_batch(&c.model, &run, &job);
        float2 own = 0.0f;
        for (uint first = 0; first < batch.rows; first += c.model.slice_rows) {
            const Pass pass = part_of(batch, first, c.model.slice_rows);
            s.quads = divide_up(pass.rows, 4);
            own += run_pass(&c, &pass, s, sums);
        }
        const float2 scores = sum_group(own, (local float2 *)sums);
        if (batch.flags & PASS_MEASURE) {
            add_scores(&job, scores.x, scores.y);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    for (uint i = ITEM; i < c.model.parameters && (run.flags & PASS_APPLY); i += GROUP) {
        weights[s.first + i] = s.parameters[i];
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (ITEM == 0) {
        jobs[get_group_id(0)] = job;
    }
}
