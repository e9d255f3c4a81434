/* Training by a caller's optimiser, for which the engine computes the objective and its gradient.
 */
#ifndef PERCL_TRAIN_SOLVER_H
#define PERCL_TRAIN_SOLVER_H

#include "train/prepare.h"

typedef struct {
    percl_solver_fn solve;
    void *context;
} percl_solver;

/* Leaves the solver's parameters as the weights of the run's engine. */
percl_status percl_run_solver(percl_solver solver, const percl_job_inputs *inputs, percl_run *run,
                              double *seconds, percl_error *error);

#endif
