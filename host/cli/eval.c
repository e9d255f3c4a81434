#include "commands.h"
#include "files.h"
#include "measures.h"

static percl_status print_metrics(percl_invocation *call, const percl_model *model,
                                  const percl_data *data, const percl_metrics *metrics) {
    if (call->json) {
        json_t *object = json_object();
        percl_json_add_metrics(&object, "rows", model, metrics);
        return percl_print_json(call, object);
    }
    const percl_shown_measures shown = percl_measures_for(call, model);
    percl_table table = {0};
    percl_table_metrics(&table, &shown, call->operands[1], metrics);
    return percl_print_measures(call, &table, model, data);
}

static percl_status run(percl_invocation *call) {
    percl_model *model = NULL;
    percl_predictor *predictor = NULL;
    percl_data *data = NULL;
    percl_metrics metrics = {.size = sizeof metrics};
    percl_status status = percl_load_model(call, &model);
    if (status == PERCL_OK) {
        status = percl_predictor_open(model, call->options, &predictor, &call->error);
    }
    if (status == PERCL_OK) {
        status = percl_data_read_for(call->operands[1], call->options, model, &data, &call->error);
    }
    if (status == PERCL_OK) {
        percl_show_notices(call, data);
        status = percl_predictor_evaluate(predictor, data, &metrics, &call->error);
    }
    if (status == PERCL_OK && metrics.rows < percl_data_about(data)->rows) {
        percl_note(call, "Only %zu of the %zu rows have a target to score", (size_t)metrics.rows,
                   (size_t)percl_data_about(data)->rows);
    }
    if (status == PERCL_OK) {
        status = print_metrics(call, model, data, &metrics);
    }
    percl_data_free(data);
    percl_predictor_close(predictor);
    percl_model_free(model);
    return status;
}

const percl_command percl_eval_command = {
    .name = "eval",
    .operands = "MODEL DATA",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Measure a model on rows whose targets are known",
    .example = "percl eval model.safetensors test.csv",
    .takes = PERCL_LATER_FILE_FLAGS,
    .run = run,
};
