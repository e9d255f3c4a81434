/* The float64 engine: plain loops on the host, sharing no arithmetic with the kernels. */
#ifndef PERCL_REFERENCE_REFERENCE_H
#define PERCL_REFERENCE_REFERENCE_H

#include "backend/graph/engine.h"

percl_status percl_reference_open(const percl_plan *plan, percl_engine **engine,
                                  percl_error *error);

#endif
