/* The device's half of a stepper: one model that the caller trains step by step, with its own
 * gradients of the outputs.
 *
 * The backward call first repeats the forward pass, as every layered step does. So nothing must be
 * kept between calls, and the layered variants work unchanged. The calls queue their work, and do
 * not wait for it. */
#ifndef PERCL_ENGINES_DEVICE_STEPPER_H
#define PERCL_ENGINES_DEVICE_STEPPER_H

#include "backend/engines/device_engine.h"

/* The matrices of a call, each with a row for every row of the batch. */
enum { PERCL_INPUTS, PERCL_OUTPUTS, PERCL_INPUT_GRADIENT, PERCL_MATRICES };

typedef struct {
    percl_device *device;
    percl_recipe recipe;
    percl_plan plan;
    /* For a caller with no buffers of its own. The outputs' buffer is also used for their
     * gradient. */
    percl_buffer buffers[PERCL_MATRICES];
    percl_device_engine *engine; /* the caller reads and writes the model's state through it */
    percl_kernel_set input_gradient;
    uint64_t steps; /* the updates so far, including the recipe's prior steps */
    uint64_t passes;
    bool has_gradient;
} percl_device_stepper;

/* It borrows the recipe's network. A call may have up to `batch` rows. `open_engine` opens its
 * engine, with the proof or without. Close the stepper even if this fails. */
percl_status percl_device_stepper_open(percl_device *device, const percl_recipe *recipe,
                                       size_t batch, percl_setup setup,
                                       percl_engine_opener *open_engine,
                                       percl_device_stepper **stepper, percl_error *error);
void percl_device_stepper_close(percl_device_stepper *stepper);

percl_status percl_device_stepper_forward(percl_device_stepper *stepper, cl_mem inputs, size_t rows,
                                          cl_mem outputs, percl_error *error);
/* `input_gradient` may be NULL. */
percl_status percl_device_stepper_backward(percl_device_stepper *stepper, cl_mem inputs,
                                           size_t rows, cl_mem output_gradient,
                                           cl_mem input_gradient, percl_error *error);
/* Fails if there has been no backward call since the last update. */
percl_status percl_device_stepper_update(percl_device_stepper *stepper, float rate,
                                         percl_error *error);

#endif
