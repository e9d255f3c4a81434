/* The sections about training: a sweep's scores against the hidden size, and the loss and the
 * accuracy over the epochs. */
#include "cli/report/report.h"

#include "base/sizes.h"

#include <math.h>

enum { MOST_DOTS = 1000 };

/* The accuracy in percent, or a regression's RMSE. It is NaN if there are no such rows. */
static double score_of(const percl_result *result, size_t set) {
    const percl_metrics *metrics = percl_result_metrics(result, set);
    return !metrics ? NAN : isnan(metrics->accuracy) ? metrics->rmse : 100 * metrics->accuracy;
}

/* A line joins the best-ranked model of each size. The others are faint marks. */
static void draw_set(const percl_chart *chart, const percl_report *report, size_t set) {
    const percl_job *job = report->trained.job;
    const percl_sized_model *models = report->by_size;
    percl_line line = percl_line_begin(chart, percl_colour(set), 1.8, false);
    for (size_t i = 0; i < report->finished; i++) {
        if (i == 0 || models[i].units != models[i - 1].units) {
            percl_line_to(&line, models[i].units,
                          score_of(percl_job_result(job, models[i].rank), set));
        }
    }
    percl_line_end(&line);
    for (int leading = 0; leading < 2; leading++) {
        fprintf(chart->out, "<g opacity=\"%g\">", leading ? 1 : 0.3);
        percl_marks_begin(chart->out, set);
        for (size_t i = 0; i < report->finished; i++) {
            const double score = score_of(percl_job_result(job, models[i].rank), set);
            const bool leads = i == 0 || models[i].units != models[i - 1].units;
            if (leads == leading && isfinite(score) && models[i].rank < MOST_DOTS) {
                percl_mark(chart, set, models[i].units, score);
            }
        }
        percl_marks_end(chart->out);
        fputs("</g>", chart->out);
    }
}

void percl_report_sizes(const percl_report *report) {
    FILE *out = report->out;
    const percl_result *best = percl_job_result(report->trained.job, 0);
    const bool regression = isnan(best->train->accuracy);
    percl_chart chart = percl_chart_over(out, "hidden units", regression ? "RMSE" : "accuracy, %");
    for (size_t i = 0; i < report->finished; i++) {
        const percl_result *result = percl_job_result(report->trained.job, report->by_size[i].rank);
        percl_axis_include(&chart.x, report->by_size[i].units);
        for (size_t set = 0; set < PERCL_ROW_SETS; set++) {
            percl_axis_include(&chart.y, score_of(result, set));
        }
        chart.x.label = result->hidden_layers > 1 ? "hidden units in all layers" : chart.x.label;
    }
    if (chart.x.low == chart.x.high) {
        return;
    }
    percl_axis_settle(&chart.x, 32);
    percl_axis_settle(&chart.y, regression ? 20 : INFINITY);
    fprintf(out, "<section><h2>%s against hidden size</h2>\n", regression ? "RMSE" : "Accuracy");
    percl_chart_begin(&chart);
    for (size_t set = 0; set < PERCL_ROW_SETS; set++) {
        if (percl_result_metrics(best, set)) {
            draw_set(&chart, report, set);
        }
    }
    percl_chart_end(&chart);
    percl_legend_begin(out);
    for (size_t set = 0; set < PERCL_ROW_SETS; set++) {
        if (percl_result_metrics(best, set)) {
            percl_key_mark(out, set, percl_row_sets[set]);
        }
    }
    fputs("</div><p>The line follows the best-ranked model of each size.</p></section>\n", out);
}

enum { DRAWN_MODELS = 24 };
static const char grey[] = "#c3c9d1";

typedef enum { LOSS, VALIDATION_LOSS, VALIDATION_ACCURACY } measure;

static double curve_at(const percl_result *result, measure kind, size_t point) {
    const double *const curves[] = {result->curve_loss, result->curve_validation_loss,
                                    result->curve_validation_accuracy};
    return curves[kind] ? (kind == VALIDATION_ACCURACY ? 100 : 1) * curves[kind][point] : NAN;
}

static void include_curve(percl_chart *chart, const percl_result *result, measure kind) {
    for (size_t i = 0; i < result->points; i++) {
        if (isfinite(curve_at(result, kind, i))) {
            percl_axis_include(&chart->x, (double)result->curve_epochs[i]);
            percl_axis_include(&chart->y, curve_at(result, kind, i));
        }
    }
}

