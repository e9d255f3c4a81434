/* What an engine is asked to do: N models, each with its own recipe, over one set of encoded rows.
 * The functions here define the batches, masks and rates that every engine must use. */
#ifndef PERCL_GRAPH_PLAN_H
#define PERCL_GRAPH_PLAN_H

#include "backend/graph/network.h"
#include "backend/graph/sparse.h"

#include <stdbool.h>

typedef struct {
    size_t first, count;
} percl_range;

/* Rows as the network sees them. All values are finite. */
typedef struct {
    size_t rows;
    size_t inputs;
    size_t target_width; /* 1 with class indices or quantiles, 0 for inference, else the outputs */
    bool class_indices;  /* a target stands for a one-hot row */
    const float *features; /* [rows, inputs] */
    const float *targets;  /* [rows, target_width] */
    const float *weights;  /* [rows], multiplying each row's loss; NULL for all 1 */
    /* Or a caller's buffers on the device stand in for the features and the targets. */
    void *device_features, *device_targets;
    /* NULL unless the rows are sparse. `features` then has a span of these for each row, and the
     * networks must start with a dense layer. */
    const percl_entry *entries;
    size_t entry_count;
    double mean_entries; /* of a row; the rows of several folds share their entries */
} percl_matrix;

/* How many 32-bit elements a row has in `features`: its inputs, or the two integers of a span. */
static inline size_t percl_row_elements(const percl_matrix *data) {
    return data->entries ? 2 : data->inputs;
}

/* The values that a row stores, on average. */
static inline double percl_row_values(const percl_matrix *data) {
    return data->entries ? data->mean_entries : (double)data->inputs;
}

/* Makes a matrix of at least two inputs sparse. `features` is its own array, which is overwritten,
 * and `entries` has room for all its values. */
void percl_make_sparse(percl_matrix *data, float *features, percl_entry *entries);

/* docs/maths.md gives the update that these define. */
typedef struct {
    const percl_network *network;
    percl_range train; /* empty for inference */
    percl_range gap;   /* rows within `train` that it skips, and does not count */
    percl_optimizer optimizer;
    percl_schedule schedule;
    /* These two need a schedule. `warmup` is the share of the plan over which the rate rises from
     * 0. With `fading`, dropout and weight decay fall to 0 over the second half. */
    double warmup;
    bool fading;
    bool nesterov;
    double lr;
    double momentum; /* SGD's momentum, or Adam's beta 1 */
    double beta2, epsilon;
    double l2, l1, weight_elimination, weight_decay;
    double dropout, label_smoothing;
    uint64_t seed;
    /* Steps made before this plan. They count in Adam's bias corrections and in the random keys. */
    uint64_t prior_steps;
} percl_recipe;

/* What the penalties add to the objective at these parameters. */
double percl_penalties(const percl_recipe *recipe, const float *parameters);
/* The same for one value of a penalised tensor. */
double percl_penalty(const percl_recipe *recipe, double w);

/* The models have the same number of inputs and of outputs. */
typedef struct {
    percl_matrix data;
    const percl_recipe *models;
    size_t model_count;
    percl_algorithm algorithm;
    size_t batch; /* rows a step; 1 for perceptrons */
    uint64_t epochs;
    bool shuffle;
    bool keeps_best;    /* so an engine can find the memory for that while it opens */
    size_t rank, ranks; /* with ranks > 1, this process takes only its share of each batch */
} percl_plan;

/* A plan's steps are numbered from 0, and every epoch has this many: the most that a model needs.
 * A model with fewer rows sits out the epoch's last steps. */
uint64_t percl_plan_batches(const percl_plan *plan);

/* A batch of all rows is not shuffled. Rows with a gap always are. */
static inline bool percl_plan_shuffles(const percl_plan *plan, const percl_recipe *recipe) {
    return recipe->gap.count > 0 || (plan->shuffle && recipe->train.count > plan->batch);
}

/* One model's part in one step. */
typedef struct {
    percl_range positions; /* in the epoch's order of rows; empty if the model sits out */
    percl_range share;     /* the positions that this rank takes */
    uint64_t number;       /* how many steps the model has made before, including prior_steps */
    double progress;       /* through the plan, in [0, 1): the schedule's argument */
    double strength;       /* the factor on dropout and weight decay */
    bool shuffled;
    uint32_t shuffle_key;
} percl_step;

percl_step percl_plan_step(const percl_plan *plan, size_t model, uint64_t step);

/* The matrix row at a position of the step's epoch. */
size_t percl_step_row(const percl_recipe *recipe, const percl_step *step, size_t position);

/* Whether dropout keeps an output of an operation for the row at a position. */
bool percl_step_keeps(const percl_recipe *recipe, const percl_step *step, size_t operation,
                      size_t position, size_t unit);

/* The pocket counts a unit's errors over all rows after an update, which is quadratic in the rows.
 * So it counts only once this many steps have passed since its last count: 1 up to 2,048 rows. */
uint64_t percl_pocket_interval(size_t rows);

#endif
