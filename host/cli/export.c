/* percl export. */
#include "base/os/console.h"
#include "output.h"

#include <string.h>

percl_status percl_export_command(percl_invocation *call) {
    const char *format = percl_given(call, "to");
    const char *output = percl_given(call, "output");
    if (!format || (strcmp(format, "onnx") != 0 && strcmp(format, "c") != 0)) {
        return PERCL_USAGE(call, "name the format: --to onnx or --to c");
    }
    if (!output) {
        return PERCL_USAGE(call, "name the file to write: -o FILE");
    }
    PERCL_TRY(percl_check_outputs(call));
    PERCL_TRY(percl_load_model(call));
    percl_defer_signals();
    PERCL_TRY(percl_model_export(call->model, format, output, &call->error));
    percl_note(call, "Wrote %s", output);
    return percl_print_json(call, json_pack("{ss}", "format", format));
}