static void draw_curve(const percl_chart *chart, const percl_result *result, measure kind,
                       const char *colour) {
    const double width = result->points == 1 ? 7 : colour == grey ? 1 : 1.8;
    percl_line line = percl_line_begin(chart, colour, width, false);
    for (size_t i = 0; i < result->points; i++) {
        percl_line_to(&line, (double)result->curve_epochs[i], curve_at(result, kind, i));
    }
    percl_line_end(&line);
}

/* Returns false, and writes nothing, if there is no curve. */
static bool begin_figure(percl_chart *chart, const char *title, measure kind) {
    if (!chart->y.has_values) {
        return false;
    }
    percl_axis_settle(&chart->x, 2000);
    percl_axis_settle(&chart->y, kind == VALIDATION_ACCURACY ? INFINITY : 10);
    fprintf(chart->out, "<section><h2>%s</h2>\n", title);
    percl_chart_begin(chart);
    return true;
}

static const char *loss_label(const percl_job *job) {
    return percl_is_perceptron(job) ? "updates a row" : "loss without penalties";
}

/* One model's training and validation curves share a figure. */
static void write_single(FILE *out, const percl_job *job, measure first, measure last) {
    const percl_result *result = percl_job_result(job, 0);
    /* A threshold is applied only after training. */
    const char *accuracy =
        result->threshold > 0 ? "accuracy at a threshold of 0.5, %" : "accuracy, %";
    percl_chart chart = percl_chart_over(out, "epoch", first == LOSS ? loss_label(job) : accuracy);
    for (measure kind = first; kind <= last; kind++) {
        include_curve(&chart, result, kind);
    }
    if (!begin_figure(&chart, first == LOSS ? "Loss" : "Validation accuracy", first)) {
        return;
    }
    const bool stopped_early = result->best_epoch != result->epochs;
    if (stopped_early) {
        const double kept = (double)result->best_epoch;
        percl_chart_guide(&chart, kept, chart.y.low, kept, chart.y.high);
    }
    for (measure kind = first; kind <= last; kind++) {
        draw_curve(&chart, result, kind, percl_colour(kind != LOSS));
    }
    percl_chart_end(&chart);
    percl_legend_begin(out);
    for (measure kind = first; kind <= last; kind++) {
        percl_key_line(out, percl_colour(kind != LOSS), false, percl_row_sets[kind != LOSS]);
    }
    if (stopped_early) {
        percl_key_guide(out, percl_job_about(job)->members > 1 ? "the latest weights that were kept"
                                                               : "the weights that were kept");
    }
    percl_legend_end(out);
}

/* The best few models have a colour each, and the next are grey. */
static void write_several(const percl_report *report, measure kind, const char *title) {
    FILE *out = report->out;
    const percl_job *job = report->trained.job;
    percl_chart chart = percl_chart_over(out, "epoch", loss_label(job));
    const size_t count = percl_min(report->finished, DRAWN_MODELS);
    for (size_t rank = 0; rank < count; rank++) {
        include_curve(&chart, percl_job_result(job, rank), kind);
    }
    if (!begin_figure(&chart, title, kind)) {
        return;
    }
    for (size_t rank = count; rank-- > 0;) {
        draw_curve(&chart, percl_job_result(job, rank), kind,
                   rank < PERCL_COLOURS ? percl_colour(rank) : grey);
    }
    percl_chart_end(&chart);
    percl_legend_begin(out);
    for (size_t rank = 0; rank < count && rank < PERCL_COLOURS; rank++) {
        percl_key_line(out, percl_colour(rank), false, percl_model_name(job, rank).text);
    }
    if (count > PERCL_COLOURS) {
        char name[64];
        snprintf(name, sizeof name, "the next %zu in rank", count - PERCL_COLOURS);
        percl_key_line(out, grey, false, name);
    }
    percl_legend_end(out);
}

void percl_report_curves(const percl_report *report) {
    FILE *out = report->out;
    const percl_job *job = report->trained.job;
    if (percl_job_about(job)->results > 1) {
        write_several(report, LOSS, "Training loss");
        write_several(report, VALIDATION_LOSS, "Validation loss");
    } else {
        const bool validated = percl_job_result(job, 0)->curve_validation_loss != NULL;
        write_single(out, job, LOSS, validated ? VALIDATION_LOSS : LOSS);
        write_single(out, job, VALIDATION_ACCURACY, VALIDATION_ACCURACY);
    }
}
