/* The command `percl`: parses the arguments, runs one command, and turns its status into the exit
 * status. */
#include "base/os/console.h"
#include "output.h"

#include <stdlib.h>

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };

static percl_status run(percl_invocation *call) {
    if (percl_given(call, "help")) {
        percl_print_help(call->command);
        return PERCL_OK;
    }
    if (percl_given(call, "version")) {
        percl_print(call, "percl %s\n", percl_version());
        return percl_print_json(call, json_pack("{ss}", "version", percl_version()));
    }
    return call->command->run(call);
}

static int exit_status(percl_status status) {
    switch (status) {
    case PERCL_OK:
        return 0;
    case PERCL_ERROR_ARGUMENT:
        return EXIT_USAGE;
    case PERCL_ERROR_INTERRUPTED:
        return PERCL_EXIT_INTERRUPTED;
    default:
        return EXIT_FAILED;
    }
}

static void release(percl_invocation *call) {
    percl_evaluation_free(call->evaluation);
    percl_data_free(call->data);
    percl_predictor_close(call->predictor);
    percl_model_free(call->model);
    percl_device_close(call->device);
    percl_options_free(call->options);
    json_decref(call->notices);
    free(call->flags);
}

int main(int argc, const char **argv) {
    const char **arguments = percl_begin_process(argv);
    percl_invocation call = {0};
    percl_status status = arguments ? percl_parse_arguments(arguments + (argc > 0), &call)
                                    : percl_out_of_memory(&call);
    const bool parsed = status == PERCL_OK;
    if (parsed) {
        status = run(&call);
    }
    if (status == PERCL_OK) {
        status = percl_flush_results(&call);
    }
    if (status != PERCL_OK) {
        percl_show_error(&call);
    }
    if (!parsed) {
        fprintf(stderr, "See: percl %s%s--help\n", call.command ? call.command->name : "",
                call.command ? " " : "");
    }
    release(&call);
    return exit_status(status);
}
