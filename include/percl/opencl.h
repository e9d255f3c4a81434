/* percl inside an OpenCL program: on the caller's queue, and on the caller's buffers, whose
 * contents never pass through the host. percl.h does not include this header. Define
 * CL_TARGET_OPENCL_VERSION before it, as for any OpenCL header. */
#ifndef PERCL_OPENCL_H
#define PERCL_OPENCL_H

#ifndef __APPLE__
#include <CL/cl.h>
#else
#if __has_include(<CL/cl.h>)
#include <CL/cl.h>
#else
#include <OpenCL/cl.h> /* the headers of Apple's framework */
#endif
#endif
#include <percl/device.h>
#include <percl/model.h>
#include <percl/step.h>

/* Opens the device of an in-order queue, and retains the queue and its context. Work that is queued
 * already comes first, and each percl call but a stepper's returns with the queue finished. */
PERCL_API percl_status percl_device_open_queue(cl_command_queue queue, const percl_options *options,
                                               percl_device **device, percl_error *error);

/* Rows in buffers of the device's context: row-major float32, finite, and scaled by the caller. */
typedef struct percl_buffers {
    size_t size;
    size_t rows;
    size_t columns;
    cl_mem features; /* [rows, columns] */
    percl_task task;
    size_t outputs; /* the classes, or else the targets' columns */
    cl_mem targets; /* [rows] class indices, or else [rows, outputs] */
} percl_buffers;

/* As percl_train, for one network. Options that need the rows on the host are refused: "scale",
 * "bins", "validation", "folds", "class-weights" and "checkpoint"; so is "ensemble". */
PERCL_API percl_status percl_train_buffers(percl_device *device, const percl_buffers *data,
                                           const percl_options *options, percl_model **model,
                                           percl_error *error);

/* Runs a model whose columns are all numbers on `features`, [rows, its columns], which it scales as
 * the model does. Writes float32 to `outputs`, [rows, its outputs]: the weighted mean over the
 * members of the last layer's softmax, sigmoid or output activation, and for a regression in the
 * targets' units. Writes a classifier's class indices to `classes`, [rows]. Either may be NULL. A
 * model that scales its columns takes NaN for a missing value; for any other, the features must be
 * finite. */
PERCL_API percl_status percl_predict_buffers(percl_device *device, const percl_model *model,
                                             cl_mem features, size_t rows, cl_mem outputs,
                                             cl_mem classes, percl_error *error);

/* As the calls of percl/step.h with the same names. Like percl_stepper_update they only queue
 * their work, which the caller's own kernels may follow on the same queue. */
PERCL_API percl_status percl_stepper_forward_buffers(percl_stepper *stepper, cl_mem inputs,
                                                     size_t rows, cl_mem outputs,
                                                     percl_error *error);
PERCL_API percl_status percl_stepper_backward_buffers(percl_stepper *stepper, cl_mem inputs,
                                                      size_t rows, cl_mem output_gradient,
                                                      cl_mem input_gradient, percl_error *error);
PERCL_API percl_status percl_stepper_input_gradient_buffers(percl_stepper *stepper, cl_mem inputs,
                                                            size_t rows, cl_mem output_gradient,
                                                            cl_mem input_gradient,
                                                            percl_error *error);
/* The last three buffers are those of percl_second_order, and the last two may be NULL. */
PERCL_API percl_status percl_stepper_second_backward_buffers(
    percl_stepper *stepper, cl_mem inputs, size_t rows, cl_mem output_gradient,
    cl_mem by_input_gradient, cl_mem by_inputs, cl_mem by_output_gradient, percl_error *error);

#endif
