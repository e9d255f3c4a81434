/* A model that is ready to predict on the host. Any number of threads may run it at once. None ever
 * waits for another, so a forked process can go on with it, whatever the other threads were doing.
 */
#ifndef PERCL_INFER_ON_HOST_H
#define PERCL_INFER_ON_HOST_H

#include "serve/predict/chunk.h"

typedef struct percl_on_host percl_on_host;

/* Borrows the model. Up to `callers` calls at once on raw rows allocate nothing. */
percl_status percl_on_host_open(const percl_model *model, size_t callers, percl_on_host **host,
                                percl_error *error);
void percl_on_host_close(percl_on_host *host);

percl_status percl_on_host_run(percl_on_host *host, const percl_inference *asked,
                               percl_error *error);

#endif
