/* The inside of a training job. job.c takes it through its stages: prepare, train, collect the
 * results, and score them. Each stage has a file, and fills in its part of the struct.
 *
 * A job has one or more candidates. Each candidate trains an ensemble of `members` networks on each
 * part of the rows: one part for the model that is kept, and one for each fold. An engine calls all
 * these networks its models, and orders them by candidate, then by part, then by member. */
#ifndef PERCL_TRAIN_JOB_H
#define PERCL_TRAIN_JOB_H

#include "backend/engines/tuning.h"
#include "data/table/dataset.h"
#include "train/encoded_rows.h"

#include <percl/train.h>

/* Checksums of all that decides a job's result. A run resumes, and ranks train together, only where
 * they are equal. */
typedef struct {
    uint64_t data, init, settings;
    uint64_t test; /* of test rows that may rank a sweep's candidates; no checkpoint holds it */
} percl_fingerprint;

/* How one model's training has gone so far. The watched loss is the validation loss if there is
 * one, and otherwise the training loss. */
typedef struct {
    uint64_t epochs, best_epoch, diverged_epoch;
    uint64_t stale_epochs; /* since the watched loss last fell */
    uint64_t updates;      /* perceptrons only, as is `converged` */
    bool converged, stopped;
    double loss, validation_loss, validation_accuracy; /* of the last measured epoch */
    double best_loss;                                  /* the lowest watched one */
} percl_record;

enum { PERCL_CURVE_LOSS, PERCL_CURVE_VALIDATION_LOSS, PERCL_CURVE_ACCURACY, PERCL_CURVES };

/* What training has done so far. With the engine's state, it is all that a checkpoint restores. */
typedef struct {
    uint64_t step;         /* the next one */
    percl_record *records; /* [models], as are the next two */
    percl_tally *tallies;  /* of the unfinished epoch */
    bool *active;          /* whether each model still trains */
    size_t points;         /* of each learning curve */
    uint64_t *epochs;      /* [points]: the epoch of each point */
    double *curves;        /* [candidates, PERCL_CURVES, points] */
} percl_history;

static inline double *percl_curve(const percl_history *history, size_t candidate, size_t curve) {
    return history->curves + (candidate * PERCL_CURVES + curve) * history->points;
}

/* The outputs that validation rows are scored with; leave_one_out.c says why they are kept. */
typedef struct {
    bool needed;     /* the rows are so few that choosing the epoch on them flatters their score */
    uint64_t epochs; /* that were recorded: all so far, or none */
    /* A candidate has a slot for each validation row of each member, member by member. There are
     * none unless they are needed and fit in memory. */
    size_t slots;
    float *z;               /* [candidates, slots, outputs] */
    double *others_loss;    /* [candidates, slots]: the other rows' loss in the epoch of that z */
    size_t *first_of_group; /* for each validation row, as a place among those rows */
    /* Working memory. The networks pass over their validation rows in turn, and share it. */
    percl_piece *pieces;
    float *epoch_z; /* [validation rows, outputs] */
    double
        *group_losses; /* for each of those rows, its group's if it is the group's first; else 0 */
} percl_leave_one_out;

typedef enum {
    PERCL_ON_TRAIN,
    PERCL_ON_VALIDATION,
    PERCL_ON_FOLDS,
    PERCL_ON_TEST,
    PERCL_ROW_KINDS
} percl_row_kind;
extern const char *const percl_row_kind_names[]; /* up to a NULL */

/* What became of one candidate. Ranks exchange it byte for byte, and then set its pointers anew. */
typedef struct {
    percl_result result;
    uint64_t steps;
    percl_metrics metrics[PERCL_ROW_KINDS], guesses[PERCL_ROW_KINDS];
    /* On the validation rows at their own best epoch. It has rows only if it ranks a sweep. */
    percl_metrics at_best_epoch;
    double cost; /* the measure that it is ranked by, negated if higher is better */
    char engine[16];
} percl_outcome;

struct percl_job {
    /* What the caller gave. All but the request are borrowed, and all but the device may be NULL.
     */
    percl_device *device;
    percl_training_request request;
    const percl_data *data, *test;
    void *device_features, *device_targets; /* OpenCL buffers in place of `data` */
    const percl_model *init;
    const percl_ranks *ranks; /* NULL for one process */
    percl_progress_fn progress;
    void (*trained)(void *context);
    percl_solver_fn solver;
    void *progress_context, *trained_context, *solver_context;
    bool has_run;

    /* Owns all that follows, but for the two data sets, the engine and the notices. */
    percl_arena arena;

    /* prepare.c makes each of these from those above it. */
    double deadline;                  /* by percl_now; infinite without a time limit */
    bool shortened;                   /* the time limit made the plan smaller */
    percl_fingerprint fingerprint;    /* only with a checkpoint or several ranks */
    percl_data counted, counted_test; /* `data` and `test` may come to point at these */
    percl_facts facts;                /* whose `init` may be a copy with more inputs */
    percl_training_setup setup;
    bool new_head; /* the targets need another last layer than `init` has */
    percl_encoded_rows rows, test_rows;
    percl_candidates candidates;
    size_t members, each; /* the models of an ensemble, and of a candidate over all the parts */
    size_t *owned;        /* the candidates that this rank trains; there may be none */
    size_t owned_count;
    percl_recipe *recipes; /* of their models */
    percl_plan plan, test_plan;
    percl_device *used_device; /* `device`, or the CPU device that it hands the job to */
    percl_error gpu_failure;   /* empty unless it did that because it had failed */
    percl_tuning tuning;
    percl_engine *engine; /* NULL if this rank has no models, and after the job has run */
    size_t positive;      /* as in percl_model_info */
    float threshold;      /* 0 unless it was given, or comes from the model that is continued */

