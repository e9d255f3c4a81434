/* The traits of a trial, and the smallest networks and rows that reach their code; see trial.h. */
#ifndef PERCL_ENGINES_TRIAL_PROBLEM_H
#define PERCL_ENGINES_TRIAL_PROBLEM_H

#include "backend/engines/device_engine.h"

/* The limit on a trial's relative error. It is the same in every precision, since the reference
 * rounds where the kernels do. */
#define PERCL_TRIAL_TOLERANCE 1e-3

/* With this many look-ups, a GPU's batch fills more than one chunk of kernels/gpu/lookups.cl. */
enum { PERCL_TRIAL_LOOKUPS = 4 };

/* What the engine is used for. */
typedef enum {
    PERCL_USE_TRAINING,
    PERCL_USE_RANKS,     /* training in which the host takes the gradient between the launches */
    PERCL_USE_STEPPER,   /* training with the caller's gradients; see device_stepper.h */
    PERCL_USE_INFERENCE, /* outputs for the host, and scores if there are targets */
    PERCL_USE_HEAD       /* predictions that stay on the device; see scaling.h */
} percl_use;

/* Everything about a model and its run that decides which launches are made, and which of a
 * kernel's code they reach. A hash of these bytes identifies a proof, so there must be no padding.
 */
typedef struct {
    /* The kernels. `parts` are built even if the problem does not need them. */
    uint8_t tile, parts, precision, matrix_unit, slice_rows;

    /* The launches. */
    uint8_t use;     /* a percl_use */
    uint8_t several; /* other models run beside it */
    uint8_t passes;  /* a batch takes several passes */
    uint8_t streams; /* the rows come in chunks */
    uint8_t split;   /* the last product's K is split */

    /* The network. */
    uint8_t inputs, outputs, layers, embedding, lookups, activation, output, loss;
    uint8_t grid_inputs;
    uint8_t scaled;      /* a stepper or a head scales the rows and the outputs */
    uint8_t adds_inputs; /* the first layer has a residual connection */
    uint8_t threshold;   /* of a head: 0 for none, or 1 more than the positive class */
    PERCL_NETWORK_SWITCHES(PERCL_FIELD_OF)

    /* The rows and the recipe. A setting that is a number is only on or off here. */
    uint8_t sparse, class_indices, has_targets, weighted, shuffled, gap;
    uint8_t algorithm, optimizer, momentum, nesterov, schedule, warmup, fading;
    uint8_t dropout, smoothing, l2, l1, elimination, decay;
} percl_trial;

enum { PERCL_TRIAL_MODELS = 3 };

typedef struct {
    percl_trial trial;
    percl_plan plan; /* its first model is the one that the trial describes */
    percl_setup setup;
    percl_recipe recipes[PERCL_TRIAL_MODELS];
    float *start[PERCL_TRIAL_MODELS]; /* the first parameters */
} percl_trial_problem;

/* Makes a trial's problem in the arena. Each `draw` has other first parameters. */
percl_status percl_pose_trial(percl_arena *arena, const percl_device *device,
                              const percl_variant *variant, percl_trial trial, uint32_t draw,
                              percl_trial_problem **problem, percl_error *error);

#endif
