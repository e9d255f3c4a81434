/* One model on a device, whose steps the caller makes from its own gradients of the outputs.
 *
 * The backward pass goes forward again first, as every layered step does. So nothing is kept
 * between the calls, and all layered forms serve unchanged. The calls only queue their work. */
#ifndef PERCL_ENGINES_DEVICE_STEPPER_H
#define PERCL_ENGINES_DEVICE_STEPPER_H

#include "backend/graph/engine.h"
#include "backend/runtime/runtime.h"

typedef struct percl_device_stepper percl_device_stepper;

/* Borrows the recipe's network. A call may have up to `batch` rows. Close it also after a failure.
 */
percl_status percl_device_stepper_open(percl_device *device, const percl_recipe *recipe,
                                       size_t batch, percl_device_stepper **stepper,
                                       percl_error *error);
void percl_device_stepper_close(percl_device_stepper *stepper);

/* For reading and writing its state. */
percl_engine *percl_device_stepper_engine(const percl_device_stepper *stepper);
/* The updates so far, with the recipe's prior steps. */
uint64_t percl_device_stepper_steps(const percl_device_stepper *stepper);

/* The matrices of a call, each with a row for every row of the batch. */
enum { PERCL_INPUTS, PERCL_OUTPUTS, PERCL_INPUT_GRADIENT, PERCL_MATRICES };

/* Buffers for a caller that has none. That of the outputs also takes their gradient. */
const percl_buffer *percl_device_stepper_buffers(const percl_device_stepper *stepper);

percl_status percl_device_stepper_forward(percl_device_stepper *stepper, cl_mem inputs, size_t rows,
                                          cl_mem outputs, percl_error *error);
/* `input_gradient` may be NULL. */
percl_status percl_device_stepper_backward(percl_device_stepper *stepper, cl_mem inputs,
                                           size_t rows, cl_mem output_gradient,
                                           cl_mem input_gradient, percl_error *error);
/* Fails if no backward pass came since the last. */
percl_status percl_device_stepper_update(percl_device_stepper *stepper, float rate,
                                         percl_error *error);

#endif
