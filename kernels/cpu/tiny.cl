/* The fused kernel for a tiny network with one hidden layer. A work-item trains one model at a
 * time. A vector holds WIDTH rows, and not WIDTH units as in cpu/steps.cl, because so few units
 * would leave most of its lanes empty.
 *
 * The host defines INPUTS, OUTPUTS, ACTIVATION, LOSS, OUTPUT and CLASS_INDICES when it builds this,
 * so that the loops over them unroll into registers. The hidden width stays an argument, so that a
 * sweep over widths needs only one build. The parameters are flat: W1 [hidden, INPUTS], b1, W2
 * [OUTPUTS, hidden] and b2. */
#include "cpu/vectors.cl"
#include "shared/epilogue.cl"
#include "shared/loss.cl"
#include "shared/optimizer.cl"
#include "shared/steps.cl"

/* A softmax over two classes depends only on z0 - z1, and the two gradients are opposite. So both
 * passes treat such a pair as one logistic output, at half the cost. HEADS is the number of outputs
 * that they really compute. */
#define PAIRED (LOSS == PERCL_SOFTMAX && OUTPUTS == 2 && CLASS_INDICES)
enum { HEADS = PAIRED ? 1 : OUTPUTS, TARGETS = CLASS_INDICES ? 1 : OUTPUTS };

/* WIDTH rows of a pass. */
typedef struct {
    vec x[INPUTS], targets[TARGETS], weight;
    vec z[HEADS];
} Rows;

typedef struct {
    global Rows *rows;
    global vec *h, *kept; /* [hidden, vectors] */
    global vec *sums;     /* [parameters]: partial gradients, whose lanes `update` adds up */
    global const float *w1, *b1, *w2, *b2;
    long hidden, vectors;
} Net;

/* Copies the pass's rows into vectors. Lanes beyond the last row repeat it, with a weight of 0. */
OUTLINE void gather(const Context *c, const Pass *pass, global Rows *to) {
    for (uint first = 0; first < pass->rows; first += WIDTH, to++) {
        Indices rows;
        rows.vector = source_rows(c->model, pass, min(first + LANES, pass->rows - 1));
        for (uint i = 0; i < INPUTS; i++) {
            to->x[i] = gather_column(c->features, INPUTS, i, &rows);
        }
        if (!(pass->flags & PASS_RESULTS)) {
            for (uint t = 0; t < TARGETS; t++) {
                const vec target = gather_column(c->targets, TARGETS, t, &rows);
                to->targets[t] = PAIRED ? 1.0f - target : target;
            }
            const vec weight =
                c->model->weighted ? gather_column(c->row_weights, 1, 0, &rows) : (vec)1.0f;
            to->weight = first + LANES < pass->rows ? weight : (vec)0.0f;
        }
    }
}

/* Reads a parameter of one computed output, given the `stride` between the outputs' parameters. For
 * a pair it is the difference of the two. */
INLINE float head_parameter(global const float *parameters, long stride, int head) {
    return PAIRED ? parameters[0] - parameters[stride] : parameters[head * stride];
}

/* Stores that parameter's gradient. In a pair, the second output gets its negative. */
INLINE void put_head_sum(global vec *sums, long stride, int head, vec sum) {
    sums[head * stride] = sum;
    if (PAIRED) {
        sums[stride] = -sum;
    }
}

/* As dropout_index, but the lanes are rows: those of vector `v`, for the hidden unit `j`. */
INLINE uvec index_across_rows(Net net, uint position, long j, long v) {
    return (position + (uint)v * WIDTH + LANES) * (uint)net.hidden + (uint)j;
}

/* Computes the hidden layer in three loops: z, the activation, and dropout. An activation is a long
 * chain of dependent instructions. In a loop of its own, the processor can overlap many of those
 * chains. */
INLINE void hidden_layer(Net net, uint position, Epilogue epilogue) {
    for (long j = 0; j < net.hidden; j++) {
        float w[INPUTS];
#pragma unroll
        for (int i = 0; i < INPUTS; i++) {
            w[i] = net.w1[j * INPUTS + i];
        }
        const float bias = net.b1[j];
        for (long v = 0; v < net.vectors; v++) {
            vec z = bias;
#pragma unroll
            for (int i = 0; i < INPUTS; i++) {
                z += w[i] * net.rows[v].x[i];
            }
            net.h[j * net.vectors + v] = z;
        }
    }

#pragma unroll 4
    for (long i = 0; i < net.hidden * net.vectors; i++) {
        const Activated h = epilogue_forward(without_dropout(ACTIVATION), net.h[i], (uvec)0);
        net.h[i] = h.value;
        if (PERCL_KEEPS_SLOPE(ACTIVATION)) {
            net.kept[i] = h.slope;
        }
    }
    for (long j = 0; j < net.hidden && epilogue.drops; j++) {
        for (long v = 0; v < net.vectors; v++) {
            const long i = j * net.vectors + v;
            const uvec index = index_across_rows(net, position, j, v);
            net.h[i] = dropped(epilogue, net.h[i], index);
            if (PERCL_KEEPS_SLOPE(ACTIVATION)) {
                net.kept[i] = dropped(epilogue, net.kept[i], index);
            }
        }
    }
}

