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

/* Every kernel takes these buffers, in this order. One that a run does not need is NULL. */
enum {
    BUFFER_MODELS,
    BUFFER_LAYERS,
    BUFFER_JOBS,
    BUFFER_FEATURES,
    BUFFER_TARGETS,
    BUFFER_ROW_WEIGHTS,
    BUFFER_WEIGHTS,
    BUFFER_MOMENT1,
    BUFFER_MOMENT2,
    BUFFER_GRADIENT,
    BUFFER_WORK,
    BUFFER_COUNT
};

/* Offsets count floats. kernels/shared/layout.cl describes the layouts. */
typedef struct {
    uint32_t inputs, outputs;
    uint32_t weights, biases; /* in the weights, the moments and the gradient */
    uint32_t mirror;          /* cpu panels: the weights transposed, in the weights' buffer */
    uint32_t source;          /* in the workspace: the layer's inputs, */
    uint32_t values;          /* its outputs, */
    uint32_t deltas;          /* and the loss's gradient with respect to its z */
    uint32_t partials;        /* gpu panels: [splits, parameters] parts of the gradient */
    uint32_t splits;
} Layer;

typedef struct {
    uint64_t prior_steps;
    uint32_t first_layer, layers;
    uint32_t first_parameter, parameters;
    uint32_t activation, output, loss;
    uint32_t target_width, class_indices, weighted;
    uint32_t first_row, rows, batch, batches, shuffled;
    uint32_t seed_key, drop_below;
    uint32_t adam, nesterov, cosine, pocket_interval;
    float planned_steps;
    float lr, momentum, epsilon;
    float rest1, rest2, log_beta1, log_beta2; /* 1 - beta and log(beta), rounded once */
    float l2, l1, elimination, decay, keep, smoothing;
    uint32_t unused;

    /* The workspace holds `capacity` rows of a pass, and has these beside the layers' regions. */
    uint32_t capacity;
    uint32_t head;    /* [outputs, rows]: z, then its gradient */
    uint32_t targets; /* [target_width, rows] */
    uint32_t scores;  /* [2, rows]: each row's loss, and whether it is right */
    uint32_t results; /* [rows, width] for the host */
    uint32_t panel;   /* of the parameters; 1 if they are flat */
} Model;

enum {
    PASS_TRAIN = 1,     /* dropout, smoothing and the backward pass */
    PASS_MEASURE = 2,   /* add the rows' scores to the job */
    PASS_RESULTS = 4,   /* stop after `layers` layers, and write their outputs for the host */
    PASS_ADD = 8,       /* add what the gradient's buffer holds */
    PASS_APPLY = 16,    /* update the weights; without it the gradient is stored */
    PASS_PENALTIES = 32 /* the stored gradient includes the penalties' */
};

/* Rows that go through a model together: a batch, or as much of one as the workspace holds. */
typedef struct {
    uint64_t number; /* of steps that the model made before */
    uint32_t model;
    uint32_t flags;
    uint32_t layers;
    uint32_t rows;
    uint32_t position; /* of the first row in the epoch's order */
    uint32_t row;      /* of the first row in the features, if they are not shuffled */
    uint32_t shuffled, shuffle_key;
    float scale;    /* 1 / the batch's rows */
    float progress; /* through the schedule */
} Pass;

/* The constants of a launch of the layered engine. */
typedef struct {
    Pass pass;
    uint32_t layer;                   /* gpu: the layer that a matmul serves */
    uint32_t first_stage, last_stage; /* cpu: see kernels/cpu/passes.cl */
    uint32_t task_rows, slices;
    uint32_t unused;
} Stage;

/* A model's work in a launch of many steps, and its running sums in every engine. */
typedef struct {
    uint32_t model;
    uint32_t row, rows; /* for scores and results */
    uint32_t done;      /* steps completed */
    float loss, carry, correct;
    uint32_t updates;
} Job;

/* The constants of a launch of many steps. jobs[job_count].done counts the jobs taken. */
typedef struct {
    uint64_t epoch;
    uint32_t slot, slots; /* the first step's place in its epoch, and the steps in an epoch */
    uint32_t steps;
    uint32_t unmeasured; /* steps before the first that is measured */
    uint32_t flags, layers;
    uint32_t job_count;
    uint32_t work_size; /* floats of workspace a work-item */
} Run;

/* The constants of kernels/shared/predict.cl. */
typedef struct {
    uint32_t results, first_row, rows, outputs;
    uint32_t softmax, activation;
    uint32_t writes_outputs, writes_classes;
} Prediction;

/* The part of a batch from its row `first`. Only the last part finishes the step. */
static inline Pass part_of(Pass batch, uint32_t first, uint32_t capacity) {
    const uint32_t left = batch.rows - first;
    Pass part = batch;
    part.rows = left < capacity ? left : capacity;
    part.position += first;
    part.row += first;
    if (first > 0) {
        part.flags |= PASS_ADD;
    }
    if (left > capacity) {
        part.flags &= ~(uint32_t)(PASS_APPLY | PASS_PENALTIES);
    }
    return part;
}

#endif
