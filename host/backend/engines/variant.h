/* A variant is one way to run models on a device: a set of kernels, and the layout of memory that
 * they need. Each engine has a variant or two for each kernel family. The models of a plan that use
 * the same variant share a runner, which holds its built kernels and its state. */
#ifndef PERCL_ENGINES_VARIANT_H
#define PERCL_ENGINES_VARIANT_H

#include "backend/engines/store.h"
#include "backend/engines/tuning.h"
#include "backend/graph/head.h"

/* The most multiply-adds in one launch, for a CPU's core, a GPU's compute unit, and one work-item
 * of a GPU. Each takes about 50 ms. A longer launch delays Ctrl-C, and after some seconds a
 * display's driver kills it. */
#define PERCL_CPU_LAUNCH_WORK 4e9
#define PERCL_GPU_LAUNCH_WORK 1e9
#define PERCL_LANE_LAUNCH_WORK 5e6

typedef struct percl_variant percl_variant;
typedef struct percl_layered percl_layered;
typedef struct percl_wave percl_wave;

/* How to open an engine. Tests, benchmarks and trials set more than the tuning. */
typedef struct {
    percl_tuning tuning;
    const percl_variant *variant; /* used for every model; NULL to choose automatically */
    percl_engine_choice engine;   /* unless automatic, it overrides the option "engine" */
    size_t pass_rows; /* rows in a pass, where a variant has a choice; 0 to choose automatically */
    uint32_t parts;   /* PART_... to build even if the plan does not need them */
    bool streams;     /* stream the rows even if they would fit */
    bool lean;        /* save memory: use little more workspace than one batch needs */

    /* These tell the proof of launches that the engine's caller will add. */
    bool for_stepper;
    bool scales; /* its rows or its outputs; see scaling.h */
    const percl_head *head;

    /* With these, a trial's small problem makes the launches of a large one. */
    size_t largest_wave; /* the most assignments in a layered launch; 0 for no limit */
    size_t least_team;   /* cpu: a model gets this many cores, if they are free */
    bool fills_gpu;      /* gpu: divide the work as for a device with any number of units */
} percl_setup;

/* What one call of the engine asks of all its assignments. */
typedef struct {
    uint32_t flags; /* PASS_... */
    /* It makes `count` steps starting at `first`, and sums the losses from step `tally_from` on.
     * Outside training, `count` is how many times to repeat the work. */
    uint64_t first, count, tally_from;
    bool no_rows;      /* layered: only apply the stored gradient */
    bool only_forward; /* layered: run only the operations' forward passes, to time them */
} percl_request;

/* The state of percl_train_racing. */
typedef struct {
    bool doubles;             /* teams now have twice the usual members */
    double step_seconds[2];   /* of one model, without and with that; 0 if not yet known */
    double next_trial, pause; /* when the slower size is tried again, and the wait before that */
} percl_team_race;

/* A variant's state in one engine. A variant that needs more puts this first in a larger struct. */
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
    size_t most_rows;     /* the most rows in one assignment, outside training */
    size_t entries_each;  /* entries of the assignments' buffer for each model */
    bool stores_gradient; /* it needs the gradient's buffer even for ordinary steps */
    uint32_t tiles;       /* a bit for each row of percl_tiles that it uses */

    percl_team_race race;
} percl_runner;

/* The parameters lie as on the host, in panels of 4 columns, or in panels of the family's width. */
typedef enum { PERCL_FLAT, PERCL_QUADS, PERCL_PANELS } percl_parameter_layout;

struct percl_variant {
    const char *engine; /* the name that users see */
    size_t extra_size;  /* bytes of its own state, which follow its percl_runner */
    percl_parameter_layout layout;
    const char *source;          /* its program */
    const char *kernel_names[7]; /* ends with NULL */
    size_t group_size;           /* gpu: the work-items that it wants in a group */

