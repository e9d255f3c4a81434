/* The sections that hold the best model's predictions against the truth: the ROC, precision-recall
 * and calibration curves, the confusion matrix, a regression's residuals, and the lift chart of
 * counts and costs. */
#include "cli/report/report.h"

#include "base/random.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

enum { POINTS = 300, BINS = 10, ROWS_A_BIN = 15 };

/* The classes or labels whose curves are drawn: those of the lowest average precision. */
typedef struct {
    const percl_report *report;
    percl_weighed *items; /* room for ranking the rows */
    size_t count, defined;
    struct {
        size_t output;
        double average_precision;
    } at[PERCL_COLOURS + 1];
} drawing;

static void choose_outputs(drawing *self) {
    const percl_judged_rows *rows = self->report->rows;
    for (size_t output = 0; output < rows->width; output++) {
        if (!percl_is_ranked(rows, output)) {
            continue;
        }
        const percl_areas areas = percl_areas_of(percl_rank_rows(rows, output, self->items));
        if (isnan(areas.auc)) {
            continue;
        }
        size_t place = self->count;
        for (; place > 0 && self->at[place - 1].average_precision > areas.average_precision;
             place--) {
            self->at[place] = self->at[place - 1];
        }
        self->at[place].output = output;
        self->at[place].average_precision = areas.average_precision;
        self->count = percl_min(++self->defined, PERCL_COLOURS);
    }
}

/* Both axes run from 0 to `least`, or further if a point lies there. */
static percl_chart chart_of_shares(const drawing *self, const char *x, const char *y,
                                   double least) {
    percl_chart chart = {self->report->page, {.label = x}, {.label = y},
                         PERCL_CHART_WIDTH,  340,          .square = true};
    percl_chart_include(&chart, 0, least);
    return chart;
}

/* The series of the class or label at `index` among those that are drawn. */
static percl_series series_of(const drawing *self, size_t index) {
    const percl_report *report = self->report;
    return (percl_series){(report->rows->classes ? percl_model_class : percl_model_target)(
                              report->trained.best, self->at[index].output),
                          index, .width = PERCL_LINE_WIDTH};
}

static void add_curve(percl_chart *chart, percl_series series, percl_curve_kind kind, percl_cut cut,
                      size_t most_points) {
    double x[POINTS], y[POINTS];
    const size_t points = percl_trace_curve(kind, cut, x, y, most_points);
    percl_chart_series(chart, series);
    for (size_t i = 0; i < points; i++) {
        percl_chart_point(chart, x[i], y[i]);
    }
}

static void write_ranking_curve(const drawing *self, percl_curve_kind kind) {
    const percl_report *report = self->report;
    const bool roc = kind == PERCL_ROC;
    fprintf(report->out, "<section><h2>%s</h2>\n<p>On %s, over every threshold. %s",
            roc ? "ROC curve" : "Precision and recall", report->source,
            roc ? "Nearer the top left is better." : "Nearer the top right is better.");
    if (self->count < self->defined) {
        fprintf(report->out, " These are the hardest %zu of %zu.", self->count, self->defined);
    }
    fputs("</p>\n", report->out);
    percl_chart chart =
        chart_of_shares(self, roc ? "false positive rate" : "recall: share of positives found",
                        roc ? "true positive rate" : "precision: share of picks that are right", 1);
    chart.first_on_top = true;
    double positives = 0;
    for (size_t i = 0; i < self->count; i++) {
        const percl_cut cut = percl_rank_rows(report->rows, self->at[i].output, self->items);
        positives = cut.positives / (cut.positives + cut.negatives);
        add_curve(&chart, series_of(self, i), kind, cut, POINTS);
    }
    if (roc || self->count == 1) {
        percl_chart_line(&chart, percl_guide("a constant guess"),
                         (percl_point){0, roc ? 0 : positives},
                         (percl_point){1, roc ? 1 : positives});
    }
    percl_chart_write(&chart);
}

/* Ranks the rows by the probability of their predicted class. A row counts as positive if that
 * class is right. */
static percl_cut rank_confidence(const percl_judged_rows *rows, percl_weighed *items) {
    for (size_t row = 0; row < rows->rows; row++) {
        const double predicted = rows->predicted[row];
        const float weight = rows->weights[row];
        items[row] = (percl_weighed){rows->scores[row * rows->width + (size_t)predicted],
                                     predicted == rows->actual[row] ? weight : -weight};
    }
    percl_sort_weighed(items, rows->rows);
    return percl_first_cut(items, rows->rows);
}

