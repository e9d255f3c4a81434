#include "report/errors.h"

#include "report/chart.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CLASSES = 30, NAME_CHARACTERS = 24, MOST_TARGETS = 4, MOST_POINTS = 2000 };

typedef struct {
    const percl_training *training;
    const char *source; /* which rows these are */
    size_t rows, targets;
    const float *actual, *predicted; /* [rows, targets] */
} outcome;

/* With too many classes, those with the fewest errors share the last row and column. */
typedef struct {
    size_t size;
    const char *names[MOST_CLASSES + 1];
    size_t counts[MOST_CLASSES + 1][MOST_CLASSES + 1]; /* [actual, predicted] */
} confusion;

static bool is_class(float value, size_t classes) {
    return value >= 0 && value < (float)classes;
}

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

static percl_status count_confusion(const outcome *seen, confusion *matrix) {
    const size_t classes = percl_model_about(seen->training->best)->classes;
    size_t *places = calloc(classes, sizeof *places);
    if (!places) {
        return percl_out_of_memory(seen->training->call);
    }
    for (size_t row = 0; row < seen->rows; row++) {
        if (is_class(seen->actual[row], classes)) {
            places[(size_t)seen->actual[row]] += seen->actual[row] != seen->predicted[row];
        }
    }
    place_classes(seen->training->best, places, matrix);
    for (size_t row = 0; row < seen->rows; row++) {
        if (is_class(seen->actual[row], classes) && is_class(seen->predicted[row], classes)) {
            matrix
                ->counts[places[(size_t)seen->actual[row]]][places[(size_t)seen->predicted[row]]]++;
        }
    }
    free(places);
    return PERCL_OK;
}

static void write_confusion_row(FILE *out, const confusion *matrix, size_t actual) {
    size_t total = 0;
    for (size_t i = 0; i < matrix->size; i++) {
        total += matrix->counts[actual][i];
    }
    fputs("<tr><th>", out);
    percl_html_text(out, matrix->names[actual], NAME_CHARACTERS);
    fputs("</th>", out);
    for (size_t i = 0; i < matrix->size; i++) {
        const size_t count = matrix->counts[actual][i];
        if (count == 0) {
            fputs("<td></td>", out);
            continue;
        }
        /* The square root keeps rare errors visible. */
        const double shade = sqrt((double)count / (double)total);
        fprintf(out, "<td style=\"background:%s%02x\"", percl_colour(i != actual),
                (unsigned)(shade * (i == actual ? 140 : 255)));
        if (count >= 10000 && matrix->size > 16) {
            fprintf(out, " title=\"%zu\">%zuk</td>", count, (count + 500) / 1000);
        } else {
            fprintf(out, ">%zu</td>", count);
        }
    }
    fputs("</tr>\n", out);
}

