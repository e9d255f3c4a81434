/* What the host and the kernels share. It is read both as C and as OpenCL C. */
#ifndef PERCL_KERNELS_ABI_H
#define PERCL_KERNELS_ABI_H

#include "shared/kinds.h"

#ifdef __OPENCL_C_VERSION__
typedef uint uint32_t;
typedef ulong uint64_t;
#else
#include <stdint.h>
#endif

/* Independent multiply-adds in an iteration of kernels/shared/peak.cl. */
enum { PEAK_CHAINS = 12 };

/* That kernels/gpu/fused.cl takes through a network at once. */
enum { MOST_SLICE_ROWS = 256 };

/* Every kernel takes these buffers, in this order. One that a run does not need is NULL. */
enum {
    BUFFER_MODELS,
    BUFFER_OPERATIONS,
    BUFFER_ASSIGNMENTS,
    BUFFER_FEATURES,
    BUFFER_TARGETS,
    BUFFER_ROW_WEIGHTS,
    BUFFER_WEIGHTS,
    BUFFER_MOMENT1,
    BUFFER_MOMENT2,
    BUFFER_BEST,
    BUFFER_GRADIENT,
    BUFFER_WORK,
    BUFFER_ENTRIES,
    BUFFER_SYNC_COUNTERS,
    BUFFER_COUNT
};

/* Parts of the kernels that are built only for a plan that needs them. That shortens the usual
 * build, and leaves a GPU more registers. */
enum {
    PART_EMBEDDING = 1,
    PART_EXTRAS =
        2,          /* sparse rows, activations that keep their slope, losses after PERCL_SQUARED */
    PART_GRAPHS = 4 /* operations after PERCL_PERIODIC, and buffers that have several readers */
};

#define PART_FOR(kind)                                                                             \
    ((kind) == PERCL_DENSE ? 0U : (kind) == PERCL_PERIODIC ? PART_EMBEDDING : PART_GRAPHS)

/* Words between the counters of kernels/cpu/team.cl, which must not share a cache line. */
enum { COUNTER_STRIDE = 32 };

/* One stored value of a sparse row; see kernels/shared/sparse.cl. */
typedef struct {
    uint32_t index;
    float value;
} Entry;

/* On a GPU, the inputs that one work-item updates in a layer that takes sparse rows. */
enum { GPU_SPARSE_INPUTS = 64 };

/* Offsets count floats. kernels/shared/layout.cl describes the layouts. */
typedef struct {
    uint32_t first, count; /* in the weights, the moments and the gradient; with any padding */
    float rate;            /* a factor on the learning rate */
    float penalised;       /* 1 or 0 */
} Tensor;

/* Where an operation's matrices lie, in the workspace or in local memory. The buffer planner in
 * host/backend/graph/buffers.h chooses the places, and may give two matrices the same one. */
typedef struct {
    uint32_t source, second; /* the values of its first input, and of any second */
    uint32_t values;         /* its outputs */
    uint32_t deltas;         /* the loss's gradient with respect to its z */
    uint32_t kept;           /* what gives the activation's derivative: the values, or itself */
    uint32_t saved;          /* what else its forward pass leaves for its backward pass */
    uint32_t slopes;         /* in local memory: room for the activation's derivative */
} Matrices;

/* A buffer that an operation reads. One that it does not have is all zeros. */
typedef struct {
    uint32_t element; /* a percl_element */
    uint32_t width;   /* the columns that it reads */

    /* This many of the first columns need a gradient. Any others are a copy of the encoded row. */
    uint32_t trained;
    uint32_t writer; /* the operation whose output it is, if `trained` is not 0 */
    uint32_t adds;   /* a later operation reads it too, so its gradient adds to that one's */
} Input;

/* As percl_operation in host/backend/graph/network.h, with the places of its data. */
typedef struct {
    uint32_t kind, product, activation, dropout;
    uint32_t inputs, outputs, saved, trained, blocks;
    uint32_t numbers, lookups, entries;
    Input first, second;
    uint32_t tensor_count;
    Tensor tensors[PERCL_MAX_OPERATION_TENSORS];
    uint32_t transposed; /* cpu: a copy of the weights for the backward pass, in their buffer */
    Matrices work, slice;
    uint32_t partials, splits; /* in the workspace: [splits, weights] parts of the gradient */
} Operation;

