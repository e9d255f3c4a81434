/* Opening an engine on an OpenCL device, with kernels that have passed the proof. */
#ifndef PERCL_ENGINES_PROVEN_H
#define PERCL_ENGINES_PROVEN_H

#include "backend/engines/calls.h"

/* It streams rows that do not fit, makes do with less memory if the driver denies it some, and
 * passes over a tile that fails for the next. */
percl_status percl_proven_engine_open(percl_device *device, const percl_plan *plan,
                                      percl_setup setup, percl_device_engine **engine,
                                      percl_error *error);

/* Once two tiles have failed, the fault may lie in what all share. The last tile then settles that,
 * which spares building every other. */
static inline bool percl_doubts_all_tiles(const percl_device *device) {
    return (device->failed_tiles & (device->failed_tiles - 1)) != 0;
}

#endif
