/* The forward pass of a slice of rows, in local memory; see gpu/slice.cl. Networks that are too
 * wide for local memory use gpu/wide.cl and gpu/matmul.cl instead. */
#ifndef GPU_FORWARD_CL
#define GPU_FORWARD_CL

#include "gpu/slice_product.cl"

/* Copies the slice's rows to local memory, with their targets and weights. The padding is zeros, so
 * a row of padding has a weight of 0. */
INLINE void gather(const Context *c, const Pass *pass, const Slice *s) {
    const uint inputs = c->operations[0].inputs, rows = 4 * s->quads,
               width = c->model->target_width;
    const uint sharers = lanes_in(s);
    for (uint i = ITEM; i < rows * sharers; i += GROUP) {
        const uint row = i / sharers, sharer = left_over(i, sharers, row);
        const size_t source = source_rows(c->model, pass, min(row, pass->rows - 1));
        for (uint k = sharer; k < round_up(inputs, 4); k += sharers) {
            in_slice(s, c->operations[0].slice.source, k)[row] =
                k < inputs && row < pass->rows ? c->features[source * inputs + k] : 0;
        }
        for (uint t = sharer; t <= width && !(pass->flags & PASS_RESULTS); t += sharers) {
            targets_of(s)[t * s->pitch + row] = row >= pass->rows ? 0
                                                : t < width       ? c->targets[source * width + t]
                                                : c->model->weighted ? c->row_weights[source]
                                                                     : 1;
        }
    }
}

/* Applies an operation's epilogue to a band of its z, and stores the values. A product's z is its
 * sums plus the biases, and a row operation has left its z in the values. */
INLINE void activate_band(const Context *c, const Pass *pass, const Slice *s, uint nth, Band band) {
    global const Operation *op = c->operations + nth;
    const Epilogue epilogue = epilogue_of(c, pass, nth);
    const uint units = op->outputs,
               columns = op->product || has_epilogue(op) ? round_up(units, 4) : 0;
    for (uint i = ITEM; i < band.rows * columns; i += GROUP) {
        const uint down = i / columns, output = left_over(i, columns, down),
                   row = band.first + down;
        local float *value = in_slice(s, op->slice.values, output) + row;
        const float z =
            op->product ? sum_of_splits(s, band, i) + tensor_in(s, op, DENSE_BIAS)[output] : *value;
        const Activated h = epilogue_forward(epilogue, z, dropout_index(pass, units, row, output));
        /* If the activation does not keep its slope, `kept` is the same matrix as `values`, and the
         * next line overwrites this. */
        in_slice(s, op->slice.kept, output)[row] = h.slope;
        *value = output < units ? h.value : 0;
    }
}

INLINE void forward(const Context *c, const Pass *pass, const Slice *s) {
    gather(c, pass, s);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint nth = 0; nth < pass->operations; nth++) {
        global const Operation *op = c->operations + nth;
        Band band = first_band(s, op, FORWARD);
        do {
            if (op->product) {
                multiply_band(s, op, FORWARD, band);
            } else {
                const Operands on = operands_in(s, op);
                /* The constant bound saves registers, as run_pass in gpu/fused.cl explains. */
                for (uint first = 0; first < MOST_SLICE_ROWS; first += GROUP) {
                    const uint i = first + ITEM;
                    if (i < 4 * s->quads * lanes_in(s)) {
                        operation_forward(&on, c, s->memory, lane_at(s, i));
                    }
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            activate_band(c, pass, s, nth, band);
            barrier(CLK_LOCAL_MEM_FENCE);
        } while (next_band(s, &band));
    }
}

/* With PASS_RESULTS, copies the outputs of the last operation that ran to where the host reads
 * them. */
INLINE void write_results(const Context *c, const Pass *pass, const Slice *s) {
    global const Operation *op = c->operations + max(pass->operations, 1U) - 1;
    const uint outputs = op->outputs;
    for (uint i = ITEM; i < (pass->flags & PASS_RESULTS ? pass->rows * outputs : 0); i += GROUP) {
        const uint row = i / outputs;
        c->results[pass->results + pass->position * outputs + i] =
            in_slice(s, op->slice.values, left_over(i, outputs, row))[row];
    }
}

/* What the loss needs of one row. It overwrites the last operation's z with its deltas. */
INLINE Head head_of(const Context *c, const Slice *s, uint row) {
    global const Operation *last = c->operations + s->model->operations - 1;
    const Head head = {in_slice(s, last->slice.values, 0) + row, targets_of(s) + row, last->outputs,
                       s->pitch, c->quantiles};
    return head;
}

/* Computes a row's deltas, and returns its loss and whether it is right. */
INLINE float2 score_row(const Pass *pass, const Slice *s, const Head *head) {
    const float weight = head->targets[s->model->target_width * s->pitch];
    const Score score = run_head(s->model, head, pass->flags, weight, pass->scale);
    return JOINED((float2)(score.loss, score.correct));
}

#endif
