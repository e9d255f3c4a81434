/* Turning a plan's steps into the kernels' constants, and launches that make many of them. */
#ifndef PERCL_ENGINES_STEPS_H
#define PERCL_ENGINES_STEPS_H

#include "backend/engines/form.h"

/* Multiply-adds in one of a model's steps, and for one row outside training. */
double percl_step_work(const percl_store *store, size_t model);
double percl_row_work(const percl_store *store, size_t model);

/* `steps` of the request's steps from `first` on, for `jobs` jobs. */
Run percl_run_of(const percl_plan *plan, percl_request request, uint64_t first, uint64_t steps,
                 size_t jobs);

/* Launches the runner's first kernel on the run's jobs, waits, and checks that each job is done.
 * `jobs` has a spare entry. */
percl_status percl_launch_steps(const percl_runner *runner, Step step, Job *jobs, size_t groups,
                                size_t local_floats, percl_error *error);

/* For a form that gives a model to one compute unit, which does `most_work` in a launch: what keeps
 * any model from it, or NULL; and the most rows of a job outside training. */
const char *percl_fused_obstacle(const percl_store *store, size_t model, double most_work);
size_t percl_fused_job_rows(const percl_runner *runner, double most_work);

#endif
