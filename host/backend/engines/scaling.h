/* Between a caller's own buffers and a network: scaling rows on the device, and turning z into
 * predictions there. kernels/shared/predict.cl has the kernels. */
#ifndef PERCL_ENGINES_SCALING_H
#define PERCL_ENGINES_SCALING_H

#include "backend/engines/device_engine.h"
#include "backend/graph/head.h"

/* What a model does around its networks. */
typedef struct {
    size_t columns, inputs, outputs; /* an input that no column goes into is 0 */
    size_t members;
    bool twice; /* each column goes into a second input too */
    /* One for each column, one for each output, and with `twice` a second for each column. The
     * knots follow in the same memory. */
    Scale *scales;
    size_t bytes;
} percl_scaling;

/* Takes a scaling that has only its sizes, and gives it scales that change no value, with room for
 * that many floats of knots. */
percl_status percl_plain_scaling(percl_arena *arena, size_t knot_floats, percl_scaling *scaling,
                                 percl_error *error);

/* Has an output be the members' mean, times `spread`, plus `center`. */
void percl_scale_output(percl_scaling *scaling, size_t output, double spread, double center);

/* A scaling on a device, with its kernels. */
typedef struct {
    percl_device *device;
    size_t columns, inputs, outputs, members;
    bool twice;
    percl_kernel_set kernels;
    percl_buffer scales;
    /* These hold the scaled rows, and the members' gradient of their z. Each has no handle if it
     * would only be a copy of the caller's. */
    percl_buffer rows, gradient;
    /* The members of a blend lie in several engines, which predict in turn. These say how many
     * members came before the engine at hand, and give its own members' weights. With NULL, each
     * has an equal share. */
    size_t earlier_members;
    const double *weights;
} percl_scaler;

/* It takes up to `rows` rows at a time, and gradients only if it `trains`. Close it even if this
 * fails. */
percl_status percl_scaler_open(percl_device *device, const percl_scaling *scaling, size_t rows,
                               bool trains, percl_scaler *scaler, percl_error *error);
void percl_scaler_close(percl_scaler *scaler);

/* These queue their work, and replace `buffer` with the one that will hold the result. */
percl_status percl_scale_rows(const percl_scaler *scaler, size_t rows, cl_mem *buffer,
                              percl_error *error);
percl_status percl_scale_gradient(const percl_scaler *scaler, size_t rows, cl_mem *buffer,
                                  percl_error *error);

/* Queues one member's part in the predictions of some rows, whose z is in the store's results. The
 * members must come in order. A NULL head leaves z as it is, and `classes` may be NULL. */
percl_status percl_queue_predictions(const percl_scaler *scaler, const percl_store *store,
                                     const percl_head *head, size_t member, percl_range rows,
                                     cl_mem outputs, cl_mem classes, percl_error *error);

/* Takes all of the plan's rows through its models and the head, and waits. `outputs` gets
 * [rows, outputs] floats, and `classes` [rows] unless it is NULL. */
percl_status percl_predict_on_device(const percl_scaler *scaler, percl_device_engine *engine,
                                     const percl_head *head, cl_mem outputs, cl_mem classes,
                                     percl_error *error);

#endif
