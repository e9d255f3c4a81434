/* A network as options and files describe it. network.h turns it into operations and tensors. */
#ifndef PERCL_GRAPH_ARCHITECTURE_H
#define PERCL_GRAPH_ARCHITECTURE_H

#include "shared/kinds.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PERCL_MAX_LAYERS = 256, PERCL_MAX_WIDTH = 1 << 24 };

/* The levels' cells along a side grow geometrically from PERCL_COARSEST_GRID, or from `resolution`
 * if that is less, to `resolution`. */
typedef struct {
    uint32_t levels;     /* 1 to GRID_MOST_LEVELS */
    uint32_t size;       /* the most entries of a level: a power of two within the limits below */
    uint32_t resolution; /* 1 to PERCL_FINEST_GRID */
} percl_grid;

enum { PERCL_COARSEST_GRID = 16, PERCL_FINEST_GRID = 1 << 20 };
enum { PERCL_LEAST_GRID_SIZE = 8, PERCL_MOST_GRID_SIZE = 1 << 24 };

typedef struct {
    uint32_t features;
    /* The standard deviation of the first frequencies, in cycles for each unit of an input. It is
     * for training, so no model file has it. */
    double scale;
} percl_fourier;

/* Whether the embedding treats the numbers apart from the other inputs, and so wants them first. */
static inline bool percl_takes_numbers(percl_embedding embedding) {
    return embedding == PERCL_PERIODIC || embedding == PERCL_HASH_GRID;
}

typedef struct {
    size_t count;
    double levels[PERCL_MAX_QUANTILES]; /* rising, with 0.5 among them */
} percl_quantiles;

/* What a network may have besides its dense layers. A row has a type, a field and a name. The
 * settings, the model file and the device's proof all follow this list. */
#define PERCL_NETWORK_SWITCHES(ROW)                                                                \
    ROW(bool, layer_norm, "layer-norm") /* a hidden layer normalises z ahead of its activation */  \
    ROW(bool, residual, "residual")     /* a hidden layer adds its input, if that is as wide */    \
    ROW(bool, linear_path, "linear-path") /* the outputs add a linear function of the inputs */

#define PERCL_FIELD_OF(type, field, name) type field;

typedef struct {
    size_t layers;                        /* the dense ones */
    uint32_t width[PERCL_MAX_LAYERS + 1]; /* the encoded inputs, then each dense layer's outputs */
    percl_activation activation;          /* of the hidden layers */
    percl_activation output;              /* PERCL_LINEAR unless the loss is squared */
    percl_loss loss;
    percl_embedding embedding;
    uint32_t numbers;          /* the embedding takes this many of the first inputs */
    uint32_t lookups, entries; /* and then this many indices, into a table of this many entries */
    percl_grid grid;           /* has 1 to GRID_MOST_INPUTS numbers, and no look-ups */
    percl_fourier fourier;     /* takes all the inputs */
    percl_quantiles quantiles; /* one for each output under the pinball loss, and else none */
    double tweedie_power;      /* between 1 and 2; only that loss reads it */
    /* For training, so no model file has it: weights get a rate that falls with the root of their
     * layer's inputs, and the embedding gets the full rate and no penalties. */
    bool even_rates;
    /* Also for training. A fold's rows may be encoded as a few more or fewer inputs than the final
     * model's, but its network must have the same operations. So unless this is 0, it stands for
     * width[0] in deciding whether the first layer has a residual connection. */
    uint32_t nominal_inputs;
    PERCL_NETWORK_SWITCHES(PERCL_FIELD_OF)
} percl_architecture;

/* Under the losses for counts and costs, a network predicts the logarithm of the target's mean, and
 * the target's variance is taken to grow as this power of the mean. It is 0 for the other losses.
 */
static inline double percl_power_of(const percl_architecture *network) {
    return network->loss == PERCL_POISSON   ? 1
           : network->loss == PERCL_GAMMA   ? 2
           : network->loss == PERCL_TWEEDIE ? network->tweedie_power
                                            : 0;
}

#endif
