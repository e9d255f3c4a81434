/* Permutation importance: how much worse a measure gets when one column is shuffled among the rows.
 * Each row takes the column from its partner in a random order of the rows. The work is cut into
 * tasks, each of which has one such order and some of the columns. */
#include "base/os/threads.h"
#include "base/random.h"
#include "serve/predict/mixing.h"
#include "train/measure/evaluation.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

/* A task embeds its rows anew, which costs about as much as a fifth of all the columns do. So there
 * are few tasks for each order, as long as their meters keep no more than METERED_VALUES. */
enum { LEAST_TASKS = 10, METERED_VALUES = 1 << 22 };

typedef struct {
    const percl_evaluation *whole;
    percl_evaluation *sample; /* some of its rows, in the same pieces */
    percl_measure measure;
    size_t repeats;
    size_t *columns, column_count; /* those that a network takes */
    size_t task_columns, tasks_each;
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

/* Some columns, and a meter for each. */
typedef struct {
    explanation *self;
    percl_walk walk;
    percl_meter **meters;
    const percl_piece *piece; /* that is being predicted */
    bool reports;             /* the caller's progress */
} trial;

static percl_status add_row(void *context, size_t walk, size_t step, size_t row,
                            percl_prediction *prediction, percl_error *error) {
    (void)walk;
    enum { ROWS_APART = 16 };
    const trial *some = context;
    explanation *self = some->self;
    if (step == 0 && row % ROWS_APART == 0 && self->whole->progress) {
        const size_t rows = percl_min(ROWS_APART, some->piece->rows.count - row);
        const size_t done = atomic_fetch_add(&self->done, rows * some->walk.steps);
        const size_t all = (self->repeats * self->column_count + 1) * self->sample->info.rows;
        if (some->reports && self->whole->progress(fmin((double)done / (double)all, 1),
                                                   self->whole->progress_context)) {
            return PERCL_FAIL(error, PERCL_ERROR_INTERRUPTED, "explaining was interrupted");
        }
    }
    return percl_meter_add(some->meters[step], some->piece, row, prediction, error);
}

/* Writes the measure, negated if higher is better, as each of the columns in turn comes from the
 * `donors`, which are laid out as the sample's own rows are. */
static percl_status find_costs(trial some, const float *donors, double *costs, percl_error *error) {
    const explanation *self = some.self;
    const percl_evaluation *sample = self->sample;
    const percl_model *model = sample->pieces->predictor.model;
    const bool ranks = self->measure == PERCL_BY_AUC || self->measure == PERCL_BY_AVERAGE_PRECISION;
    PERCL_SCRATCH(scratch);
    PERCL_TRY_ALLOCATE(&scratch, some.meters, some.walk.steps, error);
    for (size_t i = 0; i < some.walk.steps; i++) {
        PERCL_TRY(percl_meter_create(&scratch, model->members->network, model->encoder,
                                     model->info.positive, sample->info.rows,
                                     ranks ? PERCL_RANK_ALWAYS : PERCL_RANK_NEVER, &some.meters[i],
                                     error));
    }
    for (bool again = true; again;) {
        for (size_t p = 0; p < sample->piece_count; p++) {
            some.piece = &sample->pieces[p];
            const size_t start = some.piece->rows.first * self->width;
            some.walk.donors = donors + start;
            PERCL_TRY(percl_mix(self->mixers[p], self->inputs + start, some.piece->rows.count,
                                &some.walk, 1, add_row, &some, error));
        }
        again = false;
        for (size_t i = 0; i < some.walk.steps; i++) {
            again |= percl_meter_end_pass(some.meters[i]);
        }
    }
    for (size_t i = 0; i < some.walk.steps; i++) {
        percl_metrics metrics;
        PERCL_TRY(percl_meter_read(some.meters[i], &metrics, NULL, error));
        costs[i] = percl_cost(&metrics, self->measure);
    }
    return PERCL_OK;
}

static percl_status run_task(void *context, size_t task, bool own_thread, percl_error *error) {
    explanation *self = context;
    const size_t rows = self->sample->info.rows, repeat = task / self->tasks_each;
    const size_t first = task % self->tasks_each * self->task_columns;
    PERCL_SCRATCH(scratch);
    size_t *list = NULL;
    float *donors = NULL;
    PERCL_TRY_ALLOCATE(&scratch, list, rows, error);
    PERCL_TRY_ALLOCATE(&scratch, donors, percl_times(rows, self->width), error);
    const uint32_t key = percl_random_key(0, PERCL_STREAM_SHUFFLE, repeat);
    for (size_t i = 0; i < rows; i++) {
        list[i] = self->sample->known.list[percl_random_permute(key, (uint32_t)i, (uint32_t)rows)];
    }
    PERCL_TRY(encode(self, list, donors, error));
    const percl_walk walk = {.columns = self->columns + first,
                             .steps = percl_min(self->task_columns, self->column_count - first)};
    return find_costs((trial){self, walk, .reports = own_thread}, donors,
                      self->costs + repeat * self->column_count + first, error);
}

/* Fills in `costs`, and gives the cost of the rows as they are. */
static percl_status shuffle_columns(percl_arena *arena, explanation *self, double *unshuffled,
                                    percl_error *error) {
    const percl_model *model = self->sample->pieces->predictor.model;
    PERCL_TRY_ALLOCATE(arena, self->columns, model->info.columns, error);
    for (size_t column = 0; column < model->info.columns; column++) {
        self->columns[self->column_count] = column;
        self->column_count += percl_is_encoded(percl_input_column(model, column));
    }
    PERCL_TRY_ALLOCATE(arena, self->costs, percl_times(self->repeats, self->column_count), error);
    /* Rows that are their own donors take the same arithmetic as shuffled ones. */
    const trial same = {self, .walk = {.columns = self->columns, .steps = 1}};
    PERCL_TRY(find_costs(same, self->inputs, unshuffled, error));
    if (isnan(*unshuffled)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "these rows do not define %s; give rows of every class, or rank by "
                          "another measure",
                          percl_measure_names[self->measure]);
    }
    const size_t rows = self->sample->info.rows;
    const size_t most = percl_divide_up(METERED_VALUES, rows * model->members->network->outputs);
    const size_t even =
        percl_divide_up(self->column_count, percl_divide_up(LEAST_TASKS, self->repeats));
    self->task_columns = percl_min(even, most);
    self->tasks_each = percl_divide_up(self->column_count, self->task_columns);
    return percl_run_tasks(percl_times(self->repeats, self->tasks_each),
                           percl_mixer_threads(*self->mixers), run_task, self, error);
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
