#include "base/error.h"

#include "base/text.h"

#include <stdlib.h>

void percl_set_message(percl_error *error, const char *format, ...) {
    if (!error) {
        return;
    }
    /* The message is built in a copy, so that it can quote the one that it replaces. */
    percl_error next;
    va_list arguments;
    va_start(arguments, format);
    percl_vformat(next.message, sizeof next.message, format, arguments);
    va_end(arguments);
    *error = next;
}

void percl_free(void *memory) {
    free(memory);
}

const char *percl_version(void) {
    return PERCL_VERSION;
}
