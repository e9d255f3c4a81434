/* The gpu family's fused kernel, for models that fit in local memory. A work-group owns one model,
 * and trains it for many steps in one launch. It takes each batch through the network one slice of
 * rows at a time; see gpu/slice.cl.
 *
 * Local memory holds the parameters, in panels of 4 columns, and then the slice's matrices. The
 * gradient and the moments stay in global memory. */
#undef PANEL
#define PANEL 4
#define WEIGHT_SPACE local
/* Panels of 4 are too small for a matrix unit. */
#undef FORM
#define FORM PORTABLE

#include "gpu/backward.cl"
#include "gpu/forward.cl"
#include "shared/optimizer.cl"
#include "shared/steps.cl"

/* Adds up `own` over the work-group by a tree reduction, and returns the sum to every work-item. */
INLINE float2 sum_group(float2 own, local float2 *sums) {
    sums[ITEM] = own;
#pragma unroll 1
    for (uint half_size = GROUP / 2; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (ITEM < half_size) {
            sums[ITEM] += sums[ITEM + half_size];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return sums[0];
}

/* How the work-items share a dense layer's parameter gradient. A block is the weights from one
 * input to four outputs, or the biases of four outputs. If there are fewer blocks than work-items,
 * the rows are also divided into `splits` parts, which are summed separately. */
typedef struct {
    uint blocks, splits;
} Sharing;

INLINE Sharing sharing_of(const Slice *s, global const Operation *op) {
    const uint blocks = (op->inputs + 1) * divide_up(op->outputs, 4);
    const Sharing sharing = {blocks, op->product ? max(min(GROUP / blocks, s->quads), 1U) : 1};
    return sharing;
}

INLINE void store_block(const Context *c, const Pass *pass, global const Operation *op, uint block,
                        float4 sum) {
    const uint panel = block / (op->inputs + 1);
    const uint input = left_over(block, op->inputs + 1, panel);
    const uint at = input < op->inputs ? op->tensors[DENSE_WEIGHT].first +
                                             panel_index(padded(op->inputs), input, 4 * panel)
                                       : op->tensors[DENSE_BIAS].first + 4 * panel;
    global float4 *gradient = (global float4 *)(c->gradient + at);
    *gradient = pass->flags & PASS_ADD ? *gradient + sum : sum;
}

/* The biases' gradient is a plain sum, so its deltas are not rounded. */
INLINE float operand_of(float delta, bool of_weight) {
    return of_weight ? rounded(delta) : delta;
}

/* Computes sourceᵀ deltas over the slice's rows. The biases count as one more input, which is
 * always 1. If the rows are split, the partial sums are left in `sums` for join_splits. */
INLINE void dense_gradient(const Context *c, const Pass *pass, const Slice *s,
                           global const Operation *op, local float4 *sums) {
    const Sharing sharing = sharing_of(s, op);
    const uint inputs = op->inputs, step = s->pitch / 4;
    for (uint i = ITEM; i < sharing.blocks * sharing.splits; i += GROUP) {
        const uint split = i / sharing.blocks, block = left_over(i, sharing.blocks, split);
        const uint panel = block / (inputs + 1), input = left_over(block, inputs + 1, panel);
        local const float4 *x =
            (local const float4 *)in_slice(s, op->slice.source, min(input, inputs - 1));
        local const float4 *d = (local const float4 *)in_slice(s, op->slice.deltas, 4 * panel);
        float own[4] = {0, 0, 0, 0};
        for (uint q = split; q < s->quads; q += sharing.splits) {
            const float4 rows = input < inputs ? x[q] : (float4)1.0f;
#pragma unroll
            for (int o = 0; o < 4; o++) {
                const float4 deltas = d[o * step + q];
                own[o] += rounded(rows.x) * operand_of(deltas.x, input < inputs);
                own[o] += rounded(rows.y) * operand_of(deltas.y, input < inputs);
                own[o] += rounded(rows.z) * operand_of(deltas.z, input < inputs);
                own[o] += rounded(rows.w) * operand_of(deltas.w, input < inputs);
            }
        }
        const float4 sum = (float4)(own[0], own[1], own[2], own[3]);
        if (sharing.splits > 1) {
            vstore4(sum, i, (local float *)sums);
        } else {
            store_block(c, pass, op, block, sum);
        }
    }
}

/* Adds up the partial sums that dense_gradient left. A barrier must come between the two. */
INLINE void join_splits(const Context *c, const Pass *pass, const Slice *s,
                        global const Operation *op, local const float4 *sums) {
    const Sharing sharing = sharing_of(s, op);
    if (sharing.splits > 1 && ITEM < sharing.blocks) {
        float4 sum = 0.0f;
        for (uint split = 0; split < sharing.splits; split++) {
            sum += sums[split * sharing.blocks + ITEM];
        }
        store_block(c, pass, op, ITEM, sum);
    }
}

/* The parameter gradient of a row operation. A work-item owns one lane of one block. */
INLINE void row_gradient(const Context *c, const Pass *pass, const Slice *s,
                         global const Operation *op) {
    const Operands on = operands_in(s, op);
    const Rows rows = {0, 1, pass->rows};
    for (uint i = ITEM; i < op->blocks * BLOCK_LANES; i += GROUP) {
        const uint block = i / BLOCK_LANES, lane = i % BLOCK_LANES;
        const LaneSums sums = operation_sums(&on, s->memory, block, lane, rows);
#pragma unroll
        for (int k = 0; k < LANE_SUMS; k++) {
            const Place place = operation_place(op, block, lane, k);
            if (place.exists) {
                global float *to = c->gradient + place.at;
                *to = pass->flags & PASS_ADD ? *to + sums.value[k] : sums.value[k];
            }
        }
    }
}

/* Updates the parameters in local memory, from the gradient that the batch's slices have stored. */
INLINE void update(const Context *c, const Pass *pass, const Slice *s) {
    Update u = update_of(c->model, pass);
    u.flags |= PASS_ADD;
    /* Only the last pass of a batch updates. An `if` around the loop would cost registers. */
    const uint operations = pass->flags & (PASS_APPLY | PASS_PENALTIES) ? pass->operations : 0;
    for (uint nth = 0; nth < operations; nth++) {
        for (uint t = 0; t < c->operations[nth].tensor_count; t++) {
            const Tensor tensor = c->operations[nth].tensors[t];
            /* A parameter goes to the work-item that its offset selects, so that small tensors do
             * not all go to the first few work-items. */
            for (uint at = tensor.first + (ITEM + s->first - tensor.first) % GROUP;
                 at < tensor.first + tensor.count; at += GROUP) {
                local float *w = s->parameters + (at - s->first);
                *w = apply_or_store(at_rate(u, tensor.rate), state_of(c), at, *w, 0,
                                    tensor.penalised);
            }
        }
    }
}

/* Takes one slice forward and backward, and updates the parameters if it is the batch's last. It
 * returns the summed scores of the rows that this work-item finished. */
INLINE float2 run_pass(const Context *c, const Pass *pass, const Slice *s, local float4 *sums) {
    forward(c, pass, s);
    write_results(c, pass, s);
    float2 scores = 0.0f;
    /* The bound is a constant, so that this loop disappears in a work-group of full size. Otherwise
     * the compiler hoists the losses' conditions out of it, into more scalar registers than AMD's
     * GPUs have. */
    for (uint first = 0; first < MOST_SLICE_ROWS; first += GROUP) {
        if (first + ITEM < 4 * s->quads && !(pass->flags & PASS_RESULTS)) {
            const Head head = head_of(c, s, first + ITEM);
            scores += score_row(pass, s, &head);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint nth = pass->flags & PASS_TRAIN ? pass->operations : 0; nth > 0; nth--) {
        global const Operation *op = c->operations + nth - 1;
        if (!op->product) {
            row_gradient(c, pass, s, op);
        } else {
            dense_gradient(c, pass, s, op, sums);
        }
        backward(c, pass, s, nth - 1);
        join_splits(c, pass, s, op, sums);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    update(c, pass, s);
    return scores;
}

/* The state that the loop over steps carries. It is kept in local memory, because it would overflow
 * the scalar registers of AMD's GPUs. */
typedef struct {
    uint leader; /* the work-item that advances this state after each batch */
    StepRange range;
    Assignment assignment;
    Pass batch;
} Progress;

INLINE void begin_batch(global const Model *model, local Progress *progress) {
    const StepRange range = progress->range;
    const Assignment assignment = progress->assignment;
    progress->batch = current_batch(model, &range, &assignment);
}

/* It stores only the fields that change. Some of Intel's compilers would take the others through
 * memory. */
INLINE void end_batch(local Progress *progress, float2 scores) {
    StepRange range = progress->range;
    Assignment assignment = progress->assignment;
    if (progress->batch.flags & PASS_MEASURE) {
        add_scores(&assignment, scores.x, scores.y);
    }
    finish_step(&range, &assignment);
    progress->range.epoch = range.epoch;
    progress->range.batch = range.batch;
    progress->assignment.done = assignment.done;
    progress->assignment.loss = assignment.loss;
    progress->assignment.carry = assignment.carry;
    progress->assignment.correct = assignment.correct;
}

kernel GROUP_SIZE(GROUP) void fused(BUFFERS, LaunchConstants constants, local float4 *memory) {
    local float4 sums[GROUP];
    local Progress progress;
    local float *parameters = (local float *)memory;
    CONTEXT(c, assignments[get_group_id(0)].model);
    global Assignment *origin = assignments + get_group_id(0);
    SPARE_SCALAR_REGISTERS(origin);
    spare_for_buffers(&c);
    global const Model *model = c.model;
    if (ITEM == 0) {
        progress.leader = 0;
        progress.range = constants.range;
        progress.assignment = *origin;
        begin_batch(model, &progress);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = ITEM; i < model->parameters; i += GROUP) {
        parameters[i] = c.weights[model->first_parameter + i];
    }
    while (progress.assignment.done < progress.range.steps) {
        float2 own = 0.0f;
        for (uint first = 0; first < progress.batch.rows; first += model->slice_rows) {
            const Pass pass = part_of(progress.batch, first, model->slice_rows);
            const Slice s = {parameters,
                             parameters + model->parameters,
                             model->first_parameter,
                             as_stride(model->pitch),
                             divide_up(pass.rows, 4),
                             model};
            own += run_pass(&c, &pass, &s, sums);
        }
        const float2 scores = sum_group(own, (local float2 *)sums);
        if (ITEM == progress.leader) {
            end_batch(&progress, scores);
            begin_batch(model, &progress);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    for (uint i = ITEM; i < model->parameters && (progress.range.flags & PASS_APPLY); i += GROUP) {
        c.weights[model->first_parameter + i] = parameters[i];
    }
    if (ITEM == progress.leader) {
        *origin = progress.assignment;
    }
}
