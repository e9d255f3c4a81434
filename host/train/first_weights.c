#include "train/first_weights.h"

#include "backend/reference/backprop.h"
#include "base/random.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

enum { SAMPLE = 64, MIXED = 5 };

static const double OUTPUT_SPREAD = 0.1;

/* `y` is unit j in the first row; the rows are `stride` units apart. */
static void fit_unit(const percl_layer *layer, size_t j, uint32_t key, percl_unit *y, size_t stride,
                     float *parameters) {
    double sum = 0, squares = 0, mix = 0, shares = 0;
    for (size_t row = 0; row < SAMPLE; row++) {
        sum += y[row * stride].z;
        squares += y[row * stride].z * y[row * stride].z;
    }
    for (uint32_t i = 2 * MIXED * (uint32_t)j, end = i + 2 * MIXED; i < end; i += 2) {
        const double share = -log(1 - percl_random_uniform(key, i)) + 1e-9;
        mix += share * y[percl_random_bits(key, i + 1) % SAMPLE * stride].z;
        shares += share;
    }
    const double variance = (squares - sum * sum / SAMPLE) / SAMPLE;
    const double factor =
        (layer->hidden ? 1 : OUTPUT_SPREAD) / (variance > 1e-6 ? sqrt(variance) : 1);
    const double bias = -factor * (layer->hidden ? mix / shares : sum / SAMPLE);
    float *weights = parameters + layer->tensors[DENSE_WEIGHT].offset + j * layer->inputs;
    for (size_t i = 0; i < layer->inputs; i++) {
        weights[i] *= (float)factor;
    }
    parameters[layer->tensors[DENSE_BIAS].offset + j] = (float)bias;
    for (size_t row = 0; row < SAMPLE; row++) {
        y[row * stride].z = y[row * stride].z * factor + bias;
    }
}

static void fit_layers(const percl_recipe *recipe, const double *drawn, percl_unit *units,
                       size_t stride, float *parameters) {
    const percl_network *network = recipe->network;
    for (size_t l = 0; l < network->layer_count; l++) {
        const percl_layer *layer = &network->layers[l];
        const uint32_t key = percl_random_key(recipe->seed, PERCL_STREAM_SYNTHETIC, l);
        percl_unit *y = units + layer->inputs;
        for (size_t at = 0; at < SAMPLE * stride; at += stride) {
            percl_reference_layers[layer->kind].forward(layer, drawn, units + at, y + at);
        }
        for (size_t j = 0; j < layer->outputs; j++) {
            if (layer->kind == PERCL_DENSE) {
                fit_unit(layer, j, key, y + j, stride, parameters);
            }
            for (size_t at = j; at < SAMPLE * stride; at += stride) {
                y[at].h = percl_activate(layer->activation, y[at].z);
            }
        }
        units = y;
    }
}

/* Moves each class's output to the logarithm of its share of the rows, or of its odds. Regression
 * needs nothing, since its targets are centred. */
static void add_priors(const percl_matrix *data, const percl_recipe *recipe, double *shares,
                       float *parameters) {
    const percl_network *network = recipe->network;
    const percl_loss loss = network->architecture.loss;
    if (loss != PERCL_SOFTMAX && loss != PERCL_LOGISTIC) {
        return;
    }
    double total = 0;
    memset(shares, 0, network->outputs * sizeof *shares);
    for (size_t i = 0; i < recipe->train.count; i++) {
        const size_t row = percl_step_row(recipe, &(percl_step){0}, i);
        total += percl_matrix_weight(data, row);
        if (data->class_indices) {
            shares[(size_t)data->targets[row]] += percl_matrix_weight(data, row);
            continue;
        }
        for (size_t j = 0; j < network->outputs; j++) {
            shares[j] += percl_matrix_weight(data, row) * percl_matrix_target(data, row, j);
        }
    }
    const percl_layer *last = &network->layers[network->layer_count - 1];
    for (size_t j = 0; j < network->outputs; j++) {
        const double others =
            loss == PERCL_SOFTMAX ? total / (double)network->outputs : total - shares[j];
        parameters[last->tensors[DENSE_BIAS].offset + j] +=
            (float)log((shares[j] + 0.5) / (others + 0.5));
    }
}

/* The more rows there are for each column, the finer the detail that they can support. */
static void fit_detail(const percl_recipe *recipe, float *parameters) {
    const percl_network *network = recipe->network;
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t];
        if (!tensor->detail) {
            continue;
        }
        const double rows = (double)recipe->train.count / (double)tensor->shape[0];
        const float factor = (float)fmin(fmax(cbrt(rows / 80), 0.5), 3);
        for (size_t i = 0; i < tensor->count; i++) {
            parameters[tensor->offset + i] *= factor;
        }
    }
}

bool percl_fit_first_weights(const percl_matrix *data, const percl_recipe *recipe,
                             float *parameters) {
    const percl_network *network = recipe->network;
    const size_t stride = percl_unit_offset(network, network->layer_count + 1);
    const percl_step order = {.shuffled = true, .shuffle_key = percl_random_seed_key(recipe->seed)};
    percl_unit *units = percl_allocate(stride, SAMPLE * sizeof *units);
    double *drawn = percl_allocate(network->parameters, sizeof *drawn);
    const bool allocated = units && drawn;
    fit_detail(recipe, parameters);
    for (size_t i = 0; allocated && i < network->parameters; i++) {
        drawn[i] = parameters[i];
    }
    for (size_t s = 0; allocated && s < SAMPLE; s++) {
        const size_t row = percl_step_row(recipe, &order, s % recipe->train.count);
        percl_reference_inputs(data, row, units + s * stride);
    }
    if (allocated) {
        fit_layers(recipe, drawn, units, stride, parameters);
        add_priors(data, recipe, drawn, parameters);
    }
    free(units);
    free(drawn);
    return allocated;
}
