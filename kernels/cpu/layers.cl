/* A network's passes on a CPU, with vectors across units. Rows do not depend on each other until
 * the weight gradient, so each function before it takes a range of the pass's rows, which starts at
 * a multiple of 16. */
#ifndef CPU_LAYERS_CL
#define CPU_LAYERS_CL

#include "cpu/matmul.cl"
#include "cpu/vectors.cl"
#include "shared/loss.cl"
#include "shared/optimizer.cl"
#include "shared/random.cl"

/* Rows between epilogues: a multiple of TALL and SHORT, and few enough to stay in the L1 cache. */
enum { STRIP = 48 };

typedef struct {
    uint first, end;
} Range;

/* How many of a panel's vectors hold units. */
INLINE uint vectors_in(uint units, uint panel) {
    return min(divide_up(units - panel * PANEL, WIDTH), (uint)VECTORS);
}

INLINE global float *in_work(const Context *c, uint matrix, uint row, uint column) {
    return c->work + matrix + panel_index(c->model.capacity, row, column);
}

/* Where WIDTH rows from `first` are in the features; from `end` on, the row before it again. */
INLINE Indices rows_from(const Context *c, const Pass *pass, uint first, uint end) {
    Indices rows;
    rows.vector = source_rows(&c->model, pass, min(first + LANES, end - 1));
    return rows;
}

/* Copies a row into the panels, and meanwhile fetches one that is needed later. */
INLINE void copy_row(global const float *from, global const float *later, long inputs,
                     global float *to, long height) {
    for (; inputs >= PANEL; inputs -= PANEL, from += PANEL, later += PANEL, to += height * PANEL) {
#pragma unroll
        for (int v = 0; v < VECTORS; v++) {
            if (v * WIDTH % 16 == 0) {
                fetch_early(later + v * WIDTH);
            }
            ((global vec *)to)[v] = load(from + v * WIDTH);
        }
    }
    fetch_early(later + inputs - 1);
    if (inputs >= WIDTH) {
        fetch_early(later);
        *(global vec *)to = load(from);
    }
    for (long i = inputs >= WIDTH ? WIDTH : 0; i < inputs; i++) {
        to[i] = from[i];
    }
}

INLINE void gather_targets(const Context *c, const Indices *rows, uint first) {
    const Model *model = &c->model;
    global vec *targets = (global vec *)(c->work + model->targets + first * model->target_width);
    for (uint t = 0; t < model->target_width; t++) {
        targets[t] = gather_column(c->targets, model->target_width, t, rows);
    }
    /* The weights wait where the losses will be. */
    *(global vec *)(c->work + model->scores + first) =
        model->weighted ? gather_column(c->row_weights, 1, 0, rows) : (vec)1.0f;
}

/* Copies the rows' features into panels, and their targets and weights into lanes. Shuffled rows
 * defeat the processor's own prefetching, so later ones are fetched while these are copied:
 * at the end of the range, those that the next step starts with. */
OUTLINE void gather(const Context *c, const Pass *pass, Range range) {
    const size_t inputs = c->layers[0].inputs;
    const uint ahead = pass->shuffled ? c->model.rows - pass->position : pass->rows;
    Indices next = rows_from(c, pass, range.first, ahead);
    for (uint first = range.first; first < range.end; first += WIDTH) {
        const Indices rows = next;
        next = rows_from(c, pass, first + WIDTH, ahead);
        global float *to = in_work(c, c->layers[0].source, first, 0);
        for (uint i = 0; i < min(range.end - first, (uint)WIDTH); i++) {
            fetch_early(c->targets + (size_t)next.lane[i] * c->model.target_width);
            copy_row(c->features + rows.lane[i] * inputs, c->features + next.lane[i] * inputs,
                     inputs, to + i * PANEL, c->model.capacity);
        }
        if (!(pass->flags & PASS_RESULTS)) {
            gather_targets(c, &rows, first);
        }
    }
}

/* The matmul's sums for one vector of a strip's units. All three arrays step by VECTORS a row. */
typedef struct {
    const vec *sums;
    global vec *values, *deltas;
    long rows;
    uvec index; /* for dropout: of the first row, and its step */
    uint width;
} Strip;

INLINE Strip strip_of(const Context *c, const Pass *pass, Layer layer, const vec *sums, uint row,
                      uint rows, uint column) {
    const Strip strip = {sums,
                         (global vec *)in_work(c, layer.values, row, column),
                         (global vec *)in_work(c, layer.deltas, row, column),
                         rows,
                         (pass->position + row) * layer.outputs + column + LANES,
                         layer.outputs};
    return strip;
}

