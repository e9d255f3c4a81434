/* A job's inside. All its networks are the models of one plan, ordered by candidate, then part,
 * then ensemble member. job.c calls the stages below in their order. */
#ifndef PERCL_TRAIN_JOB_H
#define PERCL_TRAIN_JOB_H

#include "model/engine.h"
#include "train/layout.h"

#include <percl/train.h>

/* One model's course so far. Checkpoints hold these two structs as they are. */
typedef struct {
    uint64_t epochs, best_epoch, diverged_epoch;
    uint64_t stale_epochs; /* since the watched loss last fell */
    uint64_t updates, converged, stopped;
} percl_counters;

typedef struct {
    double loss, validation_loss, validation_accuracy; /* of the last measured epoch */
    double best;                                       /* of the watched loss */
} percl_losses;

enum { PERCL_CURVE_LOSS, PERCL_CURVE_VALIDATION_LOSS, PERCL_CURVE_ACCURACY, PERCL_CURVES };

/* What training made of a candidate. It has no pointers, so that ranks can exchange it. */
typedef struct {
    percl_counters counters; /* the greatest among its members */
    percl_metrics train, validation, cross_validation, test;
    uint64_t steps;
    char engine[16];
} percl_outcome;

typedef struct {
    percl_recipe recipe;             /* with the inputs of part 0 */
    percl_network *network, *padded; /* the second takes the whole width of the matrix */
    percl_outcome outcome;
    float *parameters; /* [members, parameter count] */
    double rank_key;
    percl_result result;
} percl_candidate;

/* Rows in a caller's device buffers. The host never reads them, so the job gives no metrics. */
typedef struct {
    percl_problem problem;
    void *features, *targets;
} percl_resident;

struct percl_job {
    percl_device *device;
    const percl_data *data, *test;
    const percl_resident *resident; /* in place of `data` */
    percl_options *options;
    percl_options *choices; /* of the auto preset */
    const percl_model *init;
    bool incremental;
    percl_progress_fn progress;
    void *progress_context;
    const percl_ranks *ranks; /* NULL for one process */
    bool has_run;

    percl_settings settings;
    bool new_head; /* `init` had other targets, so its last layer is replaced */
    percl_layout layout, test_layout;
    percl_candidate *candidates;
    size_t *owned; /* the candidates that this rank trains */
    size_t owned_count;
    percl_recipe *recipes;
    percl_plan plan;
    percl_engine *engine; /* NULL if this rank owns nothing */
    float *scratch;       /* for the largest model's parameters, and one more value */
    uint32_t fingerprint; /* of the data; only with a checkpoint or several ranks */

    uint64_t step;
    percl_counters *counters; /* [models], as are the next three */
    percl_losses *losses;
    percl_tally *tallies;
    bool *active;
    size_t points;
    uint64_t *curve_epochs;
    double *curves; /* [candidates, PERCL_CURVES, points] */

    float *moments;            /* of a lone candidate, as in percl_model */
    percl_candidate **ranking; /* NULL until there are results */
    percl_job_info info;
};

static inline size_t percl_job_models_each(const percl_job *job) {
    return job->layout.part_count * job->settings.members;
}

static inline double *percl_job_curve(const percl_job *job, size_t candidate, size_t curve) {
    return job->curves + (candidate * PERCL_CURVES + curve) * job->points;
}

/* Whether each model stops by, and keeps the weights of, its lowest validation loss. */
static inline bool percl_job_keeps_best(const percl_job *job) {
    return job->settings.patience > 0 && job->settings.validation > 0;
}

/* job.c: as percl_job_create. The caller rules out the options that need the rows' values. */
percl_status percl_job_create_resident(percl_device *device, const percl_resident *resident,
                                       const percl_options *options, percl_job **job,
                                       percl_error *error);

/* init.c: checks `init` against the data and options, and gives the encoder to keep, or NULL. */
percl_status percl_job_adopt_init(percl_job *job, percl_encoder **encoder, percl_error *error);
percl_status percl_job_check_init(const percl_job *job, percl_error *error);
percl_status percl_job_write_start(percl_job *job, size_t model, percl_error *error);

/* prepare.c: makes the plan, and an engine that holds the first weights. */
percl_status percl_job_prepare(percl_job *job, percl_error *error);

/* loop.c */
percl_status percl_job_train(percl_job *job, percl_error *error);

/* epoch.c: measures the epoch that just ended, and stops the models that are done. It takes the
 * status so far, because a rank that failed must still join the others' exchange. */
percl_status percl_job_end_epoch(percl_job *job, percl_status status, percl_error *error);
/* The first epoch after `epoch` that is measured. */
uint64_t percl_job_next_measured(const percl_job *job, uint64_t epoch);
uint64_t percl_job_next_point(const percl_job *job, uint64_t epoch);

/* collect.c: reads this rank's candidates from the engine, and scores them if asked. */
percl_status percl_job_collect(percl_job *job, bool score, percl_error *error);

/* results.c */
percl_status percl_job_rank(percl_job *job, percl_error *error);

#endif
