/* A model that is ready to predict on a device, where its weights stay. One thread runs it at a
 * time. */
#ifndef PERCL_INFER_ON_DEVICE_H
#define PERCL_INFER_ON_DEVICE_H

#include "serve/predict/chunk.h"

#include <percl/device.h>

typedef struct percl_on_device percl_on_device;

/* Borrows the device and the model. No call will have more than `most_rows` rows. */
percl_status percl_on_device_open(percl_device *device, const percl_model *model, size_t most_rows,
                                  percl_on_device **resident, percl_error *error);
void percl_on_device_close(percl_on_device *resident);

percl_status percl_on_device_run(percl_on_device *resident, const percl_inference *asked,
                                 percl_error *error);

#endif