INLINE void output_layer(Net net) {
    for (long v = 0; v < net.vectors; v++) {
        vec z[HEADS];
#pragma unroll
        for (int o = 0; o < HEADS; o++) {
            z[o] = head_parameter(net.b2, 1, o);
        }
        for (long j = 0; j < net.hidden; j++) {
#pragma unroll
            for (int o = 0; o < HEADS; o++) {
                z[o] += head_parameter(net.w2 + j, net.hidden, o) * net.h[j * net.vectors + v];
            }
        }
#pragma unroll
        for (int o = 0; o < HEADS; o++) {
            net.rows[v].z[o] = z[o];
        }
    }
}

/* Overwrites z with its gradient, and returns the summed scores. It also sums that gradient over
 * the rows, which gives the output biases' gradient. */
INLINE Score score(const Context *c, Net net, uint flags, float scale) {
    /* With these fields constant, the compiler drops the code of the other losses. */
    Model model = *c->model;
    model.loss = PAIRED ? PERCL_LOGISTIC : LOSS;
    model.output = OUTPUT;
    model.class_indices = CLASS_INDICES && !PAIRED;
    Score total = {(vec)0.0f, (vec)0.0f};
    vec b2[HEADS] = {(vec)0.0f};
    for (long v = 0; v < net.vectors; v++) {
        const Head head = {net.rows[v].z, net.rows[v].targets, HEADS, 1};
        const Score own = run_head(&model, &head, flags, net.rows[v].weight, scale);
        total.loss += own.loss;
        total.correct += own.correct;
#pragma unroll
        for (int o = 0; o < HEADS; o++) {
            b2[o] += head.z[o];
        }
    }
#pragma unroll
    for (int o = 0; o < HEADS; o++) {
        put_head_sum(net.sums + (INPUTS + 1 + OUTPUTS) * net.hidden, 1, o, b2[o]);
    }
    return total;
}

/* The backward pass. It takes one hidden unit at a time through all the rows, so that the gradients
 * of that unit's incoming and outgoing weights stay in registers. */
INLINE void backward(Net net, uint position, Epilogue epilogue) {
    for (long j = 0; j < net.hidden; j++) {
        vec w1[INPUTS] = {(vec)0.0f}, w2[HEADS] = {(vec)0.0f}, b1 = 0.0f;
        for (long v = 0; v < net.vectors; v++) {
            const vec h = net.h[j * net.vectors + v];
            vec from_above = -0.0f;
#pragma unroll
            for (int o = 0; o < HEADS; o++) {
                w2[o] += net.rows[v].z[o] * h;
                from_above += head_parameter(net.w2 + j, net.hidden, o) * net.rows[v].z[o];
            }
            const vec kept = PERCL_KEEPS_SLOPE(ACTIVATION) ? net.kept[j * net.vectors + v] : h;
            const vec delta = epilogue_backward(epilogue, kept, from_above,
                                                index_across_rows(net, position, j, v));
            b1 += delta;
#pragma unroll
            for (int i = 0; i < INPUTS; i++) {
                w1[i] += delta * net.rows[v].x[i];
            }
        }
#pragma unroll
        for (int i = 0; i < INPUTS; i++) {
            net.sums[j * INPUTS + i] = w1[i];
        }
        net.sums[INPUTS * net.hidden + j] = b1;
#pragma unroll
        for (int o = 0; o < HEADS; o++) {
            put_head_sum(net.sums + (INPUTS + 1) * net.hidden + j, net.hidden, o, w2[o]);
        }
    }
}

INLINE void update(const Context *c, Net net, const Pass *pass) {
    const Update u = update_of(c->model, pass);
    const State state = state_of(c);
    const uint hidden = net.hidden;
    for (uint p = 0; p < c->model->parameters; p += WIDTH) {
        const size_t at = (c->model->first_parameter + p) / WIDTH;
        const vec penalised =
            p + LANES < INPUTS * hidden || p + LANES - (INPUTS + 1) * hidden < OUTPUTS * hidden
                ? (vec)1.0f
                : (vec)0.0f;
        vec sums[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            sums[i] = net.sums[p + i];
        }
        state.weights[at] =
            apply_or_store(u, state, at, state.weights[at], sum_each(sums), penalised);
    }
}

