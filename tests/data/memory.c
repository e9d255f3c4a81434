#include "base/json.h"
#include "files.h"

#include <errno.h>
#include <stdlib.h>

static long countdown;

static void *failing_malloc(size_t size) {
    if (countdown-- == 0) {
        errno = ENOMEM;
        return NULL;
    }
    return malloc(size);
}

Test(memory, json_survives_each_failed_allocation_at_each_token_length) {
    json_set_alloc_funcs(failing_malloc, free);
    for (int length = 1; length < 70; length++) {
        char text[128];
        sprintf(text, "{\"%0*d\": 1}", length, 0);
        json_t *value = NULL;
        percl_error error;
        percl_status status = PERCL_ERROR_MEMORY;
        for (long failure = 0; status == PERCL_ERROR_MEMORY; failure++) {
            countdown = failure;
            status = percl_parse_json(text, strlen(text), &value, &error);
        }
        cr_assert(status == PERCL_OK && countdown >= 0, "length %d", length);
        cr_assert_eq(strlen(json_object_iter_key(json_object_iter(value))), (size_t)length);
        json_decref(value);
    }
}
