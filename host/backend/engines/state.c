#include "backend/engines/state.h"

#include "base/error.h"

#include <string.h>

enum { USUAL_FLOATS = 1 << 23 };

percl_status percl_staging_create(const percl_store *store, percl_staging *staging,
                                  percl_error *error) {
    staging->size = percl_max(percl_min(store->parameters, USUAL_FLOATS), store->results.count);
    for (size_t m = 0; m < store->plan->model_count; m++) {
        staging->size = percl_max(staging->size, store->models[m].parameters);
    }
    staging->values = percl_allocate(staging->size, sizeof(float));
    return staging->values ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

/* Where [row, column] lies in a matrix of `rows` rows, as in kernels/shared/layout.cl. */
static size_t panel_index(size_t panel, size_t rows, size_t row, size_t column) {
    return (column / panel * percl_round_up(rows, panel) + row) * panel + column % panel;
}

/* Copies a tensor from `flat` to `laid`, or with `back` from there. The host's matrix is
 * [outputs, inputs], so its rows are the device's columns. */
static void arrange_tensor(const percl_tensor *tensor, size_t panel, float *laid, const float *flat,
                           float *back) {
    const size_t columns = tensor->shape[tensor->rank - 1], stride = tensor->matrix ? panel : 1;
    for (size_t row = 0, next = tensor->offset; row < tensor->count / columns; row++) {
        float *run = laid + (tensor->matrix ? panel_index(panel, columns, 0, row)
                                            : row * percl_round_up(columns, percl_min(panel, 16)));
        for (size_t i = 0; i < columns; i++, next++) {
            if (back) {
                back[next] = run[i * stride];
            } else if (flat) {
                run[i * stride] = flat[next];
            }
        }
    }
}

/* The same for consecutive models, whose first parameter is at `laid`. Gives their flat size. */
static size_t arrange(const percl_store *store, percl_range models, float *laid, const float *flat,
                      float *back) {
    const size_t start = store->models[models.first].first_parameter;
    size_t done = 0;
    for (size_t m = models.first; m < models.first + models.count; m++) {
        const percl_network *network = store->plan->models[m].network;
        for (size_t o = 0; o < network->operation_count; o++) {
            const percl_operation *op = &network->operations[o];
            for (size_t t = 0; t < op->tensor_count; t++) {
                arrange_tensor(&op->tensors[t], percl_tensor_panel(store, m, o, t),
                               laid + (percl_operations_of(store, m)[o].tensors[t].first - start),
                               back ? NULL : flat + done, back ? back + done : NULL);
            }
        }
        done += network->parameters;
    }
    return done;
}

/* Takes the first of the `left` models, as many as the staging holds, and gives their bytes. */
static percl_range take_models(const percl_store *store, percl_staging staging, percl_range *left,
                               percl_range *bytes) {
    percl_range taken = {left->first, 0};
    size_t floats = 0;
    while (left->count > 0 && floats + store->models[left->first].parameters <= staging.size) {
        floats += store->models[left->first++].parameters;
        left->count--;
        taken.count++;
    }
    *bytes = (percl_range){store->models[taken.first].first_parameter * sizeof(float),
                           floats * sizeof(float)};
    return taken;
}

percl_status percl_state_read(const percl_store *store, percl_staging staging, size_t buffer,
                              percl_range models, float *values, percl_error *error) {
    while (models.count > 0) {
        percl_range bytes;
        const percl_range part = take_models(store, staging, &models, &bytes);
        if (store->buffers[buffer].handle) {
            PERCL_TRY(percl_buffer_read(store->device, store->buffers[buffer], bytes.first,
                                        bytes.count, staging.values, error));
        } else {
            memset(staging.values, 0, bytes.count);
        }
        values += arrange(store, part, staging.values, NULL, values);
    }
    return PERCL_OK;
}

/* The models' transposed copies follow each other too, and are smaller than their parameters. */
static percl_status write_transposed(const percl_store *store, percl_staging staging,
                                     percl_range models, const float *values, percl_error *error) {
    size_t start = 0, floats = 0;
    for (size_t m = models.first; m < models.first + models.count; m++) {
        const percl_network *network = store->plan->models[m].network;
        const size_t panel = store->models[m].panel;
        for (size_t o = 0; o < network->operation_count; o++) {
            const Operation *op = &percl_operations_of(store, m)[o];
            if (!op->transposed) {
                continue;
            }
            const float *weights = values + network->operations[o].tensors[DENSE_WEIGHT].offset;
            float *laid = staging.values + floats;
            start = floats ? start : op->transposed;
            floats += op->tensors[DENSE_WEIGHT].count;
            memset(laid, 0, op->tensors[DENSE_WEIGHT].count * sizeof(float));
            for (size_t unit = 0; unit < op->outputs; unit++) {
                for (size_t i = 0; i < op->inputs; i += panel) {
                    memcpy(laid + panel_index(panel, op->outputs, unit, i),
                           weights + unit * op->inputs + i,
                           percl_min(panel, op->inputs - i) * sizeof(float));
                }
            }
        }
        values += network->parameters;
    }
    return floats ? percl_buffer_write(store->device, store->buffers[BUFFER_WEIGHTS],
                                       start * sizeof(float), floats * sizeof(float),
                                       staging.values, error)
                  : PERCL_OK;
}

percl_status percl_state_write(percl_store *store, percl_staging staging, size_t buffer,
                               percl_range models, const float *values, percl_error *error) {
    PERCL_TRY(percl_store_need(store, buffer, error));
    while (models.count > 0) {
        percl_range bytes;
        const percl_range part = take_models(store, staging, &models, &bytes);
        memset(staging.values, 0, bytes.count);
        const size_t count = arrange(store, part, staging.values, values, NULL);
        PERCL_TRY(percl_buffer_write(store->device, store->buffers[buffer], bytes.first,
                                     bytes.count, staging.values, error));
        if (buffer == BUFFER_WEIGHTS) {
            PERCL_TRY(write_transposed(store, staging, part, values, error));
        }
        values += count;
    }
    return PERCL_OK;
}
