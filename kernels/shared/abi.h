/* The structs and constants that the host and the kernels share. It is read both as C and as OpenCL
 * C. Read it before any kernel, because it defines the words that they all use:
 *
 *   z           an operation's result before its activation
 *   values      its outputs, after the activation and dropout
 *   deltas      the gradient of the loss with respect to z
 *   step        one update of a model's parameters, from one batch of rows
 *   pass        as much of a batch as goes through the network at once
 *   assignment  what one model must do in a call of the engine
 *   workspace   the buffer in global memory that holds a pass's matrices
 *   product     an operation that multiplies by a matrix of weights: a dense layer */
#ifndef PERCL_KERNELS_ABI_H
#define PERCL_KERNELS_ABI_H

#include "shared/kinds.h"

#ifdef __OPENCL_C_VERSION__
/* These are macros, because a driver's own header may already have types of these names. */
#define uint32_t uint
#define uint64_t ulong
#else
#include <stdint.h>
#endif

/* How many independent multiply-adds kernels/shared/peak.cl does in each iteration. */
enum { PEAK_CHAINS = 12 };

/* The most rows that a GPU's work-group takes through a network at once; kernels/gpu/slice.cl. */
enum { MOST_SLICE_ROWS = 256 };

/* Every kernel takes these buffers, in this order. A buffer that the plan does not need is NULL. */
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

/* The optional parts of the kernels. The host compiles a part only if the plan needs it, which
 * shortens the usual build and leaves a GPU more registers. */
enum {
    PART_EMBEDDING = 1,
    /* Sparse rows, activations that keep their slope, and the losses after PERCL_SQUARED. */
    PART_EXTRAS = 2,
    /* The operations after PERCL_GRID, and buffers that several operations read. */
    PART_GRAPHS = 4,
    PART_GRID = 8,
    ALL_PARTS = 15
};

#define PART_FOR(kind)                                                                             \
    ((kind) == PERCL_DENSE       ? 0U                                                              \
     : (kind) == PERCL_EMBEDDING ? PART_EMBEDDING                                                  \
     : (kind) == PERCL_GRID      ? PART_GRID                                                       \
                                 : PART_GRAPHS)

/* The counters of kernels/cpu/team.cl lie this many words apart, so that no two share a cache
 * line. */
enum { COUNTER_STRIDE = 32 };

/* A member of a team is stalled while it waits for longer than the others' tasks should take. It
 * gives up after this many spins of that, which take a few milliseconds. Stalls are reported in
 * units of STALL_UNIT spins. */
enum { LONGEST_STALL = 200000, STALL_UNIT = 1024 };

/* One stored value of a sparse row; see kernels/shared/sparse.cl. */
typedef struct {
    uint32_t index;
    float value;
} Entry;

/* When a GPU updates a dense layer that reads sparse rows, each work-item owns the weights from
 * this many inputs to one output. */
enum { GPU_SPARSE_INPUTS = 64 };

/* On a GPU, each level of a hash grid has this many owners of its entries, in this many
 * work-groups; see kernels/shared/grid.cl. */
enum { GPU_GRID_OWNERS = 512, GRID_GROUPS = 8 };

/* A level of a hash grid. Its owners' lists lie in the gradient's buffer, from the offset `lists`.
 * Each is a count and room for `capacity` entries. A capacity of 0 means that there are none. */
typedef struct {
    GridLevel grid;
    uint32_t lists, capacity;
} Level;

/* One tensor of parameters. All offsets in this file count floats, and kernels/shared/layout.cl
 * describes the layouts. */
typedef struct {
    /* Its offset and padded size, which are the same in the weights, the moments and the
     * gradient. */
    uint32_t first, count;
    float rate;      /* a factor on the learning rate */
    float penalised; /* 1 if the penalties and weight decay apply to it, else 0 */
} Tensor;

