/* The gpu family's step for wide layers, apart from the matmuls. Every matrix lies in the
 * workspace, with zeros in its padding. */
#include "gpu/update.cl"
#include "shared/sparse.cl"
#include "shared/unit.cl"

/* PANEL work-items own a row, so that its reads and writes coalesce. */
kernel GROUP_SIZE(GROUP) void gather(BUFFERS, Step step) {
    TASK;
    const uint item = task * GROUP + ITEM, row = item / PANEL, inputs = row_floats(c.layers);
    if (row < pass.rows) {
        global const float *from = features + (size_t)source_rows(&c.model, &pass, row) * inputs;
        for (uint i = item % PANEL; i < padded(inputs); i += PANEL) {
            *in_work(&c, c.layers[0].work.source, row, i) = i < inputs ? from[i] : 0;
        }
    }
}

/* The first layer, where it is not dense. PANEL work-items own a row here too. */
kernel GROUP_SIZE(GROUP) void columns(BUFFERS, Step step) {
    TASK;
    const uint item = task * GROUP + ITEM, row = item / PANEL;
    global const Layer *layer = c.layers;
    if (row >= pass.rows || layer->kind == PERCL_DENSE) {
        return;
    }
    /* With `%` here, a compiler works on integers of 5 bits, which Oclgrind 21.10 gets wrong. */
    for (uint n = left_over(item, PANEL, row); n < padded(layer->outputs) - layer->trained;
         n += PANEL) {
        column_forward(layer, weights, 0, c.work + layer->work.source, c.work + layer->work.values,
                       panel_strides(c.model.capacity), row, n);
    }
}

/* In place of the matmul, the first layer's values from sparse rows. PANEL work-items own a row. */
kernel GROUP_SIZE(GROUP) void sparse_values(BUFFERS, Step step) {
    TASK;
    const uint item = task * GROUP + ITEM, row = item / PANEL, outputs = c.layers->outputs;
    const Matrices m = c.layers->work;
    const Unit unit = unit_of(&c, &pass, 0);
    for (uint o = left_over(item, PANEL, row); o < padded(outputs) && row < pass.rows; o += PANEL) {
        const float z = sparse_sum(&c, row, o) + weights[c.layers->tensors[DENSE_BIAS].first + o];
        const Activated h = unit_forward(unit, z, (pass.position + row) * outputs + o);
        if (m.kept != m.values) {
            *in_work(&c, m.kept, row, o) = h.slope;
        }
        *in_work(&c, m.values, row, o) = o < outputs ? h.value : 0;
    }
}

/* An output of the pass's last layer. The network's last is a sum of the matmul's splits. */
INLINE float output_of(const Context *c, const Pass *pass, uint row, uint output) {
    global const Layer *layer = c->layers + pass->layers - 1;
    global const float *value = in_work(c, layer->work.values, row, output);
    const uint splits = pass->layers == c->model.layers ? c->model.output_splits : 1;
    float sum = value[0];
    for (uint split = 1; split < splits; split++) {
        sum += value[split * c->model.capacity * padded(layer->outputs)];
    }
    return sum;
}

/* A work-item owns a row: its loss, and its gradient with respect to z. */
kernel GROUP_SIZE(GROUP) void loss(BUFFERS, Step step) {
    TASK;
    global const Layer *layer = c.layers + pass.layers - 1;
    const uint row = task * GROUP + ITEM, height = c.model.capacity, outputs = layer->outputs;
    if (row < pass.rows) {
        global float *z = c.work + c.model.head + row;
        for (uint o = 0; o < outputs; o++) {
            z[o * height] = output_of(&c, &pass, row, o);
        }
        ((global float2 *)(c.work + c.model.scores))[row] =
            score_row(&c, &pass, row, z, c.work + c.model.targets + row, outputs, height);
        for (uint o = 0; o < padded(outputs) && (pass.flags & PASS_TRAIN); o++) {
            *in_work(&c, layer->work.deltas, row, o) = o < outputs ? z[o * height] : 0;
        }
    }
}

/* A work-item owns one output of the last layer that ran. */
kernel GROUP_SIZE(GROUP) void results(BUFFERS, Step step) {
    TASK;
    const uint i = task * GROUP + ITEM, outputs = c.layers[pass.layers - 1].outputs;
    if (i < pass.rows * outputs) {
        const uint row = i / outputs;
        c.results[pass.results + pass.position * outputs + i] =
            output_of(&c, &pass, row, left_over(i, outputs, row));
    }
}
