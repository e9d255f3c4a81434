/* The driver proof. Before a model runs on an open device, the same kernels run a small network of
 * the same kinds of layer, activation, loss, optimiser and regulariser, and must end where the
 * reference does. A faulty driver then gives an error and not a wrong model. It also makes drivers
 * that compile at the first launch do so now. */
#ifndef PERCL_ENGINES_PROOF_H
#define PERCL_ENGINES_PROOF_H

#include "backend/engines/form.h"

/* Proves a runner for all its models. With tiles, it proves the one that is given. */
percl_status percl_prove(const percl_runner *runner, size_t tile, percl_error *error);

#endif
