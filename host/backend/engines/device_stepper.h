/* The device's half of a stepper: models that the caller trains step by step, with its own
 * gradients of their mean outputs.
 *
 * A call that goes backward first repeats the forward pass, as every layered step does, unless the
 * workspace is known to hold it still. So calls may come in any order. They queue their work, and
 * do not wait for it. */
#ifndef PERCL_ENGINES_DEVICE_STEPPER_H
#define PERCL_ENGINES_DEVICE_STEPPER_H

#include "backend/engines/derivatives.h"

/* The matrices of a call, each with a row for every row of the batch. */
typedef enum {
    PERCL_INPUTS,
    PERCL_TANGENT, /* the inputs' direction in the second order */
    PERCL_BY_INPUTS,
    PERCL_OUTPUT_GRADIENT,
    PERCL_OUTPUTS, /* or the derivative by their gradient */
    PERCL_MATRICES
} percl_stepper_matrix;

typedef struct {
    percl_arena arena; /* owns the arrays, and the stepper itself */
    percl_plan plan;
    percl_device_engine *engine; /* the caller reads the models' state through it */
    percl_scaler scaler;
    percl_derivatives derivatives;
    percl_buffer buffers[PERCL_MATRICES]; /* for a caller that has none of its own */
    uint64_t steps; /* the updates so far, including the recipe's prior steps */
    uint64_t calls;
    /* A copy of what its own buffer of inputs holds, and whether the workspace has the forward pass
     * of those rows. A caller's buffer could change unseen. */
    float *inputs;
    size_t input_rows;
    bool forwarded;
    bool has_gradient;
} percl_device_stepper;

static inline size_t percl_stepper_width(const percl_device_stepper *stepper,
                                         percl_stepper_matrix matrix) {
    return matrix < PERCL_OUTPUT_GRADIENT ? stepper->scaler.columns : stepper->scaler.outputs;
}

/* There is a recipe for each of the scaling's members, and it borrows their networks. A call may
 * have up to `batch` rows. `open_engine` opens its engine, with the proof or without. Close the
 * stepper even if this fails. */
percl_status percl_device_stepper_open(percl_device *device, const percl_recipe *recipes,
                                       const percl_scaling *scaling, size_t batch,
                                       percl_setup setup, percl_engine_opener *open_engine,
                                       percl_device_stepper **stepper, percl_error *error);
void percl_device_stepper_close(percl_device_stepper *stepper);

/* As an engine's `write`. The weights must be written before any call below. */
percl_status percl_device_stepper_write(percl_device_stepper *stepper, percl_range members,
                                        percl_state_part part, const float *values,
                                        percl_error *error);

/* These move a matrix to and from the stepper's own buffer for it, and wait. */
percl_status percl_stepper_upload(percl_device_stepper *stepper, percl_stepper_matrix matrix,
                                  const float *values, size_t rows, percl_error *error);
percl_status percl_stepper_download(percl_device_stepper *stepper, percl_stepper_matrix matrix,
                                    float *values, size_t rows, percl_error *error);

percl_status percl_device_stepper_forward(percl_device_stepper *stepper, cl_mem inputs, size_t rows,
                                          cl_mem outputs, percl_error *error);
/* Unless the call leaves the parameters' gradient alone, this adds to that. It sets the call's step
 * itself. */
percl_status percl_device_stepper_backward(percl_device_stepper *stepper,
                                           percl_derivative_call call, percl_error *error);
/* Fails if there has been no backward call since the last update. */
percl_status percl_device_stepper_update(percl_device_stepper *stepper, float rate,
                                         percl_error *error);
/* Reads the gradient in the flat layout, unless `values` is NULL, and clears it. */
percl_status percl_device_stepper_take_gradient(percl_device_stepper *stepper, float *values,
                                                percl_error *error);

#endif
