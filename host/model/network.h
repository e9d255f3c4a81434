/* A network's topology, and where its parameters lie in one flat array: for each layer, the
 * weights [outputs, inputs] and then the biases [outputs]. */
#ifndef PERCL_MODEL_NETWORK_H
#define PERCL_MODEL_NETWORK_H

#include <stddef.h>
#include <stdint.h>

enum { PERCL_MAX_LAYERS = 256, PERCL_MAX_WIDTH = 1 << 24 };

/* kernels/abi.h repeats these two lists. */
typedef enum {
    PERCL_TANH,
    PERCL_RELU,
    PERCL_SIGMOID,
    PERCL_LINEAR,
    PERCL_STEP /* 1 where z >= 0, else 0; has no gradient */
} percl_activation;

typedef enum { PERCL_SOFTMAX, PERCL_LOGISTIC, PERCL_SQUARED } percl_loss;

typedef struct {
    size_t layers;
    uint32_t width[PERCL_MAX_LAYERS + 1]; /* layer l maps width[l] values to width[l + 1] */
    percl_activation activation;          /* of the hidden layers */
    percl_activation output;              /* PERCL_LINEAR unless the loss is squared */
    percl_loss loss;
} percl_network;

/* With layer == network->layers, the first gives the number of parameters. */
size_t percl_weight_offset(const percl_network *network, size_t layer);
size_t percl_bias_offset(const percl_network *network, size_t layer);
size_t percl_parameter_count(const percl_network *network);
size_t percl_widest_layer(const percl_network *network); /* the inputs included */

/* Glorot-uniform weights (He-uniform before a ReLU) and zero biases. */
void percl_initialise(const percl_network *network, uint64_t seed, float *parameters);

#endif
