/* Random parameters at which a gradient check is reliable: a right gradient passes, and a wrong one
 * fails. */
#ifndef PERCL_CHECK_TEST_WEIGHTS_H
#define PERCL_CHECK_TEST_WEIGHTS_H

#include "backend/graph/plan.h"

/* Central differences may use this many of the step's first rows. */
enum { PERCL_DIFFERENCE_ROWS = 8 };

/* Draws them for the plan's first model in step 0. `exact` gets the same values in float64. */
percl_status percl_draw_test_weights(const percl_plan *plan, float *parameters, double *exact,
                                     percl_error *error);

#endif