/* The offsets of an operation's matrices, in the workspace or in local memory. The buffer planner
 * in host/backend/graph/buffers.h chooses them. It gives two matrices the same offset where one may
 * overwrite the other. */
typedef struct {
    uint32_t source, second; /* the values of its first input, and of any second */
    uint32_t values;         /* its outputs */
    uint32_t deltas;         /* the loss's gradient with respect to its z */
    uint32_t kept;           /* the activation's slope if that is kept, and else the values */
    uint32_t saved;          /* what else its forward pass leaves for its backward pass */
    /* cpu: the bfloat16 copies that products read, or 0; see kernels/cpu/packing.cl. */
    uint32_t packed_source, packed_values, packed_deltas;
} Matrices;

/* One input of an operation. If the operation has no second input, that struct is all zeros. */
typedef struct {
    uint32_t element; /* a percl_element */
    uint32_t width;   /* the columns that it reads */

    /* This many of the first columns need a gradient. Any others are a copy of the encoded row. */
    uint32_t trained;
    uint32_t writer; /* the operation whose output it is, if `trained` is not 0 */
    /* Whether a later operation reads this buffer too. The backward pass has then already written
     * the writer's deltas, and this operation must add to them. */
    uint32_t adds;
} Input;

/* One operation. The first fields are those of percl_operation in host/backend/graph/network.h,
 * which explains them. The others say where its data lies. */
typedef struct {
    uint32_t kind, product, activation, dropout;
    uint32_t inputs, outputs, saved, trained, blocks;
    uint32_t numbers, lookups, entries;
    /* A grid's levels lie after its model's operations, this many Operations after this one. */
    uint32_t levels, levels_after;
    Input first, second;
    uint32_t tensor_count;
    Tensor tensors[PERCL_MAX_OPERATION_TENSORS];
    /* cpu: the offsets, in the weights' buffer, of the matrices that the forward and the backward
     * product read. The second is a transposed copy, or 0 if there is no backward product. In
     * bfloat16 the first is a copy too. */
    uint32_t multiplied, transposed;
    /* Its matrices in the workspace, and in a GPU work-group's local memory. */
    Matrices work, slice;
    /* gpu: the weight gradient is computed in `splits` partial sums, each over some of the rows.
     * They lie in the workspace from the offset `partials`, as [splits, weights]. */
    uint32_t partials, splits;
} Operation;

/* cpu: how many bytes come before the first row in each of these buffers; see
 * percl_buffer_share_rows in host/backend/runtime/runtime.h. */
typedef struct {
    uint32_t features, targets, row_weights, entries;
} Leads;

/* One model: its network, its rows, and its recipe from host/backend/graph/plan.h. */
typedef struct {
    uint64_t prior_steps;
    uint32_t first_operation, operations;
    uint32_t first_parameter, parameters;
    uint32_t output, loss;
    uint32_t target_width, class_indices, weighted;
    uint32_t first_row, rows, batch, batches, shuffled;
    /* Training skips these rows, which are a fold's validation rows. Such a model is always
     * shuffled. */
    uint32_t gap_first, gap_rows;
    /* Dropout drops a value if its 32 random bits are less than `drop_below`. */
    uint32_t seed_key, drop_below;
    uint32_t optimizer, nesterov, schedule, pocket_interval;
    float planned_steps, warmup;
    float fading; /* 1 if dropout and weight decay fade out, else 0 */
    float lr, momentum, epsilon;
    /* The host computes these in double precision, so that each is rounded only once. */
    float one_less_beta1, one_less_beta2, log_beta1, log_beta2;
    float l2, l1, elimination, decay, keep, smoothing;
    float one_less_power, two_less_power; /* of a deviance; see percl_power_of */
    /* Read these through Context.quantiles, and never from a private copy of the model. */
    float quantiles[PERCL_MAX_QUANTILES];
    Leads leads;

    /* Every matrix in the workspace has room for `capacity` rows. The next three fields are the
     * offsets of the matrices that the loss uses. */
    uint32_t capacity;
    uint32_t head;          /* [outputs, rows]: z, then its gradient */
    uint32_t targets;       /* [target_width, rows] */
    uint32_t scores;        /* [2, rows]: each row's loss, and whether it is right */
    uint32_t output_splits; /* the last operation's z is the sum of this many matrices */

    /* gpu: a work-group's local memory holds `slice_rows` rows. A matrix there has `pitch` floats
     * for each unit, and the rows' targets are at the offset `slice_targets`. The slice ends with
     * `scratch_size` floats of scratch memory. */
    uint32_t slice_rows, pitch, slice_targets, scratch_size;
    uint32_t panel; /* columns in a panel of the parameters; 1 if they are flat */
} Model;

