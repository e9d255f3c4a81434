#include "backend/graph/network.h"

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"

#include <math.h>

static percl_layer *add_layer(percl_network *network, percl_layer_kind kind, size_t outputs) {
    percl_layer *layer = &network->layers[network->layer_count++];
    *layer = (percl_layer){.kind = kind,
                           .inputs = network->outputs,
                           .outputs = outputs,
                           .activation = PERCL_LINEAR,
                           .tensors = network->tensors + network->tensor_count};
    network->outputs = outputs;
    return layer;
}

/* Gives the last layer one more tensor, whose shape ends at its first 0. */
static void add_tensor(percl_network *network, const char *stem, const char *name,
                       percl_tensor tensor) {
    percl_format(tensor.name, sizeof tensor.name, "%s.%s", stem, name);
    tensor.offset = network->parameters;
    for (tensor.count = 1; tensor.rank < 3 && tensor.shape[tensor.rank]; tensor.rank++) {
        tensor.count = percl_times(tensor.count, tensor.shape[tensor.rank]);
    }
    network->parameters = percl_plus(network->parameters, tensor.count);
    network->tensors[network->tensor_count++] = tensor;
    network->layers[network->layer_count - 1].tensor_count++;
}

/* Weights start Glorot-uniform, or He-uniform before a ReLU or one of its smooth kin. */
static void add_dense(percl_network *network, size_t index) {
    const percl_architecture *architecture = &network->architecture;
    percl_layer *layer = add_layer(network, PERCL_DENSE, architecture->width[index + 1]);
    layer->trained = layer->outputs;
    layer->work = (double)layer->inputs * (double)percl_round_up(layer->outputs, 16);
    layer->hidden = index + 1 < architecture->layers;
    layer->activation = layer->hidden ? architecture->activation : PERCL_LINEAR;
    const bool rectified = layer->activation == PERCL_RELU || PERCL_KEEPS_SLOPE(layer->activation);
    const size_t fan = layer->inputs + (rectified ? 0 : layer->outputs);
    char stem[16];
    percl_format(stem, sizeof stem, "layers.%zu", index);
    add_tensor(network, stem, "weight",
               (percl_tensor){.shape = {layer->outputs, layer->inputs},
                              .initialiser = PERCL_START_UNIFORM,
                              .spread = sqrt(6.0 / (double)fan),
                              .draw = (uint32_t)index,
                              .rate = architecture->even_rates
                                          ? sqrt(128.0 / (double)percl_max(layer->inputs, 16))
                                          : 1,
                              .penalised = true});
    add_tensor(network, stem, "bias", (percl_tensor){.shape = {layer->outputs}, .rate = 1});
}

/* One number's part of each tensor of each embedding. */
static const struct embedding_tensor {
    const char *name;
    size_t shape[2];
    double spread;
    percl_initialiser initialiser;
    bool penalised, detail;
} embeddings[PERCL_LAYER_KINDS][EMBEDDING_TENSORS] = {
    [PERCL_PERIODIC] = {
        [PERIODIC_FREQUENCY] =
            {"frequency", {EMBEDDING_TERMS}, 0.5, PERCL_START_NORMAL, true, true},
        [PERIODIC_PHASE] = {"phase", {EMBEDDING_TERMS}, M_PI, PERCL_START_UNIFORM, false, false},
        [PERIODIC_WEIGHT] =
            {"weight", {EMBEDDING_VALUES, EMBEDDING_TERMS}, 0.25, PERCL_START_UNIFORM, true, false},
        [PERIODIC_BIAS] = {"bias", {EMBEDDING_VALUES}, 0.25, PERCL_START_UNIFORM, false, false},
    }};

const char *percl_first_tensor_name(percl_embedding embedding) {
    return embeddings[embedding]->name;
}

/* Its outputs are the values of each number, then each index's entry of the table, and then all its
 * inputs unchanged, but for a 0 in place of each index. */
static void add_embedding(percl_network *network) {
    const percl_embedding kind = network->architecture.embedding;
    const struct embedding_tensor *rows = embeddings[kind];
    const size_t numbers = network->architecture.numbers;
    const bool even = network->architecture.even_rates;
    const size_t lookups = network->architecture.lookups;
    const size_t trained = EMBEDDING_VALUES * numbers + LOOKUP_VALUES * lookups;
    percl_layer *layer = add_layer(network, kind, trained + network->outputs);
    layer->trained = trained;
    layer->blocks = numbers;
    layer->lookups = lookups;
    layer->entries = network->architecture.entries;
    layer->work = 16.0 * (double)(EMBEDDING_TERMS * numbers + LOOKUP_VALUES * lookups);
    for (uint32_t t = 0; numbers > 0 && t < EMBEDDING_TENSORS && rows[t].name; t++) {
        add_tensor(network, "embedding", rows[t].name,
                   (percl_tensor){.shape = {numbers, rows[t].shape[0], rows[t].shape[1]},
                                  .initialiser = rows[t].initialiser,
                                  .spread = rows[t].spread,
                                  .detail = rows[t].detail,
                                  .draw = 2 * PERCL_MAX_LAYERS + t,
                                  .rate = even ? 1 : 0.1,
                                  .penalised = rows[t].penalised && !even});
    }
    if (lookups > 0) {
        add_tensor(network, "embedding", "table",
                   (percl_tensor){.shape = {layer->entries, LOOKUP_VALUES},
                                  .initialiser = PERCL_START_UNIFORM,
                                  .spread = 0.1,
                                  .draw = 3 * PERCL_MAX_LAYERS,
                                  .rate = 1,
                                  .lazy = true});
    }
}

percl_status percl_network_create(const percl_architecture *architecture, percl_network **network,
                                  percl_error *error) {
    const size_t layers = architecture->layers + 1;
    percl_network *made = *network =
        percl_allocate(1, sizeof *made + layers * (sizeof(percl_layer) +
                                                   PERCL_MAX_LAYER_TENSORS * sizeof(percl_tensor)));
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    made->architecture = *architecture;
    made->inputs = made->outputs = architecture->width[0];
    made->tensors = (percl_tensor *)(made->layers + layers);
    if (architecture->embedding != PERCL_EMBEDDING_NONE &&
        architecture->numbers + architecture->lookups > 0) {
        add_embedding(made);
    }
    for (size_t index = 0; index < architecture->layers; index++) {
        add_dense(made, index);
    }
    return PERCL_OK;
}

const percl_layer *percl_dense_layer(const percl_network *network, size_t index) {
    return &network->layers[network->layer_count - network->architecture.layers + index];
}

size_t percl_widest_layer(const percl_network *network) {
    size_t widest = network->inputs;
    for (size_t l = 0; l < network->layer_count; l++) {
        widest = percl_max(widest, network->layers[l].outputs);
    }
    return widest;
}

static double draw(const percl_tensor *tensor, uint32_t key, uint32_t index) {
    switch (tensor->initialiser) {
    case PERCL_START_UNIFORM:
        return tensor->spread * (2 * percl_random_uniform(key, index) - 1);
    case PERCL_START_NORMAL:
        return tensor->spread * percl_random_normal(key, index);
    case PERCL_START_ZERO:
        break;
    }
    return 0;
}

void percl_initialise(const percl_network *network, uint64_t seed, float *parameters) {
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t];
        const uint32_t key = percl_random_key(seed, PERCL_STREAM_WEIGHTS, tensor->draw);
        for (size_t i = 0; i < tensor->count; i++) {
            parameters[tensor->offset + i] = (float)draw(tensor, key, (uint32_t)i);
        }
    }
}
