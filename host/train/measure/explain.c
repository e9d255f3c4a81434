/* Permutation importance: how much worse a measure gets when one column is shuffled among the rows.
 * All the inputs that a column becomes move together, so rows are encoded once for each repeat. */
#include "base/random.h"
#include "data/encode/encoder.h"
#include "train/measure/evaluation.h"

#include <math.h>
#include <string.h>

/* Some of an evaluation's rows, as an evaluation of their own whose pieces have their inputs at
 * hand. A piece's inputs start at `width` times its first row. */
typedef struct {
    percl_evaluation *evaluation;
    percl_measure measure;
    size_t rows, width;
    size_t *list;             /* working memory for rows of the data set */
    float *inputs, *shuffled; /* the encoded rows, in their own order and in a random one */
} sample;

static percl_measure main_measure(const percl_model *model) {
    if (model->info.task == PERCL_TASK_REGRESSION) {
        return model->info.quantiles ? PERCL_BY_PINBALL_LOSS : PERCL_BY_RMSE;
    }
    return model->members->network->architecture.output == PERCL_STEP ? PERCL_BY_ACCURACY
                                                                      : PERCL_BY_LOG_LOSS;
}

static percl_status encode(const sample *self, float *inputs, percl_error *error) {
    for (size_t p = 0; p < self->evaluation->piece_count; p++) {
        const percl_piece *piece = &self->evaluation->pieces[p];
        PERCL_TRY(
            percl_encode_features(piece->encoder, piece->known->data,
                                  (percl_rows){self->list, piece->rows.first, piece->rows.count},
                                  inputs + piece->rows.first * self->width, error));
    }
    return PERCL_OK;
}

static percl_status draw_sample(percl_arena *arena, const percl_evaluation *all, sample *self,
                                percl_error *error) {
    for (size_t p = 0; p < all->piece_count; p++) {
        self->width = percl_max(self->width, all->pieces[p].encoder->inputs);
    }
    PERCL_TRY_ALLOCATE(arena, self->list, self->rows, error);
    PERCL_TRY_ALLOCATE(arena, self->inputs, percl_times(self->rows, self->width), error);
    PERCL_TRY_ALLOCATE(arena, self->shuffled, percl_times(self->rows, self->width), error);
    PERCL_TRY(percl_evaluation_begin(arena, all->known.data, all->piece_count, self->rows,
                                     &self->evaluation, error));
    for (size_t p = 0, drawn = 0; p < all->piece_count; p++) {
        const percl_piece *piece = &all->pieces[p];
        const size_t first = drawn, end = piece->rows.first + piece->rows.count;
        for (; drawn < self->rows && percl_sampled_row(drawn, self->rows, all->info.rows) < end;
             drawn++) {
            self->list[drawn] =
                all->known.list[percl_sampled_row(drawn, self->rows, all->info.rows)];
        }
        PERCL_TRY(percl_evaluation_add(self->evaluation, piece->predictor,
                                       (percl_rows){self->list, first, drawn - first}, NULL, 0,
                                       NULL, error));
        self->evaluation->pieces[p].inputs = self->inputs + first * self->width;
    }
    return encode(self, self->inputs, error);
}

static void exchange(float *a, float *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const float held = a[i];
        a[i] = b[i];
        b[i] = held;
    }
}

/* Exchanges a column's inputs with the shuffled ones. A second call undoes it. */
static void exchange_column(const sample *self, size_t column) {
    for (size_t p = 0; p < self->evaluation->piece_count; p++) {
        const percl_range rows = self->evaluation->pieces[p].rows;
        const percl_encoder *encoder = self->evaluation->pieces[p].encoder;
        const bool numeric = encoder->schema.columns[column].role != PERCL_ROLE_CATEGORY;
        for (size_t f = 0; f < percl_feature_count(encoder); f++) {
            const percl_feature *feature = &encoder->features[f];
            for (size_t i = 0; feature->column == column && i < rows.count; i++) {
                const size_t start = rows.first * self->width + i * encoder->inputs;
                float *own = self->inputs + start, *other = self->shuffled + start;
                exchange(own + feature->number, other + feature->number,
                         numeric || feature->looked_up);
                exchange(own + feature->first, other + feature->first, feature->width);
                exchange(own + feature->linear.place, other + feature->linear.place,
                         feature->linear.place > 0);
            }
        }
        /* The statistics of a pair of columns belong to neither, so they are looked up again. */
        for (size_t i = 0; !numeric && i < rows.count; i++) {
            percl_encode_statistics(encoder,
                                    self->inputs + rows.first * self->width + i * encoder->inputs);
        }
    }
}

