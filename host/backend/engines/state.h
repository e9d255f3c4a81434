/* Moving parameters, moments and gradients between the host's flat layout and the device's. */
#ifndef PERCL_ENGINES_STATE_H
#define PERCL_ENGINES_STATE_H

#include "backend/engines/store.h"

/* Host memory in the device's layout. One transfer moves as many models as it holds. */
typedef struct {
    float *values;
    size_t size;
} percl_staging;

/* It holds at least the store's results. The caller frees its values. */
percl_status percl_staging_create(const percl_store *store, percl_staging *staging,
                                  percl_error *error);

/* `buffer` is one of BUFFER_WEIGHTS to BUFFER_GRADIENT. One that does not exist reads as zeros. */
percl_status percl_state_read(const percl_store *store, percl_staging staging, size_t buffer,
                              percl_range models, float *values, percl_error *error);
percl_status percl_state_write(percl_store *store, percl_staging staging, size_t buffer,
                               percl_range models, const float *values, percl_error *error);

#endif
