/* A variant is one way to run models on a device: a set of kernels, and the layout of memory that
 * they need. Each engine has a variant or two for each kernel family. The models of a plan that use
 * the same variant share a runner, which holds its built kernels and its state. */
#ifndef PERCL_ENGINES_VARIANT_H
#define PERCL_ENGINES_VARIANT_H

#include "backend/engines/store.h"
#include "backend/engines/tuning.h"

/* The most multiply-adds that a compute unit, or one lane of a GPU's, does in about 50 ms. A longer
 * launch delays Ctrl-C, and after some seconds a display's driver ends it. */
#define PERCL_CPU_LAUNCH_WORK 4e9
#define PERCL_GPU_LAUNCH_WORK 1e9
#define PERCL_LANE_LAUNCH_WORK 5e6

typedef struct percl_variant percl_variant;

/* How to open an engine. Tests, benchmarks and the proof set more than the tuning. */
typedef struct {
    percl_tuning tuning;
    const percl_variant *variant; /* of every model; NULL to choose */
    size_t pass_rows;             /* that a layered pass takes; 0 to choose */
    uint32_t parts;               /* PART_... to build even if the plan does not need them */
    bool layered;                 /* whatever the option "engine" says */
    bool streams;                 /* even if the rows would fit */
    bool lean;                    /* little workspace beyond what a whole batch needs */
    bool emulate_mma;             /* TF32 tiles use the portable twin of the matrix instruction;
                                     kernels/gpu/mma.cl */
} percl_setup;

/* What a call asks of its jobs. */
typedef struct {
    uint32_t flags;                    /* PASS_... */
    uint64_t first, count, tally_from; /* steps; outside training, `count` repeats the work */
    bool no_rows;                      /* only take the stored gradient; layered forms */
    bool only_forward; /* only the layers' forward launches, to time them; layered forms */
} percl_request;

/* The first member of each form's own state. */
typedef struct {
    const percl_variant *variant;
    percl_store *store;
    const percl_setup *setup;
    const size_t *models; /* the costliest first */
    size_t model_count;
    percl_kernel_set kernels;

    /* `place` sets these. */
    size_t work_size;     /* floats of workspace */
    size_t own_size;      /* floats of workspace, or local memory, for each model that is running */
    size_t most_rows;     /* the most that one job may have outside training */
    size_t entries_each;  /* entries of the jobs' buffer for each of a call's jobs */
    bool stores_gradient; /* also in a step that applies it */
    uint32_t tiles;       /* a bit for each that it uses */
} percl_runner;

typedef enum { PERCL_FLAT, PERCL_QUADS, PERCL_PANELS } percl_parameter_layout;

struct percl_variant {
    const char *engine; /* the name that users see */
    size_t extra_size;  /* bytes of its own state, which follow its percl_runner */
    percl_parameter_layout layout;

    /* Why it cannot run a model, in words; or NULL. A form that runs all has no such function. */
    const char *(*obstacle)(const percl_store *store, const percl_setup *setup, size_t model);
    /* Lays out its models' matrices, in at most `room` floats of workspace if it can. */
    void (*place)(percl_runner *runner, size_t room);
    /* Builds its kernels, once the store has its buffers. */
    percl_status (*build)(percl_runner *runner, percl_error *error);
    /* Carries out the request for the jobs, whose sums it continues. `jobs` has a spare entry. */
    percl_status (*run)(percl_runner *runner, percl_request request, Assignment *assignments,
                        size_t count, percl_error *error);
    /* Releases all but `kernels`, at any stage. NULL if there is nothing. */
    void (*close)(percl_runner *runner);
};

extern const percl_variant percl_layered_cpu, percl_layered_sliced, percl_layered_wide;
extern const percl_variant percl_fused_cpu, percl_fused_tiny, percl_fused_gpu;
extern const percl_variant percl_perceptron_variant;
enum { PERCL_VARIANTS = 7 };

/* Fills forms[model]. It follows the setup's form, and then the device's option "engine". */
percl_status percl_choose_variants(const percl_store *store, const percl_setup *setup,
                                   const percl_variant **variants, percl_error *error);

/* ---- What the variants have in common ---- */

/* Multiply-adds in one of a model's steps, and for one row outside training. */
double percl_step_work(const percl_store *store, size_t model);
double percl_row_work(const percl_store *store, size_t model);

/* `steps` of the request's steps from `first` on, for `jobs` jobs. */
StepRange percl_step_range(const percl_plan *plan, percl_request request, uint64_t first,
                           uint64_t steps, size_t assignments);

/* Queues one of a set's kernels, with `local_floats` of local memory for each work-group. */
percl_status percl_queue_kernel(percl_device *device, const percl_kernel_set *set, size_t kernel,
                                const percl_buffer buffers[BUFFER_COUNT],
                                const LaunchConstants *constants, size_t groups,
                                size_t local_floats, percl_error *error);

/* Launches the runner's first kernel on the run's jobs, waits, and checks that each job is done.
 * `jobs` has a spare entry. */
percl_status percl_launch_steps(const percl_runner *runner, LaunchConstants constants,
                                Assignment *assignments, size_t groups, size_t local_floats,
                                percl_error *error);

/* In one launch, so that the board's counters stay far from wrapping round. */
enum { PERCL_MOST_TEAM_STEPS = 1 << 16 };

/* A team of at most `cores`, as large as the job's passes can keep busy. `flags` are theirs. */
Dispatch percl_team_for(const percl_runner *runner, uint32_t flags, const Assignment *assignment,
                        size_t cores);

/* The PART_... that the plan's networks need. Training and predicting then share one program. */
uint32_t percl_parts_for(const percl_runner *runner);

/* Builds a runner's kernels in the gpu family, where only PART_GRAPHS is ever left out. */
percl_status percl_build_gpu_kernels(percl_runner *runner, const char *source,
                                     const char *const *names, percl_error *error);

/* The `build` of the forms that use kernels/cpu/steps.cl. */
percl_status percl_build_cpu_steps(percl_runner *runner, percl_error *error);

#endif
