/* Each column's contribution to a row's prediction: an estimate of its Shapley value.
 *
 * A row is turned into a row of the model's background, one column at a time, and each column is
 * credited with the change that it makes. The changes of such a walk add up to the difference of
 * the two rows' predictions, exactly. The result is the mean of two walks to each background row,
 * one in a random order of the columns and one in its reverse. For a model in which at most two
 * columns act together, that pair already gives the mean over all orders.
 *
 * Every row takes the same walks, so its contributions do not depend on the other rows. */
#include "base/os/threads.h"
#include "base/random.h"
#include "serve/predict/mixing.h"

#include <math.h>

enum { WALKS = 2 * PERCL_BACKGROUND_ROWS };
/* Rows are encoded CHUNK_ROWS at a time, and a thread takes TASK_ROWS of those. */
enum { CHUNK_ROWS = 4800, TASK_ROWS = 48 };

/* An "output" below is one of the values that are explained. */
typedef struct {
    const percl_model *model;
    size_t outputs, columns;
    percl_mixer *mixer;
    percl_walk walks[WALKS];
    double *background; /* [PERCL_BACKGROUND_ROWS, outputs] */
    double *own;        /* [the data's rows, outputs] */
    double *results;    /* [the data's rows, outputs, columns + 1] */

    percl_range chunk;
    size_t task_rows;
    float *inputs; /* the chunk's encoded rows */
} job;

static size_t count_outputs(const percl_model_info *info) {
    return info->classes > 2 ? info->classes : info->targets;
}

/* A probability that has rounded to 0 or 1 has large but finite log odds. */
static double log_odds(double yes, double no) {
    return log(fmax(yes, 1e-30) / fmax(no, 1e-30));
}

static double mean_z(const percl_prediction *prediction, size_t output) {
    double sum = 0;
    for (size_t m = 0; m < prediction->members; m++) {
        sum += percl_member_weight(prediction, m) * prediction->z[m * prediction->stride + output];
    }
    return sum / percl_total_weight(prediction);
}

/* A classifier with the squared loss, such as a perceptron, gives probabilities of exactly 0 and 1,
 * whose log odds say nothing. Its z is explained instead. */
static double value_of(const percl_model *model, const percl_prediction *prediction,
                       size_t output) {
    const percl_head *head = &prediction->head;
    const double *mean = prediction->mean;
    const bool by_z = head->loss == PERCL_SQUARED;
    if (head->rescaled) {
        return percl_prediction_answer(prediction, model->encoder->targets, output);
    }
    if (model->info.classes != 2) {
        return by_z ? mean_z(prediction, output) : log_odds(mean[output], 1 - mean[output]);
    }
    const double second = head->second_class
                              ? (by_z ? mean_z(prediction, 0) : log_odds(*mean, 1 - *mean))
                          : by_z ? mean_z(prediction, 1) - mean_z(prediction, 0)
                                 : log_odds(mean[1], *mean);
    return model->info.positive ? second : -second;
}

/* Where the values of unmixed rows go. */
typedef struct {
    const percl_model *model;
    double *values;
} destination;

static percl_status write_values(void *context, size_t row, percl_prediction *prediction,
                                 percl_error *error) {
    const destination *to = context;
    const size_t outputs = count_outputs(&to->model->info);
    for (size_t output = 0; output < outputs; output++) {
        to->values[row * outputs + output] = value_of(to->model, prediction, output);
    }
    return percl_check_finite(prediction, row, error);
}

/* The results of a task's rows. */
typedef struct {
    const job *whole;
    size_t first;
} task;

/* The value between two steps ends the change of one column, and begins that of the next. */
static percl_status credit(void *context, size_t walk, size_t step, size_t row,
                           percl_prediction *prediction, percl_error *error) {
    const job *self = ((const task *)context)->whole;
    row += ((const task *)context)->first;
    const size_t *columns = self->walks[walk].columns + step;
    for (size_t output = 0; output < self->outputs; output++) {
        double *results = self->results + (row * self->outputs + output) * (self->columns + 1);
        const double value = value_of(self->model, prediction, output);
        results[columns[0]] -= value;
        results[columns[1]] += value;
    }
    return percl_check_finite(prediction, row, error);
}

static percl_status run_task(void *context, size_t index, bool own_thread, percl_error *error) {
    (void)own_thread;
    const job *self = context;
    const size_t first = index * self->task_rows;
    return percl_mix(self->mixer, self->inputs + first * self->model->encoder->inputs,
                     percl_min(self->task_rows, self->chunk.count - first), self->walks, WALKS,
                     credit, &(task){self, self->chunk.first + first}, error);
}

