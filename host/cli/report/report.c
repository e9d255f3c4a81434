#include "report/report.h"

#include "files.h"
#include "report/boundaries.h"
#include "report/curves.h"
#include "report/errors.h"
#include "report/page.h"
#include "report/sizes.h"
#include "results.h"

#include <string.h>

enum { RANKED_ROWS = 25 };

static percl_status write_summary(FILE *out, const percl_training *training) {
    const percl_data_info *data = percl_data_about(training->data);
    fprintf(out, "<p>%zu row%s, %zu feature%s; %s", data->rows, percl_plural(data->rows),
            data->features, percl_plural(data->features), percl_task_name(data->task));
    if (data->classes) {
        fprintf(out, " into %zu classes", data->classes);
    }
    fputs(".</p>\n", out);
    percl_table table = percl_summary_table(training);
    const percl_status status = percl_html_table(training->call, out, &table);
    if (status != PERCL_OK) {
        return status;
    }
    table = percl_metrics_table(training);
    return percl_html_table(training->call, out, &table);
}

static percl_status write_ranking(FILE *out, const percl_training *training) {
    const percl_job_info *info = percl_job_about(training->job);
    if (info->results < 2) {
        return PERCL_OK;
    }
    size_t diverged = 0;
    for (size_t rank = 0; rank < info->results; rank++) {
        diverged += percl_job_result(training->job, rank)->diverged_epoch != 0;
    }
    char title[160];
    percl_write_ranking_title(training, title, sizeof title);
    fprintf(out, "<section class=\"fit\"><h2>Ranking</h2>\n<p>%s.", title);
    if (diverged) {
        fprintf(out, " %zu diverged.", diverged);
    }
    if (info->results > RANKED_ROWS) {
        fprintf(out, " These are the best %d.", RANKED_ROWS);
    }
    fputs("</p>\n", out);
    percl_table table = percl_ranking_table(training, RANKED_ROWS);
    const percl_status status = percl_html_table(training->call, out, &table);
    fputs("</section>\n", out);
    return status;
}

percl_status percl_report_training(const percl_training *training, const char *path) {
    percl_status (*const sections[])(FILE *, const percl_training *) = {
        percl_report_boundaries, percl_report_sizes, percl_report_curves, percl_report_errors,
        write_ranking};
    const char *data = training->call->operands[0];
    const char *slash = strrchr(data, '/');
    percl_page page = {0};
    percl_status status = percl_page_begin(training->call, &page, slash ? slash + 1 : data);
    if (status == PERCL_OK) {
        status = write_summary(page.out, training);
        fputs("<div class=\"figures\">\n", page.out);
        for (size_t i = 0; status == PERCL_OK && i < sizeof sections / sizeof sections[0]; i++) {
            status = sections[i](page.out, training);
        }
        fputs("</div>\n", page.out);
    }
    return percl_page_end(training->call, &page, path, status);
}
