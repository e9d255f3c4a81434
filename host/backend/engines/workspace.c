#include "backend/engines/workspace.h"

#include "backend/graph/buffers.h"

typedef percl_buffer_place Places[PERCL_MAX_OPERATIONS + 1];

/* Returns the columns that the model's buffers need. */
static size_t plan_buffers(const percl_store *store, size_t model, size_t alignment, bool reuse,
                           Places places) {
    const percl_buffer_needs needs = {.row_columns = percl_row_floats(&store->plan->data),
                                      .alignment = alignment,
                                      .backward = store->models[model].rows > 0,
                                      .reuse = reuse};
    return percl_plan_buffers(store->plan->models[model].network, needs, places);
}

/* An operation's matrices, where a column takes `height` floats. */
static Matrices matrices_of(const percl_store *store, size_t model, size_t operation,
                            const Places places, size_t height) {
    const percl_operation *op = &store->plan->models[model].network->operations[operation];
    const percl_buffer_place own = places[operation + 1];
    return (Matrices){.source = (uint32_t)(places[op->input[0]].values * height),
                      .second = (uint32_t)(places[op->input[1]].values * height),
                      .values = (uint32_t)(own.values * height),
                      .deltas = (uint32_t)(own.deltas * height),
                      .kept = (uint32_t)(own.kept * height),
                      .saved = (uint32_t)(own.saved * height),
                      .slopes = (uint32_t)(own.slopes * height)};
}

/* No memory is reused here, because the update needs every operation's inputs and deltas. */
size_t percl_place_panels(percl_store *store, size_t model, size_t rows) {
    Model *own = &store->models[model];
    Operation *operations = percl_operations_of(store, model);
    const size_t panel = percl_panel(store->device);
    /* The spare rows keep panels from being a power of two apart, which would crowd the cache. */
    const size_t height = percl_round_up(rows, 16) + 8;
    Places places;
    size_t used = percl_times(height, plan_buffers(store, model, panel, false, places));
    for (size_t o = 0; o < own->operations; o++) {
        Operation *op = &operations[o];
        op->work = matrices_of(store, model, o, places, height);
        op->partials = percl_reserve(&used, (size_t)op->splits * op->tensors[DENSE_WEIGHT].count);
    }
    Operation *last = &operations[own->operations - 1];
    const size_t z_size = height * percl_round_up(last->outputs, panel);
    if (own->output_splits > 1) {
        last->work.values = last->work.kept = percl_reserve(&used, own->output_splits * z_size);
    }
    own->capacity = (uint32_t)height;
    own->head = percl_reserve(&used, z_size);
    own->targets = percl_reserve(&used, height * own->target_width);
    own->scores = percl_reserve(&used, 2 * percl_round_up(height, 16));
    return used;
}

size_t percl_slice_units(const percl_store *store, size_t model) {
    Places places;
    return plan_buffers(store, model, 4, true, places) + store->models[model].target_width;
}

size_t percl_place_slice(percl_store *store, size_t model, size_t rows, size_t pitch) {
    Model *own = &store->models[model];
    Places places;
    const size_t columns = plan_buffers(store, model, 4, true, places);
    for (size_t o = 0; o < own->operations; o++) {
        percl_operations_of(store, model)[o].slice = matrices_of(store, model, o, places, pitch);
    }
    own->slice_rows = (uint32_t)rows;
    own->pitch = (uint32_t)pitch;
    own->shared_targets = (uint32_t)(columns * pitch);
    return (columns + own->target_width) * pitch;
}

size_t percl_local_room(const percl_device *device, size_t own_bytes) {
    /* Drivers keep a little for themselves. */
    const size_t memory = device->info.local_memory, taken = own_bytes + 256;
    return memory > taken ? (memory - taken) / sizeof(float) : 0;
}
