/* Training with a loss of the caller's own. A stepper keeps one network and its optimiser's state
 * on a device, and the caller makes each step: forward, its loss's gradient, backward, update.
 *
 * Arrays are row-major float32 and finite. percl/opencl.h has the same calls on OpenCL buffers. */
#ifndef PERCL_STEP_H
#define PERCL_STEP_H

#include <percl/device.h>
#include <percl/model.h>

typedef struct percl_stepper percl_stepper;

/* Goes on from a copy of a model whose columns are all numbers. The stepper takes them in their own
 * units and scales them as the model does, and gives a regression's outputs in the targets' units.
 * A regression's ensemble acts as one network, the mean of its members. A blend is
 * refused; training with the option "ensemble" gives members that are alike.
 *
 * The device must outlive the stepper. The options have the defaults of the plain preset: "batch",
 * the most rows of a call; "optimizer", "lr", "momentum", "nesterov", "beta1", "beta2", "epsilon";
 * "l2", "l1", "weight-elimination", "weight-decay", "dropout" and "seed". Others of training are
 * refused. */
PERCL_API percl_status percl_stepper_open(percl_device *device, const percl_model *model,
                                          const percl_options *options, percl_stepper **stepper,
                                          percl_error *error);

/* The same for a new network with random weights, which also takes the options that shape one, such
 * as "hidden", "activation" and "embedding". It scales nothing, so a grid's inputs belong in [0,
 * 1]. "loss" says only how the finished model predicts: "softmax" or "logistic" make it a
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

/* Writes the same `input_gradient`, and leaves the weights' gradient alone. With one output and an
 * `output_gradient` of ones, that is the function's own gradient, such as a surface's normals. */
PERCL_API percl_status percl_stepper_input_gradient(percl_stepper *stepper, const float *inputs,
                                                    size_t rows, const float *output_gradient,
                                                    float *input_gradient, percl_error *error);

/* For a loss that depends on the gradients which percl_stepper_backward finds from these `inputs`
 * and this `output_gradient`, as an eikonal loss does. Either of the first two derivatives may be
 * NULL for zeros, and either of the last two if it is not wanted. */
typedef struct percl_second_order {
    size_t size;
    const float *by_input_gradient;     /* given: the loss's derivative by that, [rows, inputs] */
    const float *by_parameter_gradient; /* given: the same, laid out as the parameters */
    float *by_inputs;                   /* written: [rows, inputs] */
    float *by_output_gradient;          /* written: [rows, outputs] */
    int inputs_only; /* unless 0, the weights' gradient is left alone, as for a Hessian */
} percl_second_order;

/* Goes backward through the backward pass, and adds that loss's part to the weights' gradient. */
PERCL_API percl_status percl_stepper_second_backward(percl_stepper *stepper, const float *inputs,
                                                     size_t rows, const float *output_gradient,
                                                     const percl_second_order *derivatives,
                                                     percl_error *error);

/* Applies the weights' gradient and the penalties, at the learning rate times `rate_factor`. */
PERCL_API percl_status percl_stepper_update(percl_stepper *stepper, double rate_factor,
                                            percl_error *error);

/* Copies the network as it is now, with its optimiser's state. The caller frees the model. */
PERCL_API percl_status percl_stepper_model(percl_stepper *stepper, percl_model **model,
                                           percl_error *error);

/* ---- For an optimiser of the caller's own ----
 *
 * The parameters are one flat array of the tensors in order, each row-major, and in an ensemble one
 * such array for each member. */

typedef struct percl_tensor_info {
    size_t size;
    const char *name; /* as in the model file: "layers.0.weight" */
    size_t rank;
    const size_t *shape;
    size_t offset, count; /* among one member's parameters */
} percl_tensor_info;

/* The result belongs to the stepper. An index past the end gives NULL. */
PERCL_API const percl_tensor_info *percl_stepper_tensor(const percl_stepper *stepper, size_t index);

PERCL_API percl_status percl_stepper_get_parameters(percl_stepper *stepper, float *parameters,
                                                    percl_error *error);
PERCL_API percl_status percl_stepper_set_parameters(percl_stepper *stepper, const float *parameters,
                                                    percl_error *error);

/* Writes the weights' gradient so far, without the penalties', and clears it. With NULL it only
 * clears it. */
PERCL_API percl_status percl_stepper_take_gradient(percl_stepper *stepper, float *gradient,
                                                   percl_error *error);

#endif
