/* percl_job_report: the order of the report's sections, and those that are only text and tables. */
#include "cli/report/report.h"

#include "base/os/process.h"
#include "base/text.h"
#include "data/table/dataset.h"
#include "train/job.h"

#include <math.h>
#include <string.h>

enum { CARDS = 4, RANKED_ROWS = 25, LISTED_COLUMNS = 200, NAMED_TARGETS = 4 };
enum { NAME_CHARACTERS = 60, BAR_CHARACTERS = 48 };

/* The index in percl_row_sets of the most independent rows that the best model was measured on. */
static size_t best_set(const percl_job *job) {
    size_t set = PERCL_ROW_SETS - 1;
    while (!percl_result_metrics(percl_job_result(job, 0), set)) {
        set--;
    }
    return set;
}

static void write_subject(const percl_report *report) {
    FILE *out = report->out;
    const size_t targets = report->rows->targets;
    fputs("<p class=\"lead\">Predicts ", out);
    for (size_t i = 0; i < targets && i < NAMED_TARGETS; i++) {
        percl_html(out, i ? ", <b>%s</b>" : "<b>%s</b>",
                   percl_model_target(report->trained.best, i), NAME_CHARACTERS);
    }
    fputs(targets > NAMED_TARGETS ? " and more. " : ". ", out);
    percl_html(out, "%s.</p>\n", percl_task_text(report->trained.data).text, SIZE_MAX);
}

static void write_cards(const percl_report *report, const percl_metrics *metrics) {
    const percl_shown_measures shown =
        percl_measures_for(report->trained.judging, report->trained.best);
    fputs("<div class=\"cards\">\n", report->out);
    for (size_t i = 0; i < CARDS && shown.keys[i]; i++) {
        fprintf(report->out, "<div>%s<b>%s</b><small>constant guess: %s</small></div>\n",
                percl_measure_label(shown.keys[i]), percl_measure_text(metrics, shown.keys[i]).text,
                percl_measure_text(metrics->constant_guess, shown.keys[i]).text);
    }
    fputs("</div>\n", report->out);
}

static void write_measures(const percl_report *report) {
    FILE *out = report->out;
    const percl_trained *trained = &report->trained;
    const size_t set = best_set(trained->job);
    const percl_row_keys *keys = &trained->data->keys;
    const bool split = set > 0 && set < PERCL_ROW_SETS - 1;
    fprintf(
        out,
        "<h2>%s</h2>\n<p>On %s. %s%s%s%s A constant guess gives every row the same answer.</p>\n",
        set ? "Held-out measures" : "Training measures", report->source,
        set ? "Each was predicted by networks that did not train on it."
            : "<b>No rows were held out, so this page flatters the model.</b>",
        set == 1 && trained->job->leaves_one_out
            ? " None helped to choose the epoch at which it was predicted."
            : "",
        split && keys->groups ? " Whole groups were held out." : "",
        split && keys->times ? " Later rows were held out." : "");
    write_cards(report, percl_result_metrics(percl_job_result(trained->job, 0), set));
    fputs("<div class=\"nowrap\">", out);
    percl_html_table(report->page, percl_metrics_table(trained));
    percl_html(out, "</div><p>%s</p>\n",
               percl_measures_caption(trained->judging, trained->best, trained->data).text,
               SIZE_MAX);
}

static void write_notice(FILE *out, const char *place, const char *notice, size_t *count) {
    fputs((*count)++ ? "" : "<h2>Notices</h2>\n<ul class=\"notices\">\n", out);
    fprintf(out, "<li>%s", place);
    percl_html(out, "%s</li>\n", notice, SIZE_MAX);
}

static void write_notices(const percl_report *report) {
    const percl_job *job = report->trained.job;
    const percl_data *data = report->trained.data, *test = job->test;
    size_t count = 0;
    for (size_t i = 0; percl_job_notice(job, i); i++) {
        write_notice(report->out, "", percl_job_notice(job, i), &count);
    }
    if (percl_is_perceptron(job) && !percl_job_result(job, 0)->converged) {
        write_notice(report->out, "", "the perceptron did not converge", &count);
    }
    for (size_t i = 0; i < data->report_notices.count; i++) {
        write_notice(report->out, "", data->report_notices.items[i], &count);
    }
    for (size_t i = 0; test && i < test->report_notices.count; i++) {
        write_notice(report->out, "in the test rows: ", test->report_notices.items[i], &count);
    }
    fputs(count ? "</ul>\n" : "", report->out);
}

