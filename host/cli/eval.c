#include "commands.h"
#include "judged.h"
#include "results.h"

static percl_status print_metrics(percl_invocation *call, const percl_judged *judged) {
    const percl_metrics *metrics = percl_evaluation_about(judged->evaluation)->metrics;
    if (call->json) {
        json_t *object = json_object();
        percl_json_add_positive(&object, judged->model);
        percl_json_add_metrics(&object, "rows", judged->model, metrics);
        return percl_print_json(call, object);
    }
    const percl_shown_measures shown = percl_measures_for(percl_judging_given(call), judged->model);
    percl_table table = {0};
    percl_table_metrics(&table, &shown, call->operands[1], metrics);
    return percl_print_measures(call, &table, judged->model, judged->data);
}

static percl_status run(percl_invocation *call) {
    return percl_judge_file(call, print_metrics);
}

const percl_command percl_eval_command = {
    .name = "eval",
    .operands = "MODEL DATA",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Measure a model on rows whose targets are known",
    .example = "percl eval model.safetensors test.csv",
    .takes = "positive " PERCL_LATER_FILE_FLAGS,
    .run = run,
};
