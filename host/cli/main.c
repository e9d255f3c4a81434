#include "given.h"
#include "help.h"
#include "output.h"
#include "parse.h"
#include "system.h"

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };

static percl_status run(percl_invocation *call) {
    if (percl_given(call, "help")) {
        percl_print_help(call->command);
        return PERCL_OK;
    }
    if (percl_given(call, "version") && call->json) {
        return percl_print_json(call, json_pack("{ss}", "version", percl_version()));
    }
    if (percl_given(call, "version")) {
        printf("percl %s\n", percl_version());
        return PERCL_OK;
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

int main(int argc, const char **argv) {
    /* Whole lines, so that those of several processes do not mix. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    percl_begin_process();
    percl_invocation call = {0};
    percl_status status = percl_invocation_parse(argc, argv, &call);
    const bool parsed = status == PERCL_OK;
    if (parsed) {
        status = run(&call);
    }
    if (status == PERCL_OK) {
        status = percl_flush_results(&call);
    }
    if (status != PERCL_OK && call.error.message[0]) {
        percl_warn("%s", call.error.message);
    }
    if (!parsed) {
        fprintf(stderr, "See: percl %s%s--help\n", call.command ? call.command->name : "",
                call.command ? " " : "");
    }
    percl_invocation_release(&call);
    return exit_status(status);
}
