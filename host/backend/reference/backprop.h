/* The equations of docs/maths.md in float64, one row at a time. */
#ifndef PERCL_REFERENCE_BACKPROP_H
#define PERCL_REFERENCE_BACKPROP_H

#include "backend/graph/plan.h"
#include "backend/reference/layers.h"

/* Where a layer's inputs start among a row's units. With layer_count + 1, how many there are. */
size_t percl_unit_offset(const percl_network *network, size_t layer);

double percl_activate(percl_activation activation, double z);

/* The target of an output for a row, with a class index spread into a one-hot row. */
double percl_matrix_target(const percl_matrix *data, size_t row, size_t output);
double percl_matrix_weight(const percl_matrix *data, size_t row);

/* Sets the first units' h to a row's inputs. */
void percl_reference_inputs(const percl_matrix *data, size_t row, percl_unit *units);

/* Fills the units from a row's inputs. With a step, applies the dropout of `position` in it. */
void percl_reference_forward(const percl_recipe *recipe, const double *parameters,
                             const percl_matrix *data, size_t row, const percl_step *step,
                             size_t position, percl_unit *units);

/* A row's loss, from the last layer's units, whose deltas it sets. */
double percl_reference_loss(const percl_network *network, const percl_matrix *data, size_t row,
                            double smoothing, percl_unit *outputs);

/* Returns the weighted sum of the losses of a step's share of rows. Unless `gradient` is NULL,
 * sets it to the share's part of the gradient of the batch's mean loss. */
double percl_reference_batch(const percl_matrix *data, const percl_recipe *recipe,
                             const percl_step *step, const double *parameters, percl_unit *units,
                             double *gradient);

#endif
