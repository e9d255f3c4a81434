/* A network is a list of operations, and a table of their tensors.
 *
 * The operations read and write numbered buffers, each of which has some values for every row of
 * data. Buffer 0 holds the encoded row, and operation i writes buffer i + 1. An operation reads one
 * or two earlier buffers, so the list's order is the order of the forward pass.
 *
 * The parameters are one flat array of the tensors in order, each row-major. Code that saves,
 * loads, updates or checks them walks the table. Only a back end's own table of operations asks for
 * an operation's kind; all other code goes by the properties below. */
#ifndef PERCL_GRAPH_NETWORK_H
#define PERCL_GRAPH_NETWORK_H

#include "backend/graph/architecture.h"

#include <percl/status.h>
#include <stdbool.h>

typedef enum {
    PERCL_START_CONSTANT, /* every value is `spread`, which is usually 0 */
    PERCL_START_UNIFORM,  /* within ±spread */
    PERCL_START_NORMAL    /* with that standard deviation */
} percl_initialiser;

typedef struct {
    char name[24]; /* as in the model file: "layers.0.weight" */
    size_t rank, shape[3];
    size_t offset, count; /* among the parameters */
    bool matrix;          /* it is the [outputs, inputs] weights of a product */
    percl_initialiser initialiser;
    double spread;
    bool detail;    /* larger values make an embedding finer; a preset may scale them to the data */
    uint32_t draw;  /* selects its random numbers */
    double rate;    /* a factor on the learning rate */
    bool penalised; /* whether the penalties and weight decay apply */
    bool lazy;      /* a value whose gradient is 0 is not updated, nor are its moments */
} percl_tensor;

/* Whether a tensor's first values are all the same, or nearly. A test must vary those. */
static inline bool percl_starts_flat(const percl_tensor *tensor) {
    return tensor->initialiser == PERCL_START_CONSTANT || (tensor->lazy && tensor->spread < 1e-3);
}

enum { PERCL_MAX_OPERATIONS = 3 * PERCL_MAX_LAYERS + 1 };

/* Stands for the layer of an operation that comes before the first layer. */
#define PERCL_NO_LAYER SIZE_MAX

typedef struct {
    percl_operation_kind kind;
    size_t input_count, input[2]; /* the buffers that it reads */
    size_t inputs, outputs;       /* the widths of its first input and of its output */
    size_t second_inputs;         /* the columns that it reads of a second input */
    size_t layer;                 /* the layer that it is part of, as users count them from 0 */

    /* These two are fused with it: the activation of its result z, and then dropout. */
    percl_activation activation;
    bool dropout;

    const percl_tensor *tensors; /* its rows of the table, in the order of shared/kinds.h */
    size_t tensor_count;

    /* What an engine must know to find memory and work-items for it. */
    bool product;     /* it multiplies its input by a matrix, which is its first tensor */
    bool needs_input; /* the gradient of its input depends on that input's values */
    size_t saved;     /* values that the forward pass saves for the backward pass, in each row */
    size_t trained;   /* this many of its first outputs depend on parameters, and need a gradient */
    /* Unless it is a product: how many blocks a GPU cuts its parameter gradient into. */
    size_t blocks;
    double work; /* the time of a row's forward pass, in multiply-adds */

    size_t numbers, lookups, entries; /* of an embedding; see percl_architecture */
    const GridLevel *levels;          /* of a grid, which also has `numbers` */
    size_t level_count;
} percl_operation;

/* It never changes. The last operation gives z, before the output activation and the loss. */
typedef struct {
    percl_architecture architecture;
    size_t inputs, outputs, parameters;
    size_t operation_count, tensor_count;
    percl_tensor *tensors;
    GridLevel levels[GRID_MOST_LEVELS];
    percl_operation operations[];
} percl_network;

/* The caller releases the network with free(). Its own copy of the architecture has `residual` only
 * if some layer got a residual connection. */
percl_status percl_network_create(const percl_architecture *architecture, percl_network **network,
                                  percl_error *error);

static inline size_t percl_buffer_width(const percl_network *network, size_t buffer) {
    return buffer == 0 ? network->inputs : network->operations[buffer - 1].outputs;
}

size_t percl_widest_buffer(const percl_network *network);

/* A layer, as users count them, is a dense operation and any that follow it up to the next layer.
 * These give its dense operation, and the buffer that holds its outputs. That buffer's number is
 * also how many operations must run to fill it. */
const percl_operation *percl_dense_layer(const percl_network *network, size_t layer);
size_t percl_layer_output(const percl_network *network, size_t layer);

/* Whether a layer has a residual connection, which ties each of its inputs to one of its units. */
bool percl_is_residual(const percl_network *network, size_t layer);

/* Draws each tensor as its initialiser says. */
void percl_initialise(const percl_network *network, uint64_t seed, float *parameters);

#endif
