/* How the cpu family's kernel shares a model among cores; kernels/cpu/team.cl. */
#ifndef PERCL_ENGINES_TEAMS_H
#define PERCL_ENGINES_TEAMS_H

#include "backend/engines/form.h"

/* In one launch, so that the board's counters stay far from wrapping round. */
enum { PERCL_MOST_TEAM_STEPS = 1 << 16 };

/* A team of at most `cores`, as large as the job's passes can keep busy. `flags` are theirs. */
Stage percl_team_for(const percl_runner *runner, uint32_t flags, const Job *job, size_t cores);

/* The PART_... that the plan's networks need. Training and predicting then share one program. */
uint32_t percl_parts_for(const percl_runner *runner);

/* Builds a runner's kernels in the gpu family, where only PART_GRAPHS is ever left out. */
percl_status percl_build_gpu_kernels(percl_runner *runner, const char *source,
                                     const char *const *names, percl_error *error);

/* The `build` of the forms that use kernels/cpu/steps.cl. */
percl_status percl_build_cpu_steps(percl_runner *runner, percl_error *error);

#endif