    /* loop.c advances these. */
    percl_history history;
    percl_leave_one_out leave_one_out;
    percl_status checkpoint_status; /* the first failure to write one, which does not stop a run */
    percl_error checkpoint_error;

    /* results.c makes these, and score.c adds the measures. */
    percl_outcome *outcomes; /* [candidates] */
    double *by_target;       /* see percl_by_target */
    percl_outcome **ranked;  /* [info.results], the best first */
    float **weights;         /* for each candidate, [each, the padded network's parameters] */
    float *moments;          /* of a lone candidate, as in percl_model; or NULL */
    percl_names notices;
    percl_job_info info;
};

static inline const percl_part *percl_part_of(const percl_job *job, size_t model) {
    return &job->rows.parts[model % job->each / job->members];
}

static inline bool percl_writes_checkpoint(const percl_job *job) {
    return job->request.checkpoint && (!job->ranks || job->ranks->rank == 0);
}

/* job.c */

/* The caller must give the job `data`, or else facts and rows in OpenCL buffers. The host never
 * reads such rows, so they are not scored. */
percl_status percl_job_without_rows(percl_device *device, const percl_options *options,
                                    percl_job **job, percl_error *error);

/* Runs a job, takes its best model, and frees it. */
percl_status percl_train_job(percl_job *job, percl_model **model, percl_error *error);

/* prepare.c */

percl_status percl_prepare_job(percl_job *job, percl_error *error);
void percl_close_job_engine(percl_job *job);

typedef struct {
    uint64_t epochs, ensemble;
} percl_plan_size;

/* Shrinks a plan to a time in which its networks could make `affordable` epochs. The result is
 * never larger than the settings', and keeps what is `fixed`. */
percl_plan_size percl_fit_plan(const percl_settings *settings, const percl_setting_flags *fixed,
                               double affordable);

/* init.c */

/* Checks the model to start from against the options, and gives it inputs for what only the new
 * rows have. Decides `new_head`, and may raise the setup's outputs. `*encoder` becomes the one that
 * the job is to use in place of fitting its own, or NULL. */
percl_status percl_adopt_init(percl_job *job, const percl_encoder **encoder, percl_error *error);

/* Checks that model against the encoded rows and the candidates' networks. */
percl_status percl_check_init(const percl_job *job, percl_error *error);

/* Gives the engine's models their first weights. `init` may be NULL. */
percl_status percl_write_first_state(percl_engine *engine, const percl_model *init, bool new_head,
                                     const percl_settings *settings, percl_error *error);

/* loop.c */

percl_status percl_history_create(percl_job *job, percl_error *error);

/* Trains from the history's step until the end, or until PERCL_ERROR_INTERRUPTED. */
percl_status percl_run_loop(percl_job *job, percl_error *error);

/* leave_one_out.c */

percl_status percl_leave_one_out_create(percl_job *job, percl_error *error);

/* Records the epoch that just ended. */
percl_status percl_leave_one_out_record(percl_job *job, uint64_t epoch, percl_error *error);

/* The outputs to score a member's validation rows with. Those of the later members follow them.
 * NULL if nothing was recorded. */
const float *percl_leave_one_out_z(const percl_job *job, size_t candidate, size_t member);

/* results.c */

/* Takes the final weights from the engine, and leaves them there too. After this the job has its
 * models, unscored, whatever else fails. */
percl_status percl_collect_results(percl_job *job, percl_error *error);

/* Where a candidate has the measures of each target on one kind of rows, as
 * percl_meter_read_targets writes them. NULL unless the task is regression. */
double *percl_by_target(const percl_job *job, size_t candidate, size_t kind);

/* Fetches the other ranks' outcomes, and sorts all. If every candidate diverged that is an error,
 * but they are still sorted. */
percl_status percl_rank_results(percl_job *job, percl_error *error);

/* Writes the final weights of one of a candidate's models in the layout of `network`, which may
 * lack the padding. */
void percl_copy_final_weights(const percl_job *job, size_t candidate, size_t model,
                              const percl_network *network, float *values);

/* Makes a model of some of a candidate's networks, which all trained on one part of the rows. */
percl_status percl_model_of_members(const percl_job *job, size_t candidate, percl_range members,
                                    percl_model **model, percl_error *error);

/* score.c */

/* Measures the candidates that this rank owns, and chooses their thresholds. This uses up the
 * engine. */
percl_status percl_score_job(percl_job *job, percl_error *error);

/* notices.c */

/* Says which columns lose digits that matter. This is known before training. */
percl_status percl_note_merged_values(percl_job *job, percl_error *error);
/* Says what else a user should know before trusting the scores. */
percl_status percl_note_doubts(percl_job *job, percl_error *error);

/* ranks.c */

/* A rank that has failed must still take part in an exchange, so these two pass on an earlier
 * `status`. */
percl_status percl_ranks_sum(const percl_ranks *ranks, float *values, size_t count,
                             percl_status status, percl_error *error);
percl_status percl_ranks_broadcast(const percl_ranks *ranks, void *bytes, size_t size, size_t root,
                                   percl_status status, percl_error *error);

/* Ranks split each batch of a lone candidate. In a sweep, each candidate belongs to one rank. */
size_t percl_owning_rank(const percl_ranks *ranks, size_t candidate);

/* Refuses what several ranks cannot do. */
percl_status percl_ranks_check(const percl_job *job, percl_error *error);

/* Every rank calls this, to check that all have prepared the same job and are at the same step. */
percl_status percl_ranks_compare(const percl_job *job, percl_error *error);

#endif
