/* Reporting failures. */
#ifndef PERCL_BASE_ERROR_H
#define PERCL_BASE_ERROR_H

#include "base/os/printf.h"

#include <percl/status.h>

void percl_set_message(percl_error *error, const char *format, ...) PERCL_PRINTF(2);

/* Writes the message and yields the status. It is a macro so that analysers see the status. */
#define PERCL_FAIL(error, status, ...)                                                             \
    (percl_set_message(error, __VA_ARGS__), (percl_status)(status))

#define PERCL_OUT_OF_MEMORY(error)                                                                 \
    PERCL_FAIL(error, PERCL_ERROR_MEMORY, "out of memory; use less data or a smaller network")

/* Returns a failure to the caller. Only for functions that hold nothing at that point. */
#define PERCL_TRY(call)                                                                            \
    do {                                                                                           \
        const percl_status tried = (call);                                                         \
        if (tried != PERCL_OK) {                                                                   \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

#endif