enum {
    PASS_TRAIN = 1,   /* use dropout and label smoothing, and run the backward pass */
    PASS_MEASURE = 2, /* add the rows' scores to the assignment's sums */
    PASS_RESULTS = 4, /* stop after `operations`, and write the last one's outputs for the host */
    PASS_ADD = 8,     /* add the stored gradient to this pass's */
    PASS_APPLY = 16,  /* update the weights; without it the gradient is stored */
    PASS_PENALTIES = 32, /* add the penalties' gradient to the gradient that is stored */
    PASS_SHUFFLED = 64,
    PASS_GIVEN = 128,   /* the targets are the loss's gradient with respect to z */
    PASS_DROPOUT = 256, /* use dropout even without PASS_TRAIN */
    PASS_COPY = 512,    /* cpu: only make the copies of weights that the host has written */
    /* The workspace still holds these rows' forward pass, so a variant need not repeat it. */
    PASS_FORWARDED = 1024
};

/* Rows that go through a model together: a batch, or as much of one as the workspace holds. */
typedef struct {
    uint64_t number; /* how many steps the model has made before this one */
    uint32_t model;
    uint32_t flags;
    uint32_t operations;
    uint32_t rows;
    /* The first row's position in the epoch's order, or outside training among the assignment's
     * rows. */
    uint32_t position;
    uint32_t row; /* the first row's index in the features, unless they are shuffled */
    uint32_t shuffle_key;
    uint32_t results; /* the workspace offset of the results: [the assignment's rows, outputs] */
    float scale;      /* 1 / the batch's rows; with PASS_GIVEN, a factor on the rate */
    float progress;   /* how far training is through its schedule, from 0 to 1 */
} Pass;

/* What one model must do in a call of the engine. The kernels return their running sums in it. */
typedef struct {
    uint32_t model;
    uint32_t row, rows;           /* the rows to score or predict; not used in training */
    uint32_t operations, results; /* with PASS_RESULTS: as in Pass */
    uint32_t done;                /* steps completed */
    float loss, carry, correct;
    uint32_t updates;
    uint32_t stalled; /* cpu: how long its team's members were stalled, in STALL_UNITs */
} Assignment;

/* The consecutive steps that every assignment of a launch makes. A fused launch has one spare entry
 * after its assignments, whose `done` counts the tickets that were drawn; see next_ticket in
 * kernels/shared/steps.cl. */
typedef struct {
    uint64_t epoch;
    uint32_t batch, batches; /* the first step's index in its epoch, and the steps in an epoch */
    uint32_t steps;
    uint32_t unmeasured; /* the first this many steps do not add to the sums of losses */
    uint32_t flags;
    uint32_t assignment_count;
    uint32_t first_assignment;
    uint32_t work_size; /* floats of workspace for each of the assignments that run at once */
} StepRange;

