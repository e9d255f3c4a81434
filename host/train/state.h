/* Moving weights and optimiser state between the host and an engine. */
#ifndef PERCL_TRAIN_STATE_H
#define PERCL_TRAIN_STATE_H

#include "backend/graph/engine.h"

/* Is called for each of the engine's models in turn, to fill or to use one part of its state. */
typedef void (*percl_state_fn)(void *context, size_t model, float *values);

/* These move many models in each call of the engine, and need little memory. */
percl_status percl_write_state(percl_engine *engine, percl_state_part part, percl_state_fn fill,
                               void *context, percl_error *error);
percl_status percl_read_state(percl_engine *engine, percl_state_part part, percl_state_fn use,
                              void *context, percl_error *error);

/* The network's tensor of the same name, or NULL. */
const percl_tensor *percl_matching_tensor(const percl_network *network, const percl_tensor *tensor);

/* Fills the first `tensors` tensors of one network from those of the same names in another, whose
 * rows may end with more columns. */
void percl_copy_tensors(const percl_network *source, const float *from, const percl_network *target,
                        size_t tensors, float *to);

#endif