/* The measure of the inputs as they stand, negated if higher is better. */
static percl_status find_cost(const sample *self, double *cost, percl_error *error) {
    const bool ranks = self->measure == PERCL_BY_AUC || self->measure == PERCL_BY_AVERAGE_PRECISION;
    percl_metrics metrics;
    PERCL_SCRATCH(scratch);
    PERCL_TRY(percl_evaluation_predict(&scratch, self->evaluation,
                                       ranks ? PERCL_RANK_ALWAYS : PERCL_RANK_NEVER, error));
    PERCL_TRY(percl_meter_read(self->evaluation->meter, &metrics, NULL, error));
    *cost = percl_cost(&metrics, self->measure);
    return PERCL_OK;
}

static bool is_used(const percl_column *column) {
    return percl_is_feature(column) || column->role == PERCL_ROLE_DATE;
}

/* `found` has a place for each column. `spread` gets the sum of squares, by Welford's update. */
static percl_status shuffle_columns(const sample *self, size_t repeats, percl_importance *found,
                                    percl_error *error) {
    const percl_schema *schema = &self->evaluation->pieces->encoder->schema;
    double unshuffled = 0;
    PERCL_TRY(find_cost(self, &unshuffled, error));
    if (isnan(unshuffled)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "these rows do not define %s; give rows of every class, or rank by "
                          "another measure",
                          percl_measure_names[self->measure]);
    }
    for (size_t repeat = 0; repeat < repeats; repeat++) {
        const uint32_t key = percl_random_key(0, PERCL_STREAM_SHUFFLE, repeat);
        for (size_t i = 0; i < self->rows; i++) {
            self->list[i] = self->evaluation->known
                                .list[percl_random_permute(key, (uint32_t)i, (uint32_t)self->rows)];
        }
        PERCL_TRY(encode(self, self->shuffled, error));
        for (size_t column = 0; column < schema->names.count; column++) {
            if (!is_used(&schema->columns[column])) {
                continue;
            }
            double cost = 0;
            exchange_column(self, column);
            PERCL_TRY(find_cost(self, &cost, error));
            exchange_column(self, column);
            const double loss = cost - unshuffled, deviation = loss - found[column].mean;
            found[column].mean += deviation / (double)(repeat + 1);
            found[column].spread += deviation * (loss - found[column].mean);
        }
    }
    return PERCL_OK;
}

static int by_falling_mean(const void *left, const void *right) {
    const percl_importance *a = left, *b = right;
    return a->mean != b->mean ? (a->mean < b->mean) - (a->mean > b->mean)
                              : strcmp(a->column, b->column);
}

/* Keeps the columns of `found` that the model uses, and gives them to the evaluation. */
static void rank_columns(percl_evaluation *evaluation, percl_importance *found, size_t repeats) {
    const percl_schema *schema = &evaluation->pieces->predictor.model->encoder->schema;
    size_t count = 0;
    for (size_t column = 0; column < schema->names.count; column++) {
        if (is_used(&schema->columns[column])) {
            found[count++] = (percl_importance){
                sizeof *found, schema->names.items[column], found[column].mean,
                repeats > 1 ? sqrt(found[column].spread / (double)(repeats - 1)) : NAN};
        }
    }
    qsort(found, count, sizeof *found, by_falling_mean);
    evaluation->importances = found;
    evaluation->importance_count = count;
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
    if (evaluation->known.data->sparse.entries && model->info.features > PERCL_MANY_FEATURES) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "shuffling each of %zu sparse columns would take too long; read the "
                          "first layer's weights instead",
                          model->info.features);
    }
    const int chosen =
        measure ? percl_name_index(percl_measure_names, measure) : (int)main_measure(model);
    if (chosen < 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "there is no measure \"%s\"; give a word of the option rank-by", measure);
    }
    PERCL_TRY(percl_check_measure((percl_measure)chosen, model->info.task == PERCL_TASK_REGRESSION,
                                  model->members->network->architecture.loss, error));
    sample self = {.measure = (percl_measure)chosen,
                   .rows = percl_min(most_rows, evaluation->info.rows)};
    PERCL_SCRATCH(scratch);
    percl_importance *found = NULL;
    PERCL_TRY_ALLOCATE(&evaluation->arena, found, model->encoder->schema.names.count, error);
    PERCL_TRY(draw_sample(&scratch, evaluation, &self, error));
    PERCL_TRY(shuffle_columns(&self, repeats, found, error));
    rank_columns(evaluation, found, repeats);
    evaluation->info.explained_by = percl_measure_names[chosen];
    evaluation->info.explained_rows = self.rows;
    return PERCL_OK;
}

const percl_importance *percl_evaluation_importance(const percl_evaluation *evaluation,
                                                    size_t rank) {
    return evaluation && rank < evaluation->importance_count ? &evaluation->importances[rank]
                                                             : NULL;
}
