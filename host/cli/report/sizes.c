#include "cli/report/sizes.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_DOTS = 1000 };

typedef struct {
    double units, score;
} point;

static point point_of(const percl_result *result, size_t set) {
    const percl_metrics *metrics = percl_result_metrics(result, set);
    point found = {percl_hidden_units(result), NAN};
    if (metrics) {
        found.score = isnan(metrics->accuracy) ? metrics->rmse : 100 * metrics->accuracy;
    }
    return found;
}

typedef struct {
    double units;
    size_t rank;
} entry;

static int by_units_then_rank(const void *first, const void *second) {
    const entry *a = first;
    const entry *b = second;
    return a->units != b->units ? (a->units > b->units) - (a->units < b->units)
                                : (a->rank > b->rank) - (a->rank < b->rank);
}

/* A line joins the best-ranked model of each size. The others are faint marks. */
static void draw_set(const percl_chart *chart, const percl_job *job, const entry *entries,
                     size_t count, size_t set) {
    percl_line line = percl_line_begin(chart, percl_colour(set), 1.8, false);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || entries[i].units != entries[i - 1].units) {
            const point at = point_of(percl_job_result(job, entries[i].rank), set);
            percl_line_to(&line, at.units, at.score);
        }
    }
    percl_line_end(&line);
    for (int leading = 0; leading < 2; leading++) {
        fprintf(chart->out, "<g opacity=\"%g\">", leading ? 1 : 0.3);
        percl_marks_begin(chart->out, set);
        for (size_t i = 0; i < count; i++) {
            const point at = point_of(percl_job_result(job, entries[i].rank), set);
            const bool leads = i == 0 || entries[i].units != entries[i - 1].units;
            if (leads == leading && isfinite(at.score) && entries[i].rank < MOST_DOTS) {
                percl_mark(chart->out, set, percl_chart_x(chart, at.units),
                           percl_chart_y(chart, at.score));
            }
        }
        percl_marks_end(chart->out);
        fputs("</g>", chart->out);
    }
}

static void write_figure(percl_chart *chart, const percl_job *job, const entry *entries,
                         size_t count) {
    const percl_result *best = percl_job_result(job, 0);
    const bool regression = isnan(best->train->accuracy);
    chart->y.label = regression ? "RMSE" : "accuracy, %";
    percl_axis_settle(&chart->x, 32);
    percl_axis_settle(&chart->y, regression ? 20 : INFINITY);
    fprintf(chart->out, "<section><h2>%s against hidden size</h2>\n",
            regression ? "RMSE" : "Accuracy");
    percl_chart_begin(chart);
    for (size_t set = 0; set < PERCL_ROW_SETS; set++) {
        if (percl_result_metrics(best, set)) {
            draw_set(chart, job, entries, count, set);
        }
    }
    percl_chart_end(chart);
    fputs("<div class=\"legend\">", chart->out);
    for (size_t set = 0; set < PERCL_ROW_SETS; set++) {
        if (percl_result_metrics(best, set)) {
            percl_key_mark(chart->out, set, percl_row_sets[set]);
        }
    }
    fputs("</div><p>The line follows the best-ranked model of each size.</p></section>\n",
          chart->out);
}

percl_status percl_report_sizes(const percl_report *report) {
    FILE *out = report->out;
    const size_t results = percl_job_about(report->trained.job)->results;
    entry *entries = calloc(results, sizeof *entries);
    if (!entries) {
        return PERCL_OUT_OF_MEMORY(report->error);
    }
    percl_chart chart = {.out = out,
                         .x = {.label = "hidden units", .whole = true},
                         .width = PERCL_CHART_WIDTH,
                         .height = PERCL_CHART_HEIGHT};
    size_t count = 0;
    for (size_t rank = 0; rank < results; rank++) {
        const percl_result *result = percl_job_result(report->trained.job, rank);
        if (result->diverged_epoch) {
            continue;
        }
        entries[count++] = (entry){percl_hidden_units(result), rank};
        percl_axis_include(&chart.x, percl_hidden_units(result));
        for (size_t set = 0; set < PERCL_ROW_SETS; set++) {
            percl_axis_include(&chart.y, point_of(result, set).score);
        }
        chart.x.label = result->hidden_layers > 1 ? "hidden units in all layers" : chart.x.label;
    }
    if (chart.x.low < chart.x.high) {
        qsort(entries, count, sizeof *entries, by_units_then_rank);
        write_figure(&chart, report->trained.job, entries, count);
    }
    free(entries);
    return PERCL_OK;
}
