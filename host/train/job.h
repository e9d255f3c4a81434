/* The inside of a training job. job.c takes it through its stages: prepare, train, collect the
 * results, and score them. Each stage has a file, and fills in its part of the struct.
 *
 * A job has one or more candidates. Each candidate trains an ensemble of `members` networks on each
 * part of the rows: one part for the model that is kept, and one for each fold. A job that blends
 * also trains such ensembles of variations of its recipe. Each of all these networks is a learner.
 *
 * Learners train in rounds. Those of one round take the same inputs and make the same epochs, so
 * they share an engine, which calls them its models. A job that does not blend has one round. */
#ifndef PERCL_TRAIN_JOB_H
#define PERCL_TRAIN_JOB_H

#include "backend/engines/tuning.h"
#include "data/table/dataset.h"
#include "train/encoded_rows.h"
#include "train/variations.h"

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

/* The first learners are those of the unchanged recipe, ordered by candidate, then by part, then by
 * member. */
typedef struct {
    size_t candidate, part, variation;
    size_t member; /* its place in its ensemble, which decides its seed and its bag */
    size_t round;  /* that trains it, counted from 1; or 0 while it waits */
    bool lost;     /* its variation was given up, and so it has no arrays */
    /* The one that trains. Folds may differ in their inputs and table entries, but an engine needs
     * them alike, so this has the most that any part needs. */
    const percl_network *network;
    percl_view view;

    /* These are set when its round ends. The job frees the arrays. */
    percl_record record;
    float *weights;
    float *moments; /* as in percl_member, for a lone candidate's kept model; or NULL */
    float *z;       /* [its validation rows, outputs], with the trend; NULL if nothing needs them */
    double weight;  /* in its part's model, which leaves out those of weight 0 */
} percl_learner;

/* What belongs to the current round. Each array has a place for each of the engine's models. */
typedef struct {
    size_t number;
    size_t *learners;
    percl_recipe *recipes;
    percl_range *validation; /* rows of the plan's matrix */
    percl_known_rows known;  /* those of the matrix, with its targets, which lack the trend */
    percl_plan plan;
    size_t *shares; /* [ranks + 1]: rank r trains the models from shares[r] to shares[r + 1] */
    percl_arena arena;
} percl_round;

enum { PERCL_CURVE_LOSS, PERCL_CURVE_VALIDATION_LOSS, PERCL_CURVE_ACCURACY, PERCL_CURVES };

/* What the round has done so far, and the learning curves, which follow the first round. */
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
    /* Each of the round's models has a slot for each of its validation rows, unless it is a
     * fold's. There are none unless they are needed and fit in memory. */
    size_t slots;
    size_t *first_slots;    /* [models + 1] */
    float *z;               /* [slots, outputs] */
    double *others_loss;    /* [slots]: the other rows' loss in the epoch of that z */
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

    /* Owns all that follows, but for the two data sets, the learners, the round, the engine and the
     * notices. */
    percl_arena arena;

    /* prepare.c makes each of these from those above it. */
    double deadline; /* by percl_now; infinite without a time limit */
    bool resumed;
    bool shortened;                   /* the time limit made the plan smaller */
    percl_fingerprint fingerprint;    /* only with a checkpoint or several ranks */
    percl_data counted, counted_test; /* `data` and `test` may come to point at these */
    percl_facts facts;                /* whose `init` may be a copy with more inputs */
    percl_training_setup setup;
    bool new_head; /* the targets need another last layer than `init` has */
    percl_encoded_rows rows, test_rows;
    percl_candidates candidates;
    size_t members, each; /* the learners of an ensemble, and of a candidate over all the parts */
    percl_variation *variations; /* the first changes nothing */
    size_t variation_count;
    percl_learner *learners;
    size_t learner_count;
    percl_round round;
    percl_plan test_plan;
    percl_device *used_device; /* `device`, or the CPU device that it hands the job to */
    percl_error gpu_failure;   /* empty unless it did that because it had failed */
    size_t compute_units;      /* rank 0's, times the ranks */
    percl_tuning tuning;
    percl_engine *engine; /* the round's; NULL after the job has run */
    size_t positive;      /* as in percl_model_info */
    float threshold;      /* 0 unless it was given, or comes from the model that is continued */

    /* loop.c advances these. */
    percl_history history;
    percl_leave_one_out leave_one_out;
    percl_status checkpoint_status; /* the first failure to write one, which does not stop a run */
    percl_error checkpoint_error;
    bool cut_off;        /* the deadline came before the round's last epoch */
    bool flattered;      /* a round needed leave-one-out outputs, and could not have them */
    bool leaves_one_out; /* or it had them */
    bool finished;       /* nothing is left to train */
    double work_done;    /* by this process, in the units of percl_epoch_work */

    /* results.c makes these, and score.c adds the measures. */
    percl_outcome *outcomes; /* [candidates] */
    double *by_target;       /* see percl_by_target */
    percl_outcome **ranked;  /* [info.results], the best first */
    percl_names notices;
    percl_job_info info;
};