INLINE void finish_rows(Unit unit, const bool forward, Strip s, vec bias) {
#pragma unroll 2
    for (long i = 0; i < s.rows * VECTORS; i += VECTORS, s.index += s.width) {
        if (forward) {
            s.values[i] = unit_forward(unit, s.sums[i] + bias, s.index);
        } else {
            s.deltas[i] = unit_backward(unit, s.values[i], s.sums[i], s.index);
        }
    }
}

/* The epilogue. The usual units get a copy of its loop with no branch inside. */
INLINE void finish(Unit unit, const bool forward, Strip strip, vec bias) {
    if (!unit.drop_below && unit.activation == PERCL_TANH) {
        finish_rows(without_dropout(PERCL_TANH), forward, strip, bias);
    } else if (!unit.drop_below && unit.activation == PERCL_RELU) {
        finish_rows(without_dropout(PERCL_RELU), forward, strip, bias);
    } else {
        finish_rows(unit, forward, strip, bias);
    }
}

/* values = unit(source W + b), for a range of the layer's output panels. */
OUTLINE void forward(const Context *c, const Pass *pass, uint l, Range range, Range panels) {
    const Layer layer = c->layers[l];
    const Unit unit = unit_of(&c->model, pass, l);
    vec z[STRIP * VECTORS];
    for (uint panel = panels.first; panel < panels.end; panel++) {
        const uint column = panel * PANEL, vectors = vectors_in(layer.outputs, panel);
        global const float *weights = c->weights + layer.weights + column * padded(layer.inputs);
        global const vec *biases = (global const vec *)(c->weights + layer.biases + column);
        for (uint row = range.first; row < range.end; row += STRIP) {
            const uint rows = min(range.end - row, (uint)STRIP);
            multiply_rows(rows, vectors, in_work(c, layer.source, row, 0), c->model.capacity,
                          weights, layer.inputs, z);
            for (uint v = 0; v < vectors; v++) {
                finish(unit, true, strip_of(c, pass, layer, z + v, row, rows, column + v * WIDTH),
                       biases[v]);
            }
        }
    }
}

/* The loss wants a row a lane, so WIDTH rows of z are transposed, and their gradient back. */
OUTLINE void score(const Context *c, const Pass *pass, Range range) {
    const Model model = c->model;
    const Layer layer = c->layers[model.layers - 1];
    for (uint row = range.first; row < range.end; row += WIDTH) {
        const Head head = {(global vec *)(c->work + model.head + row * padded(layer.outputs)),
                           (global const vec *)(c->work + model.targets + row * model.target_width),
                           layer.outputs, 1};
        for (uint o = 0; o < layer.outputs; o += WIDTH) {
            transpose((global const vec *)in_work(c, layer.values, row, o), VECTORS, head.z + o, 1);
        }
        global vec *loss = (global vec *)(c->work + model.scores + row);
        const Score scores = run_head(&model, head, pass->flags, *loss, pass->scale);
        *loss = row + LANES < range.end ? scores.loss : (vec)0.0f;
        *(global vec *)(c->work + model.scores + round_up(model.capacity, 16) + row) =
            row + LANES < range.end ? scores.correct : (vec)0.0f;
        /* The padding's z is 0, which serves as its gradient. */
        for (uint o = 0; o < layer.outputs && (pass->flags & PASS_TRAIN); o += WIDTH) {
            transpose(head.z + o, 1, (global vec *)in_work(c, layer.deltas, row, o), VECTORS);
        }
    }
}

OUTLINE void tally(const Context *c, const Pass *pass, Job *job) {
    global const vec *losses = (global const vec *)(c->work + c->model.scores);
    global const vec *corrects = losses + round_up(c->model.capacity, 16) / WIDTH;
    vec loss = 0.0f, correct = 0.0f;
    for (uint v = 0; v < divide_up(pass->rows, WIDTH); v++) {
        loss += losses[v];
        correct += corrects[v];
    }
    add_scores(job, sum_lanes(loss), sum_lanes(correct));
}

OUTLINE void write_results(const Context *c, const Pass *pass, Range range, global float *results) {
    const Layer layer = c->layers[pass->layers - 1];
    for (uint row = range.first; row < range.end; row++) {
        for (uint o = 0; o < layer.outputs; o++) {
            results[row * layer.outputs + o] = *in_work(c, layer.values, row, o);
        }
    }
}

