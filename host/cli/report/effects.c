/* How each of the most important columns moves the prediction: its partial dependence. A sample of
 * the rows is given one value of the column after another, and their mean prediction is drawn. The
 * values are those of the model's background, so the page shows no single row's. */
#include "cli/report/report.h"

#include "base/random.h"
#include "serve/predict/mixing.h"

#include <math.h>
#include <string.h>

enum {
    SHOWN_COLUMNS = 6,
    SAMPLED_ROWS = 240,
    COUNTED_ROWS = 1000,
    VALUES = PERCL_BACKGROUND_ROWS,
    NAME_CHARACTERS = 40
};

typedef struct {
    const percl_report *report;
    const percl_model *model;
    size_t columns[SHOWN_COLUMNS], count;
    size_t rows, lines; /* a chart has a line for each of the first classes or labels */
    double means[SHOWN_COLUMNS][PERCL_COLOURS][VALUES];
    size_t holders[SHOWN_COLUMNS][VALUES]; /* how many rows have each value */
} effects;

static percl_status add_prediction(void *context, size_t value, size_t column, size_t row,
                                   percl_prediction *prediction, percl_error *error) {
    (void)row, (void)error;
    effects *self = context;
    const percl_model *model = self->model;
    for (size_t line = 0; line < self->lines; line++) {
        const size_t output = model->info.classes == 2 ? model->info.positive : line;
        self->means[column][line][value] +=
            (prediction->head.rescaled
                 ? percl_prediction_answer(prediction, model->encoder->targets, output)
                 : percl_prediction_probability(prediction, output)) /
            (double)self->rows;
    }
    return PERCL_OK;
}

static percl_status measure(effects *self, percl_error *error) {
    const percl_evaluation *evaluation = self->report->evaluation;
    const percl_encoder *encoder = self->model->encoder;
    PERCL_SCRATCH(scratch);
    float *inputs = NULL, *background = NULL;
    PERCL_TRY_ALLOCATE(&scratch, inputs, self->rows * encoder->inputs, error);
    PERCL_TRY_ALLOCATE(&scratch, background, VALUES * encoder->inputs, error);
    size_t list[SAMPLED_ROWS];
    for (size_t i = 0; i < self->rows; i++) {
        list[i] = evaluation->known.list[percl_sampled_row(i, self->rows, evaluation->info.rows)];
    }
    PERCL_TRY(percl_encode_features(encoder, evaluation->known.data,
                                    (percl_rows){list, 0, self->rows}, inputs, error));
    percl_encode_background(encoder, background);
    percl_walk walks[VALUES];
    for (size_t value = 0; value < VALUES; value++) {
        walks[value] = (percl_walk){background + value * encoder->inputs, true, self->columns,
                                    .steps = self->count};
    }
    percl_mixer *mixer = NULL;
    const percl_predictor predictor = {self->model, .device = self->report->device};
    PERCL_TRY(percl_mixer_create(&scratch, &predictor, &mixer, error));
    return percl_mix(mixer, inputs, self->rows, walks, VALUES, add_prediction, self, error);
}

