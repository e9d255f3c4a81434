#include "commands.h"
#include "files.h"
#include "given.h"
#include "judged.h"
#include "results.h"

#include <math.h>

static percl_status print_json(percl_invocation *call, const percl_judged *judged, size_t repeats) {
    const percl_evaluation *evaluation = judged->evaluation;
    const percl_evaluation_info *info = percl_evaluation_about(evaluation);
    json_t *columns = json_array();
    const percl_importance *each = NULL;
    for (size_t rank = 0; (each = percl_evaluation_importance(evaluation, rank)); rank++) {
        percl_json_append(&columns, json_pack("{sssoso}", "name", each->column, "importance",
                                              percl_json_number(each->mean), "spread",
                                              percl_json_number(each->spread)));
    }
    json_t *object = json_pack("{ss}", "measure", info->explained_by);
    percl_json_add_positive(&object, judged->model);
    percl_json_set(&object, "rows", percl_json_count(info->explained_rows));
    percl_json_set(&object, "repeats", percl_json_count(repeats));
    percl_json_set(&object, "columns", columns);
    return percl_print_json(call, object);
}

static percl_status print_table(percl_invocation *call, const percl_judged *judged,
                                size_t repeats) {
    enum { BAR = 30 };
    const percl_evaluation *evaluation = judged->evaluation;
    const double largest = percl_evaluation_importance(evaluation, 0)->mean;
    percl_table table = {0};
    percl_table_headings(&table, "column|importance|spread");
    const percl_importance *each = NULL;
    for (size_t rank = 0; (each = percl_evaluation_importance(evaluation, rank)); rank++) {
        percl_table_row(&table);
        percl_table_cell(&table, "%s", each->column);
        percl_table_cell(&table, "%.*f", percl_decimals_for(largest), each->mean);
        percl_table_cell(&table, isnan(each->spread) ? "-" : "%.*f", percl_decimals_for(largest),
                         each->spread);
        percl_table_cell(&table, "%.*s",
                         each->mean > 0 ? (int)lround(BAR * each->mean / largest) : 0,
                         "##############################");
    }
    const percl_status status = percl_table_print(call, &table, stdout);
    if (status == PERCL_OK) {
        percl_caption caption = percl_importance_caption(evaluation, repeats);
        percl_append(caption.text, sizeof caption.text,
                     " On rows that the model trained on, memorised noise looks important.");
        percl_describe_positive(judged->model, &caption);
        percl_print_paragraph(caption.text);
    }
    return status;
}

static percl_status explain(percl_invocation *call, const percl_judged *judged) {
    size_t repeats = 0, rows = 0;
    percl_status status = percl_given_count(call, "repeats", 1, &repeats);
    if (status == PERCL_OK) {
        status = percl_given_count(call, "sample", 2, &rows);
    }
    if (status == PERCL_OK) {
        rows = percl_given(call, "sample") ? rows : percl_rows_to_explain(judged->model, rows);
        status = percl_evaluation_explain(judged->evaluation, percl_given(call, "rank-by"), repeats,
                                          rows, &call->error);
    }
    return status == PERCL_OK ? (call->json ? print_json : print_table)(call, judged, repeats)
                              : status;
}

static percl_status run(percl_invocation *call) {
    return percl_judge_file(call, explain);
}

const percl_command percl_explain_command = {
    .name = "explain",
    .operands = "MODEL DATA",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Rank the columns by how much the model's score falls when each is shuffled",
    .example = "percl explain model.safetensors test.csv --rank-by auc",
    .takes = "rank-by positive repeats sample " PERCL_LATER_FILE_FLAGS,
    .run = run,
};
