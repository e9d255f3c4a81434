/* The driver proof. Before a model runs on an open device, the same kernels run a small network of
 * the same kinds of layer, activation, loss, optimiser and regulariser, and must end where the
 * reference does. A faulty driver then gives an error and not a wrong model. It also makes drivers
 * that compile at the first launch do so now. */
#ifndef PERCL_ENGINES_PROOF_H
#define PERCL_ENGINES_PROOF_H

#include "backend/engines/device_engine.h"

/* Proves a runner for all its models. With tiles, it proves the one that is given. */
percl_status percl_prove(const percl_runner *runner, size_t tile, percl_error *error);

/* It streams rows that do not fit, makes do with less memory if the driver denies it some, and
 * passes over a tile that fails for the next. */
percl_status percl_checked_engine_open(percl_device *device, const percl_plan *plan,
                                       percl_setup setup, percl_device_engine **engine,
                                       percl_error *error);

/* Once two tiles have failed, the fault may lie in what all share. The last tile then settles that,
 * which spares building every other. */
static inline bool percl_doubts_all_tiles(const percl_device *device) {
    return (device->failed_tiles & (device->failed_tiles - 1)) != 0;
}

#endif
