/* The values that the command line gave to flags. */
#ifndef PERCL_CLI_GIVEN_H
#define PERCL_CLI_GIVEN_H

#include "command.h"

/* The last value that a flag was given, "true" for a switch, or NULL. */
const char *percl_given(const percl_invocation *call, const char *name);

/* The same among the first `count` flags on the command line. */
const char *percl_given_before(const percl_invocation *call, const char *name, size_t count);

/* Reads one of the command's own flags, or its default, as a whole number. Leaves `count` alone if
 * there is neither. */
percl_status percl_given_count(percl_invocation *call, const char *name, size_t least,
                               size_t *count);

#endif
