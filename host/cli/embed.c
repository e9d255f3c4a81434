#include "commands.h"
#include "given.h"
#include "rows.h"

#include <stdlib.h>

static percl_status compute(const percl_row_plan *rows, const percl_data *chunk, double *values,
                            double *probabilities) {
    (void)probabilities;
    const size_t count = percl_data_about(chunk)->rows * rows->values;
    float *outputs = calloc(count + 1, sizeof *outputs);
    const percl_status status = outputs ? percl_predictor_embed(rows->predictor, chunk, rows->layer,
                                                                outputs, &rows->call->error)
                                        : percl_out_of_memory(rows->call);
    for (size_t i = 0; status == PERCL_OK && i < count; i++) {
        values[i] = outputs[i];
    }
    free(outputs);
    return status;
}

static percl_status plan(percl_row_plan *rows) {
    const percl_model_info *info = percl_model_about(rows->model);
    const size_t hidden = info->layers - 1;
    if (hidden == 0) {
        return PERCL_USAGE(rows->call, "%s has no hidden layer; train it with --hidden to embed",
                           rows->call->operands[0]);
    }
    rows->layer = hidden;
    const percl_status status = percl_given_count(rows->call, "layer", 1, &rows->layer);
    if (status != PERCL_OK) {
        return status;
    }
    if (rows->layer > hidden) {
        return PERCL_USAGE(rows->call, "there is no --layer %zu: %s has %zu hidden layer%s",
                           rows->layer, rows->call->operands[0], hidden, percl_plural(hidden));
    }
    rows->compute = compute;
    rows->values = info->widths[rows->layer];
    for (size_t i = 0; i < rows->values; i++) {
        percl_json_append(&rows->columns, json_sprintf("unit_%zu", i + 1));
    }
    return PERCL_OK;
}

static percl_status run(percl_invocation *call) {
    return percl_write_rows(call, plan);
}

const percl_command percl_embed_command = {
    .name = "embed",
    .operands = "MODEL DATA [--layer N]",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Write a hidden layer's outputs for each row, as CSV",
    .example = "percl embed model.safetensors data.csv --layer 1 > features.csv",
    .takes = "layer keep " PERCL_LATER_FILE_FLAGS,
    .run = run,
};
