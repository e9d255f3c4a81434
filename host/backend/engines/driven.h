/* One model on a device, whose steps the caller makes from its own gradients of the outputs.
 *
 * The backward pass goes forward again first, as every layered step does. So nothing is kept
 * between the calls, and all layered forms serve unchanged. The calls only queue their work. */
#ifndef PERCL_ENGINES_DRIVEN_H
#define PERCL_ENGINES_DRIVEN_H

#include "backend/graph/engine.h"
#include "backend/runtime/runtime.h"

typedef struct percl_driven percl_driven;

/* Borrows the recipe's network. A call may have up to `batch` rows. Close it also after a failure.
 */
percl_status percl_driven_open(percl_device *device, const percl_recipe *recipe, size_t batch,
                               percl_driven **driven, percl_error *error);
void percl_driven_close(percl_driven *driven);

/* For reading and writing its state. */
percl_engine *percl_driven_engine(const percl_driven *driven);
/* The updates so far, with the recipe's prior steps. */
uint64_t percl_driven_steps(const percl_driven *driven);

/* The matrices of a call, each with a row for every row of the batch. */
enum { PERCL_INPUTS, PERCL_OUTPUTS, PERCL_INPUT_GRADIENT, PERCL_MATRICES };

/* Buffers for a caller that has none. That of the outputs also takes their gradient. */
const percl_buffer *percl_driven_buffers(const percl_driven *driven);

percl_status percl_driven_forward(percl_driven *driven, cl_mem inputs, size_t rows, cl_mem outputs,
                                  percl_error *error);
/* `input_gradient` may be NULL. */
percl_status percl_driven_backward(percl_driven *driven, cl_mem inputs, size_t rows,
                                   cl_mem output_gradient, cl_mem input_gradient,
                                   percl_error *error);
/* Fails if no backward pass came since the last. */
percl_status percl_driven_update(percl_driven *driven, float rate, percl_error *error);

#endif
