/* A trial runs a small problem on a device and on the reference, and compares the answers. The
 * proof makes the trials that stand for a run, and `percl gradcheck` those for every kernel. */
#ifndef PERCL_ENGINES_TRIAL_H
#define PERCL_ENGINES_TRIAL_H

#include "backend/engines/trial_problem.h"

/* Gives the largest relative error of any part of the answer. If that exceeds the tolerance, it
 * fails with PERCL_ERROR_DEVICE, as it does if the kernels do not build or run. */
percl_status percl_run_trial(percl_device *device, const percl_variant *variant, percl_trial trial,
                             double *largest_error, percl_error *error);

#endif