/* A walk's last step gives the background row itself, so it need not be predicted. */
static percl_status plan_walks(percl_arena *arena, const float *background, job *self,
                               percl_error *error) {
    size_t *encoded = NULL, *orders = NULL;
    PERCL_TRY_ALLOCATE(arena, encoded, self->columns, error);
    const size_t count = percl_list_encoded_columns(self->model, encoded);
    PERCL_TRY_ALLOCATE(arena, orders, WALKS * count, error);
    for (size_t walk = 0; walk < WALKS; walk++, orders += count) {
        const uint32_t key = percl_random_key(0, PERCL_STREAM_SHUFFLE, walk / 2);
        for (size_t i = 0; i < count; i++) {
            orders[walk % 2 ? count - 1 - i : i] =
                encoded[percl_random_permute(key, (uint32_t)i, (uint32_t)count)];
        }
        self->walks[walk] = (percl_walk){background + walk / 2 * self->model->encoder->inputs, true,
                                         orders, count - 1, .cumulative = true};
    }
    return PERCL_OK;
}

/* Credits the two ends of every walk, and takes the means. Under an exposure these are rates, so
 * they are multiplied by it. The base value is whatever the columns leave of the prediction, which
 * is the background's mean but for rounding. */
static void finish_row(const job *self, size_t row, double exposure) {
    for (size_t output = 0; output < self->outputs; output++) {
        double *results = self->results + (row * self->outputs + output) * (self->columns + 1);
        const double own = self->own[row * self->outputs + output];
        for (size_t w = 0; w < WALKS; w++) {
            const percl_walk *walk = &self->walks[w];
            results[walk->columns[0]] += own;
            results[walk->columns[walk->steps]] -= self->background[w / 2 * self->outputs + output];
        }
        double base = percl_expose(own, exposure);
        for (size_t column = 0; column < self->columns; column++) {
            results[column] *= exposure / WALKS;
            base -= results[column];
        }
        results[self->columns] = base;
    }
}

percl_status percl_predictor_contributions(const percl_predictor *predictor, const percl_data *data,
                                           double *contributions, percl_error *error) {
    if (!percl_predictor_is_usable(predictor) || !data || !contributions) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "%s was given NULL", __func__);
    }
    const percl_model *model = predictor->model;
    PERCL_TRY(percl_check_mixing(model, data, error));
    const size_t rows = data->info.rows, width = model->encoder->inputs;
    job self = {model, count_outputs(&model->info), model->info.columns, .results = contributions};
    PERCL_SCRATCH(scratch);
    float *background = NULL;
    PERCL_TRY_ALLOCATE(&scratch, background, PERCL_BACKGROUND_ROWS * width, error);
    PERCL_TRY_ALLOCATE(&scratch, self.background, PERCL_BACKGROUND_ROWS * self.outputs, error);
    PERCL_TRY_ALLOCATE(&scratch, self.own, percl_times(rows, self.outputs), error);
    PERCL_TRY_ALLOCATE(&scratch, self.inputs, percl_times(percl_min(rows, CHUNK_ROWS), width),
                       error);
    percl_encode_background(model->encoder, background);
    PERCL_TRY(percl_predictor_visit(predictor, (percl_row_source){rows, .data = data}, write_values,
                                    &(destination){model, self.own}, error));
    PERCL_TRY(percl_predictor_visit(predictor,
                                    (percl_row_source){PERCL_BACKGROUND_ROWS, .inputs = background},
                                    write_values, &(destination){model, self.background}, error));
    PERCL_TRY(plan_walks(&scratch, background, &self, error));
    PERCL_TRY(percl_mixer_create(&scratch, predictor, &self.mixer, error));
    const size_t threads = percl_mixer_threads(self.mixer);
    self.task_rows = threads > 1 ? TASK_ROWS : CHUNK_ROWS;
    memset(contributions, 0, rows * self.outputs * (self.columns + 1) * sizeof *contributions);
    for (; self.chunk.first < rows; self.chunk.first += CHUNK_ROWS) {
        self.chunk.count = percl_min(CHUNK_ROWS, rows - self.chunk.first);
        PERCL_TRY(percl_encode_features(model->encoder, data,
                                        (percl_rows){NULL, self.chunk.first, self.chunk.count},
                                        self.inputs, error));
        PERCL_TRY(percl_run_tasks(percl_divide_up(self.chunk.count, self.task_rows), threads,
                                  run_task, &self, error));
    }
    for (size_t row = 0; row < rows; row++) {
        finish_row(&self, row, model->info.exposure ? percl_exposure_of(data, row) : 1);
    }
    return PERCL_OK;
}
