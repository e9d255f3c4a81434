#include "commands.h"
#include "files.h"
#include "given.h"
#include "output.h"
#include "system.h"

#include <string.h>

static percl_status run(percl_invocation *call) {
    const char *format = percl_given(call, "to");
    const char *output = percl_given(call, "output");
    if (!format || (strcmp(format, "onnx") != 0 && strcmp(format, "c") != 0)) {
        return PERCL_USAGE(call, "name the format: --to onnx or --to c");
    }
    if (!output) {
        return PERCL_USAGE(call, "name the file to write: -o FILE");
    }
    percl_model *model = NULL;
    percl_status status = percl_check_outputs(call);
    if (status == PERCL_OK) {
        status = percl_load_model(call, &model);
    }
    if (status == PERCL_OK) {
        percl_defer_signals();
        status = percl_model_export(model, format, output, &call->error);
    }
    percl_model_free(model);
    if (status != PERCL_OK) {
        return status;
    }
    percl_note(call, "Wrote %s", output);
    return call->json ? percl_print_json(call, json_pack("{ss}", "format", format)) : PERCL_OK;
}

const percl_command percl_export_command = {
    .name = "export",
    .operands = "MODEL --to onnx|c -o FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Write a model as an ONNX file, or as a C header with no dependencies",
    .example = "percl export model.safetensors --to onnx -o model.onnx",
    .takes = "to output",
    .run = run,
};
