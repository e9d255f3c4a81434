/* Each kind of layer in float64, on one row. docs/maths.md has the equations. */
#ifndef PERCL_REFERENCE_LAYERS_H
#define PERCL_REFERENCE_LAYERS_H

#include "backend/graph/network.h"

/* One unit's part in one row. A row's units lie in one array, layer after layer, inputs first. */
typedef struct {
    double z;     /* before the activation */
    double scale; /* dropout's: 0, or 1 / (1 - p) */
    double h;     /* what the next layer reads */
    double delta; /* the derivative of the row's loss by z */
} percl_unit;

/* `x` are a layer's inputs and `y` its outputs. `parameters` and `gradient` are the network's. */
typedef struct {
    /* Sets y's z from x's h. */
    void (*forward)(const percl_layer *layer, const double *parameters, const percl_unit *x,
                    percl_unit *y);
    /* Adds `factor` times the gradient of the layer's tensors. */
    void (*gradient)(const percl_layer *layer, const double *parameters, const percl_unit *x,
                     const percl_unit *y, double factor, double *gradient);
    /* Sets x's deltas to the derivatives by their h. NULL for a kind that always comes first. */
    void (*backward)(const percl_layer *layer, const double *parameters, percl_unit *x,
                     const percl_unit *y);
} percl_reference_layer;

extern const percl_reference_layer percl_reference_layers[PERCL_LAYER_KINDS];

#endif