/* With more than two classes, each has too few rows for a curve of its own, so they share one. */
static void write_calibration(const drawing *self) {
    const percl_report *report = self->report;
    const percl_judged_rows *rows = report->rows;
    const bool pooled = rows->classes > 2;
    const size_t bins = percl_max(percl_min(rows->rows / ROWS_A_BIN, BINS), 2);
    fprintf(report->out,
            "<section><h2>Calibration</h2>\n<p>On %s, in bins of equal size. Probabilities can be "
            "taken at face value where they follow the diagonal.</p>\n",
            report->source);
    percl_chart chart = chart_of_shares(
        self, pooled ? "probability of the predicted class" : "predicted probability",
        pooled ? "share that is right" : "share that is positive", 0.01);
    for (size_t i = 0; i < (pooled ? 1 : self->count); i++) {
        const percl_cut cut = pooled ? rank_confidence(rows, self->items)
                                     : percl_rank_rows(rows, self->at[i].output, self->items);
        percl_series series = series_of(self, i);
        series.name = pooled ? NULL : series.name;
        series.marks = PERCL_MARKS;
        add_curve(&chart, series, PERCL_CALIBRATION, cut, bins);
    }
    percl_chart_line(&chart, percl_guide("perfect calibration"), (percl_point){0, 0},
                     (percl_point){chart.x.high, chart.y.high});
    percl_chart_write(&chart);
}

void percl_report_probabilities(const percl_report *report) {
    if (report->rows->task == PERCL_TASK_REGRESSION || !report->rows->scores ||
        percl_is_perceptron(report->trained.job)) {
        return;
    }
    drawing self = {report, .items = percl_allocate(report->rows->rows, 2 * sizeof *self.items)};
    if (!self.items) {
        report->page->failed = true;
        return;
    }
    choose_outputs(&self);
    if (self.count > 0) {
        write_ranking_curve(&self, PERCL_ROC);
        write_ranking_curve(&self, PERCL_PRECISION_RECALL);
        write_calibration(&self);
    }
    free(self.items);
}

enum { MOST_CLASSES = 30, NAME_CHARACTERS = 24 };

/* With too many classes, those with the fewest errors share the last row and column. */
typedef struct {
    size_t size;
    const char *names[MOST_CLASSES + 1];
    double weights[MOST_CLASSES + 1][MOST_CLASSES + 1]; /* of the rows: [actual, predicted] */
} confusion;

/* Turns each class's count of errors into its place in the matrix. */
static void place_classes(const percl_model *model, size_t *places, confusion *matrix) {
    const size_t classes = percl_model_about(model)->classes;
    const size_t chosen = SIZE_MAX;
    for (size_t count = 0; count < classes && count < MOST_CLASSES; count++) {
        size_t worst = chosen;
        for (size_t i = 0; i < classes; i++) {
            if (places[i] != chosen && (worst == chosen || places[i] > places[worst])) {
                worst = i;
            }
        }
        places[worst] = chosen;
    }
    for (size_t i = 0; i < classes; i++) {
        if (places[i] == chosen) {
            matrix->names[matrix->size] = percl_model_class(model, i);
            places[i] = matrix->size++;
        } else {
            places[i] = MOST_CLASSES;
        }
    }
    if (classes > MOST_CLASSES) {
        matrix->names[matrix->size++] = "all others";
    }
}

static void count_confusion(const percl_report *report, confusion *matrix) {
    const percl_judged_rows *seen = report->rows;
    const size_t classes = percl_model_about(report->trained.best)->classes;
    size_t *places = calloc(classes, sizeof *places);
    if (!places) {
        report->page->failed = true;
        return;
    }
    for (size_t row = 0; row < seen->rows; row++) {
        places[(size_t)seen->actual[row]] += seen->actual[row] != seen->predicted[row];
    }
    place_classes(report->trained.best, places, matrix);
    for (size_t row = 0; row < seen->rows; row++) {
        matrix->weights[places[(size_t)seen->actual[row]]][places[(size_t)seen->predicted[row]]] +=
            seen->weights[row];
    }
    free(places);
}

/* Counts of rows are whole. Sums of small weights get three digits. */
static int decimals_of(double weight) {
    return weight == floor(weight) ? 0 : percl_decimals_for(10 * weight);
}

static const char *weights_remark(const percl_report *report) {
    return report->trained.data->weights ? " Rows count by their weights." : "";
}

