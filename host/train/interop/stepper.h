/* The step API. stepper.c makes a stepper from options or a model, and a model from a stepper.
 * steps.c has the calls of a step. */
#ifndef PERCL_INTEROP_STEPPER_H
#define PERCL_INTEROP_STEPPER_H

#include "backend/engines/device_stepper.h"

#include <percl/step.h>

struct percl_stepper {
    percl_device *device;
    percl_model *model; /* for its network and encoder; the weights are on the device */
    percl_optimizer optimizer;
    size_t batch;
    percl_device_stepper *on_device;
    percl_tensor_info *tensors;
};

#endif
