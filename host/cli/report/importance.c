#include "cli/report/importance.h"

#include <math.h>

enum { MOST_COLUMNS = 200, SHOWN_COLUMNS = 15, NAME_CHARACTERS = 48 };
enum { REPEATS = 5, LEAST_ROWS = 300, MOST_ROWS = 5000 };

/* Multiply-adds, a few seconds' worth. A large model is measured on fewer rows. */
static const double BUDGET = 1e11;

static void write_bar(FILE *out, const percl_importance *column, double largest) {
    const double unit = largest > 0 ? 90 / largest : 0;
    fputs("<tr><th>", out);
    percl_html_text(out, column->column, NAME_CHARACTERS);
    fprintf(out,
            "</th><td><svg viewBox=\"0 0 100 12\" preserveAspectRatio=\"none\"><path fill=\"%s\" "
            "d=\"M0 0H%.1fV12H0z\"/><path stroke=\"#1c2128\" stroke-width=\"1.5\" "
            "d=\"M%.1f 6H%.1f\"/></svg></td><td class=\"n\">%.*f ± %.*f</td></tr>\n",
            percl_colour(4), unit * fmax(column->mean, 0), unit * (column->mean - column->spread),
            unit * (column->mean + column->spread), percl_decimals_for(largest), column->mean,
            percl_decimals_for(largest), column->spread);
}

percl_status percl_report_importance(const percl_report *report) {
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
    const double work = (double)(REPEATS * columns * model->members * model->network->parameters);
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
