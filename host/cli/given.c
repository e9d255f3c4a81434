#include "given.h"

#include "flags.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>

const char *percl_given_before(const percl_invocation *call, const char *name, size_t count) {
    while (count-- > 0) {
        const json_t *pair = json_array_get(call->flags, count);
        if (strcmp(json_string_value(json_array_get(pair, 0)), name) == 0) {
            return json_string_value(json_array_get(pair, 1));
        }
    }
    return NULL;
}

const char *percl_given(const percl_invocation *call, const char *name) {
    return percl_given_before(call, name, json_array_size(call->flags));
}

percl_status percl_given_count(percl_invocation *call, const char *name, size_t least,
                               size_t *count) {
    const char *text =
        percl_given(call, name) ? percl_given(call, name) : percl_flag_named(name)->default_value;
    if (!text) {
        return PERCL_OK;
    }
    char *end = NULL;
    const long long value = strtoll(text, &end, 10);
    if (*end || value < (long long)least || value > INT32_MAX) {
        return PERCL_USAGE(call, "--%s cannot be \"%s\"; give a whole number from %zu to %d", name,
                           text, least, INT32_MAX);
    }
    *count = (size_t)value;
    return PERCL_OK;
}
