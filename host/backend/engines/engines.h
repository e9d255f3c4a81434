/* Opening the engine that suits a plan and a device. */
#ifndef PERCL_ENGINES_ENGINES_H
#define PERCL_ENGINES_ENGINES_H

#include "backend/engines/tuning.h"
#include "backend/graph/engine.h"

#include <percl/device.h>

/* Follows the device's option "engine". Builds the kernels that the plan needs, so the time that
 * this takes is the compile time. The caller closes the engine through its ops. */
percl_status percl_engine_open(percl_device *device, const percl_plan *plan, percl_engine **engine,
                               percl_error *error);

/* The same with a given tuning, in place of the device's. */
percl_status percl_tuned_engine_open(percl_device *device, const percl_plan *plan,
                                     const percl_tuning *tuning, percl_engine **engine,
                                     percl_error *error);

/* Tells an engine that was opened on the device that the first `rows` rows of its plan's features
 * have changed. */
percl_status percl_engine_reread(percl_device *device, percl_engine *engine, size_t rows,
                                 percl_error *error);

#endif
