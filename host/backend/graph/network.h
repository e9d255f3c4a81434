/* A network is a list of layers, and a table of their tensors. Its parameters are one flat array of
 * those tensors in order, each row-major. Code that saves, loads, updates or checks parameters
 * walks the table, and needs to know no kind of layer. */
#ifndef PERCL_MODEL_NETWORK_H
#define PERCL_MODEL_NETWORK_H

#include "backend/graph/architecture.h"

#include <percl/status.h>
#include <stdbool.h>

typedef enum {
    PERCL_START_ZERO,
    PERCL_START_UNIFORM, /* within ±spread */
    PERCL_START_NORMAL   /* with that standard deviation */
} percl_initialiser;

typedef struct {
    char name[24]; /* as in the model file: "layers.0.weight" */
    size_t rank, shape[3];
    size_t offset, count; /* among the parameters */
    percl_initialiser initialiser;
    double spread;
    bool detail;    /* larger values make an embedding finer; a preset may scale them to the data */
    uint32_t draw;  /* selects its random numbers */
    double rate;    /* a factor on the learning rate */
    bool penalised; /* whether the penalties and weight decay apply */
    bool lazy;      /* a value whose gradient is 0 sits the step out, and so do its moments */
} percl_tensor;

typedef struct {
    percl_layer_kind kind;
    size_t inputs, outputs;
    percl_activation activation;
    size_t trained; /* this many of the first outputs depend on its tensors */
    size_t blocks;  /* unless it is dense: the parts of its gradient that are summed apart */
    size_t lookups, entries;     /* of the embedding; see backend/graph/architecture.h */
    double work;                 /* the time of a row's forward pass, in multiply-adds */
    bool hidden;                 /* so dropout follows its activation */
    const percl_tensor *tensors; /* its rows of the table, in the order of shared/kinds.h */
    size_t tensor_count;
} percl_layer;

/* It never changes. The last layer gives z, before the output activation and the loss. */
typedef struct {
    percl_architecture architecture;
    size_t inputs, outputs, parameters;
    size_t layer_count, tensor_count;
    percl_tensor *tensors;
    percl_layer layers[];
} percl_network;

/* The caller releases the network with free(). */
percl_status percl_network_create(const percl_architecture *architecture, percl_network **network,
                                  percl_error *error);

/* The public API counts only the dense layers, which end the list. */
const percl_layer *percl_dense_layer(const percl_network *network, size_t index);

/* Of a kind of embedding, without "embedding.". The first dimension counts the numbers. */
const char *percl_first_tensor_name(percl_embedding embedding);

size_t percl_widest_layer(const percl_network *network); /* the inputs included */

/* Draws each tensor as its initialiser says. */
void percl_initialise(const percl_network *network, uint64_t seed, float *parameters);

#endif
