#include "model/network.h"

#include "base/random.h"
#include "base/sizes.h"

#include <math.h>

size_t percl_weight_offset(const percl_network *network, size_t layer) {
    size_t offset = 0;
    for (size_t l = 0; l < layer; l++) {
        offset = percl_plus(offset, percl_times(network->width[l] + 1, network->width[l + 1]));
    }
    return offset;
}

size_t percl_bias_offset(const percl_network *network, size_t layer) {
    return percl_weight_offset(network, layer + 1) - network->width[layer + 1];
}

size_t percl_parameter_count(const percl_network *network) {
    return percl_weight_offset(network, network->layers);
}

size_t percl_widest_layer(const percl_network *network) {
    size_t widest = 0;
    for (size_t l = 0; l <= network->layers; l++) {
        widest = percl_max(widest, network->width[l]);
    }
    return widest;
}

void percl_initialise(const percl_network *network, uint64_t seed, float *parameters) {
    for (size_t l = 0; l < network->layers; l++) {
        const size_t inputs = network->width[l];
        const size_t outputs = network->width[l + 1];
        const int rectified = l + 1 < network->layers && network->activation == PERCL_RELU;
        const double bound = sqrt(6.0 / (double)(rectified ? inputs : inputs + outputs));
        const uint32_t key = percl_random_key(seed, PERCL_STREAM_WEIGHTS, l);
        for (size_t i = 0; i < inputs * outputs; i++) {
            *parameters++ = (float)(bound * (2 * percl_random_uniform(key, (uint32_t)i) - 1));
        }
        for (size_t i = 0; i < outputs; i++) {
            *parameters++ = 0;
        }
    }
}
