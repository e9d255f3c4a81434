/* Permutation importance: how much worse a measure gets when one column is shuffled among the rows.
 * Each row takes the column from its partner in a random order of the rows, and each repeat has
 * another order. A "trial" below is one column in one repeat, and they are numbered by repeat. */
#include "base/os/cores.h"
#include "base/os/threads.h"
#include "base/random.h"
#include "serve/predict/mixing.h"
#include "train/measure/evaluation.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

/* Each task takes its rows through the first layers anew. So a thread has just one, unless that
 * task's meters and donors would hold more values than this. */
enum { TASK_VALUES = 1 << 22 };

typedef struct {
    const percl_evaluation *whole;
    percl_evaluation *sample; /* some of its rows, in the same pieces */
    percl_measure measure;
    size_t repeats;
    size_t *columns, column_count; /* those that a network takes */
    size_t task_trials;
    size_t width;         /* a piece's encoded rows start at this times its first row */
    float *inputs;        /* the sample's */
    percl_mixer **mixers; /* for each piece */
    double *costs;        /* [repeats, column_count] */
    atomic_size_t done;   /* mixed rows */
} explanation;

static percl_measure main_measure(const percl_model *model) {
    if (model->info.task == PERCL_TASK_REGRESSION) {
        return model->info.quantiles   ? PERCL_BY_PINBALL_LOSS
               : model->info.power > 0 ? PERCL_BY_DEVIANCE
                                       : PERCL_BY_RMSE;
    }
    return model->members->network->architecture.output == PERCL_STEP ? PERCL_BY_ACCURACY
                                                                      : PERCL_BY_LOG_LOSS;
}

/* Encodes the listed rows of the data, each as the piece at its place does. */
static percl_status encode(const explanation *self, const size_t *list, float *inputs,
                           percl_error *error) {
    for (size_t p = 0; p < self->sample->piece_count; p++) {
        const percl_piece *piece = &self->sample->pieces[p];
        PERCL_TRY(percl_encode_features(piece->encoder, piece->known->data,
                                        (percl_rows){list, piece->rows.first, piece->rows.count},
                                        inputs + piece->rows.first * self->width, error));
    }
    return PERCL_OK;
}

static percl_status draw_sample(percl_arena *arena, size_t rows, explanation *self,
                                percl_error *error) {
    const percl_evaluation *all = self->whole;
    size_t *list = NULL;
    PERCL_TRY_ALLOCATE(arena, list, rows, error);
    PERCL_TRY_ALLOCATE(arena, self->mixers, all->piece_count, error);
    PERCL_TRY(percl_evaluation_begin(arena, all->known.data, all->piece_count, rows, &self->sample,
                                     error));
    for (size_t p = 0, drawn = 0; p < all->piece_count; p++) {
        const percl_piece *piece = &all->pieces[p];
        const size_t first = drawn, end = piece->rows.first + piece->rows.count;
        for (; drawn < rows && percl_sampled_row(drawn, rows, all->info.rows) < end; drawn++) {
            list[drawn] = all->known.list[percl_sampled_row(drawn, rows, all->info.rows)];
        }
        PERCL_TRY(percl_evaluation_add(self->sample, piece->predictor,
                                       (percl_rows){list, first, drawn - first}, NULL, 0, NULL,
                                       error));
        PERCL_TRY(percl_mixer_create(arena, &piece->predictor, &self->mixers[p], error));
        self->width = percl_max(self->width, piece->encoder->inputs);
    }
    PERCL_TRY_ALLOCATE(arena, self->inputs, percl_times(rows, self->width), error);
    return encode(self, list, self->inputs, error);
}

/* Some trials, with a walk for those of each repeat, and a meter for each. */
typedef struct {
    explanation *self;
    bool reports; /* the progress, which only the caller's thread may do */
    size_t count, walk_count;
    percl_walk *walks; /* whose donors are laid out as the sample's own rows are */
    percl_meter **meters;
    const percl_piece *piece; /* that is being predicted */
} trials;

static percl_status count_progress(const trials *some, percl_error *error) {
    explanation *self = some->self;
    const size_t done = atomic_fetch_add(&self->done, some->count);
    const size_t all = (self->repeats * self->column_count + 1) * self->sample->info.rows;
    const double fraction = fmin((double)done / (double)all, 1);
    return some->reports && self->whole->progress(fraction, self->whole->progress_context)
               ? PERCL_FAIL(error, PERCL_ERROR_INTERRUPTED, "explaining was interrupted")
               : PERCL_OK;
}

