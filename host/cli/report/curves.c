#include "cli/report/curves.h"

#include <math.h>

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

static percl_chart make_chart(FILE *out, const char *label) {
    return (percl_chart){.out = out,
                         .x = {.label = "epoch", .whole = true},
                         .y = {.label = label},
                         .width = PERCL_CHART_WIDTH,
                         .height = PERCL_CHART_HEIGHT};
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
    percl_chart chart = make_chart(out, first == LOSS ? loss_label(job) : accuracy);
    for (measure kind = first; kind <= last; kind++) {
        include_curve(&chart, result, kind);
    }
    if (!begin_figure(&chart, first == LOSS ? "Loss" : "Validation accuracy", first)) {
        return;
    }
    const bool stopped_early = result->best_epoch != result->epochs;
    if (stopped_early) {
        percl_line line = percl_line_begin(&chart, PERCL_GUIDE_COLOUR, 1, true);
        percl_line_to(&line, (double)result->best_epoch, chart.y.low);
        percl_line_to(&line, (double)result->best_epoch, chart.y.high);
        percl_line_end(&line);
    }
    for (measure kind = first; kind <= last; kind++) {
        draw_curve(&chart, result, kind, percl_colour(kind != LOSS));
    }
    percl_chart_end(&chart);
    fputs("<div class=\"legend\">", out);
    for (measure kind = first; kind <= last; kind++) {
        percl_key_line(out, percl_colour(kind != LOSS), false, percl_row_sets[kind != LOSS]);
    }
    if (stopped_early) {
        percl_key_line(out, PERCL_GUIDE_COLOUR, true,
                       percl_job_about(job)->members > 1 ? "the latest weights that were kept"
                                                         : "the weights that were kept");
    }
    fputs("</div></section>\n", out);
}

/* The best few models have a colour each, and the next are grey. */
static void write_several(FILE *out, const percl_job *job, measure kind, const char *title) {
    percl_chart chart = make_chart(out, loss_label(job));
    size_t count = 0;
    while (count < DRAWN_MODELS && percl_job_result(job, count) &&
           !percl_job_result(job, count)->diverged_epoch) {
        include_curve(&chart, percl_job_result(job, count++), kind);
    }
    if (!begin_figure(&chart, title, kind)) {
        return;
    }
    for (size_t rank = count; rank-- > 0;) {
        draw_curve(&chart, percl_job_result(job, rank), kind,
                   rank < PERCL_COLOURS ? percl_colour(rank) : grey);
    }
    percl_chart_end(&chart);
    fputs("<div class=\"legend\">", out);
    char name[256];
    for (size_t rank = 0; rank < count && rank < PERCL_COLOURS; rank++) {
        percl_write_model_name(job, rank, name, sizeof name);
        percl_key_line(out, percl_colour(rank), false, name);
    }
    if (count > PERCL_COLOURS) {
        snprintf(name, sizeof name, "the next %zu in rank", count - PERCL_COLOURS);
        percl_key_line(out, grey, false, name);
    }
    fputs("</div></section>\n", out);
}

percl_status percl_report_curves(const percl_report *report) {
    FILE *out = report->out;
    const percl_job *job = report->trained.job;
    if (percl_job_about(job)->results > 1) {
        write_several(out, job, LOSS, "Training loss");
        write_several(out, job, VALIDATION_LOSS, "Validation loss");
    } else {
        const bool validated = percl_job_result(job, 0)->curve_validation_loss != NULL;
        write_single(out, job, LOSS, validated ? VALIDATION_LOSS : LOSS);
        write_single(out, job, VALIDATION_ACCURACY, VALIDATION_ACCURACY);
    }
    return PERCL_OK;
}
