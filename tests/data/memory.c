#include "base/json.h"
#include "data/sheet/cells.h"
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

/* Jansson survives these failures, because no token here is long enough to grow its buffer. */
Test(memory, json_reports_each_failed_allocation_as_a_lack_of_memory) {
    json_set_alloc_funcs(failing_malloc, free);
    const char text[] = "{\"a\": [1, 2.5, \"b\"], \"c\": {}}";
    json_t *value = NULL;
    percl_status status = PERCL_ERROR_MEMORY;
    for (long failure = 0; status == PERCL_ERROR_MEMORY; failure++) {
        countdown = failure;
        status = percl_parse_json(text, strlen(text), &value, NULL);
    }
    cr_assert(status == PERCL_OK && countdown >= 0);
    json_decref(value);
}

Test(memory, a_table_that_cannot_grow_reports_a_lack_of_memory) {
    percl_error cause;
    percl_sheet sheet = {.path = "wide.csv", .error = &cause, .width = SIZE_MAX};
    cr_assert_eq(percl_sheet_grow(&sheet), PERCL_ERROR_MEMORY);
    cr_assert(strstr(cause.message, "wide.csv: out of memory after 0 rows"), "%s", cause.message);
}

/* An allocator that measures the most that was in use after its first block was released. */
static size_t first_block, in_use, most_in_use;

static void *measuring_malloc(size_t size) {
    size_t *block = malloc(size + 2 * sizeof *block);
    *block = size;
    in_use += size;
    most_in_use = first_block && in_use > most_in_use ? in_use : most_in_use;
    first_block = first_block ? first_block : size;
    return block + 2;
}

static void measuring_free(void *bytes) {
    size_t *block = (size_t *)bytes - 2;
    in_use -= *block;
    free(block);
}

static void expect_check_covers_parsing(const char *text) {
    json_t *value = NULL;
    first_block = most_in_use = 0;
    cr_assert_eq(percl_parse_json(text, strlen(text), &value, NULL), PERCL_OK, "%.80s", text);
    cr_assert(most_in_use > 0 && most_in_use <= first_block, "checked %zu, used %zu: %.80s",
              first_block, most_in_use, text);
    json_decref(value);
}

Test(memory, json_never_takes_more_memory_than_was_checked_for) {
    json_set_alloc_funcs(measuring_malloc, measuring_free);
    static char text[1 << 16];
    for (int length = 1; length < 4200; length++) {
        sprintf(text, "{\"%0*d\": 1}", length, 0);
        expect_check_covers_parsing(text);
        sprintf(text, "\"%0*d\"", length, 0);
        expect_check_covers_parsing(text);
    }
    const char *const values[] = {"0", "0.5", "\"\"", "[]", "{}", "[[1]]"};
    for (size_t kind = 0; kind < sizeof values / sizeof *values; kind++) {
        for (int keyed = 0; keyed < 2; keyed++) {
            char *end = text;
            for (int count = 0; count < 300; count++) {
                *end++ = (char)(count ? ',' : keyed ? '{' : '[');
                end += keyed ? sprintf(end, "\"%d\":", count) : 0;
                end += sprintf(end, "%s", values[kind]);
                sprintf(end, keyed ? "}" : "]");
                expect_check_covers_parsing(text);
            }
        }
    }
}