/* The columns' importance is found by shuffling each of them REPEATS times. A large model is
 * measured on fewer rows, to stay within BUDGET multiply-adds, which take a few seconds. */
enum { REPEATS = 5, LEAST_ROWS = 300, MOST_ROWS = 5000, MOST_COLUMNS = 200, SHOWN_COLUMNS = 15 };
static const double BUDGET = 1e11;

static void write_bar(FILE *out, const percl_importance *column, double largest) {
    const double unit = largest > 0 ? 90 / largest : 0;
    percl_html(out, "<tr><th>%s</th>", column->column, BAR_CHARACTERS);
    fprintf(out,
            "<td><svg viewBox=\"0 0 100 12\" preserveAspectRatio=\"none\"><path fill=\"%s\" "
            "d=\"M0 0H%.1fV12H0z\"/><path stroke=\"#1c2128\" stroke-width=\"1.5\" "
            "d=\"M%.1f 6H%.1f\"/></svg></td><td class=\"n\">%.*f ± %.*f</td></tr>\n",
            percl_colour(4), unit * fmax(column->mean, 0), unit * (column->mean - column->spread),
            unit * (column->mean + column->spread), percl_decimals_for(largest), column->mean,
            percl_decimals_for(largest), column->spread);
}

static percl_status write_importance(const percl_report *report) {
    FILE *out = report->out;
    percl_evaluation *evaluation = report->evaluation;
    const percl_model *model = evaluation->pieces->predictor.model;
    const size_t columns = model->info.columns;
    if (evaluation->info.rows < 2 || isnan(evaluation->metrics.loss)) {
        return PERCL_OK;
    }
    fputs("<section><h2>Importance of the columns</h2>\n", out);
    if (columns > MOST_COLUMNS) {
        fprintf(out,
                "<p>Left out, as %zu columns take long. percl explain finds it.</p></section>\n",
                columns);
        return PERCL_OK;
    }
    const double work = (double)(REPEATS * columns * percl_model_parameters(model));
    const size_t rows =
        percl_rows_to_explain(model, (size_t)fmin(fmax(BUDGET / work, LEAST_ROWS), MOST_ROWS));
    PERCL_TRY(percl_evaluation_explain(evaluation, NULL, REPEATS, rows, report->error));
    fprintf(out, "<p>From %s. %s", report->source,
            percl_importance_caption(evaluation, REPEATS).text);
    if (evaluation->importance_count > SHOWN_COLUMNS) {
        fprintf(out, " These are the first %d of %zu.", SHOWN_COLUMNS,
                evaluation->importance_count);
    }
    fputs("</p>\n<table class=\"bars\">\n", out);
    for (size_t rank = 0; rank < evaluation->importance_count && rank < SHOWN_COLUMNS; rank++) {
        write_bar(out, &evaluation->importances[rank], evaluation->importances->mean);
    }
    fputs("</table></section>\n", out);
    return PERCL_OK;
}

static void write_ranking(const percl_report *report) {
    FILE *out = report->out;
    const percl_job *job = report->trained.job;
    const size_t results = percl_job_about(job)->results;
    if (results < 2) {
        return;
    }
    fprintf(out, "<section class=\"wide\"><h2>Ranking</h2>\n<p>%s.",
            percl_ranking_title(&report->trained).text);
    if (report->finished < results) {
        fprintf(out, " %zu diverged.", results - report->finished);
    }
    if (results > RANKED_ROWS) {
        fprintf(out, " These are the best %d.", RANKED_ROWS);
    }
    fputs("</p>\n", out);
    percl_html_table(report->page, percl_ranking_table(&report->trained, RANKED_ROWS));
    fputs("</section>\n", out);
}

