/* A GPU that nobody asked for hands small jobs to a CPU device. */
#ifndef PERCL_ENGINES_HANDOVER_H
#define PERCL_ENGINES_HANDOVER_H

#include "backend/graph/plan.h"

#include <percl/device.h>
#include <stdbool.h>

/* The device that should run the plan, which percl_device_used then describes: `device`, or one
 * that it owns. A NULL plan stays on `device`. */
percl_device *percl_device_for(percl_device *device, const percl_plan *plan);

/* Whether an option asked for the device, or it is a caller's own queue. */
bool percl_device_is_named(const percl_device *device);

#endif