static percl_status add_row(void *context, size_t walk, size_t step, size_t row,
                            percl_prediction *prediction, percl_error *error) {
    const trials *some = context;
    /* Only the first and the last walk may lack some of the columns. */
    const size_t before = walk ? some->walks->steps + (walk - 1) * some->self->column_count : 0;
    if (before + step == 0 && some->self->whole->progress) {
        PERCL_TRY(count_progress(some, error));
    }
    return percl_meter_add(some->meters[before + step], some->piece, row, prediction, error);
}

/* `walks` is room for the trials' walks, as they apply to one piece. */
static percl_status mix_pieces(trials *some, percl_walk *walks, percl_error *error) {
    const explanation *self = some->self;
    for (size_t p = 0; p < self->sample->piece_count; p++) {
        some->piece = &self->sample->pieces[p];
        const size_t start = some->piece->rows.first * self->width;
        for (size_t w = 0; w < some->walk_count; w++) {
            walks[w] = some->walks[w];
            walks[w].donors += start;
        }
        PERCL_TRY(percl_mix(self->mixers[p], self->inputs + start, some->piece->rows.count, walks,
                            some->walk_count, add_row, some, error));
    }
    return PERCL_OK;
}

/* Writes each trial's measure, negated if higher is better. */
static percl_status find_costs(trials some, double *costs, percl_error *error) {
    const explanation *self = some.self;
    const percl_model *model = self->sample->pieces->predictor.model;
    const bool ranks = self->measure == PERCL_BY_AUC || self->measure == PERCL_BY_AVERAGE_PRECISION;
    PERCL_SCRATCH(scratch);
    percl_walk *walks = NULL;
    PERCL_TRY_ALLOCATE(&scratch, walks, some.walk_count, error);
    PERCL_TRY_ALLOCATE(&scratch, some.meters, some.count, error);
    for (size_t i = 0; i < some.count; i++) {
        PERCL_TRY(percl_meter_create(&scratch, model->members->network, model->encoder,
                                     model->info.positive, self->sample->info.rows,
                                     ranks ? PERCL_RANK_ALWAYS : PERCL_RANK_NEVER, &some.meters[i],
                                     error));
    }
    for (bool again = true; again;) {
        PERCL_TRY(mix_pieces(&some, walks, error));
        again = false;
        for (size_t i = 0; i < some.count; i++) {
            again |= percl_meter_end_pass(some.meters[i]);
        }
    }
    for (size_t i = 0; i < some.count; i++) {
        percl_metrics metrics;
        PERCL_TRY(percl_meter_read(some.meters[i], &metrics, NULL, error));
        costs[i] = percl_cost(&metrics, self->measure);
    }
    return PERCL_OK;
}

static percl_status shuffle_rows(percl_arena *arena, const explanation *self, size_t repeat,
                                 const float **donors, percl_error *error) {
    const size_t rows = self->sample->info.rows;
    size_t *list = NULL;
    float *inputs = NULL;
    PERCL_TRY_ALLOCATE(arena, list, rows, error);
    PERCL_TRY_ALLOCATE(arena, inputs, percl_times(rows, self->width), error);
    const uint32_t key = percl_random_key(0, PERCL_STREAM_SHUFFLE, repeat);
    for (size_t i = 0; i < rows; i++) {
        list[i] = self->sample->known.list[percl_random_permute(key, (uint32_t)i, (uint32_t)rows)];
    }
    *donors = inputs;
    return encode(self, list, inputs, error);
}

static percl_status run_task(void *context, size_t task, bool own_thread, percl_error *error) {
    explanation *self = context;
    const size_t columns = self->column_count, first = task * self->task_trials;
    const size_t end = percl_min(first + self->task_trials, self->repeats * columns);
    trials some = {self, own_thread, .count = end - first};
    PERCL_SCRATCH(scratch);
    PERCL_TRY_ALLOCATE(&scratch, some.walks, some.count / columns + 2, error);
    for (size_t trial = first; trial < end; trial += some.walks[some.walk_count++].steps) {
        percl_walk *walk = &some.walks[some.walk_count];
        walk->columns = self->columns + trial % columns;
        walk->steps = percl_min(end - trial, columns - trial % columns);
        PERCL_TRY(shuffle_rows(&scratch, self, trial / columns, &walk->donors, error));
    }
    return find_costs(some, self->costs + first, error);
}