static void write_method(const percl_report *report) {
    fputs("<div class=\"figures wrap\">\n<section><h2>The columns as understood</h2>\n",
          report->out);
    percl_html_table(report->page, percl_columns_table(report->trained.data, LISTED_COLUMNS));
    fputs("</section>\n<section><h2>Training</h2>\n", report->out);
    percl_html_table(report->page, percl_summary_table(&report->trained));
    fputs("</section>\n</div>\n", report->out);
}

static int by_units_then_rank(const void *first, const void *second) {
    const percl_sized_model *a = first, *b = second;
    return a->units != b->units ? (a->units > b->units) - (a->units < b->units)
                                : (a->rank > b->rank) - (a->rank < b->rank);
}

static percl_status list_by_size(percl_report *report) {
    const percl_job *job = report->trained.job;
    report->by_size = calloc(percl_job_about(job)->results, sizeof *report->by_size);
    if (!report->by_size) {
        return PERCL_OUT_OF_MEMORY(report->error);
    }
    const percl_result *result = NULL;
    while ((result = percl_job_result(job, report->finished)) && !result->diverged_epoch) {
        percl_sized_model *model = &report->by_size[report->finished];
        model->rank = report->finished++;
        for (size_t i = 0; i < result->hidden_layers; i++) {
            model->units += result->hidden[i];
        }
    }
    qsort(report->by_size, report->finished, sizeof *report->by_size, by_units_then_rank);
    return PERCL_OK;
}

static percl_status write_sections(percl_report *report) {
    PERCL_TRY(list_by_size(report));
    write_subject(report);
    write_measures(report);
    write_notices(report);
    fputs("<div class=\"figures\">\n", report->out);
    percl_report_lift(report);
    PERCL_TRY(write_importance(report));
    percl_report_probabilities(report);
    percl_report_confusion(report);
    percl_report_residuals(report);
    PERCL_TRY(percl_report_effects(report));
    PERCL_TRY(percl_report_boundaries(report));
    percl_report_sizes(report);
    percl_report_curves(report);
    write_ranking(report);
    fputs("</div>\n", report->out);
    write_method(report);
    return PERCL_OK;
}

static percl_judging judging_of(const percl_training_request *request) {
    const bool chosen = request->threshold_for != PERCL_BY_LOSS;
    return (percl_judging){percl_measure_names[request->rank_by],
                           chosen ? percl_measure_names[request->threshold_for] : NULL,
                           request->class_weights.count > 0};
}

percl_status percl_job_report(const percl_job *job, const char *title, char **html,
                              percl_error *error) {
    if (html) {
        *html = NULL;
    }
    if (!job || !job->info.scored || !title || !html) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a report needs a job that ran to its end, a title and a place for it");
    }
    const char *rows = percl_row_sets[best_set(job)];
    PERCL_CLEARED_BY(percl_discard_model) percl_model *best = NULL;
    percl_page page = {0};
    percl_report report = {.page = &page, .device = job->device, .error = error};
    PERCL_TRY(percl_job_model(job, 0, &best, error));
    PERCL_TRY(percl_job_evaluation(job, 0, rows, &report.evaluation, error));
    percl_status status = PERCL_OK;
    if (percl_page_begin(&page, "percl", title)) {
        report.out = page.stream.out;
        report.trained = (percl_trained){
            job, best, job->data, percl_device_about(job->used_device), judging_of(&job->request),
            NAN};
        report.rows = percl_meter_rows(report.evaluation->meter);
        percl_format(report.source, sizeof report.source, "the %zu %s row%s%s", report.rows->rows,
                     rows, percl_plural(report.rows->rows),
                     job->info.results > 1 ? ", by the best model" : "");
        const percl_locale previous = percl_locale_enter();
        status = write_sections(&report);
        percl_locale_leave(previous);
        page.failed |= status != PERCL_OK;
        *html = percl_page_end(&page);
    }
    free(report.by_size);
    percl_evaluation_free(report.evaluation);
    return status == PERCL_OK && !*html ? PERCL_OUT_OF_MEMORY(error) : status;
}
