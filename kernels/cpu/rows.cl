/* The two ends of a pass on a CPU: gathering its rows, and scoring them or writing their results.
 */
#ifndef CPU_ROWS_CL
#define CPU_ROWS_CL

#include "cpu/matmul.cl"
#include "cpu/vectors.cl"
#include "shared/loss.cl"
#include "shared/random.cl"
#include "shared/sparse.cl"

/* Of a pass's rows, where it starts at a multiple of 16; or of a layer's panels. */
typedef struct {
    uint first, end;
} Range;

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
                fetch_soon(later + v * WIDTH);
            }
            ((global vec *)to)[v] = load(from + v * WIDTH);
        }
    }
    fetch_soon(later + inputs - 1);
    if (inputs >= WIDTH) {
        fetch_soon(later);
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
 * at the end of the range, those from the position `later` on. */
OUTLINE void gather(const Context *c, const Pass *pass, Range range, uint later) {
    const size_t inputs = row_floats(c->layers);
    const uint ahead = pass->flags & PASS_SHUFFLED ? c->model.rows - pass->position : pass->rows;
    Indices next = rows_from(c, pass, range.first, ahead);
    for (uint first = range.first; first < range.end; first += WIDTH) {
        const Indices rows = next;
        next = rows_from(c, pass, first + WIDTH < range.end ? first + WIDTH : later, ahead);
        global float *to = in_work(c, c->layers[0].work.source, first, 0);
        for (uint i = 0; i < min(range.end - first, (uint)WIDTH); i++) {
            fetch_soon(c->targets + (size_t)next.lane[i] * c->model.target_width);
            copy_row(c->features + rows.lane[i] * inputs, c->features + next.lane[i] * inputs,
                     inputs, to + i * PANEL, c->model.capacity);
        }
        if (!(pass->flags & PASS_RESULTS)) {
            gather_targets(c, &rows, first);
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
                           layer.outputs, 1, c->quantiles};
        for (uint o = 0; o < layer.outputs; o += WIDTH) {
            transpose((global const vec *)in_work(c, layer.work.values, row, o), VECTORS,
                      head.z + o, 1);
        }
        global vec *loss = (global vec *)(c->work + model.scores + row);
        const Score scores = run_head(&model, head, pass->flags, *loss, pass->scale);
        *loss = row + LANES < range.end ? scores.loss : (vec)0.0f;
        *(global vec *)(c->work + model.scores + round_up(model.capacity, 16) + row) =
            row + LANES < range.end ? scores.correct : (vec)0.0f;
        /* The padding's z is 0, which serves as its gradient. */
        for (uint o = 0; o < layer.outputs && (pass->flags & PASS_TRAIN); o += WIDTH) {
            transpose(head.z + o, 1, (global vec *)in_work(c, layer.work.deltas, row, o), VECTORS);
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

OUTLINE void write_results(const Context *c, const Pass *pass, Range range) {
    global float *results = c->results + pass->results;
    const Layer layer = c->layers[pass->layers - 1];
    for (uint row = range.first; row < range.end; row++) {
        for (uint o = 0; o < layer.outputs; o++) {
            results[(pass->position + row) * layer.outputs + o] =
                *in_work(c, layer.work.values, row, o);
        }
    }
}

#endif