static void write_confusion_row(FILE *out, const confusion *matrix, size_t actual) {
    double total = 0;
    for (size_t i = 0; i < matrix->size; i++) {
        total += matrix->weights[actual][i];
    }
    percl_html(out, "<tr><th>%s</th>", matrix->names[actual], NAME_CHARACTERS);
    for (size_t i = 0; i < matrix->size; i++) {
        const double count = matrix->weights[actual][i];
        if (count == 0) {
            fputs("<td></td>", out);
            continue;
        }
        /* The square root keeps rare errors visible. */
        const double shade = sqrt(count / total);
        fprintf(out, "<td style=\"background:%s%02x\"", percl_colour(i != actual),
                (unsigned)(shade * (i == actual ? 140 : 255)));
        if (count >= 10000 && matrix->size > 16) {
            fprintf(out, " title=\"%.0f\">%.0fk</td>", count, round(count / 1000));
        } else {
            fprintf(out, ">%.*f</td>", decimals_of(count), count);
        }
    }
    fputs("</tr>\n", out);
}

static void write_confusion(const percl_report *report) {
    FILE *out = report->out;
    confusion matrix = {0};
    count_confusion(report, &matrix);
    bool upright = false;
    for (size_t i = 0; i < matrix.size; i++) {
        upright |= strlen(matrix.names[i]) * matrix.size > 64;
    }
    fprintf(out,
            "<section%s><h2>Confusion matrix</h2>\n<p>On %s. The shade is a cell's share of its "
            "row: blue if right, orange if wrong.%s%s</p>\n<div class=\"scroll\">"
            "<table class=\"matrix%s\"><thead><tr><th></th><th class=\"axis\" colspan=\"%zu\">"
            "predicted</th></tr>\n<tr><th class=\"axis\">actual</th>",
            matrix.size > 10 ? " class=\"wide\"" : "", report->source,
            matrix.size > MOST_CLASSES ? " The classes with the most errors are named." : "",
            weights_remark(report), matrix.size <= 6 ? " roomy" : "", matrix.size);
    for (size_t i = 0; i < matrix.size; i++) {
        percl_html(out,
                   upright ? "<th><span class=\"up\">%s</span></th>" : "<th><span>%s</span></th>",
                   matrix.names[i], NAME_CHARACTERS);
    }
    fputs("</tr></thead><tbody>\n", out);
    for (size_t actual = 0; actual < matrix.size; actual++) {
        write_confusion_row(out, &matrix, actual);
    }
    fputs("</tbody></table></div></section>\n", out);
}

static void write_labels(const percl_report *report) {
    FILE *out = report->out;
    const percl_judged_rows *seen = report->rows;
    percl_table table =
        percl_table_with("label|true negative|false positive|false negative|true positive");
    for (size_t label = 0; label < seen->targets && label < MOST_CLASSES; label++) {
        double counts[4] = {0};
        for (size_t i = label; i < seen->rows * seen->targets; i += seen->targets) {
            counts[2 * (seen->actual[i] == 1) + (seen->predicted[i] == 1)] +=
                seen->weights[i / seen->targets];
        }
        percl_table_row(&table, "%s", percl_model_target(report->trained.best, label));
        for (size_t i = 0; i < 4; i++) {
            percl_table_cell(&table, "%.*f", decimals_of(counts[i]), counts[i]);
        }
    }
    fprintf(out,
            "<section class=\"wide wrap labels\"><h2>Confusion by label</h2>\n<p>On %s%s.%s</p>\n",
            report->source, seen->targets > MOST_CLASSES ? "; the first labels only" : "",
            weights_remark(report));
    percl_html_table(report->page, table);
    fputs("</section>\n", out);
}

void percl_report_confusion(const percl_report *report) {
    if (report->rows->classes) {
        write_confusion(report);
    } else if (report->rows->task != PERCL_TASK_REGRESSION) {
        write_labels(report);
    }
}

enum { MOST_TARGETS = 4, MOST_POINTS = 1500 };

/* A point shows the residual against the prediction, or else the prediction against the truth. */
static void write_scatter(const percl_report *report, size_t target, bool residuals) {
    const percl_judged_rows *rows = report->rows;
    const size_t points = percl_min(rows->rows, MOST_POINTS);
    percl_chart chart = {report->page,
                         {.label = residuals ? "predicted" : "actual"},
                         {.label = residuals ? "actual less predicted" : "predicted"},
                         PERCL_CHART_WIDTH,
                         380,
                         .square = !residuals};
    percl_chart_series(&chart, (percl_series){"a row", .marks = PERCL_DOTS});
    for (size_t i = 0; i < points; i++) {
        const size_t at = percl_sampled_row(i, points, rows->rows) * rows->targets + target;
        const double actual = rows->actual[at], predicted = rows->predicted[at];
        percl_chart_point(&chart, residuals ? predicted : actual,
                          residuals ? actual - predicted : predicted);
    }
    percl_chart_include(&chart, NAN, residuals ? 0 : NAN);
    percl_chart_line(
        &chart,
        (percl_series){"a perfect prediction", 1, .width = PERCL_LINE_WIDTH, .dashed = true},
        (percl_point){-INFINITY, residuals ? 0 : -INFINITY},
        (percl_point){INFINITY, residuals ? 0 : INFINITY});
    percl_html(report->out,
               residuals ? "<section><h2>Residuals: %s</h2>\n"
                         : "<section><h2>Predicted against actual: %s</h2>\n",
               percl_model_target(report->trained.best, target), NAME_CHARACTERS);
    fprintf(report->out, "<p>On %s%s.</p>\n", report->source,
            points < rows->rows ? ", thinned to a sample" : "");
    percl_chart_write(&chart);
}