/* How one launch divides its work. */
typedef struct {
    uint32_t tasks;     /* work-groups for each assignment */
    uint32_t operation; /* gpu: the index of the operation that this launch runs */

    /* The others are for the cpu family; see kernels/cpu/steps.cl. */
    /* 1 to run only the operations' forward passes, for timing them. */
    uint32_t only_forward;
    /* The update is cut into this many tasks for each member of a team. */
    uint32_t shares;
    /* Spin iterations that a member may wait for its team before it counts as stalled. */
    uint32_t usual_spins;
    /* If `segments` is not 0, work-items take assignments from a queue. The steps of the last
     * `segmented` assignments are each cut into that many segments. */
    uint32_t segments, segmented;
    uint32_t unused;
} Dispatch;

/* The argument that follows the buffers in every training kernel. If a launch has one assignment,
 * the host may work out its `pass`. Otherwise each assignment works out its own from `range`. A
 * layered launch on a GPU then covers `part_rows` rows of each batch, starting at its row
 * `part`. */
typedef struct {
    Pass pass;
    StepRange range;
    Dispatch dispatch;
    uint32_t part, part_rows;
} LaunchConstants;

/* How a column of a caller's rows becomes a network's input; see kernels/shared/scaling.cl. An
 * output has one too, of which only `scale` and `shift` are not plain: it is the sum of the
 * members' z, times `scale`, plus `shift`. */
typedef struct {
    float origin, origin_rest; /* one double, in two parts */
    float center, scale, least, most;
    float smoothing; /* 1 over the smooth clip's bound, or 0 */
    float shift;
    float fill;                 /* stands for a missing value, less the origin */
    uint32_t input;             /* that it goes into; scale_rows drops it if there is no such */
    uint32_t indicator;         /* the input that is 1 for a missing value, or 0 if none is */
    uint32_t knots, first_knot; /* [2, knots] floats, at this offset from the first Scale */
} Scale;

/* The constants of the two kernels of kernels/shared/predict.cl. */
typedef struct {
    uint32_t rows, columns, inputs, first_scale;
} Scaling;

typedef struct {
    uint32_t results, first_row, rows, outputs;
    uint32_t member, members, first_scale;
    uint32_t softmax, activation, exponential, sorted;
    float weight;      /* of the member, where each in a plain mean has 1 */
    float threshold;   /* of the positive class's probability, or 0 */
    uint32_t positive; /* which of two classes that is */
    uint32_t writes_classes;
} Prediction;

/* The launches of kernels/derivatives/stages.cl, in the order of its three kernels. "Rows" stands
 * for an operation that is not a product. */
enum {
    STAGE_ENTER,
    STAGE_SEED,
    STAGE_LEAVE,
    STAGE_EPILOGUE,
    STAGE_EPILOGUE_BACKWARD,
    STAGE_PRODUCT,
    STAGE_TRANSPOSE,
    STAGE_PRODUCT_BACKWARD,
    STAGE_PRODUCT_GRADIENT,
    STAGE_ROWS,
    STAGE_ROWS_BACKWARD,
    STAGE_ROWS_GRADIENT
};

/* A product there works on blocks of DUAL_BLOCK rows. Another operation's gradient has DUAL_PARTS
 * parts for each of its `blocks`. */
enum { DUAL_BLOCK = 8, DUAL_PARTS = 16 };

typedef struct {
    Pass pass; /* its position is that of its first row among the caller's */
    uint32_t stage, operation;
    /* The work is a table of `down` by `wide`. A CPU's work-item has `band` of its rows. */
    uint32_t down, wide, band;
    uint32_t tangents;               /* the row at which they start; 0 in the first order */
    uint32_t height, plane;          /* of every matrix; the floats in a plane */
    uint32_t source, second, output; /* where the operation's buffers start in each plane */
    uint32_t columns;                /* of the caller's rows */
    uint32_t has_tangent, has_directions, adds_gradient, writes_result;
} DerivativeConstants;

/* The pass that covers up to `capacity` rows of a batch, starting at its row `first`. Each part
 * adds its gradient to that of the parts before, and only the last one updates the weights. A part
 * beyond the batch's end has no rows and no flags. */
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
