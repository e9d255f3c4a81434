/* From the arguments to an invocation. */
#ifndef PERCL_CLI_PARSE_H
#define PERCL_CLI_PARSE_H

#include "command.h"

/* Fills a zeroed `call`. Release it whether or not this succeeds. */
percl_status percl_invocation_parse(int argc, const char **argv, percl_invocation *call);
void percl_invocation_release(percl_invocation *call);

#endif
