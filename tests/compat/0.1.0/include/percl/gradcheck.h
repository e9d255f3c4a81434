/* Proving a device's gradients. The float64 reference is compared with central differences of its
 * own objective, and then the device with the reference. */
#ifndef PERCL_GRADCHECK_H
#define PERCL_GRADCHECK_H

#include <percl/data.h>
#include <percl/device.h>

typedef struct percl_gradcheck percl_gradcheck;

/* Errors are relative, in the L2 norm. */
typedef struct percl_tensor_check {
    size_t size;
    const char *name;       /* as in the model file: "layers.0.weight" */
    size_t values;          /* in the tensor */
    double reference_error; /* against central differences */
    double device_error;    /* against the reference */
    int passed;
} percl_tensor_check;

typedef struct percl_gradcheck_info {
    size_t size;
    int passed;
    double max_error; /* the largest error of either kind */
    double tolerance;
    size_t tensors;
    size_t rows; /* in the batch */
    const char *engine;
} percl_gradcheck_info;

/* Both check one batch at random weights, and read the options of the groups "network" and
 * "training". A wrong gradient is a result, not a failure of the call: see `passed`. */

/* On the network that training would build for `data`. */
PERCL_API percl_status percl_gradcheck_data(percl_device *device, const percl_data *data,
                                            const percl_options *options, percl_gradcheck **check,
                                            percl_error *error);

/* On random rows. `layers` gives the widths from the inputs to the outputs: "784,256,10". */
PERCL_API percl_status percl_gradcheck_layers(percl_device *device, const char *layers,
                                              const percl_options *options, percl_gradcheck **check,
                                              percl_error *error);

PERCL_API void percl_gradcheck_free(percl_gradcheck *check);

/* These results belong to the check. An index past the end gives NULL. */
PERCL_API const percl_gradcheck_info *percl_gradcheck_about(const percl_gradcheck *check);
PERCL_API const percl_tensor_check *percl_gradcheck_tensor(const percl_gradcheck *check,
                                                           size_t index);

#endif
