/* The equations of docs/maths.md in float64, one row at a time. */
#ifndef PERCL_REFERENCE_BACKPROP_H
#define PERCL_REFERENCE_BACKPROP_H

#include "model/plan.h"

/* One unit's part in one row. A row's units lie in one array, layer after layer, inputs first. */
typedef struct {
    double z;     /* x·w + b */
    double scale; /* dropout's: 0, or 1 / (1 - p) */
    double h;     /* what the next layer reads */
    double delta; /* the derivative of the row's loss by z */
} percl_unit;

/* The units before a layer, where the inputs are layer 0. With layers + 1, all of them. */
size_t percl_unit_offset(const percl_network *network, size_t layer);

double percl_activate(percl_activation activation, double z);

/* The target of an output for a row, with a class index spread into a one-hot row. */
double percl_matrix_target(const percl_matrix *data, size_t row, size_t output);
double percl_matrix_weight(const percl_matrix *data, size_t row);

/* Fills the units from a row's inputs. With a step, applies the dropout of `position` in it. */
void percl_reference_forward(const percl_recipe *recipe, const double *parameters,
                             const float *inputs, const percl_step *step, size_t position,
                             percl_unit *units);

/* A row's loss, from the last layer's units, whose deltas it sets. */
double percl_reference_loss(const percl_network *network, const percl_matrix *data, size_t row,
                            double smoothing, percl_unit *outputs);

/* Returns the weighted sum of the losses of a step's share of rows. Unless `gradient` is NULL,
 * sets it to the share's part of the gradient of the batch's mean loss. */
double percl_reference_batch(const percl_matrix *data, const percl_recipe *recipe,
                             const percl_step *step, const double *parameters, percl_unit *units,
                             double *gradient);

/* Returns the penalties, and adds their gradient unless `gradient` is NULL. */
double percl_reference_penalties(const percl_recipe *recipe, const double *parameters,
                                 double *gradient);

/* Makes a step's update from a gradient without penalties. */
void percl_reference_update(const percl_recipe *recipe, const percl_step *step,
                            const double *gradient, double *parameters, double *moment1,
                            double *moment2);

#endif
