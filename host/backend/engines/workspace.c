#include "backend/engines/workspace.h"

static bool keeps_slope(const Model *model, const Layer *layer) {
    return model->rows > 0 && PERCL_KEEPS_SLOPE(layer->activation);
}

size_t percl_place_panels(percl_store *store, size_t model, size_t rows) {
    Model *own = &store->models[model];
    Layer *layers = percl_layers_of(store, model);
    const size_t panel = percl_panel(store->device);
    /* The spare rows keep panels from being a power of two apart, which would crowd the cache. */
    const size_t height = percl_round_up(rows, 16) + 8;
    size_t used = 0, size = 0;
    uint32_t source =
        percl_reserve(&used, height * percl_round_up(percl_row_floats(&store->plan->data), panel));
    for (Layer *layer = layers; layer < layers + own->layers; layer++) {
        const size_t copies = layer == layers + own->layers - 1 ? own->output_splits : 1;
        size = height * percl_round_up(layer->outputs, panel);
        layer->work.source = source;
        layer->work.values = source = percl_reserve(&used, copies * size);
        layer->work.deltas = percl_reserve(&used, own->rows ? size : 0);
        /* The slopes wait where the deltas will be. */
        layer->work.kept = keeps_slope(own, layer) ? layer->work.deltas : layer->work.values;
        layer->partials =
            percl_reserve(&used, (size_t)layer->splits * layer->tensors[DENSE_WEIGHT].count);
    }
    own->capacity = (uint32_t)height;
    own->head = percl_reserve(&used, size);
    own->targets = percl_reserve(&used, height * own->target_width);
    own->scores = percl_reserve(&used, 2 * percl_round_up(height, 16));
    return used;
}

size_t percl_slice_units(const percl_store *store, size_t model) {
    const Model *own = &store->models[model];
    const Layer *layers = percl_layers_of(store, model);
    size_t units = percl_round_up(layers[0].inputs, 4) + own->target_width;
    for (const Layer *layer = layers; layer < layers + own->layers; layer++) {
        units += percl_round_up(layer->outputs, 4) * (1 + keeps_slope(own, layer));
    }
    return units;
}

size_t percl_place_slice(percl_store *store, size_t model, size_t rows, size_t pitch) {
    Model *own = &store->models[model];
    Layer *layers = percl_layers_of(store, model);
    uint32_t source = 0, used = (uint32_t)(percl_round_up(layers[0].inputs, 4) * pitch);
    for (Layer *layer = layers; layer < layers + own->layers; layer++) {
        const uint32_t size = (uint32_t)(percl_round_up(layer->outputs, 4) * pitch);
        const uint32_t kept = keeps_slope(own, layer) ? used + size : used;
        layer->shared = (Matrices){.source = source, .values = used, .deltas = used, .kept = kept};
        source = used;
        used = kept + size;
    }
    own->slice_rows = (uint32_t)rows;
    own->pitch = (uint32_t)pitch;
    own->shared_targets = used;
    return used + own->target_width * pitch;
}

size_t percl_local_room(const percl_device *device, size_t own_bytes) {
    /* Drivers keep a little for themselves. */
    const size_t memory = device->info.local_memory, taken = own_bytes + 256;
    return memory > taken ? (memory - taken) / sizeof(float) : 0;
}
