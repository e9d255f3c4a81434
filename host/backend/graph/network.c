#include "backend/graph/network.h"

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"

#include <math.h>

/* Appends an operation that reads the buffer `input`. Its output is buffer `operation_count`. */
static percl_operation *append(percl_network *network, percl_operation_kind kind, size_t layer,
                               size_t input, size_t outputs) {
    percl_operation *op = &network->operations[network->operation_count++];
    *op = (percl_operation){.kind = kind,
                            .input_count = 1,
                            .input = {input},
                            .inputs = percl_buffer_width(network, input),
                            .outputs = outputs,
                            .layer = layer,
                            .activation = PERCL_LINEAR,
                            .tensors = network->tensors + network->tensor_count,
                            .trained = outputs};
    network->outputs = outputs;
    return op;
}

/* Gives the last operation one more tensor, whose shape ends at its first 0. */
static void add_tensor(percl_network *network, const char *stem, const char *name,
                       percl_tensor tensor) {
    percl_format(tensor.name, sizeof tensor.name, "%s.%s", stem, name);
    tensor.offset = network->parameters;
    for (tensor.count = 1; tensor.rank < 3 && tensor.shape[tensor.rank]; tensor.rank++) {
        tensor.count = percl_times(tensor.count, tensor.shape[tensor.rank]);
    }
    network->parameters = percl_plus(network->parameters, tensor.count);
    network->tensors[network->tensor_count++] = tensor;
    network->operations[network->operation_count - 1].tensor_count++;
}

/* `weight` and `bias` say how those tensors start. */
static percl_operation *append_dense(percl_network *network, size_t layer, size_t input,
                                     size_t outputs, const char *stem, percl_tensor weight,
                                     percl_tensor bias) {
    const percl_architecture *architecture = &network->architecture;
    percl_operation *op = append(network, PERCL_DENSE, layer, input, outputs);
    op->product = true;
    op->work = (double)op->inputs * (double)percl_round_up(op->outputs, 16);
    weight.shape[0] = op->outputs;
    weight.shape[1] = op->inputs;
    weight.matrix = true;
    weight.penalised = layer != PERCL_NO_LAYER; /* Fourier features must keep their frequencies */
    weight.rate = architecture->even_rates ? sqrt(128.0 / (double)percl_max(op->inputs, 16)) : 1;
    add_tensor(network, stem, "weight", weight);
    bias.shape[0] = op->outputs;
    bias.rate = 1;
    add_tensor(network, stem, "bias", bias);
    return op;
}

static percl_tensor uniform(double spread, size_t draw) {
    return (percl_tensor){
        .initialiser = PERCL_START_UNIFORM, .spread = spread, .draw = (uint32_t)draw};
}

/* SIREN (Sitzmann and others, 2020) computes sin(30 z). Here the factor is in the weights. */
static const double SIREN_FREQUENCY = 30;

/* Weights start Glorot-uniform, or He-uniform before a ReLU or one of its smooth kin. In a network
 * of sines they start as SIREN's do. */
static percl_tensor first_weights(const percl_network *network, size_t layer, size_t input) {
    const percl_architecture *architecture = &network->architecture;
    const percl_activation activation = architecture->activation;
    const bool hidden = layer + 1 < architecture->layers;
    const double inputs = (double)percl_buffer_width(network, input);
    if (activation == PERCL_SINE && architecture->layers > 1) {
        return uniform(input == 0 ? SIREN_FREQUENCY / inputs
                                  : sqrt(6 / inputs) / (hidden ? 1 : SIREN_FREQUENCY),
                       layer);
    }
    const bool rectified = hidden && (activation == PERCL_RELU || PERCL_KEEPS_SLOPE(activation));
    return uniform(sqrt(6 / (inputs + (rectified ? 0 : architecture->width[layer + 1]))), layer);
}

/* Biases start at 0, except that sines need their phases spread out. */
static percl_tensor first_biases(size_t layer, size_t inputs, percl_activation activation) {
    return activation == PERCL_SINE ? uniform(fmin(SIREN_FREQUENCY / sqrt((double)inputs), M_PI),
                                              4 * (size_t)PERCL_MAX_LAYERS + layer)
                                    : (percl_tensor){0};
}

/* Normalises the latest buffer. Its own weights start at 1, and its biases at 0. */
static percl_operation *append_layer_norm(percl_network *network, size_t layer) {
    percl_operation *op =
        append(network, PERCL_LAYER_NORM, layer, network->operation_count, network->outputs);
    op->needs_input = true;
    op->saved = NORM_SAVED;
    op->blocks = percl_divide_up(op->outputs, NORM_BLOCK);
    op->work = 12 * (double)op->outputs;
    char stem[16];
    percl_format(stem, sizeof stem, "norms.%zu", layer);
    add_tensor(network, stem, "weight",
               (percl_tensor){.shape = {op->outputs}, .spread = 1, .rate = 1});
    add_tensor(network, stem, "bias", (percl_tensor){.shape = {op->outputs}, .rate = 1});
    return op;
}

/* Adds an earlier buffer to the latest one. Should their widths differ, it adds the columns that
 * both have. */