static percl_status write_confusion(FILE *out, const outcome *seen) {
    confusion matrix = {0};
    const percl_status status = count_confusion(seen, &matrix);
    if (status != PERCL_OK) {
        return status;
    }
    bool upright = false;
    for (size_t i = 0; i < matrix.size; i++) {
        upright |= strlen(matrix.names[i]) * matrix.size > 64;
    }
    fprintf(out,
            "<section%s><h2>Confusion matrix</h2>\n<p>On %s. The shade is a cell's share of its "
            "row: blue if right, orange if wrong.%s</p>\n<div class=\"scroll\">"
            "<table class=\"matrix%s\"><thead><tr><th></th><th class=\"axis\" colspan=\"%zu\">"
            "predicted</th></tr>\n<tr><th class=\"axis\">actual</th>",
            matrix.size > 10 ? " class=\"wide\"" : "", seen->source,
            matrix.size > MOST_CLASSES ? " The classes with the most errors are named." : "",
            matrix.size <= 6 ? " roomy" : "", matrix.size);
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

static percl_status write_labels(FILE *out, const outcome *seen) {
    percl_table table = {0};
    percl_table_headings(&table, "label|true negative|false positive|false negative|true positive");
    for (size_t label = 0; label < seen->targets && label < MOST_CLASSES; label++) {
        size_t counts[4] = {0};
        for (size_t i = label; i < seen->rows * seen->targets; i += seen->targets) {
            if (!isnan(seen->actual[i])) {
                counts[2 * (seen->actual[i] == 1) + (seen->predicted[i] == 1)]++;
            }
        }
        percl_table_row(&table);
        percl_table_cell(&table, "%s", percl_model_target(seen->training->best, label));
        for (size_t i = 0; i < 4; i++) {
            percl_table_cell(&table, "%zu", counts[i]);
        }
    }
    fprintf(out, "<section class=\"wide\"><h2>Confusion by label</h2>\n<p>On %s%s.</p>\n",
            seen->source, seen->targets > MOST_CLASSES ? "; the first labels only" : "");
    const percl_status status = percl_html_table(seen->training->call, out, &table);
    fputs("</section>\n", out);
    return status;
}

static void write_scatter(FILE *out, const outcome *seen, size_t target) {
    const size_t points = seen->rows < MOST_POINTS ? seen->rows : MOST_POINTS;
    percl_chart chart = {.out = out, .width = PERCL_CHART_WIDTH, .height = 420};
    for (size_t point = 0; point < points; point++) {
        const size_t i = percl_sampled_row(point, points, seen->rows) * seen->targets + target;
        percl_axis_include(&chart.x, seen->actual[i]);
        percl_axis_include(&chart.x, seen->predicted[i]);
    }
    percl_axis_settle(&chart.x, INFINITY);
    chart.y = chart.x;
    chart.x.label = "actual";
    chart.y.label = "predicted";
    fputs("<section><h2>Predicted against actual: ", out);
    percl_html_text(out, percl_model_target(seen->training->best, target), NAME_CHARACTERS);
    fprintf(out, "</h2>\n<p>On %s%s.</p>\n", seen->source,
            points < seen->rows ? ", thinned to a sample" : "");
    percl_chart_begin(&chart);
    fprintf(out, "<g fill=\"%s\" fill-opacity=\"%g\">", percl_colour(0), points > 500 ? 0.35 : 0.6);
    for (size_t point = 0; point < points; point++) {
        const size_t i = percl_sampled_row(point, points, seen->rows) * seen->targets + target;
        if (isfinite(seen->actual[i]) && isfinite(seen->predicted[i])) {
            fprintf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.2\"/>",
                    percl_chart_x(&chart, seen->actual[i]),
                    percl_chart_y(&chart, seen->predicted[i]));
        }
    }
    fputs("</g>\n", out);
    percl_line line = percl_line_begin(&chart, percl_colour(1), 1.8, true);
    percl_line_to(&line, chart.x.low, chart.y.low);
    percl_line_to(&line, chart.x.high, chart.y.high);
    percl_line_end(&line);
    percl_chart_end(&chart);
    fputs("<div class=\"legend\">", out);
    percl_key_mark(out, 0, "a row");
    percl_key_line(out, percl_colour(1), true, "a perfect prediction");
    fputs("</div></section>\n", out);
}

percl_status percl_report_errors(FILE *out, const percl_training *training) {
    const percl_data *data = training->test ? training->test : training->data;
    const percl_model_info *model = percl_model_about(training->best);
    const size_t rows = percl_data_about(data)->rows;
    float *predicted = calloc(rows, model->targets * sizeof *predicted);
    if (!predicted) {
        return percl_out_of_memory(training->call);
    }
    char source[96];
    snprintf(source, sizeof source, "the %zu %s rows%s", rows,
             training->test                                   ? "test"
             : percl_job_result(training->job, 0)->validation ? "training and validation"
                                                              : "training",
             percl_job_about(training->job)->results > 1 ? ", by the best model" : "");
    const outcome seen = {training, source, rows, model->targets, percl_data_targets(data),
                          predicted};
    percl_status status = percl_predict(training->device, training->best, data, predicted, NULL,
                                        &training->call->error);
    if (status == PERCL_OK && model->task == PERCL_TASK_REGRESSION) {
        for (size_t target = 0; target < model->targets && target < MOST_TARGETS; target++) {
            write_scatter(out, &seen, target);
        }
    } else if (status == PERCL_OK) {
        status = model->task == PERCL_TASK_MULTILABEL ? write_labels(out, &seen)
                                                      : write_confusion(out, &seen);
    }
    free(predicted);
    return status;
}