/* Fills in `costs`, and gives the cost of the rows as they are. */
static percl_status shuffle_columns(percl_arena *arena, explanation *self, double *unshuffled,
                                    percl_error *error) {
    const percl_model *model = self->sample->pieces->predictor.model;
    PERCL_TRY_ALLOCATE(arena, self->columns, model->info.columns, error);
    self->column_count = percl_list_encoded_columns(model, self->columns);
    const size_t count = percl_times(self->repeats, self->column_count);
    PERCL_TRY_ALLOCATE(arena, self->costs, count, error);
    /* Rows that are their own donors take the same arithmetic as shuffled ones. */
    percl_walk same = {self->inputs, .columns = self->columns, .steps = 1};
    PERCL_TRY(find_costs((trials){self, false, 1, 1, .walks = &same}, unshuffled, error));
    if (isnan(*unshuffled)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "these rows do not define %s; give rows of every class, or rank by "
                          "another measure",
                          percl_measure_names[self->measure]);
    }
    const size_t threads = percl_min(percl_mixer_threads(*self->mixers), percl_usable_cores());
    const size_t values = self->sample->info.rows *
                          (model->members->network->outputs + self->width / self->column_count);
    const size_t each =
        percl_divide_up(percl_divide_up(count, threads), percl_divide_up(TASK_VALUES, values));
    const size_t tasks = percl_max(percl_times(threads, each), 1);
    self->task_trials = percl_max(percl_divide_up(count, tasks), 1);
    return percl_run_tasks(percl_divide_up(count, self->task_trials), threads, run_task, self,
                           error);
}

static int by_falling_mean(const void *left, const void *right) {
    const percl_importance *a = left, *b = right;
    return a->mean != b->mean ? (a->mean < b->mean) - (a->mean > b->mean)
                              : strcmp(a->column, b->column);
}

static percl_status rank_columns(const explanation *self, double unshuffled,
                                 percl_evaluation *evaluation, percl_error *error) {
    const percl_model *model = evaluation->pieces->predictor.model;
    const size_t count = self->column_count, repeats = self->repeats;
    percl_importance *found = NULL;
    PERCL_TRY_ALLOCATE(&evaluation->arena, found, count, error);
    for (size_t i = 0; i < count; i++) {
        double mean = 0, squares = 0; /* by Welford's update */
        for (size_t repeat = 0; repeat < repeats; repeat++) {
            const double loss = self->costs[repeat * count + i] - unshuffled,
                         deviation = loss - mean;
            mean += deviation / (double)(repeat + 1);
            squares += deviation * (loss - mean);
        }
        found[i] =
            (percl_importance){sizeof *found, percl_input_name(model, self->columns[i]), mean,
                               repeats > 1 ? sqrt(squares / (double)(repeats - 1)) : NAN};
    }
    qsort(found, count, sizeof *found, by_falling_mean);
    evaluation->importances = found;
    evaluation->importance_count = count;
    return PERCL_OK;
}

void percl_evaluation_on_progress(percl_evaluation *evaluation, percl_explain_fn progress,
                                  void *context) {
    if (evaluation) {
        evaluation->progress = progress;
        evaluation->progress_context = context;
    }
}

percl_status percl_evaluation_explain(percl_evaluation *evaluation, const char *measure,
                                      size_t repeats, size_t most_rows, percl_error *error) {
    if (!evaluation || repeats == 0 || most_rows < 2) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "explaining needs an evaluation, a repeat and two rows, or more");
    }
    if (evaluation->info.rows < 2) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "one row cannot be shuffled; give more rows that have a target");
    }
    const percl_model *model = evaluation->pieces->predictor.model;
    PERCL_TRY(percl_check_mixing(model, evaluation->known.data, error));
    const int chosen =
        measure ? percl_name_index(percl_measure_names, measure) : (int)main_measure(model);
    if (chosen < 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "there is no measure \"%s\"; give a word of the option rank-by", measure);
    }
    PERCL_TRY(percl_check_measure((percl_measure)chosen, model->info.task == PERCL_TASK_REGRESSION,
                                  model->members->network->architecture.loss, error));
    explanation self = {evaluation, .measure = (percl_measure)chosen, .repeats = repeats};
    atomic_init(&self.done, 0);
    PERCL_SCRATCH(scratch);
    double unshuffled = 0;
    PERCL_TRY(draw_sample(&scratch, percl_min(most_rows, evaluation->info.rows), &self, error));
    PERCL_TRY(shuffle_columns(&scratch, &self, &unshuffled, error));
    PERCL_TRY(rank_columns(&self, unshuffled, evaluation, error));
    evaluation->info.explained_by = percl_measure_names[chosen];
    evaluation->info.explained_rows = self.sample->info.rows;
    return PERCL_OK;
}

const percl_importance *percl_evaluation_importance(const percl_evaluation *evaluation,
                                                    size_t rank) {
    return evaluation && rank < evaluation->importance_count ? &evaluation->importances[rank]
                                                             : NULL;
}
