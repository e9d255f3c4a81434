/* Moving parameters and moments between the flat layout and the device's. */
#include "base/error.h"
#include "base/sizes.h"
#include "engines/device_engine.h"

#include <string.h>

percl_buffer *percl_state_buffer(percl_device_engine *engine, percl_state_part part) {
    if (part != PERCL_STATE_BEST) {
        return &engine->buffers[BUFFER_WEIGHTS + (size_t)part];
    }
    const bool pocket = engine->base.plan->algorithm == PERCL_POCKET;
    return pocket ? &engine->buffers[BUFFER_GRADIENT] : &engine->best;
}

percl_status percl_state_need(percl_device_engine *engine, percl_buffer *buffer,
                              percl_error *error) {
    if (buffer->handle) {
        return PERCL_OK;
    }
    const bool weights = buffer == &engine->buffers[BUFFER_WEIGHTS];
    const size_t floats = engine->parameters + (weights ? engine->mirrors : 0);
    PERCL_TRY(percl_buffer_create(engine->device, floats * sizeof(float),
                                  weights ? "the network's weights" : "the optimiser's arrays",
                                  buffer, error));
    return percl_buffer_zero(engine->device, *buffer, error);
}

/* Where [row, column] lies in a matrix of `rows` rows, as in kernels/shared/layout.cl. Flat weights
 * are the case of a panel of 1: each output's column is contiguous. */
static size_t panel_index(size_t panel, size_t rows, size_t row, size_t column) {
    return (column / panel * percl_round_up(rows, panel) + row) * panel + column % panel;
}

/* Copies each parameter from `flat` to the staging area, or to `back` from there. */
static void arrange(percl_device_engine *engine, const Model *model, const float *flat,
                    float *back) {
    size_t next = 0;
    for (size_t l = 0; l < model->layers; l++) {
        const Layer *layer = &engine->layers[model->first_layer + l];
        float *weights = engine->staging + (layer->weights - model->first_parameter);
        float *biases = engine->staging + (layer->biases - model->first_parameter);
        for (size_t o = 0; o <= layer->outputs; o++) {
            const bool bias = o == layer->outputs;
            float *run = bias ? biases : weights + panel_index(model->panel, layer->inputs, 0, o);
            const size_t count = bias ? layer->outputs : layer->inputs;
            const size_t stride = bias ? 1 : model->panel;
            for (size_t i = 0; i < count; i++, next++) {
                if (back) {
                    back[next] = run[i * stride];
                } else {
                    run[i * stride] = flat[next];
                }
            }
        }
    }
}

percl_status percl_state_read(percl_device_engine *engine, size_t model, const percl_buffer *buffer,
                              float *values, percl_error *error) {
    const Model *own = &engine->models[model];
    const size_t bytes = own->parameters * sizeof(float);
    if (buffer->handle) {
        PERCL_TRY(percl_buffer_read(engine->device, *buffer, own->first_parameter * sizeof(float),
                                    bytes, engine->staging, error));
    } else {
        memset(engine->staging, 0, bytes);
    }
    arrange(engine, own, NULL, values);
    return PERCL_OK;
}

static percl_status write_mirrors(percl_device_engine *engine, size_t model, const float *values,
                                  percl_error *error) {
    const Model *own = &engine->models[model];
    for (size_t l = 1; l < own->layers; l++) {
        const Layer *layer = &engine->layers[own->first_layer + l];
        if (!layer->mirror) {
            continue;
        }
        const float *weights =
            values + engine->base.plan->models[model].network->layers[l].tensors->offset;
        const size_t bytes = (layer->biases - layer->weights) * sizeof(float);
        memset(engine->staging, 0, bytes);
        for (size_t o = 0; o < layer->outputs; o++) {
            for (size_t i = 0; i < layer->inputs; i += own->panel) {
                memcpy(engine->staging + panel_index(own->panel, layer->outputs, o, i),
                       weights + o * layer->inputs + i,
                       percl_min(own->panel, layer->inputs - i) * sizeof(float));
            }
        }
        PERCL_TRY(percl_buffer_write(engine->device, engine->buffers[BUFFER_WEIGHTS],
                                     layer->mirror * sizeof(float), bytes, engine->staging, error));
    }
    return PERCL_OK;
}

percl_status percl_state_write(percl_device_engine *engine, size_t model, percl_buffer *buffer,
                               const float *values, percl_error *error) {
    const Model *own = &engine->models[model];
    const size_t bytes = own->parameters * sizeof(float);
    PERCL_TRY(percl_state_need(engine, buffer, error));
    memset(engine->staging, 0, bytes);
    arrange(engine, own, values, NULL);
    PERCL_TRY(percl_buffer_write(engine->device, *buffer, own->first_parameter * sizeof(float),
                                 bytes, engine->staging, error));
    const bool weights = buffer == &engine->buffers[BUFFER_WEIGHTS];
    return weights ? write_mirrors(engine, model, values, error) : PERCL_OK;
}
