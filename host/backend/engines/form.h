/* A form is one way to run models on a device: its kernels, and the layout that they need. The
 * models of a plan that have the same form share a runner, which holds that form's state. */
#ifndef PERCL_ENGINES_FORM_H
#define PERCL_ENGINES_FORM_H

#include "backend/engines/store.h"
#include "backend/engines/tuning.h"

/* The most multiply-adds that a compute unit, or one lane of a GPU's, does in about 50 ms. A longer
 * launch delays Ctrl-C, and after some seconds a display's driver ends it. */
#define PERCL_CPU_LAUNCH_WORK 4e9
#define PERCL_GPU_LAUNCH_WORK 1e9
#define PERCL_LANE_LAUNCH_WORK 5e6

typedef struct percl_form percl_form;

/* How to open an engine. Tests, benchmarks and the proof set more than the tuning. */
typedef struct {
    percl_tuning tuning;
    const percl_form *form; /* of every model; NULL to choose */
    size_t pass_rows;       /* that a layered pass takes; 0 to choose */
    uint32_t parts;         /* PART_... to build even if the plan does not need them */
    bool layered;           /* whatever the option "engine" says */
    bool streams;           /* even if the rows would fit */
    bool lean;              /* little workspace beyond what a whole batch needs */
    bool twin; /* TF32 tiles use the portable twin of the matrix instruction; kernels/gpu/mma.cl */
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
    const percl_form *form;
    percl_store *store;
    const percl_setup *setup;
    const size_t *models; /* the costliest first */
    size_t model_count;
    percl_kernel_set kernels;

    /* `place` sets these. */
    size_t work_size;     /* floats of workspace */
    size_t job_rows;      /* the most that one job may have outside training */
    size_t jobs_each;     /* entries of the jobs' buffer for each of a call's jobs */
    bool stores_gradient; /* also in a step that applies it */
    uint32_t tiles;       /* a bit for each that it uses */
} percl_runner;

typedef enum { PERCL_FLAT, PERCL_QUADS, PERCL_PANELS } percl_parameter_layout;

struct percl_form {
    const char *engine; /* the name that users see */
    size_t size;        /* of its runner */
    percl_parameter_layout layout;

    /* Why it cannot run a model, in words; or NULL. A form that runs all has no such function. */
    const char *(*obstacle)(const percl_store *store, const percl_setup *setup, size_t model);
    /* Lays out its models' matrices, in at most `room` floats of workspace if it can. */
    void (*place)(percl_runner *runner, size_t room);
    /* Builds its kernels, once the store has its buffers. */
    percl_status (*build)(percl_runner *runner, percl_error *error);
    /* Carries out the request for the jobs, whose sums it continues. `jobs` has a spare entry. */
    percl_status (*run)(percl_runner *runner, percl_request request, Job *jobs, size_t count,
                        percl_error *error);
    /* Releases all but `kernels`, at any stage. NULL if there is nothing. */
    void (*close)(percl_runner *runner);
};

extern const percl_form percl_layered_cpu, percl_layered_sliced, percl_layered_wide;
extern const percl_form percl_fused_cpu, percl_fused_tiny, percl_fused_gpu;
extern const percl_form percl_perceptron_form;
enum { PERCL_FORMS = 7 };

#endif
