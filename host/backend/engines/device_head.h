/* Predictions that stay on the device, in a caller's buffers. */
#ifndef PERCL_ENGINES_DEVICE_HEAD_H
#define PERCL_ENGINES_DEVICE_HEAD_H

#include "backend/engines/device_engine.h"
#include "backend/graph/head.h"

/* Takes all of the plan's rows through the engine's first model and then through the head, and
 * waits. `outputs` gets [rows, outputs] floats and `classes` [rows]; either may be NULL. */
percl_status percl_predict_on_device(percl_device_engine *engine, const percl_head *head,
                                     cl_mem outputs, cl_mem classes, percl_error *error);

#endif