static void append_add(percl_network *network, size_t layer, size_t earlier) {
    percl_operation *op =
        append(network, PERCL_ADD, layer, network->operation_count, network->outputs);
    op->input[op->input_count++] = earlier;
    op->second_inputs = percl_min(percl_buffer_width(network, earlier), op->outputs);
    op->work = 4 * (double)op->outputs;
}

static void append_layer(percl_network *network, size_t layer) {
    const percl_architecture *architecture = &network->architecture;
    const bool hidden = layer + 1 < architecture->layers;
    const percl_activation activation = hidden ? architecture->activation : PERCL_LINEAR;
    const size_t input = network->operation_count, inputs = percl_buffer_width(network, input);
    const size_t outputs = architecture->width[layer + 1];
    char stem[16];
    percl_format(stem, sizeof stem, "layers.%zu", layer);
    percl_operation *op =
        append_dense(network, layer, input, outputs, stem, first_weights(network, layer, input),
                     first_biases(layer, inputs, activation));
    if (hidden && architecture->layer_norm) {
        op = append_layer_norm(network, layer);
    }
    op->activation = activation;
    op->dropout = hidden;
    const bool nominal = layer == 0 && architecture->nominal_inputs;
    const size_t compared =
        nominal ? inputs - network->inputs + architecture->nominal_inputs : inputs;
    if (hidden && architecture->residual && compared == outputs) {
        append_add(network, layer, input);
    }
}

/* The path reads what the first layer reads. It starts at 0, so that the network starts as it would
 * without it. It is part of the last layer. */
static void append_linear_path(percl_network *network) {
    const size_t last = network->architecture.layers - 1, z = network->operation_count;
    append_dense(network, last, percl_dense_layer(network, 0)->input[0], network->outputs,
                 "linear_path", (percl_tensor){0}, (percl_tensor){0});
    append_add(network, last, z);
}

/* One number's part of each tensor of the embedding. */
static const struct embedding_tensor {
    const char *name;
    size_t shape[2];
    double spread;
    percl_initialiser initialiser;
    bool penalised, detail;
} periodic_tensors[EMBEDDING_TENSORS] = {
    [PERIODIC_FREQUENCY] = {"frequency", {EMBEDDING_TERMS}, 0.5, PERCL_START_NORMAL, true, true},
    [PERIODIC_PHASE] = {"phase", {EMBEDDING_TERMS}, M_PI, PERCL_START_UNIFORM, false, false},
    [PERIODIC_WEIGHT] =
        {"weight", {EMBEDDING_VALUES, EMBEDDING_TERMS}, 0.25, PERCL_START_UNIFORM, true, false},
    [PERIODIC_BIAS] = {"bias", {EMBEDDING_VALUES}, 0.25, PERCL_START_UNIFORM, false, false},
};

/* Its outputs are the values of each number, then each index's entry of the table, and then all its
 * inputs unchanged, but for a 0 in place of each index. */
static void append_embedding(percl_network *network) {
    const size_t numbers = network->architecture.numbers;
    const bool even = network->architecture.even_rates;
    const size_t lookups = network->architecture.lookups;
    const size_t trained = EMBEDDING_VALUES * numbers + LOOKUP_VALUES * lookups;
    percl_operation *op =
        append(network, PERCL_EMBEDDING, PERCL_NO_LAYER, 0, trained + network->outputs);
    op->trained = trained;
    op->blocks = op->numbers = numbers;
    op->lookups = lookups;
    op->entries = network->architecture.entries;
    op->work = 16.0 * (double)(EMBEDDING_TERMS * numbers + LOOKUP_VALUES * lookups);
    for (uint32_t t = 0; numbers > 0 && t < EMBEDDING_TENSORS; t++) {
        const struct embedding_tensor *row = &periodic_tensors[t];
        add_tensor(network, "embedding", row->name,
                   (percl_tensor){.shape = {numbers, row->shape[0], row->shape[1]},
                                  .initialiser = row->initialiser,
                                  .spread = row->spread,
                                  .detail = row->detail,
                                  .draw = 2 * PERCL_MAX_LAYERS + t,
                                  .rate = even ? 1 : 0.1,
                                  .penalised = row->penalised && !even});
    }
    if (lookups > 0) {
        add_tensor(network, "embedding", "table",
                   (percl_tensor){.shape = {op->entries, LOOKUP_VALUES},
                                  .initialiser = PERCL_START_UNIFORM,
                                  .spread = 0.1,
                                  .draw = 3 * PERCL_MAX_LAYERS,
                                  .rate = 1,
                                  .lazy = true});
    }
}

/* A level has an entry for each corner if the table allows, and their number is rounded up so that
 * it fills whole vectors. */
