#include "cli/report/residuals.h"

#include "base/random.h"
#include "base/sizes.h"

#include <math.h>

enum { NAME_CHARACTERS = 24, MOST_TARGETS = 4, MOST_POINTS = 1500 };

typedef struct {
    double x, y;
} point;

/* Without `residuals` it is the prediction against the actual value. */
static point point_at(const percl_judged_rows *rows, size_t target, size_t index, bool residuals) {
    const size_t row = percl_sampled_row(index, percl_min(rows->rows, MOST_POINTS), rows->rows);
    const double actual = rows->actual[row * rows->targets + target];
    const double predicted = rows->predicted[row * rows->targets + target];
    return residuals ? (point){predicted, actual - predicted} : (point){actual, predicted};
}

static void write_scatter(const percl_report *report, size_t target, bool residuals) {
    FILE *out = report->out;
    const size_t points = percl_min(report->rows->rows, MOST_POINTS);
    percl_chart chart = {.out = out, .width = PERCL_CHART_WIDTH, .height = 380};
    for (size_t i = 0; i < points; i++) {
        const point at = point_at(report->rows, target, i, residuals);
        percl_axis_include(&chart.x, at.x);
        percl_axis_include(&chart.y, at.y);
        percl_axis_include(residuals ? &chart.y : &chart.x, residuals ? 0 : at.y);
    }
    percl_axis_settle(&chart.x, INFINITY);
    percl_axis_settle(&chart.y, INFINITY);
    chart.y = residuals ? chart.y : chart.x;
    chart.x.label = residuals ? "predicted" : "actual";
    chart.y.label = residuals ? "actual less predicted" : "predicted";
    fprintf(out, "<section><h2>%s: ", residuals ? "Residuals" : "Predicted against actual");
    percl_html_text(out, percl_model_target(report->trained.best, target), NAME_CHARACTERS);
    fprintf(out, "</h2>\n<p>On %s%s.</p>\n", report->source,
            points < report->rows->rows ? ", thinned to a sample" : "");
    percl_chart_begin(&chart);
    fprintf(out, "<g fill=\"%s\" fill-opacity=\"%g\">", percl_colour(0), points > 500 ? 0.35 : 0.6);
    for (size_t i = 0; i < points; i++) {
        const point at = point_at(report->rows, target, i, residuals);
        fprintf(out, "<circle cx=\"%.0f\" cy=\"%.0f\" r=\"2.2\"/>", percl_chart_x(&chart, at.x),
                percl_chart_y(&chart, at.y));
    }
    fputs("</g>\n", out);
    percl_line line = percl_line_begin(&chart, percl_colour(1), 1.8, true);
    percl_line_to(&line, chart.x.low, residuals ? 0 : chart.y.low);
    percl_line_to(&line, chart.x.high, residuals ? 0 : chart.y.high);
    percl_line_end(&line);
    percl_chart_end(&chart);
    fputs("<div class=\"legend\">", out);
    percl_key_mark(out, 0, "a row");
    percl_key_line(out, percl_colour(1), true, "a perfect prediction");
    fputs("</div></section>\n", out);
}

percl_status percl_report_residuals(const percl_report *report) {
    const size_t targets = report->rows->task == PERCL_TASK_REGRESSION ? report->rows->targets : 0;
    for (size_t target = 0; target < targets && target < MOST_TARGETS; target++) {
        write_scatter(report, target, false);
        write_scatter(report, target, true);
    }
    return PERCL_OK;
}
