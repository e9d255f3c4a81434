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
static void add_set(percl_chart *chart, const percl_report *report, size_t set) {
    enum { LINE, OTHERS, BEST, PARTS };
    const percl_series parts[PARTS] = {{.style = set, .width = PERCL_LINE_WIDTH},
                                       {.style = set, .marks = PERCL_FAINT_MARKS},
                                       {percl_row_sets[set], set, .marks = PERCL_MARKS}};
    const percl_sized_model *models = report->by_size;
    for (size_t part = 0; part < PARTS; part++) {
        percl_chart_series(chart, parts[part]);
        for (size_t i = 0; i < report->finished; i++) {
            const percl_result *result = percl_job_result(report->trained.job, models[i].rank);
            const bool leads = i == 0 || models[i].units != models[i - 1].units;
            percl_chart_include(chart, models[i].units, score_of(result, set));
            if (leads == (part != OTHERS) && (part == LINE || models[i].rank < MOST_DOTS)) {
                percl_chart_point(chart, models[i].units, score_of(result, set));
            }
            chart->x.label =
                result->hidden_layers > 1 ? "hidden units in all layers" : chart->x.label;
        }
    }
}

void percl_report_sizes(const percl_report *report) {
    if (report->by_size[0].units == report->by_size[report->finished - 1].units) {
        return;
    }
    const percl_result *best = percl_job_result(report->trained.job, 0);
    const bool regression = isnan(best->train->accuracy);
    percl_chart chart = percl_chart_over(report->page, "hidden units", 32,
                                         regression ? "RMSE" : "accuracy, %", regression ? 20 : 0);
    for (size_t set = 0; set < PERCL_ROW_SETS; set++) {
        if (percl_result_metrics(best, set)) {
            add_set(&chart, report, set);
        }
    }
    chart.footnote = "<p>The line follows the best-ranked model of each size.</p>";
    fprintf(report->out, "<section><h2>%s against hidden size</h2>\n",
            regression ? "RMSE" : "Accuracy");
    percl_chart_write(&chart);
}

enum { DRAWN_MODELS = 24 };
static const char grey[] = "#c3c9d1";

typedef enum { LOSS, VALIDATION_LOSS, VALIDATION_ACCURACY } measure;

static void add_curve(percl_chart *chart, const percl_result *result, measure kind,
                      percl_series series) {
    const double *const curves[] = {result->curve_loss, result->curve_validation_loss,
                                    result->curve_validation_accuracy};
    series.width = result->points == 1 ? 7 : series.colour == grey ? 1 : PERCL_LINE_WIDTH;
    percl_chart_series(chart, series);
    for (size_t i = 0; curves[kind] && i < result->points; i++) {
        percl_chart_point(chart, (double)result->curve_epochs[i],
                          (kind == VALIDATION_ACCURACY ? 100 : 1) * curves[kind][i]);
    }
}

/* One model's training and validation curves share a figure. */
static void add_single(percl_chart *chart, const percl_job *job, measure kind) {
    const percl_result *result = percl_job_result(job, 0);
    add_curve(chart, result, kind,
              (percl_series){percl_row_sets[kind != LOSS], .style = kind != LOSS});
    if (kind == LOSS && result->curve_validation_loss) {
        add_curve(chart, result, VALIDATION_LOSS, (percl_series){percl_row_sets[1], .style = 1});
    }
    if (result->best_epoch != result->epochs) {
        const double kept = (double)result->best_epoch;
        const char *name = percl_job_about(job)->members > 1 ? "the latest weights that were kept"
                                                             : "the weights that were kept";
        percl_chart_line(chart, percl_guide(name), (percl_point){kept, -INFINITY},
                         (percl_point){kept, INFINITY});
    }
}

/* The best few models have a colour each, and the next are grey. `names` gets the legend's texts.
 */
static void add_several(percl_chart *chart, const percl_report *report, measure kind,
                        percl_phrase names[PERCL_COLOURS + 1]) {
    const percl_job *job = report->trained.job;
    const size_t count = percl_min(report->finished, DRAWN_MODELS);
    chart->first_on_top = true;
    for (size_t rank = 0; rank < count; rank++) {
        if (rank < PERCL_COLOURS) {
            names[rank] = percl_model_name(job, rank);
        } else if (rank == PERCL_COLOURS) {
            percl_append(&names[rank], "the next %zu in rank", count - rank);
        }
        add_curve(chart, percl_job_result(job, rank), kind,
                  (percl_series){rank <= PERCL_COLOURS ? names[rank].text : NULL, rank,
                                 .colour = rank < PERCL_COLOURS ? NULL : grey});
    }
}

/* Writes nothing if there is no such curve. */
static void write_curves(const percl_report *report, measure kind, const char *title) {
    const percl_job *job = report->trained.job;
    const char *loss = percl_is_perceptron(job) ? "updates a row" : "loss without penalties";
    /* A threshold is applied only after training. */
    const char *accuracy = percl_job_result(job, 0)->threshold > 0
                               ? "accuracy at a threshold of 0.5, %"
                               : "accuracy, %";
    const bool is_loss = kind != VALIDATION_ACCURACY;
    percl_chart chart =
        percl_chart_over(report->page, "epoch", 2000, is_loss ? loss : accuracy, is_loss ? 10 : 0);
    percl_phrase names[PERCL_COLOURS + 1] = {0};
    if (percl_job_about(job)->results > 1) {
        add_several(&chart, report, kind, names);
    } else {
        add_single(&chart, job, kind);
    }
    if (chart.y.has_values) {
        fprintf(report->out, "<section><h2>%s</h2>\n", title);
        percl_chart_write(&chart);
    } else {
        percl_chart_free(&chart);
    }
}

void percl_report_curves(const percl_report *report) {
    if (percl_job_about(report->trained.job)->results > 1) {
        write_curves(report, LOSS, "Training loss");
        write_curves(report, VALIDATION_LOSS, "Validation loss");
    } else {
        write_curves(report, LOSS, "Loss");
        write_curves(report, VALIDATION_ACCURACY, "Validation accuracy");
    }
}