/* The learner that is one of the engine's models. */
static inline percl_learner *percl_learner_at(const percl_job *job, size_t model) {
    return &job->learners[job->round.learners[model]];
}

/* As rows of the job's matrix. */
static inline percl_range percl_validation_rows(const percl_job *job,
                                                const percl_learner *learner) {
    return percl_validation_of(&job->rows.parts[learner->part], learner->member);
}

static inline size_t percl_rank_of(const percl_job *job) {
    return job->ranks ? job->ranks->rank : 0;
}

static inline size_t percl_rank_count(const percl_job *job) {
    return job->ranks ? job->ranks->count : 1;
}

/* Whether this rank trains and measures a model. A lone one belongs to rank 0, though all the ranks
 * share its batches. */
static inline bool percl_owns_model(const percl_job *job, size_t model) {
    const size_t *share = job->round.shares + percl_rank_of(job);
    return share[0] <= model && model < share[1];
}

static inline bool percl_writes_checkpoint(const percl_job *job) {
    return job->request.checkpoint && percl_rank_of(job) == 0;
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

/* Prepares the job afresh, after a change to its settings. It must not have resumed. */
percl_status percl_prepare_again(percl_job *job, percl_error *error);

/* learners.c */

/* Adds a learner that waits for its round. Only the first four of its fields need be set. */
percl_status percl_add_learner(percl_job *job, percl_learner learner, percl_error *error);
percl_status percl_add_variation(percl_job *job, percl_variation variation, percl_error *error);

/* Adds the first variation, and its learners. */
percl_status percl_list_learners(percl_job *job, percl_error *error);

/* The network of a learner that is given an encoder's rows, without any padding. */
percl_member_design percl_design_of(const percl_job *job, const percl_learner *learner,
                                    const percl_encoder *encoder);

/* Its recipe, with rows of the job's matrix. */
percl_recipe percl_recipe_of(const percl_job *job, const percl_learner *learner);
uint64_t percl_epochs_of(const percl_job *job, const percl_learner *learner);

/* The member of the model to start from that the learner continues, or NULL. */
const percl_member *percl_origin_of(const percl_job *job, const percl_learner *learner);

/* Whether it takes the rows of the job's own matrix. */
bool percl_takes_main_view(const percl_job *job, const percl_learner *learner);

/* About what one epoch of a network costs for each row, in multiply-adds of its forward pass. */
double percl_epoch_work(const percl_network *network);

/* The work of all the learners that a variation would have, in the units of percl_epoch_work. */
percl_status percl_variation_work(const percl_job *job, const percl_variation *variation,
                                  double *work, percl_error *error);

/* Whether the round keeps this part of its models' state. */
bool percl_uses_state(const percl_job *job, percl_state_part part);

/* A learner's arrays follow each other in one block, which has this many values. */
size_t percl_result_count(const percl_job *job, const percl_learner *learner);
percl_status percl_allocate_results(const percl_job *job, percl_learner *learner,
                                    percl_error *error);
void percl_free_results(percl_learner *learner);

/* rounds.c */

/* Puts the first learner that waits, and all that can train beside it, into a new round. */
void percl_gather_round(percl_job *job);

/* Makes the plan and the history of the round. */
percl_status percl_plan_round(percl_job *job, percl_error *error);
percl_status percl_open_round_engine(percl_job *job, percl_error *error);
void percl_close_job_engine(percl_job *job);

/* Gives each of the round's learners its results. */
percl_status percl_end_round(percl_job *job, percl_error *error);

/* race.c */

/* Once all the learners so far have trained, adds those that should train next. `affordable` is
 * the work that there is time for. */
percl_status percl_add_challengers(percl_job *job, double affordable, percl_error *error);

/* The work that variations are expected to take, beyond that of the learners so far. */
double percl_foreseen_work(const percl_job *job);

/* blend.c */

/* Weighs the variations whose first `members` have trained on a part, by those members' validation
 * rows less some that are left out. `weights` has a place for each variation. */
percl_status percl_weigh_variations(const percl_job *job, size_t part, size_t members,
                                    percl_range left_out, double *weights, percl_error *error);

/* Gives every learner its weight. */
percl_status percl_weigh_learners(percl_job *job, percl_error *error);

/* The weights that the kept model's variations would have got without some of the validation rows,
 * which these can therefore score honestly. `weights` has a place for each variation. */
percl_status percl_weigh_without(const percl_job *job, percl_range rows, double *weights,
                                 percl_error *error);

/* time_limit.c */

/* Shrinks the settings, if the first round would not end in time. Every rank calls this, and must
 * then prepare the job again. */
percl_status percl_fit_time_limit(percl_job *job, percl_error *error);

/* How much more of such work would leave time to score the job. It is rank 0's estimate, and
 * infinite without a time limit. With one, this also sets `compute_units`. */
percl_status percl_affordable_work(percl_job *job, double *work, percl_error *error);

typedef struct {
    uint64_t epochs, ensemble;
} percl_plan_size;

/* Shrinks a plan to a time in which its networks could make `affordable` epochs. The result is
 * never larger than the settings', and keeps what is `fixed`. */
percl_plan_size percl_fit_plan(const percl_settings *settings, const percl_setting_flags *fixed,
                               double affordable);

/* init.c */

/* Checks the model to start from against the options, and gives it inputs for what only the new
 * rows have. Decides `new_head`, and may raise the setup's outputs. `kept` gets the encoder and the
 * trend that the job is to use in place of fitting its own, if there are such. */
percl_status percl_adopt_init(percl_job *job, percl_part *kept, percl_error *error);

/* Checks that model against the encoded rows and the candidates' networks. */
percl_status percl_check_init(const percl_job *job, percl_error *error);

/* Gives the round's models their first weights. */
percl_status percl_write_first_state(const percl_job *job, percl_error *error);

/* loop.c */

percl_status percl_curves_create(percl_job *job, percl_error *error);

/* The share of its work that the job has done, as far as that can be foreseen. */
double percl_fraction_done(const percl_job *job);

/* Trains from the history's step until the last round ends, or until PERCL_ERROR_INTERRUPTED. After
 * either, the learners that have trained have their results. */
percl_status percl_run_loop(percl_job *job, percl_error *error);

/* solver.c */

/* Takes the place of percl_run_loop in a job that has a caller's solver. */
percl_status percl_run_solver(percl_job *job, percl_error *error);

/* leave_one_out.c */

percl_status percl_leave_one_out_create(percl_job *job, percl_error *error);

/* Records the epoch that just ended. */
percl_status percl_leave_one_out_record(percl_job *job, uint64_t epoch, percl_error *error);

/* The outputs to score a model's validation rows with, or NULL if none were recorded. */
const float *percl_leave_one_out_z(const percl_job *job, size_t model);

/* results.c */

/* After this the job has its models, unscored, whatever else fails. */
percl_status percl_collect_results(percl_job *job, percl_error *error);

/* Where a candidate has the measures of each target on one kind of rows, as
 * percl_meter_read_targets writes them. NULL unless the task is regression. */
double *percl_by_target(const percl_job *job, size_t candidate, size_t kind);

/* Fetches the other ranks' outcomes, and sorts all. If every candidate diverged that is an error,
 * but they are still sorted. */
percl_status percl_rank_results(percl_job *job, percl_error *error);

/* Writes a learner's final weights in the layout of `network`, which may lack the padding. */
void percl_copy_final_weights(const percl_learner *learner, const percl_network *network,
                              float *values);

/* Makes the model that a candidate trained on one part of the rows, of those learners whose
 * `member` is among the given ones. */
percl_status percl_model_of_members(const percl_job *job, size_t candidate, size_t part,
                                    percl_range members, percl_model **model, percl_error *error);

/* score.c */

/* Measures the candidates that are this rank's to score, and chooses their thresholds. This uses up
 * the engine. */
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

/* Each rank scores some of the candidates. */
static inline size_t percl_scoring_rank(const percl_job *job, size_t candidate) {
    return candidate % percl_rank_count(job);
}

/* Gives each rank a run of the round's models, with about the same work in each. */
void percl_deal_models(const percl_job *job);

/* Gives every rank what the owners know of their models: their records and tallies, and with
 * `state` also all else that a checkpoint holds. All fail if one has failed already. */
percl_status percl_share_models(percl_job *job, bool state, percl_status status,
                                percl_error *error);

/* Refuses what several ranks cannot do. */
percl_status percl_ranks_check(const percl_job *job, percl_error *error);

/* Every rank calls this, to check that all have prepared the same job and are at the same step. */
percl_status percl_ranks_compare(const percl_job *job, percl_error *error);

#endif
