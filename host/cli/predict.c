#include "commands.h"
#include "given.h"
#include "row_writer.h"
#include "rows.h"

static percl_status compute(const percl_row_plan *rows, const percl_data *chunk, double *values,
                            double *probabilities) {
    return percl_predictor_predict_data(rows->predictor, chunk, values, probabilities,
                                        &rows->call->error);
}

static percl_status plan(percl_row_plan *rows) {
    const percl_model_info *info = percl_model_about(rows->model);
    rows->compute = compute;
    rows->is_class = info->task == PERCL_TASK_CLASSIFICATION;
    rows->values = percl_name_targets(rows->model, &rows->columns);
    const bool asked = percl_given(rows->call, "proba") != NULL;
    if (asked && info->task == PERCL_TASK_REGRESSION) {
        return PERCL_USAGE(rows->call,
                           "%s is a regression model, so it has no probabilities; leave "
                           "out --proba",
                           rows->call->operands[0]);
    }
    if (asked || info->quantiles) {
        rows->probabilities = percl_name_scores(rows->model, &rows->columns);
    }
    return PERCL_OK;
}

static percl_status run(percl_invocation *call) {
    return percl_write_rows(call, plan);
}

const percl_command percl_predict_command = {
    .name = "predict",
    .operands = "MODEL DATA [--proba] [--keep COLUMNS]",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Write a prediction for each row, as CSV",
    .example = "percl predict model.safetensors new.csv --proba --keep id > predictions.csv",
    .takes = "proba keep " PERCL_LATER_FILE_FLAGS,
    .run = run,
};
