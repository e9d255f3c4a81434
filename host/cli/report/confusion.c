#include "cli/report/confusion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CLASSES = 30, NAME_CHARACTERS = 24 };

/* With too many classes, those with the fewest errors share the last row and column. */
typedef struct {
    size_t size;
    const char *names[MOST_CLASSES + 1];
    double weights[MOST_CLASSES + 1][MOST_CLASSES + 1]; /* of the rows: [actual, predicted] */
} confusion;

/* Turns each class's count of errors into its place in the matrix. */
static void place_classes(const percl_model *model, size_t *places, confusion *matrix) {
    const size_t classes = percl_model_about(model)->classes;
    const size_t chosen = SIZE_MAX;
    for (size_t count = 0; count < classes && count < MOST_CLASSES; count++) {
        size_t worst = chosen;
        for (size_t i = 0; i < classes; i++) {
            if (places[i] != chosen && (worst == chosen || places[i] > places[worst])) {
                worst = i;
            }
        }
        places[worst] = chosen;
    }
    for (size_t i = 0; i < classes; i++) {
        if (places[i] == chosen) {
            matrix->names[matrix->size] = percl_model_class(model, i);
            places[i] = matrix->size++;
        } else {
            places[i] = MOST_CLASSES;
        }
    }
    if (classes > MOST_CLASSES) {
        matrix->names[matrix->size++] = "all others";
    }
}

static percl_status count_confusion(const percl_report *report, confusion *matrix) {
    const percl_judged_rows *seen = report->rows;
    const size_t classes = percl_model_about(report->trained.best)->classes;
    size_t *places = calloc(classes, sizeof *places);
    if (!places) {
        return PERCL_OUT_OF_MEMORY(report->error);
    }
    for (size_t row = 0; row < seen->rows; row++) {
        places[(size_t)seen->actual[row]] += seen->actual[row] != seen->predicted[row];
    }
    place_classes(report->trained.best, places, matrix);
    for (size_t row = 0; row < seen->rows; row++) {
        matrix->weights[places[(size_t)seen->actual[row]]][places[(size_t)seen->predicted[row]]] +=
            seen->weights[row];
    }
    free(places);
    return PERCL_OK;
}

/* Counts of rows are whole. Sums of small weights get three digits. */
static int decimals_of(double weight) {
    return weight == floor(weight) ? 0 : percl_decimals_for(10 * weight);
}

static const char *weights_remark(const percl_report *report) {
    return percl_data_weights(report->trained.data) ? " Rows count by their weights." : "";
}

static void write_confusion_row(FILE *out, const confusion *matrix, size_t actual) {
    double total = 0;
    for (size_t i = 0; i < matrix->size; i++) {
        total += matrix->weights[actual][i];
    }
    fputs("<tr><th>", out);
    percl_html_text(out, matrix->names[actual], NAME_CHARACTERS);
    fputs("</th>", out);
    for (size_t i = 0; i < matrix->size; i++) {
        const double count = matrix->weights[actual][i];
        if (count == 0) {
            fputs("<td></td>", out);
            continue;
        }
        /* The square root keeps rare errors visible. */
        const double shade = sqrt(count / total);
        fprintf(out, "<td style=\"background:%s%02x\"", percl_colour(i != actual),
                (unsigned)(shade * (i == actual ? 140 : 255)));
        if (count >= 10000 && matrix->size > 16) {
            fprintf(out, " title=\"%.0f\">%.0fk</td>", count, round(count / 1000));
        } else {
            fprintf(out, ">%.*f</td>", decimals_of(count), count);
        }
    }
    fputs("</tr>\n", out);
}

static percl_status write_confusion(const percl_report *report) {
    FILE *out = report->out;
    confusion matrix = {0};
    const percl_status status = count_confusion(report, &matrix);
    if (status != PERCL_OK) {
        return status;
    }
    bool upright = false;
    for (size_t i = 0; i < matrix.size; i++) {
        upright |= strlen(matrix.names[i]) * matrix.size > 64;
    }
    fprintf(out,
            "<section%s><h2>Confusion matrix</h2>\n<p>On %s. The shade is a cell's share of its "
            "row: blue if right, orange if wrong.%s%s</p>\n<div class=\"scroll\">"
            "<table class=\"matrix%s\"><thead><tr><th></th><th class=\"axis\" colspan=\"%zu\">"
            "predicted</th></tr>\n<tr><th class=\"axis\">actual</th>",
            matrix.size > 10 ? " class=\"wide\"" : "", report->source,
            matrix.size > MOST_CLASSES ? " The classes with the most errors are named." : "",
            weights_remark(report), matrix.size <= 6 ? " roomy" : "", matrix.size);
    for (size_t i = 0; i < matrix.size; i++) {
        fputs(upright ? "<th><span class=\"up\">" : "<th><span>", out);
        percl_html_text(out, matrix.names[i], NAME_CHARACTERS);
        fputs("</span></th>", out);
    }
    fputs("</tr></thead><tbody>\n", out);
    for (size_t actual = 0; actual < matrix.size; actual++) {
        write_confusion_row(out, &matrix, actual);
    }
    fputs("</tbody></table></div></section>\n", out);
    return PERCL_OK;
}

static percl_status write_labels(const percl_report *report) {
    FILE *out = report->out;
    const percl_judged_rows *seen = report->rows;
    percl_table table = {0};
    percl_table_headings(&table, "label|true negative|false positive|false negative|true positive");
    for (size_t label = 0; label < seen->targets && label < MOST_CLASSES; label++) {
        double counts[4] = {0};
        for (size_t i = label; i < seen->rows * seen->targets; i += seen->targets) {
            counts[2 * (seen->actual[i] == 1) + (seen->predicted[i] == 1)] +=
                seen->weights[i / seen->targets];
        }
        percl_table_row(&table);
        percl_table_cell(&table, "%s", percl_model_target(report->trained.best, label));
        for (size_t i = 0; i < 4; i++) {
            percl_table_cell(&table, "%.*f", decimals_of(counts[i]), counts[i]);
        }
    }
    fprintf(out,
            "<section class=\"wide wrap labels\"><h2>Confusion by label</h2>\n<p>On %s%s.%s</p>\n",
            report->source, seen->targets > MOST_CLASSES ? "; the first labels only" : "",
            weights_remark(report));
    const percl_status status = percl_report_table(report, &table);
    fputs("</section>\n", out);
    return status;
}

percl_status percl_report_confusion(const percl_report *report) {
    if (report->rows->task == PERCL_TASK_REGRESSION) {
        return PERCL_OK;
    }
    return report->rows->classes ? write_confusion(report) : write_labels(report);
}
