/* Training with a loss of the caller's own. A stepper keeps one network and its optimiser's state
 * on a device, and the caller makes each step: forward, its loss's gradient, backward, update.
 *
 * Arrays are row-major float32 and finite. percl/opencl.h has the same calls on OpenCL buffers. */
#ifndef PERCL_STEP_H
#define PERCL_STEP_H

#include <percl/device.h>
#include <percl/model.h>

typedef struct percl_stepper percl_stepper;

/* Goes on from a copy of one network that takes its inputs as they are. The device must outlive the
 * stepper. The options have the defaults of the plain preset: "batch", the most rows of a call;
 * "optimizer", "lr", "momentum", "nesterov", "beta1", "beta2", "epsilon"; "l2", "l1",
 * "weight-elimination", "weight-decay", "dropout" and "seed". Others of training are refused. */
PERCL_API percl_status percl_stepper_open(percl_device *device, const percl_model *model,
                                          const percl_options *options, percl_stepper **stepper,
                                          percl_error *error);

/* The same for a new network with random weights, which also takes "hidden", "activation" and
 * "embedding". "loss" says only how the finished model predicts: "softmax" or "logistic" make it a
 * classifier, and by default it predicts its outputs. */
PERCL_API percl_status percl_stepper_create(percl_device *device, size_t inputs, size_t outputs,
                                            const percl_options *options, percl_stepper **stepper,
                                            percl_error *error);
PERCL_API void percl_stepper_close(percl_stepper *stepper);

/* From [rows, inputs] writes the last layer's [rows, outputs], before any softmax or sigmoid. It
 * applies dropout, with masks that depend on the row's place and change at each update. */
PERCL_API percl_status percl_stepper_forward(percl_stepper *stepper, const float *inputs,
                                             size_t rows, float *outputs, percl_error *error);

/* Takes the loss's gradient with respect to the outputs for these inputs, and adds the weights'
 * gradient to that of earlier calls since the last update. It divides by nothing. Writes
 * [rows, inputs] to `input_gradient`, unless that is NULL. */
PERCL_API percl_status percl_stepper_backward(percl_stepper *stepper, const float *inputs,
                                              size_t rows, const float *output_gradient,
                                              float *input_gradient, percl_error *error);

/* Applies that gradient and the penalties, at the learning rate times `rate_factor`. */
PERCL_API percl_status percl_stepper_update(percl_stepper *stepper, double rate_factor,
                                            percl_error *error);

/* Copies the network as it is now, with its optimiser's state. The caller frees the model. */
PERCL_API percl_status percl_stepper_model(percl_stepper *stepper, percl_model **model,
                                           percl_error *error);

#endif
