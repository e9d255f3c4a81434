/* Training. percl_train makes one model; a job also gives sweeps, progress and results. Both read
 * the options of the groups "network" and "training". */
#ifndef PERCL_TRAIN_H
#define PERCL_TRAIN_H

#include <percl/predict.h>

/* The caller frees the model. For a sweep it is the best one. If only the checkpoint could not be
 * written, or the scores that choose among a sweep's models or choose a threshold could not be
 * found, the call fails and still gives a model. */
PERCL_API percl_status percl_train(percl_device *device, const percl_data *data,
                                   const percl_options *options, percl_model **model,
                                   percl_error *error);

/* Trains a model further, keeping its preprocessing and its optimiser's state. On failure the
 * model is unchanged. */
PERCL_API percl_status percl_train_more(percl_device *device, const percl_data *data,
                                        const percl_options *options, percl_model *model,
                                        percl_error *error);

/* Trains one candidate for each combination of the repeated options' values. */
typedef struct percl_job percl_job;

typedef struct percl_progress {
    size_t size;
    uint64_t epoch; /* completed */
    uint64_t epochs;
    double fraction;        /* of the job that is done */
    double loss;            /* the lowest of the models' last measured epoch; NaN before one */
    double validation_loss; /* likewise; NaN without validation rows */
    double rows_per_second;
    double seconds_left;
    const char *checkpoint_error; /* NULL, or why a checkpoint could not be written */
} percl_progress;

/* Called after every measured epoch, and about 20 times a second. Non-zero interrupts the job. */
typedef int (*percl_progress_fn)(const percl_progress *progress, void *context);

typedef struct percl_result {
    size_t size;
    size_t hidden_layers;
    const uint32_t *hidden;
    double lr, l2, l1, weight_elimination, weight_decay, dropout;
    uint64_t seed;
    const char *engine;
    uint64_t epochs;         /* that ran */
    uint64_t best_epoch;     /* whose weights the model has */
    uint64_t diverged_epoch; /* 0, or the epoch by which it diverged; it then has no model */
    uint64_t updates;        /* perceptrons only, as is `converged` */
    int converged;
    const percl_metrics *train;            /* its loss is the objective, with penalties */
    const percl_metrics *validation;       /* NULL where there is none, as are the next two */
    const percl_metrics *cross_validation; /* over every fold's held-out rows */
    const percl_metrics *test;
    size_t points; /* of the curves */
    const uint64_t *curve_epochs;
    const double *curve_loss;
    const double *curve_validation_loss;     /* NULL without validation rows */
    const double *curve_validation_accuracy; /* likewise, and NULL for regression */
    double threshold; /* its model's, at which all its metrics are measured */
} percl_result;

typedef struct percl_job_info {
    size_t size;
    size_t results;
    const char *ranked_on; /* "cross-validation", "validation", "test" or "training" */
    const char *algorithm;
    double compile_seconds;
    double train_seconds;
    /* The rest is known from the first call of the progress function on. */
    const char *optimizer; /* NULL for perceptrons */
    const char *schedule;
    size_t batch;
    size_t folds;          /* 0 without cross-validation */
    size_t members;        /* networks in each model */
    double resumed_from;   /* the fraction of the job that a checkpoint held, or 0 */
    const char *ranked_by; /* the measure: "loss", or the option "rank-by" */
    int scored;            /* whether the results have their measures, and rank by them */
} percl_job_info;

/* The processes that share a job; percl/mpi.h makes one. Every rank calls the functions in the
 * same order. They return 0 on success. */
typedef struct percl_ranks {
    size_t size;
    size_t rank, count;
    size_t local_rank; /* among the ranks on this machine, for choosing a device */
    void *context;
    int (*sum)(void *context, float *values, size_t count); /* in place, equal on every rank */
    int (*broadcast)(void *context, void *bytes, size_t size, size_t root);
} percl_ranks;

/* Every rank gives its status. If any failed, all get the first one's status and message. With
 * NULL for `ranks` it returns `status`. */
PERCL_API percl_status percl_ranks_agree(const percl_ranks *ranks, percl_status status,
                                         percl_error *error);

/* The job copies the options. It borrows the device, the data and whatever the setters are given
 * until it is freed. */
PERCL_API percl_status percl_job_create(percl_device *device, const percl_data *data,
                                        const percl_options *options, percl_job **job,
                                        percl_error *error);
PERCL_API void percl_job_free(percl_job *job);

PERCL_API void percl_job_set_test(percl_job *job, const percl_data *test);
/* Starts from a model's weights and preprocessing. Other targets get a new last layer. */
PERCL_API void percl_job_set_init(percl_job *job, const percl_model *model);
/* Instead of that, goes on with a model as percl_train_more does, but leaves it unchanged. */
PERCL_API void percl_job_set_continue(percl_job *job, const percl_model *model);
PERCL_API void percl_job_set_progress(percl_job *job, percl_progress_fn progress, void *context);
/* Called once, between training and scoring, so that the caller can save percl_job_model first.
 * Scoring may still change a sweep's ranking and choose a threshold. */
PERCL_API void percl_job_set_trained(percl_job *job, void (*trained)(void *context), void *context);
/* Every rank makes the same job, and gets the same status and results. One candidate has each batch
 * split among the ranks; several are dealt out. Rank 0 alone writes checkpoints. */
PERCL_API void percl_job_set_ranks(percl_job *job, const percl_ranks *ranks);

/* An optimiser of the caller's, such as L-BFGS, can take the place of the epochs. The job must have
 * one network, and the option "batch" must be "full". The solver gets the first parameters, every
 * tensor in one array, and leaves its result there. Non-zero interrupts the job. */
typedef struct percl_objective percl_objective;
typedef int (*percl_solver_fn)(percl_objective *objective, float *parameters, size_t count,
                               void *context);
PERCL_API void percl_job_set_solver(percl_job *job, percl_solver_fn solver, void *context);
/* For the solver: the training rows' mean loss plus the penalties, and its gradient. */
PERCL_API percl_status percl_objective_at(percl_objective *objective, const float *parameters,
                                          double *value, float *gradient, percl_error *error);

/* Runs once. PERCL_ERROR_DIVERGED means that every candidate diverged. After
 * PERCL_ERROR_INTERRUPTED, or a failure while scoring, the models are available unscored. A
 * checkpoint that cannot be written stops nothing: the job finishes, has its results, and returns
 * that failure. */
PERCL_API percl_status percl_job_run(percl_job *job, percl_error *error);

/* These results belong to the job. Rank 0 is the best; a rank past the end gives NULL. */
PERCL_API const percl_job_info *percl_job_about(const percl_job *job);
PERCL_API const percl_result *percl_job_result(const percl_job *job, size_t rank);
/* A sentence about something that should temper trust in the results. NULL past the last. */
PERCL_API const char *percl_job_notice(const percl_job *job, size_t index);

/* Makes a copy of a candidate's model, which the caller frees. */
PERCL_API percl_status percl_job_model(const percl_job *job, size_t rank, percl_model **model,
                                       percl_error *error);

#endif
