/* A job's report: its sections in order, and those that are only text and tables. */
#include "base/text.h"
#include "cli/present/columns.h"
#include "cli/report/boundaries.h"
#include "cli/report/confusion.h"
#include "cli/report/curves.h"
#include "cli/report/importance.h"
#include "cli/report/probabilities.h"
#include "cli/report/residuals.h"
#include "cli/report/sizes.h"
#include "data/table/dataset.h"
#include "train/job.h"

#include <math.h>
#include <string.h>

enum { CARDS = 4, RANKED_ROWS = 25, LISTED_COLUMNS = 200, NAME_CHARACTERS = 60, NAMED_TARGETS = 4 };

/* The most independent rows that the best model was measured on, as in percl_row_sets. */
static size_t best_set(const percl_job *job) {
    size_t set = PERCL_ROW_SETS - 1;
    while (!percl_result_metrics(percl_job_result(job, 0), set)) {
        set--;
    }
    return set;
}

static percl_status write_subject(const percl_report *report) {
    FILE *out = report->out;
    const size_t targets = report->rows->targets;
    fputs("<p class=\"lead\">Predicts ", out);
    for (size_t i = 0; i < targets && i < NAMED_TARGETS; i++) {
        fputs(i ? ", <b>" : "<b>", out);
        percl_html_text(out, percl_model_target(report->trained.best, i), NAME_CHARACTERS);
        fputs("</b>", out);
    }
    fputs(targets > NAMED_TARGETS ? " and more. " : ". ", out);
    char task[512];
    percl_write_task(report->trained.data, task, sizeof task);
    percl_html_text(out, task, SIZE_MAX);
    fputs(".</p>\n", out);
    return PERCL_OK;
}

static percl_status write_cards(const percl_report *report, const percl_metrics *metrics) {
    const percl_shown_measures shown =
        percl_measures_for(report->trained.judging, report->trained.best);
    percl_table values = {0};
    fputs("<div class=\"cards\">\n", report->out);
    for (size_t i = 0; i < CARDS && shown.keys[i]; i++) {
        percl_table_row(&values);
        percl_table_measure(&values, metrics, shown.keys[i]);
        percl_table_measure(&values, metrics->constant_guess, shown.keys[i]);
        fprintf(report->out, "<div>%s<b>%s</b><small>constant guess: %s</small></div>\n",
                percl_measure_label(shown.keys[i]), percl_table_at(&values, i, 0),
                percl_table_at(&values, i, 1));
    }
    fputs("</div>\n", report->out);
    return percl_table_finish(&values) ? PERCL_OK : PERCL_OUT_OF_MEMORY(report->error);
}

static percl_status write_measures(const percl_report *report) {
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
        set == 1 && trained->job->run.history.leave_one_out.epochs > 0
            ? " None helped to choose the epoch at which it was predicted."
            : "",
        split && keys->groups ? " Whole groups were held out." : "",
        split && keys->times ? " Later rows were held out." : "");
    PERCL_TRY(write_cards(report, percl_result_metrics(percl_job_result(trained->job, 0), set)));
    percl_table table = percl_metrics_table(trained);
    fputs("<div class=\"nowrap\">", out);
    PERCL_TRY(percl_report_table(report, &table));
    fputs("</div><p>", out);
    percl_html_text(
        out, percl_measures_caption(trained->judging, trained->best, trained->data).text, SIZE_MAX);
    fputs("</p>\n", out);
    return PERCL_OK;
}

static void write_notice(FILE *out, const char *place, const char *notice, size_t *count) {
    fputs((*count)++ ? "" : "<h2>Notices</h2>\n<ul class=\"notices\">\n", out);
    fprintf(out, "<li>%s", place);
    percl_html_text(out, notice, SIZE_MAX);
    fputs("</li>\n", out);
}