/* Layer l's deltas = (the next layer's deltas Wᵀ) times the derivative, for a range of panels. */
OUTLINE void backward(const Context *c, const Pass *pass, uint l, Range range, Range panels) {
    const Layer layer = c->layers[l], above = c->layers[l + 1];
    const Unit unit = unit_of(&c->model, pass, l);
    vec sums[STRIP * VECTORS];
    for (uint panel = panels.first; panel < panels.end; panel++) {
        const uint column = panel * PANEL, vectors = vectors_in(layer.outputs, panel);
        global const float *mirror = c->weights + above.mirror + column * padded(above.outputs);
        for (uint row = range.first; row < range.end; row += STRIP) {
            const uint rows = min(range.end - row, (uint)STRIP);
            multiply_rows(rows, vectors, in_work(c, above.deltas, row, 0), c->model.capacity,
                          mirror, above.outputs, sums);
            for (uint v = 0; v < vectors; v++) {
                finish(unit, false,
                       strip_of(c, pass, layer, sums + v, row, rows, column + v * WIDTH),
                       (vec)0.0f);
            }
        }
    }
}

INLINE void take_vectors(Update u, State state, size_t at, const vec *gradient, long count,
                         long step, float penalised) {
#pragma unroll 2
    for (long i = 0; i < count; i += step) {
        state.weights[at + i] =
            take_gradient(u, state, at + i, state.weights[at + i], gradient[i], (vec)penalised);
    }
}

/* Takes the gradient of `rows` rows of a panel of parameters, from their vector `at` on. The usual
 * Adam step gets a copy of the loop with no branch inside. */
OUTLINE void take_block(const Context *c, const Update *update, size_t at, const vec *gradient,
                        uint rows, uint vectors, float penalised) {
    Update u = *update;
    const long count = rows * VECTORS, step = VECTORS / vectors;
    if (u.adam && !u.rare && (u.flags & (PASS_ADD | PASS_APPLY)) == PASS_APPLY) {
        u.adam = true;
        u.rare = false;
        u.flags = PASS_APPLY;
        u.l2 *= penalised;
        take_vectors(u, state_of(c), at, gradient, count, step, 1);
    } else {
        take_vectors(u, state_of(c), at, gradient, count, step, penalised);
    }
}

/* Two sums a vector, so that the additions overlap. */
INLINE void sum_rows(global const vec *panel, long rows, uint vectors, vec *sums) {
    for (uint v = 0; v < vectors; v++) {
        vec even = 0.0f, odd = rows % 2 ? panel[(rows - 1) * VECTORS + v] : (vec)0.0f;
        for (long row = 0; row + 1 < rows; row += 2) {
            even += panel[row * VECTORS + v];
            odd += panel[(row + 1) * VECTORS + v];
        }
        sums[v] = even + odd;
    }
}

INLINE uint blocks_of(Layer layer) {
    return panels_of(layer.inputs) * panels_of(layer.outputs);
}

/* Computes the gradient of one PANEL x PANEL block of a layer's weights, and takes it while it is
 * in the cache. The first block of a panel also serves its biases. */
OUTLINE void update_block(const Context *c, const Pass *pass, const Update *u, uint l, uint block) {
    const Layer layer = c->layers[l];
    const uint input = block % panels_of(layer.inputs) * PANEL;
    const uint panel = block / panels_of(layer.inputs), output = panel * PANEL;
    const uint inputs = min(layer.inputs - input, (uint)PANEL);
    const uint vectors = vectors_in(layer.outputs, panel);
    const uint at = layer.weights + block * PANEL * PANEL;
    global const float *deltas = in_work(c, layer.deltas, 0, output);

    vec gradient[(PANEL + SHORT) * VECTORS];
    multiply_columns(inputs, vectors, in_work(c, layer.source, 0, input), deltas, pass->rows,
                     gradient);
    take_block(c, u, at / WIDTH, gradient, inputs, vectors, 1);

    if (l > 0 && (pass->flags & PASS_APPLY)) {
        global float *mirror = c->weights + layer.mirror;
        for (uint i = 0; i < inputs; i += WIDTH) {
            for (uint o = 0; o < vectors * WIDTH; o += WIDTH) {
                const uint to = panel_index(padded(layer.outputs), output + o, input + i);
                transpose((global const vec *)(c->weights + at + i * PANEL + o), VECTORS,
                          (global vec *)(mirror + to), VECTORS);
            }
        }
    }
    if (input == 0) {
        sum_rows((global const vec *)deltas, pass->rows, vectors, gradient);
        take_block(c, u, (layer.biases + output) / WIDTH, gradient, 1, vectors, 0);
    }
}

#endif