/* One row's count or cost is mostly chance, so for those the lift chart takes these charts' place.
 */
void percl_report_residuals(const percl_report *report) {
    const bool amounts = report->rows->task == PERCL_TASK_REGRESSION && report->rows->power == 0;
    const size_t targets = amounts ? report->rows->targets : 0;
    for (size_t target = 0; target < targets && target < MOST_TARGETS; target++) {
        write_scatter(report, target, false);
        write_scatter(report, target, true);
    }
}

/* Sums over one row or many, under their weights. */
typedef struct {
    double actual, predicted, exposure;
} totals;

static int by_predicted_rate(const void *left, const void *right) {
    const totals *a = left, *b = right;
    const double first = a->predicted / a->exposure, second = b->predicted / b->exposure;
    return (first > second) - (first < second);
}

/* Sorts the rows by their predicted rate, and adds them up in bins of equal exposure. Rows of the
 * same rate share a bin. */
static void fill_bins(const percl_judged_rows *rows, size_t target, totals *sorted, totals *bins) {
    double all = 0, before = 0;
    for (size_t row = 0, at = target; row < rows->rows; row++, at += rows->targets) {
        const double weight = rows->weights[row];
        sorted[row] = (totals){weight * rows->actual[at], weight * rows->predicted[at],
                               weight * (rows->exposures ? rows->exposures[row] : 1)};
        all += sorted[row].exposure;
    }
    qsort(sorted, rows->rows, sizeof *sorted, by_predicted_rate);
    totals *bin = bins;
    for (const totals *row = sorted; row < sorted + rows->rows; row++) {
        if (row > sorted && by_predicted_rate(row - 1, row) != 0) {
            bin = bins + percl_min((size_t)(BINS * (before + row->exposure / 2) / all), BINS - 1);
        }
        bin->actual += row->actual;
        bin->predicted += row->predicted;
        bin->exposure += row->exposure;
        before += row->exposure;
    }
}

static void write_lift(const percl_report *report, size_t target, totals *sorted) {
    const bool exposed = report->rows->exposures != NULL;
    totals bins[BINS] = {{0}};
    fill_bins(report->rows, target, sorted, bins);
    percl_chart chart = {report->page,
                         {.label = "tenth, from the lowest prediction", .whole = true},
                         {.label = exposed ? "for a unit of exposure" : "mean"},
                         PERCL_CHART_WIDTH,
                         .height = 340};
    for (size_t style = 0; style < 2; style++) {
        percl_chart_series(&chart, (percl_series){style ? "predicted" : "actual", style,
                                                  .width = PERCL_LINE_WIDTH, .dashed = style,
                                                  .marks = PERCL_MARKS});
        for (size_t i = 0; i < BINS; i++) {
            percl_chart_point(&chart, (double)i + 1,
                              (style ? bins[i].predicted : bins[i].actual) / bins[i].exposure);
        }
    }
    percl_chart_include(&chart, NAN, 0);
    percl_html(report->out, "<section><h2>Lift: %s</h2>\n",
               percl_model_target(report->trained.best, target), NAME_CHARACTERS);
    fprintf(report->out,
            "<p>On %s, in tenths of %s. The steeper the actual line, the better the model tells "
            "high from low. Where the lines agree, its predictions are right on average.</p>\n",
            report->source, exposed ? "equal exposure" : "equal size");
    percl_chart_write(&chart);
}

void percl_report_lift(const percl_report *report) {
    const percl_judged_rows *rows = report->rows;
    if (rows->power == 0) {
        return;
    }
    totals *sorted = percl_allocate(rows->rows, sizeof *sorted);
    report->page->failed |= !sorted;
    for (size_t target = 0; sorted && target < rows->targets && target < MOST_TARGETS; target++) {
        write_lift(report, target, sorted);
    }
    free(sorted);
}
