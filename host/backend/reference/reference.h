/* The reference: the equations of docs/maths.md in float64, one row at a time. It is plain loops on
 * the host and shares no arithmetic with the kernels, so it can prove them right. A training step
 * is forward.c, loss.c, backward.c and update.c, in that order. */
#ifndef PERCL_REFERENCE_REFERENCE_H
#define PERCL_REFERENCE_REFERENCE_H

#include "backend/graph/engine.h"

/* engine.c: the reference behind the interface that every engine has. */

percl_status percl_reference_open(const percl_plan *plan, percl_precision precision,
                                  percl_engine **engine, percl_error *error);

/* A network with values for its parameters. Under PERCL_FLOAT32 the reference rounds nothing. Under
 * a narrower precision it rounds the operands of each product, as the kernels do. */
typedef struct {
    const percl_recipe *recipe;
    const double *parameters;
    percl_precision precision;
} percl_reference_model;

/* operations.c */

/* One value of one buffer. A row's units lie in one array, buffer after buffer. */
typedef struct {
    double z;     /* before the activation */
    double scale; /* dropout's factor: 0, or 1 / (1 - p) */
    double h;     /* what later operations read */

    /* The derivative of the batch's loss. The buffer's readers add up that with respect to h, and
     * the backward pass then turns it into that with respect to z. */
    double delta;
} percl_unit;

/* One operation on one row. `parameters` are the whole network's. */
typedef struct {
    const percl_operation *op;
    const double *parameters;
    percl_unit *x, *x2; /* its inputs */
    percl_unit *y;      /* its output */
    percl_precision precision;
} percl_operands;

typedef struct {
    /* Sets the output's z from the inputs' h. */
    void (*forward)(percl_operands on);
    /* Adds to the inputs' deltas. */
    void (*input_gradient)(percl_operands on);
    /* Adds the gradient of its tensors. NULL if it has none. */
    void (*parameter_gradient)(percl_operands on, double *gradient);
} percl_reference_operation;

extern const percl_reference_operation percl_reference_operations[PERCL_OPERATION_KINDS];

/* forward.c */

/* Where a buffer starts among a row's units, and how many units a row has. */
size_t percl_unit_offset(const percl_network *network, size_t buffer);
size_t percl_unit_count(const percl_network *network);

percl_operands percl_operands_of(const percl_network *network, size_t operation,
                                 const double *parameters, percl_unit *units);

/* The same, with the precision at which the model runs the operation on these rows. */
percl_operands percl_model_operands(percl_reference_model model, const percl_matrix *data,
                                    size_t operation, percl_unit *units);

double percl_activate(percl_activation activation, double z);
double percl_activation_slope(percl_activation activation, double z);

/* Sets the first units' h to a row's inputs. */
void percl_reference_inputs(const percl_matrix *data, size_t row, percl_unit *units);

/* Fills the units from a row's inputs. With a step, applies the dropout of `position` in it. */
void percl_reference_forward(percl_reference_model model, const percl_matrix *data, size_t row,
                             const percl_step *step, size_t position, percl_unit *units);

/* loss.c */

/* The target of an output for a row, with a class index spread into a one-hot row. */
double percl_matrix_target(const percl_matrix *data, size_t row, size_t output);
double percl_matrix_weight(const percl_matrix *data, size_t row);

/* A row's loss, from the last operation's units, whose deltas it sets. */
double percl_reference_loss(const percl_network *network, const percl_matrix *data, size_t row,
                            double smoothing, percl_unit *outputs);

/* backward.c */

/* Adds one row's part to the gradient, given the deltas of its last units. With `to_inputs`, the
 * first units get their deltas too. */
void percl_reference_backward(percl_reference_model model, const percl_matrix *data, bool to_inputs,
                              percl_unit *units, double *gradient);

/* Returns the weighted sum of the losses of a step's share of rows. Unless `gradient` is NULL,
 * sets it to the share's part of the gradient of the batch's mean loss. */
double percl_reference_batch(percl_reference_model model, const percl_matrix *data,
                             const percl_step *step, percl_unit *units, double *gradient);

/* update.c */

/* Returns the penalties, and adds their gradient unless `gradient` is NULL. */
double percl_reference_penalties(const percl_recipe *recipe, const double *parameters,
                                 double *gradient);

/* Makes a step's update from a gradient without penalties. */
void percl_reference_update(const percl_recipe *recipe, const percl_step *step,
                            const double *gradient, double *parameters, double *moment1,
                            double *moment2);

#endif