INLINE void write_results(Net net, const Pass *pass, global float *results) {
    const uint width = pass->operations == 1 ? net.hidden : OUTPUTS;
    for (long v = 0; v < net.vectors; v++) {
        for (uint i = 0; i < width; i++) {
            Floats value;
            value.vector = pass->operations == 1 ? net.h[i * net.vectors + v] : (vec)net.b2[i];
            for (long j = 0; j < net.hidden && pass->operations == 2; j++) {
                value.vector += net.w2[i * net.hidden + j] * net.h[j * net.vectors + v];
            }
            for (uint row = v * WIDTH; row < min((uint)(v + 1) * WIDTH, pass->rows); row++) {
                results[(pass->position + row) * width + i] = value.lane[row % WIDTH];
            }
        }
    }
}

/* One pass: forward, loss, backward and update. Most passes neither drop values nor measure the
 * loss. Their calls pass constants, so that the compiler makes copies of the loops without that
 * work. */
OUTLINE void run_pass(const Context *c, const Net *whole, const Pass *pass,
                      Assignment *assignment) {
    Net net = *whole;
    net.vectors = divide_up(pass->rows, WIDTH);
    Epilogue epilogue = epilogue_of(c, pass, 0);
    epilogue.activation = ACTIVATION;

    hidden_layer(net, pass->position, epilogue);
    if (pass->flags & PASS_RESULTS) {
        write_results(net, pass, c->results + pass->results);
        return;
    }
    output_layer(net);
    if (pass->flags & PASS_MEASURE) {
        const Score total = score(c, net, pass->flags, pass->scale);
        add_scores(assignment, sum_lanes(total.loss), sum_lanes(total.correct));
    } else {
        score(c, net, PASS_TRAIN, pass->scale);
    }
    if (!(pass->flags & PASS_TRAIN)) {
        return;
    }
    if (epilogue.drops) {
        backward(net, pass->position, epilogue);
    } else {
        backward(net, 0, without_dropout(ACTIVATION));
    }
    update(c, net, pass);
}

INLINE Net net_of(const Context *c) {
    Net net;
    net.hidden = c->operations[0].outputs;
    net.vectors = 0;
    net.w1 = c->weights + c->operations[0].tensors[DENSE_WEIGHT].first;
    net.b1 = c->weights + c->operations[0].tensors[DENSE_BIAS].first;
    net.w2 = c->weights + c->operations[1].tensors[DENSE_WEIGHT].first;
    net.b2 = c->weights + c->operations[1].tensors[DENSE_BIAS].first;
    net.rows = (global Rows *)(c->work + c->operations[0].work.source);
    net.h = (global vec *)(c->work + c->operations[0].work.values);
    net.kept = (global vec *)(c->work + c->operations[0].work.kept);
    net.sums = (global vec *)(c->work + c->operations[0].partials);
    for (uint p = (INPUTS + 1 + OUTPUTS) * net.hidden; p < c->model->parameters; p++) {
        net.sums[p] = 0.0f;
    }
    return net;
}

kernel GROUP_SIZE(1) void fused(BUFFERS, LaunchConstants constants) {
    for (uint j = next_ticket(assignments, &constants.range); j < constants.range.assignment_count;
         j = next_ticket(assignments, &constants.range)) {
        StepRange range = constants.range;
        Assignment assignment = assignments[j];
        CONTEXT(c, assignment.model);
        c.work += get_global_id(0) * range.work_size;
        const Net net = net_of(&c);
        /* If every step uses all the rows in the same order, and they fit the workspace, then they
         * are gathered only once in a launch. */
        const bool same_rows =
            c.model->batches == 1 && !c.model->shuffled && c.model->rows <= c.model->capacity;
        bool gathered = false;
        for (; assignment.done < range.steps; finish_step(&range, &assignment)) {
            const Pass batch = current_batch(c.model, &range, &assignment);
            for (uint first = 0; first < batch.rows; first += c.model->capacity) {
                const Pass pass = part_of(batch, first, c.model->capacity);
                if (!gathered) {
                    gather(&c, &pass, net.rows);
                    gathered = same_rows && (range.flags & PASS_TRAIN);
                }
                run_pass(&c, &net, &pass, &assignment);
            }
        }
        assignments[j] = assignment;
    }
}
