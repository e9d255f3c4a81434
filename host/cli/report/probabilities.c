#include "cli/report/probabilities.h"

#include "base/sizes.h"
#include "train/measure/curves.h"

#include <math.h>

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

/* Both axes run from 0 to `high`. */
static percl_chart begin_figure(FILE *out, const char *x, const char *y, double high) {
    percl_chart chart = {.out = out, .width = PERCL_CHART_WIDTH, .height = 340};
    percl_axis_include(&chart.x, 0);
    percl_axis_include(&chart.x, high);
    percl_axis_settle(&chart.x, INFINITY);
    chart.y = chart.x;
    chart.x.label = x;
    chart.y.label = y;
    percl_chart_begin(&chart);
    return chart;
}

static void draw(const percl_chart *chart, const char *colour, bool guide, const double *x,
                 const double *y, size_t points) {
    percl_line line = percl_line_begin(chart, colour, guide ? 1 : 1.8, guide);
    for (size_t i = 0; i < points; i++) {
        percl_line_to(&line, x[i], y[i]);
    }
    percl_line_end(&line);
}

static void write_key(const drawing *self, const char *guide) {
    FILE *out = self->report->out;
    const percl_model *model = self->report->trained.best;
    fputs("<div class=\"legend\">", out);
    for (size_t i = 0; i < self->count; i++) {
        percl_key_line(out, percl_colour(i), false,
                       (self->report->rows->classes ? percl_model_class : percl_model_target)(
                           model, self->at[i].output));
    }
    if (guide) {
        percl_key_line(out, PERCL_GUIDE_COLOUR, true, guide);
    }
    fputs("</div></section>\n", out);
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
    const percl_chart chart =
        begin_figure(report->out, roc ? "false positive rate" : "recall: share of positives found",
                     roc ? "true positive rate" : "precision: share of picks that are right", 1);
    double x[POINTS], y[POINTS], positives = 0;
    for (size_t i = self->count; i-- > 0;) {
        const percl_cut cut = percl_rank_rows(report->rows, self->at[i].output, self->items);
        positives = cut.positives / (cut.positives + cut.negatives);
        draw(&chart, percl_colour(i), false, x, y, percl_trace_curve(kind, cut, x, y, POINTS));
    }
    const bool guided = roc || self->count == 1;
    if (guided) {
        draw(&chart, PERCL_GUIDE_COLOUR, true, (double[]){0, 1},
             (double[]){roc ? 0 : positives, roc ? 1 : positives}, 2);
    }
    percl_chart_end(&chart);
    write_key(self, guided ? "a constant guess" : NULL);
}

/* Ranks the rows by the probability of their predicted class, which is positive if it is right. */
static percl_cut rank_confidence(const percl_judged_rows *rows, percl_weighed *items) {
    for (size_t row = 0; row < rows->rows; row++) {
        const double called = rows->predicted[row];
        const float weight = rows->weights[row];
        items[row] = (percl_weighed){rows->scores[row * rows->width + (size_t)called],
                                     called == rows->actual[row] ? weight : -weight};
    }
    percl_sort_weighed(items, rows->rows);
    return percl_first_cut(items, rows->rows);
}

/* Many classes have too few rows each, so they share one curve. */
static void write_calibration(const drawing *self) {
    const percl_report *report = self->report;
    const percl_judged_rows *rows = report->rows;
    const bool pooled = rows->classes > 2;
    const size_t curves = pooled ? 1 : self->count;
    const size_t bins = percl_max(percl_min(rows->rows / ROWS_A_BIN, BINS), 2);
    double x[PERCL_COLOURS][BINS], y[PERCL_COLOURS][BINS], high = 0.01;
    size_t points[PERCL_COLOURS];
    for (size_t i = 0; i < curves; i++) {
        const percl_cut cut = pooled ? rank_confidence(rows, self->items)
                                     : percl_rank_rows(rows, self->at[i].output, self->items);
        points[i] = percl_trace_curve(PERCL_CALIBRATION, cut, x[i], y[i], bins);
        for (size_t point = 0; point < points[i]; point++) {
            high = fmax(high, fmax(x[i][point], y[i][point]));
        }
    }
    fprintf(report->out,
            "<section><h2>Calibration</h2>\n<p>On %s, in bins of equal size. Probabilities can be "
            "taken at face value where they follow the diagonal.</p>\n",
            report->source);
    const percl_chart chart = begin_figure(
        report->out, pooled ? "probability of the predicted class" : "predicted probability",
        pooled ? "share that is right" : "share that is positive", high);
    draw(&chart, PERCL_GUIDE_COLOUR, true, (double[]){0, high}, (double[]){0, high}, 2);
    for (size_t i = 0; i < curves; i++) {
        draw(&chart, percl_colour(i), false, x[i], y[i], points[i]);
        percl_marks_begin(report->out, i);
        for (size_t point = 0; point < points[i]; point++) {
            percl_mark(report->out, i, percl_chart_x(&chart, x[i][point]),
                       percl_chart_y(&chart, y[i][point]));
        }
        percl_marks_end(report->out);
    }
    percl_chart_end(&chart);
    write_key(pooled ? &(drawing){.report = report} : self, "perfect calibration");
}

percl_status percl_report_probabilities(const percl_report *report) {
    if (report->rows->task == PERCL_TASK_REGRESSION || !report->rows->scores ||
        percl_is_perceptron(report->trained.job)) {
        return PERCL_OK;
    }
    drawing self = {report, .items = percl_allocate(report->rows->rows, 2 * sizeof *self.items)};
    if (!self.items) {
        return PERCL_OUT_OF_MEMORY(report->error);
    }
    choose_outputs(&self);
    if (self.count > 0) {
        write_ranking_curve(&self, PERCL_ROC);
        write_ranking_curve(&self, PERCL_PRECISION_RECALL);
        write_calibration(&self);
    }
    free(self.items);
    return PERCL_OK;
}
