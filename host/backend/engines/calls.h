/* The engine interface on an OpenCL device: each call becomes jobs for the runners. */
#ifndef PERCL_ENGINES_CALLS_H
#define PERCL_ENGINES_CALLS_H

#include "backend/engines/device_engine.h"

extern const percl_engine_ops percl_device_calls;

/* Plans and starts an engine as the setup says. It is not proven; see backend/engines/engines.h. */
percl_status percl_device_engine_open(percl_device *device, const percl_plan *plan,
                                      const percl_setup *setup, percl_device_engine **engine,
                                      percl_error *error);

/* Answers as many of a query's rows as the store's results hold, and leaves them there. It sets
 * `rows.count` to their number. */
percl_status percl_device_engine_results(percl_device_engine *engine, percl_query *query,
                                         percl_error *error);

#endif