static percl_status write_notices(const percl_report *report) {
    const percl_job *job = report->trained.job;
    const percl_data *data = report->trained.data, *test = job->inputs.test;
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
    fputs("<div class=\"figures\">\n", report->out);
    return PERCL_OK;
}

static percl_status write_ranking(const percl_report *report) {
    FILE *out = report->out;
    const percl_job *job = report->trained.job;
    const size_t results = percl_job_about(job)->results;
    if (results < 2) {
        return PERCL_OK;
    }
    size_t diverged = 0;
    for (size_t rank = 0; rank < results; rank++) {
        diverged += percl_job_result(job, rank)->diverged_epoch != 0;
    }
    char title[160];
    percl_write_ranking_title(&report->trained, title, sizeof title);
    fprintf(out, "<section class=\"wide\"><h2>Ranking</h2>\n<p>%s.", title);
    if (diverged) {
        fprintf(out, " %zu diverged.", diverged);
    }
    if (results > RANKED_ROWS) {
        fprintf(out, " These are the best %d.", RANKED_ROWS);
    }
    fputs("</p>\n", out);
    percl_table table = percl_ranking_table(&report->trained, RANKED_ROWS);
    PERCL_TRY(percl_report_table(report, &table));
    fputs("</section>\n", out);
    return PERCL_OK;
}

static percl_status write_method(const percl_report *report) {
    fputs("</div>\n<div class=\"figures wrap\">\n<section><h2>The columns as understood</h2>\n",
          report->out);
    percl_table table = percl_columns_table(report->trained.data, LISTED_COLUMNS);
    PERCL_TRY(percl_report_table(report, &table));
    fputs("</section>\n<section><h2>Training</h2>\n", report->out);
    table = percl_summary_table(&report->trained);
    PERCL_TRY(percl_report_table(report, &table));
    fputs("</section>\n</div>\n", report->out);
    return PERCL_OK;
}

static percl_status write_page(percl_report *report, const char *title, char **html) {
    percl_status (*const sections[])(const percl_report *) = {write_subject,
                                                              write_measures,
                                                              write_notices,
                                                              percl_report_importance,
                                                              percl_report_probabilities,
                                                              percl_report_confusion,
                                                              percl_report_residuals,
                                                              percl_report_boundaries,
                                                              percl_report_sizes,
                                                              percl_report_curves,
                                                              write_ranking,
                                                              write_method};
    percl_page page = {0};
    percl_status status =
        percl_page_begin(&page, "percl", title) ? PERCL_OK : PERCL_OUT_OF_MEMORY(report->error);
    report->out = page.out;
    for (size_t i = 0; status == PERCL_OK && i < sizeof sections / sizeof *sections; i++) {
        status = sections[i](report);
    }
    char *text = percl_page_end(&page);
    if (status != PERCL_OK) {
        free(text);
        return status;
    }
    *html = text;
    return text ? PERCL_OK : PERCL_OUT_OF_MEMORY(report->error);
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
    percl_model *best = NULL;
    percl_report report = {.device = job->inputs.device, .error = error};
    percl_status status = percl_job_model(job, 0, &best, error);
    if (status == PERCL_OK) {
        status = percl_job_evaluation(job, 0, rows, &report.evaluation, error);
    }
    if (status == PERCL_OK) {
        report.trained = (percl_trained){job,
                                         best,
                                         job->inputs.data,
                                         percl_device_about(job->run.device),
                                         judging_of(&job->inputs.request),
                                         NAN};
        report.rows = percl_meter_rows(report.evaluation->meter);
        percl_format(report.source, sizeof report.source, "the %zu %s row%s%s", report.rows->rows,
                     rows, percl_plural(report.rows->rows),
                     job->info.results > 1 ? ", by the best model" : "");
        locale_t previous = percl_locale_enter();
        status = write_page(&report, title, html);
        percl_locale_leave(previous);
    }
    percl_evaluation_free(report.evaluation);
    percl_model_free(best);
    return status;
}