static GridLevel level_of(percl_grid grid, size_t inputs, size_t index, unsigned first) {
    static const unsigned primes[GRID_MOST_INPUTS] = {1, 2654435761U, 805459861U, 3674653429U};
    const double coarsest = fmin(PERCL_COARSEST_GRID, grid.resolution);
    const double share = grid.levels > 1 ? (double)index / (grid.levels - 1) : 1;
    /* The addition keeps a whole number from falling to the one below on some systems. */
    GridLevel level = {(unsigned)(coarsest * pow(grid.resolution / coarsest, share) + 1e-6), first,
                       .entries = 0};
    size_t corners = 1;
    for (size_t d = 0; d < inputs; d++) {
        level.stride[d] = (unsigned)corners;
        corners = percl_times(corners, level.cells + (size_t)1);
    }
    level.hashed = corners > grid.size;
    level.entries =
        level.hashed ? grid.size : (unsigned)percl_round_up(corners, PERCL_LEAST_GRID_SIZE);
    for (size_t d = 0; d < inputs && level.hashed; d++) {
        level.stride[d] = primes[d];
    }
    return level;
}

/* Its outputs are each level's values, and then the inputs that it does not take, unchanged. */
static void append_grid(percl_network *network) {
    const percl_grid grid = network->architecture.grid;
    const size_t numbers = network->architecture.numbers,
                 trained = (size_t)GRID_VALUES * grid.levels;
    percl_operation *op =
        append(network, PERCL_GRID, PERCL_NO_LAYER, 0, trained + network->inputs - numbers);
    op->trained = trained;
    op->numbers = numbers;
    op->levels = network->levels;
    op->level_count = grid.levels;
    op->work = 48.0 * (double)(grid.levels << numbers);
    for (size_t l = 0; l < grid.levels; l++) {
        network->levels[l] = level_of(grid, numbers, l, (unsigned)op->entries);
        op->entries += network->levels[l].entries;
    }
    percl_tensor table = uniform(1e-4, 3 * (size_t)PERCL_MAX_LAYERS);
    table.shape[0] = GRID_VALUES * op->entries;
    table.rate = 1;
    table.lazy = true;
    add_tensor(network, "grid", "table", table);
}

/* Random Fourier features (Tancik and others, 2020) are sines with normal frequencies and uniform
 * phases. They train like any other weights. */
static void append_fourier(percl_network *network) {
    const percl_fourier fourier = network->architecture.fourier;
    const percl_tensor frequencies = {.initialiser = PERCL_START_NORMAL,
                                      .spread = 2 * M_PI * fourier.scale,
                                      .draw = 2 * PERCL_MAX_LAYERS};
    append_dense(network, PERCL_NO_LAYER, 0, fourier.features, "fourier", frequencies,
                 uniform(M_PI, 2 * PERCL_MAX_LAYERS + 1))
        ->activation = PERCL_SINE;
}

percl_status percl_network_create(const percl_architecture *architecture, percl_network **network,
                                  percl_error *error) {
    const size_t most = 3 * architecture->layers + 1; /* as PERCL_MAX_OPERATIONS */
    const size_t each =
        sizeof(percl_operation) + PERCL_MAX_OPERATION_TENSORS * sizeof(percl_tensor);
    percl_network *made = *network = percl_allocate(1, sizeof *made + most * each);
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    made->architecture = *architecture;
    made->inputs = made->outputs = architecture->width[0];
    made->tensors = (percl_tensor *)(made->operations + most);
    if (architecture->embedding == PERCL_PERIODIC &&
        architecture->numbers + architecture->lookups > 0) {
        append_embedding(made);
    } else if (architecture->embedding == PERCL_HASH_GRID) {
        append_grid(made);
    } else if (architecture->embedding == PERCL_FOURIER) {
        append_fourier(made);
    }
    bool residual = false;
    for (size_t layer = 0; layer < architecture->layers; layer++) {
        append_layer(made, layer);
        residual |= percl_is_residual(made, layer);
    }
    made->architecture.residual = residual;
    if (architecture->linear_path && architecture->layers > 1) {
        append_linear_path(made);
    }
    return PERCL_OK;
}

size_t percl_widest_buffer(const percl_network *network) {
    size_t widest = 0;
    for (size_t buffer = 0; buffer <= network->operation_count; buffer++) {
        widest = percl_max(widest, percl_buffer_width(network, buffer));
    }
    return widest;
}

const percl_operation *percl_dense_layer(const percl_network *network, size_t layer) {
    const percl_operation *op = network->operations;
    while (op->layer != layer) {
        op++;
    }
    return op;
}

bool percl_is_residual(const percl_network *network, size_t layer) {
    return layer + 1 < network->architecture.layers &&
           network->operations[percl_layer_output(network, layer) - 1].input_count > 1;
}

size_t percl_layer_output(const percl_network *network, size_t layer) {
    size_t buffer = network->operation_count;
    while (network->operations[buffer - 1].layer != layer) {
        buffer--;
    }
    return buffer;
}

static double draw(const percl_tensor *tensor, uint32_t key, uint32_t index) {
    switch (tensor->initialiser) {
    case PERCL_START_UNIFORM:
        return tensor->spread * (2 * percl_random_uniform(key, index) - 1);
    case PERCL_START_NORMAL:
        return tensor->spread * percl_random_normal(key, index);
    case PERCL_START_CONSTANT:
        break;
    }
    return tensor->spread;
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