typedef struct {
    uint64_t prior_steps;
    uint32_t first_operation, operations;
    uint32_t first_parameter, parameters;
    uint32_t output, loss;
    uint32_t target_width, class_indices, weighted;
    uint32_t first_row, rows, batch, batches, shuffled;
    uint32_t gap_first, gap_rows; /* that training skips; a model with a gap is shuffled */
    uint32_t seed_key, drop_below;
    uint32_t optimizer, nesterov, schedule, pocket_interval;
    float planned_steps, warmup;
    float fading; /* 1 or 0 */
    float lr, momentum, epsilon;
    float one_less_beta1, one_less_beta2, log_beta1, log_beta2; /* each rounded only once */
    float l2, l1, elimination, decay, keep, smoothing;
    float quantiles[PERCL_MAX_QUANTILES]; /* read through Context, and never from a private copy */

    /* The workspace has room for `capacity` rows, and has these beside the operations' own. */
    uint32_t capacity;
    uint32_t head;          /* [outputs, rows]: z, then its gradient */
    uint32_t targets;       /* [target_width, rows] */
    uint32_t scores;        /* [2, rows]: each row's loss, and whether it is right */
    uint32_t output_splits; /* the last operation's z is the sum of this many matrices */

    /* gpu: local memory has room for `slice_rows` rows, `pitch` floats a unit. */
    uint32_t slice_rows, pitch, slice_targets;
    uint32_t unused;
    uint32_t panel; /* of the parameters; 1 if they are flat */
} Model;

enum {
    PASS_TRAIN = 1,   /* dropout, smoothing and the backward pass */
    PASS_MEASURE = 2, /* add the rows' scores to the job */
    PASS_RESULTS = 4, /* stop after `operations`, and write the last one's outputs for the host */
    PASS_ADD = 8,     /* add what the gradient's buffer holds */
    PASS_APPLY = 16,  /* update the weights; without it the gradient is stored */
    PASS_PENALTIES = 32, /* the stored gradient includes the penalties' */
    PASS_SHUFFLED = 64,
    PASS_GIVEN = 128,  /* the targets are the loss's gradient with respect to z */
    PASS_DROPOUT = 256 /* also without PASS_TRAIN */
};

/* Rows that go through a model together: a batch, or as much of one as the workspace holds. */
typedef struct {
    uint64_t number; /* of steps that the model made before */
    uint32_t model;
    uint32_t flags;
    uint32_t operations;
    uint32_t rows;
    uint32_t position; /* of the first row in the epoch's order, or among the job's rows */
    uint32_t row;      /* of the first row in the features, if they are not shuffled */
    uint32_t shuffle_key;
    uint32_t results; /* in the workspace: [the job's rows, outputs] */
    float scale;      /* 1 / the batch's rows; with PASS_GIVEN, a factor on the rate */
    float progress;   /* through the schedule */
} Pass;

/* One model's part in a call of the engine, and its running sums. */
typedef struct {
    uint32_t model;
    uint32_t row, rows;           /* outside training */
    uint32_t operations, results; /* with PASS_RESULTS */
    uint32_t done;                /* steps completed */
    float loss, carry, correct;
    uint32_t updates;
} Assignment;

/* Steps that every job makes. In a fused launch, jobs[job_count].done counts the jobs taken. */
typedef struct {
    uint64_t epoch;
    uint32_t batch, batches; /* the first step's place in its epoch, and the steps in an epoch */
    uint32_t steps;
    uint32_t unmeasured; /* steps before the first that is measured */
    uint32_t flags;
    uint32_t assignment_count;
    uint32_t first_assignment;
    uint32_t work_size; /* floats of workspace for each job that runs at the same time */
} StepRange;

/* What tells one launch of a step from the others. */
typedef struct {
    uint32_t tasks;     /* work-groups for each job */
    uint32_t operation; /* gpu: the one that the launch runs */

    /* cpu; see kernels/cpu/steps.cl */
    uint32_t only_forward;        /* 1 or 0 */
    uint32_t shares;              /* of the update, for each member of a team */
    uint32_t max_spins;           /* the rests that a member waits for the others */
    uint32_t segments, segmented; /* with a queue of jobs, into how many parts how many are cut */
    uint32_t unused;
} Dispatch;

/* The constants of a launch. For one job the host may give its pass. Otherwise each job works its
 * own out from the run; in a layered launch on a GPU, the part of its batch from the row `part` on.
 */
typedef struct {
    Pass pass;
    StepRange range;
    Dispatch dispatch;
    uint32_t part, part_rows;
} LaunchConstants;

/* The constants of kernels/shared/predict.cl. */
typedef struct {
    uint32_t results, first_row, rows, outputs;
    uint32_t softmax, activation, exponential, sorted;
    float threshold;   /* of the positive class's probability, or 0 */
    uint32_t positive; /* which of two classes that is */
    uint32_t writes_outputs, writes_classes;
} Prediction;

/* The part of a batch from its row `first`. Only the last part finishes the step, and a part past
 * the end does nothing. */
static inline Pass part_of(Pass batch, uint32_t first, uint32_t capacity) {
    const int left = (int)(batch.rows - first);
    Pass part = batch;
    part.rows = left < 0 ? 0 : left < (int)capacity ? (uint32_t)left : capacity;
    part.position += first;
    part.row += first;
    if (first > 0) {
        part.flags = left > 0 ? part.flags | PASS_ADD : 0;
    }
    if (left > (int)capacity) {
        part.flags &= ~(uint32_t)(PASS_APPLY | PASS_PENALTIES);
    }
    return part;
}

#endif
