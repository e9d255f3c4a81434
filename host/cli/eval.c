/* percl eval and percl explain, which both evaluate a model on a file whose targets are known. */
#include "base/os/clock.h"
#include "output.h"

#include <math.h>

/* Loads both operands, and evaluates the model on the data. */
static percl_status evaluate(percl_invocation *call) {
    percl_error *error = &call->error;
    PERCL_TRY(percl_load_model(call));
    if (percl_given(call, "positive")) {
        PERCL_TRY(percl_model_set_positive(call->model, percl_given(call, "positive"), error));
    }
    PERCL_TRY(
        percl_data_read_for(call->operands[1], call->options, call->model, &call->data, error));
    PERCL_TRY(percl_predictor_open(call->model, call->options, &call->predictor, error));
    percl_show_notices(call, call->data);
    PERCL_TRY(percl_evaluation_create(call->predictor, call->data, &call->evaluation, error));
    const size_t scored = percl_evaluation_about(call->evaluation)->rows;
    const size_t rows = percl_data_about(call->data)->rows;
    if (scored < rows) {
        percl_note(call, "Only %zu of the %zu rows have a target%s to score", scored, rows,
                   percl_has_weights(call->data) ? " and a weight" : "");
    }
    return PERCL_OK;
}

percl_status percl_eval_command(percl_invocation *call) {
    PERCL_TRY(evaluate(call));
    const percl_metrics *metrics = percl_evaluation_about(call->evaluation)->metrics;
    const percl_shown_measures shown = percl_measures_for(percl_judging_given(call), call->model);
    percl_table table = {0};
    percl_table_metrics(&table, call->model, &shown, call->operands[1], metrics);
    percl_print_table(call, table, stdout);
    percl_print_caption(call,
                        percl_measures_caption(percl_judging_given(call), call->model, call->data));
    json_t *object = json_object();
    percl_json_add_positive(&object, call->model);
    percl_json_add_metrics(&object, "rows", call->model, metrics);
    return percl_print_json(call, object);
}

typedef struct {
    const percl_invocation *call;
    percl_progress_line line;
} watcher;

static int show_progress(double fraction, void *context) {
    watcher *self = context;
    if (percl_progress_is_due(self->call, &self->line, false)) {
        percl_phrase text = {""};
        percl_append(&text, "%3.0f%%  shuffling the columns", floor(100 * fraction));
        if (fraction >= 0.01) {
            percl_append(&text, "  ");
            percl_append_duration(&text, (percl_now() - self->line.began) * (1 / fraction - 1));
            percl_append(&text, " left");
        }
        percl_show_progress(&self->line, text);
    }
    return 0;
}

percl_status percl_explain_command(percl_invocation *call) {
    enum { BAR = 30 };
    PERCL_TRY(evaluate(call));
    percl_evaluation *evaluation = call->evaluation;
    size_t repeats = 0, rows = 0;
    PERCL_TRY(percl_given_count(call, "repeats", 1, &repeats));
    PERCL_TRY(percl_given_count(call, "sample", 2, &rows));
    rows = percl_given(call, "sample") ? rows : percl_rows_to_explain(call->model, rows);
    watcher watch = {.call = call};
    percl_evaluation_on_progress(evaluation, show_progress, &watch);
    const percl_status status = percl_evaluation_explain(evaluation, percl_given(call, "rank-by"),
                                                         repeats, rows, &call->error);
    percl_clear_progress(&watch.line);
    PERCL_TRY(status);
    json_t *columns = json_array();
    percl_table table = percl_table_with("column|importance|spread");
    const percl_importance *each = NULL;
    for (size_t rank = 0; (each = percl_evaluation_importance(evaluation, rank)); rank++) {
        percl_json_append(&columns, json_pack("{sssoso}", "name", each->column, "importance",
                                              percl_json_number(each->mean), "spread",
                                              percl_json_number(each->spread)));
        const double largest = percl_evaluation_importance(evaluation, 0)->mean;
        const int decimals = percl_decimals_for(largest);
        percl_table_row(&table, "%s|%.*f", each->column, decimals, each->mean);
        percl_table_cell(&table, isnan(each->spread) ? "-" : "%.*f", decimals, each->spread);
        percl_table_cell(&table, "%.*s",
                         each->mean > 0 ? (int)lround(BAR * each->mean / largest) : 0,
                         "##############################");
    }
    percl_print_table(call, table, stdout);
    percl_phrase caption = percl_importance_caption(evaluation, repeats);
    percl_append(&caption, " On rows that the model trained on, memorised noise looks important.");
    percl_describe_positive(call->model, &caption);
    percl_print_caption(call, caption);

    const percl_evaluation_info *info = percl_evaluation_about(evaluation);
    json_t *object = json_pack("{ss}", "measure", info->explained_by);
    percl_json_add_positive(&object, call->model);
    percl_json_set(&object, "rows", percl_json_count(info->explained_rows));
    percl_json_set(&object, "repeats", percl_json_count(repeats));
    percl_json_set(&object, "columns", columns);
    return percl_print_json(call, object);
}
