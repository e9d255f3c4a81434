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

/* One group of kernels in one precision. The errors are the largest of any case, and NaN where
 * nothing was measured. */
typedef struct percl_kernel_check {
    size_t size;
    const char *kernels; /* the family, as in percl_device_info, like the last two of these */
    const char *name;
    const char *precision;
    const char *matrix_unit;
    int finished; /* if 0, the check is about to start, and the fields below mean nothing */
    size_t cases; /* that were run; 0 if the kernels are too large for the device */
    double gradient_error, gradient_tolerance; /* as percl_gradcheck_info's `max_error` */
    double result_error, result_tolerance;     /* of trained weights, losses and outputs */
    const char *failure;                       /* why the last case failed, or NULL if none did */
} percl_kernel_check;

typedef void (*percl_kernel_check_fn)(const percl_kernel_check *check, void *context);

/* Opens the device that the options name, and checks every kernel that it can train or predict
 * with, in every precision. The options "kernels", "engine" and "precision" narrow that down.
 * `report` hears of each check before and after it. A check that fails does not stop the others,
 * nor fail the call. */
PERCL_API percl_status percl_gradcheck_kernels(const percl_options *options,
                                               percl_kernel_check_fn report, void *context,
                                               percl_error *error);

#endif
