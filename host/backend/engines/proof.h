/* The proof is a test of the driver. Before a model runs on a device, the same kernels must pass a
 * trial that has the same kinds of launch, operation, activation, loss, optimiser and regulariser;
 * see trial.h. So a faulty driver gives an error, and not a wrong model. The proof also makes
 * drivers that compile at the first launch do so now. */
#ifndef PERCL_ENGINES_PROOF_H
#define PERCL_ENGINES_PROOF_H

#include "backend/engines/device_engine.h"

/* Runs the proof for each of a runner's models. If the runner uses tiles, it tests the given
 * one. */
percl_status percl_prove(const percl_runner *runner, size_t tile, percl_error *error);

/* Opens an engine whose kernels have passed the proof. It streams the rows if they do not fit, uses
 * less memory if the driver refuses some, and replaces any tile that fails with the next best. A
 * matrix unit that fails gives way to the portable twin. */
percl_engine_opener percl_checked_engine_open;

/* Whether two tiles have failed, in which case the fault may be in code that they all share.
 * Testing the last and simplest tile then settles that, without building all the others. */
static inline bool percl_doubts_all_tiles(const percl_device *device) {
    return (device->failed_tiles & (device->failed_tiles - 1)) != 0;
}

#endif