    /* Returns the reason why it cannot run a model, or NULL if it can. A variant that runs every
     * model leaves this function NULL. */
    const char *(*obstacle)(const percl_store *store, size_t model);
    /* Lays out its models' matrices, in at most `room` floats of workspace if it can. */
    void (*place)(percl_runner *runner, size_t room);
    /* Builds its kernels, once the store has its buffers. */
    percl_status (*build)(percl_runner *runner, percl_error *error);
    /* Carries out the request, and adds to each assignment's sums. `assignments` has room for the
     * store's assignment_capacity. */
    percl_status (*run)(percl_runner *runner, percl_request request, Assignment *assignments,
                        size_t count, percl_error *error);
    /* For a layered variant: lists the launches of one step of a wave. */
    void (*list)(percl_layered *self, const percl_wave *wave);
    /* Releases everything but `kernels`, even if opening failed halfway. It may be NULL. */
    void (*close)(percl_runner *runner);
};

extern const percl_variant percl_layered_cpu, percl_layered_sliced, percl_layered_wide;
extern const percl_variant percl_fused_cpu, percl_fused_tiny, percl_fused_gpu;
extern const percl_variant percl_perceptron_variant;
enum { PERCL_VARIANTS = 7 };

/* Chooses variants[model] for every model. The setup's variant comes first, and then the device's
 * option "engine". */
percl_status percl_choose_variants(const percl_store *store, const percl_setup *setup,
                                   const percl_variant **variants, percl_error *error);

/* ---- What the variants have in common ---- */

/* Estimates of the multiply-adds in one of a model's training steps, and in one row's forward
 * pass. */
double percl_step_work(const percl_store *store, size_t model);
double percl_row_work(const percl_plan *plan, size_t model);

/* A CPU's pass usually has few enough rows for their matrices to stay in the cache. A grid gains
 * more from using each level's entries many times while those are there. */
static inline size_t percl_cpu_pass_rows(const percl_store *store, size_t model, size_t usual) {
    return percl_operations_of(store, model)->levels ? percl_max(usual, 4096) : usual;
}

/* The kernels' description of `steps` of the request's steps, starting at `first`. */
StepRange percl_step_range(const percl_plan *plan, percl_request request, uint64_t first,
                           uint64_t steps, size_t assignments);

/* Queues one of a set's kernels, with `local_floats` of local memory for each work-group. */
percl_status percl_queue_kernel(percl_device *device, const percl_kernel_set *set, size_t kernel,
                                const percl_buffer buffers[BUFFER_COUNT],
                                const LaunchConstants *constants, size_t groups,
                                size_t local_floats, percl_error *error);

/* Launches the runner's first kernel, waits for it, and checks that every assignment made all its
 * steps. `assignments` needs one spare entry, for the queue's counter. */
percl_status percl_launch_steps(const percl_runner *runner, LaunchConstants constants,
                                Assignment *assignments, size_t groups, size_t local_floats,
                                percl_error *error);

/* The most steps in one launch of the cpu family, so that a team's counters never come near
 * overflowing. */
enum { PERCL_MOST_TEAM_STEPS = 1 << 16 };

/* Chooses a team for an assignment whose passes have these flags; see kernels/cpu/team.cl. It has
 * as many members as the passes can keep busy, up to its share of the cores among `teams` teams. */
Dispatch percl_team_for(const percl_runner *runner, uint32_t flags, const Assignment *assignment,
                        size_t teams);
/* Tells the device how long the teams that carried out a request were stalled, so that it can size
 * the next ones. They had up to `members` members at a time. It clears the assignments' counts of
 * stalls. */
void percl_review_teams(const percl_runner *runner, percl_request request, Assignment *assignments,
                        size_t count, size_t members);

/* team_race.c: runs a request to train. How many members of a team repay their traffic depends on
 * the processor, and on which of its cores the system gives. So this times the usual teams and ones
 * of twice the size, and uses the faster. It tries the other again at growing intervals. That
 * changes no bit. */
percl_status percl_train_racing(percl_runner *runner, percl_request request,
                                Assignment *assignments, size_t count, percl_error *error);

/* The optional parts of the kernels that the plan's networks need. They do not depend on whether
 * the plan trains, so training and predicting share one built program. */
uint32_t percl_parts_for(const percl_plan *plan);

/* Builds the variant's `kernel_names` from its `source`, with the optional parts that the plan
 * needs. It is the `build` of most variants, or the start of it. */
percl_status percl_build_kernels(percl_runner *runner, percl_error *error);

#endif
