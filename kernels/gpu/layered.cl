/* The gpu family's layered kernels, apart from the matmuls. */
#include "gpu/group.cl"
#include "shared/layout.cl"
#include "shared/optimizer.cl"

/* PANEL work-items own a row, so that its reads and writes coalesce. */
kernel GROUP_SIZE(GROUP) void gather(BUFFERS, Stage stage) {
    CONTEXT(c, stage.pass.model);
    const Pass pass = stage.pass;
    const Layer layer = c.layers[0];
    const uint row = get_global_id(0) / PANEL;
    if (row < pass.rows) {
        global const float *from =
            features + (size_t)source_rows(&c.model, &pass, row) * layer.inputs;
        for (uint i = get_global_id(0) % PANEL; i < padded(layer.inputs); i += PANEL) {
            work[layer.source + panel_index(c.model.capacity, row, i)] =
                i < layer.inputs ? from[i] : 0;
        }
    }
}

/* A work-item owns a row: its loss, and its gradient with respect to z. */
kernel GROUP_SIZE(GROUP) void loss(BUFFERS, Stage stage) {
    CONTEXT(c, stage.pass.model);
    const Pass pass = stage.pass;
    const Layer layer = c.layers[pass.layers - 1];
    const uint row = get_global_id(0), height = c.model.capacity;
    if (row < pass.rows) {
        global float *z = work + c.model.head + row;
        for (uint o = 0; o < layer.outputs; o++) {
            z[o * height] = work[layer.values + panel_index(height, row, o)];
        }
        ((global float2 *)(work + c.model.scores))[row] =
            score_row(&c, &pass, row, z, work + c.model.targets + row, layer.outputs, height);
        for (uint o = 0; o < padded(layer.outputs) && (pass.flags & PASS_TRAIN); o++) {
            work[layer.deltas + panel_index(height, row, o)] =
                o < layer.outputs ? z[o * height] : 0;
        }
    }
}

/* One work-group adds the rows' scores to the model's job. */
kernel GROUP_SIZE(GROUP) void tally(BUFFERS, Stage stage) {
    local float2 sums[GROUP];
    global const float2 *scores = (global const float2 *)(work + models[stage.pass.model].scores);
    float2 own = 0.0f;
    for (uint row = get_local_id(0); row < stage.pass.rows; row += GROUP) {
        own += scores[row];
    }
    const float2 total = sum_group(own, sums);
    if (get_local_id(0) == 0) {
        Job job = jobs[0];
        add_scores(&job, total.x, total.y);
        jobs[0] = job;
    }
}

/* A work-item owns one value of the last layer that ran. */
kernel GROUP_SIZE(GROUP) void results(BUFFERS, Stage stage) {
    CONTEXT(c, stage.pass.model);
    const Layer layer = c.layers[stage.pass.layers - 1];
    const uint i = get_global_id(0);
    if (i < stage.pass.rows * layer.outputs) {
        const uint row = i / layer.outputs, column = left_over(i, layer.outputs, row);
        work[c.model.results + i] = work[layer.values + panel_index(c.model.capacity, row, column)];
    }
}

/* A work-item owns every global-size-th parameter: it adds the partial gradients in order, and
 * takes the sum. */
kernel GROUP_SIZE(GROUP) void update(BUFFERS, Stage stage) {
    CONTEXT(c, stage.pass.model);
    const Pass pass = stage.pass;
    const Update u = update_of(&c.model, &pass);
    const State state = state_of(&c);
    for (uint l = 0; l < pass.layers; l++) {
        const Layer layer = c.layers[l];
        const uint count = (padded(layer.inputs) + 1) * padded(layer.outputs);
        const uint splits = pass.rows ? layer.splits : 0;
        for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
            float sum = 0;
            for (uint split = 0; split < splits; split++) {
                sum += work[layer.partials + split * count + i];
            }
            const uint at = layer.weights + i;
            weights[at] = take_gradient(u, state, at, weights[at], sum, (float)(at < layer.biases));
        }
    }
}