static bool is_same(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

/* The background may hold a category that few rows have, and the page must not name that. */
static percl_status count_holders(effects *self, percl_error *error) {
    const percl_data *data = self->report->evaluation->known.data;
    const percl_encoder *encoder = self->model->encoder;
    const size_t rows = percl_min(data->info.rows, COUNTED_ROWS),
                 width = percl_feature_count(encoder);
    size_t list[COUNTED_ROWS];
    for (size_t i = 0; i < rows; i++) {
        list[i] = percl_sampled_row(i, rows, data->info.rows);
    }
    PERCL_SCRATCH(scratch);
    double *cells = NULL;
    PERCL_TRY_ALLOCATE(&scratch, cells, rows * width, error);
    PERCL_TRY(percl_read_values(encoder, data, (percl_rows){list, 0, rows}, cells, error));
    for (size_t c = 0; c < self->count; c++) {
        const size_t feature = percl_input_features(self->model, self->columns[c]).first;
        for (size_t value = 0; value < VALUES; value++) {
            for (size_t i = 0; i < rows; i++) {
                self->holders[c][value] += is_same(cells[i * width + feature],
                                                   encoder->background[feature * VALUES + value]);
            }
        }
    }
    return PERCL_OK;
}

static const char *line_name(const effects *self, size_t line) {
    const percl_model *model = self->model;
    return model->info.classes
               ? percl_model_class(model, model->info.classes == 2 ? model->info.positive : line)
               : percl_model_target(model, line);
}

static const char *measure_name(const effects *self) {
    const percl_model_info *info = &self->model->info;
    return info->exposure                        ? "mean predicted rate"
           : info->task == PERCL_TASK_REGRESSION ? "mean prediction"
                                                 : "mean probability";
}

/* Lists the places of the different values, by their rising `keys`. Returns their number. */
static size_t sort_values(const double *values, const double *keys, size_t order[VALUES]) {
    size_t count = 0;
    for (size_t v = 0; v < VALUES; v++) {
        size_t first = 0;
        while (!is_same(values[first], values[v])) {
            first++;
        }
        if (first == v) {
            size_t place = count++;
            for (; place > 0 && !(keys[order[place - 1]] <= keys[v]); place--) {
                order[place] = order[place - 1];
            }
            order[place] = v;
        }
    }
    return count;
}

static void write_categories(const effects *self, size_t index, const double *values) {
    const percl_names *names = &percl_input_column(self->model, self->columns[index])->categories;
    percl_table table = percl_table_with("category");
    for (size_t line = 0; line < self->lines; line++) {
        percl_table_cell(&table, "%s", line_name(self, line));
    }
    size_t order[VALUES];
    for (size_t i = sort_values(values, self->means[index][0], order); i-- > 0;) {
        const double value = values[order[i]];
        const bool rare = self->holders[index][order[i]] < PERCL_LEAST_SHARING_ROWS;
        percl_table_row(&table, "%s",
                        isnan(value)                    ? "(missing)"
                        : value >= (double)names->count ? "(any other)"
                        : rare                          ? "(a rare one)"
                                                        : names->items[(size_t)value]);
        for (size_t line = 0; line < self->lines; line++) {
            const double mean = self->means[index][line][order[i]];
            percl_table_cell(&table, "%.*f", percl_decimals_for(fabs(self->means[index][line][0])),
                             mean);
        }
    }
    percl_html_table(self->report->page, table);
    fputs("</section>\n", self->report->out);
}

/* Ids and texts have no order, and are not named, so theirs is that of their effects. */
static void write_curve(const effects *self, size_t index, const double *values) {
    const percl_role role = percl_input_column(self->model, self->columns[index])->role;
    const bool ordered = role == PERCL_ROLE_NUMBER || role == PERCL_ROLE_DATE;
    const char *label = role == PERCL_ROLE_NUMBER ? "value"
                        : role == PERCL_ROLE_DATE ? "year"
                                                  : "typical cells, from the lowest effect";
    percl_chart chart = {self->report->page,
                         {.label = label, .whole = !ordered},
                         {.label = measure_name(self)},
                         PERCL_CHART_WIDTH,
                         .height = 280};
    size_t order[VALUES];
    const size_t count = sort_values(values, ordered ? values : self->means[index][0], order);
    const double year = 365.2425 * 24 * 60 * 60;
    for (size_t line = 0; line < self->lines; line++) {
        percl_chart_series(&chart, (percl_series){line_name(self, line), line,
                                                  .width = PERCL_LINE_WIDTH, .marks = PERCL_MARKS});
        for (size_t i = 0; i < count; i++) {
            const double value = values[order[i]];
            percl_chart_point(&chart,
                              role == PERCL_ROLE_DATE ? 1970 + value / year
                              : ordered               ? value
                                                      : (double)i + 1,
                              self->means[index][line][order[i]]);
        }
    }
    percl_chart_write(&chart);
}

static void write_effect(const effects *self, size_t index) {
    const percl_report *report = self->report;
    const size_t column = self->columns[index];
    const percl_column *meaning = percl_input_column(self->model, column);
    const double *values =
        self->model->encoder->background + percl_input_features(self->model, column).first * VALUES;
    percl_html(report->out, "<section><h2>Effect: %s</h2>\n", percl_input_name(self->model, column),
               NAME_CHARACTERS);
    fprintf(report->out,
            "<p>The %s of %zu rows, if all had one of this column's usual values.</p>\n",
            measure_name(self), self->rows);
    const bool named = meaning->role == PERCL_ROLE_CATEGORY && !percl_has_many_categories(meaning);
    (named ? write_categories : write_curve)(self, index, values);
}

percl_status percl_report_effects(const percl_report *report) {
    const percl_evaluation *evaluation = report->evaluation;
    const percl_model *model = report->trained.best;
    const percl_model_info *info = &model->info;
    const bool one_line = info->task == PERCL_TASK_REGRESSION || info->classes == 2;
    effects self = {
        report, model, .rows = percl_min(evaluation->info.rows, SAMPLED_ROWS),
        .lines = one_line ? 1 : percl_min(percl_max(info->classes, info->targets), PERCL_COLOURS)};
    const percl_importance *next = evaluation->importances;
    for (; self.count < percl_min(evaluation->importance_count, SHOWN_COLUMNS) && next->mean > 0;
         next++) {
        size_t *column = &self.columns[self.count++];
        while (strcmp(percl_input_name(model, *column), next->column) != 0) {
            ++*column;
        }
    }
    if (self.count == 0 || !model->encoder->background) {
        return PERCL_OK;
    }
    PERCL_TRY(measure(&self, report->error));
    PERCL_TRY(count_holders(&self, report->error));
    for (size_t i = 0; i < self.count; i++) {
        write_effect(&self, i);
    }
    return PERCL_OK;
}
