/* Input gradients and second derivatives of a layered engine's models, which are the members of one
 * ensemble. kernels/derivatives/stages.cl explains the method. */
#ifndef PERCL_ENGINES_DERIVATIVES_H
#define PERCL_ENGINES_DERIVATIVES_H

#include "backend/engines/scaling.h"

/* The buffers are a caller's, row-major. */
typedef struct {
    size_t rows;
    cl_mem inputs, output_gradient;

    /* In the second order, the inputs and the parameters move in a direction. That of the inputs
     * may be NULL. That of the parameters, if they have one, is in the store's BUFFER_BEST. */
    bool second_order, has_directions;
    cl_mem tangent;

    cl_mem by_inputs, by_output_gradient; /* either may be NULL */
    enum { PERCL_LEAVE_GRADIENT, PERCL_START_GRADIENT, PERCL_ADD_GRADIENT } parameters;
    uint64_t step; /* which decides dropout's masks */
} percl_derivative_call;

typedef struct {
    const percl_scaler *scaler;
    const percl_store *store;
    percl_kernel_set kernels;
    size_t pass_rows;
    percl_buffer work; /* made at the first call */
} percl_derivatives;

/* It borrows the scaler and the store. Close it even if this fails. */
percl_status percl_derivatives_open(const percl_scaler *scaler, const percl_store *store,
                                    percl_derivatives *derivatives, percl_error *error);
void percl_derivatives_close(percl_derivatives *derivatives);

/* It queues the work, and does not wait. */
percl_status percl_queue_derivatives(percl_derivatives *derivatives,
                                     const percl_derivative_call *call, percl_error *error);

#endif
