#ifndef PERCL_CHECK_GRADCHECK_H
#define PERCL_CHECK_GRADCHECK_H

#include "backend/graph/engine.h"

#include <percl/gradcheck.h>

/* Gives the engine's first model random weights, and checks its gradient in step 0. */
percl_status percl_gradcheck_engine(percl_engine *engine, percl_gradcheck **check,
                                    percl_error *error);

#endif
