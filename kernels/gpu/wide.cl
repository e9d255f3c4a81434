/* The launches of a step for wide networks, other than the products in gpu/matmul.cl and the update
 * in gpu/update.cl. Every matrix lies in the workspace, in panels, with zeros in its padding. */
#include "gpu/row_backward.cl"
#include "gpu/update.cl"

/* This work-item's part of a row. PANEL work-items share each row, so that neighbouring work-items
 * read and write neighbouring addresses. */
INLINE Lane lane_in(uint task) {
    const uint item = task * GROUP + ITEM, row = item / PANEL;
    /* With `%` here the compiler would use 5-bit integers, which Oclgrind 21.10 gets wrong. */
    const Lane own = {row, left_over(item, PANEL, row), PANEL};
    return own;
}

/* Copies the pass's rows to the workspace. It copies them as integers, because a sparse row's span
 * is two integers. As floats those would be denormal, and a GPU might flush them to zero. */
kernel GROUP_SIZE(GROUP) void gather(BUFFERS, LaunchConstants constants) {
    TASK;
    const Lane own = lane_in(task);
    const uint elements = row_elements(&c);
    if (own.row < pass.rows) {
        global const uint *from =
            (global const uint *)features + (size_t)source_rows(c.model, &pass, own.row) * elements;
        for (uint i = own.lane; i < padded(elements); i += PANEL) {
            *(global uint *)in_work(&c, c.operations->work.source, own.row, i) =
                i < elements ? from[i] : 0;
        }
    }
}

/* The forward pass of an operation that needs no matmul: a row operation, or a product of sparse
 * rows. */
kernel GROUP_SIZE(GROUP) void forward_rows(BUFFERS, LaunchConstants constants) {
    TASK;
    const Lane own = lane_in(task);
    const uint nth = constants.dispatch.operation;
    global const Operation *op = c.operations + nth;
    if (own.row >= pass.rows || nth >= pass.operations || (op->product && !IS_SPARSE(*op))) {
        return;
    }
    const Matrices m = op->work;
    if (!op->product) {
        const Operands on = in_panels(op, c.model->capacity, weights);
        operation_forward(&on, &c, c.work, own);
    }
    const Epilogue epilogue = epilogue_of(&c, &pass, nth);
    const uint columns = op->product || has_epilogue(op) ? padded(op->outputs) : 0;
    for (uint o = own.lane; o < columns; o += PANEL) {
        global float *value = in_work(&c, m.values, own.row, o);
        const float z = op->product ? sparse_sum(&c, op, own.row, o) +
                                          weights[op->tensors[DENSE_BIAS].first + o]
                                    : *value;
        const Activated h =
            epilogue_forward(epilogue, z, dropout_index(&pass, op->outputs, own.row, o));
        if (m.kept != m.values) {
            *in_work(&c, m.kept, own.row, o) = h.slope;
        }
        *value = o < op->outputs ? h.value : 0;
    }
}

/* The backward pass of a row operation. */
kernel GROUP_SIZE(GROUP) void backward_rows(BUFFERS, LaunchConstants constants) {
    TASK;
    const Lane own = lane_in(task);
    global const Operation *op = c.operations + constants.dispatch.operation;
    if (BUILT(PART_GRAPHS) && own.row < pass.rows &&
        constants.dispatch.operation < pass.operations && !op->product) {
        const Operands on = in_panels(op, c.model->capacity, weights);
        row_backward(&on, &c, &pass, c.work, own);
    }
}

/* Reads one output of the last operation that the pass ran. If that is the network's last, the
 * matmul may have left it as several splits, which are added here. */
INLINE float output_of(const Context *c, const Pass *pass, uint row, uint output) {
    global const Operation *op = c->operations + pass->operations - 1;
    global const float *value = in_work(c, op->work.values, row, output);
    const uint splits = pass->operations == c->model->operations ? c->model->output_splits : 1;
    float sum = value[0];
    for (uint split = 1; split < splits; split++) {
        sum += value[split * c->model->capacity * padded(op->outputs)];
    }
    return sum;
}

/* Computes the losses and the last operation's deltas. A work-item owns one row. */
kernel GROUP_SIZE(GROUP) void loss(BUFFERS, LaunchConstants constants) {
    TASK;
    global const Operation *op = c.operations + pass.operations - 1;
    const uint row = task * GROUP + ITEM, height = c.model->capacity, outputs = op->outputs;
    if (row < pass.rows) {
        global float *z = c.work + c.model->head + row;
        for (uint o = 0; o < outputs; o++) {
            z[o * height] = output_of(&c, &pass, row, o);
        }
        const size_t source = source_rows(c.model, &pass, row);
        global float *own_targets = c.work + c.model->targets + row;
        for (uint t = 0; t < c.model->target_width; t++) {
            own_targets[t * height] = targets[source * c.model->target_width + t];
        }
        const Head head = {z, own_targets, outputs, height, c.quantiles};
        const Score score = run_head(c.model, &head, pass.flags,
                                     c.model->weighted ? row_weights[source] : 1, pass.scale);
        ((global float2 *)(c.work + c.model->scores))[row] =
            JOINED((float2)(score.loss, score.correct));
        for (uint o = 0; o < padded(outputs) && (pass.flags & PASS_TRAIN); o++) {
            *in_work(&c, op->work.deltas, row, o) = o < outputs ? z[o * height] : 0;
        }
    }
}

/* Copies the outputs of the last operation that ran to where the host reads them. A work-item owns
 * one value. */
kernel GROUP_SIZE(GROUP) void results(BUFFERS, LaunchConstants constants) {
    TASK;
    const uint i = task * GROUP + ITEM, outputs = c.operations[pass.operations - 1].outputs;
    if (i < pass.rows * outputs) {
        const uint row = i / outputs;
        c.results[pass.results + pass.position * outputs + i] =
            output_of(&c, &pass, row, left_over(i, outputs, row));
    }
}
