#include "commands.h"
#include "given.h"
#include "rows.h"

static percl_status compute(const percl_row_plan *rows, const percl_data *chunk, float *values,
                            float *probabilities) {
    return percl_predict(rows->device, rows->model, chunk, values, probabilities,
                         &rows->call->error);
}

static percl_status plan(percl_row_plan *rows) {
    const percl_model_info *info = percl_model_about(rows->model);
    rows->compute = compute;
    rows->is_class = info->task == PERCL_TASK_CLASSIFICATION;
    rows->values = info->targets;
    for (size_t i = 0; i < info->targets; i++) {
        percl_json_append(&rows->columns,
                          info->targets == 1
                              ? json_string("prediction")
                              : json_sprintf("prediction_%s", percl_model_target(rows->model, i)));
    }
    rows->probabilities = info->quantiles;
    for (size_t i = 0; i < info->quantiles; i++) {
        percl_json_append(&rows->columns, json_sprintf("%.15g", info->quantile_levels[i]));
    }
    if (!percl_given(rows->call, "proba")) {
        return PERCL_OK;
    }
    if (info->task == PERCL_TASK_REGRESSION) {
        return PERCL_USAGE(rows->call,
                           "%s is a regression model, so it has no probabilities; leave "
                           "out --proba",
                           rows->call->operands[0]);
    }
    rows->probabilities = rows->is_class ? info->classes : info->targets;
    for (size_t i = 0; i < rows->probabilities; i++) {
        percl_json_append(&rows->columns,
                          json_string(rows->is_class ? percl_model_class(rows->model, i)
                                                     : percl_model_target(rows->model, i)));
    }
    return PERCL_OK;
}

static percl_status run(percl_invocation *call) {
    return percl_write_rows(call, plan);
}

const percl_command percl_predict_command = {
    .name = "predict",
    .operands = "MODEL DATA [--proba]",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Write a prediction for each row, as CSV",
    .example = "percl predict model.safetensors new.csv --proba > predictions.csv",
    .takes = "proba " PERCL_LATER_FILE_FLAGS,
    .run = run,
};
