#include "base/json.h"

#include "base/error.h"
#include "base/os/process.h"
#include "base/sizes.h"
#include "base/text.h"

#include <errno.h>

/* A model's JSON grows up to 15 times when it is parsed, and its largest kinds 8 times. */
enum { MOST_GROWTH = 18, MOST_MEMORY = 800 << 20 };

/* About the bytes that Jansson allocates for the text's values, besides their characters. */
static size_t memory_needed(const char *text, size_t size) {
    static const unsigned char costs[256] = {
        ['{'] = 224, ['['] = 128, [':'] = 48, [','] = 40, ['"'] = 24};
    size_t total = 0;
    bool quoted = false;
    for (size_t i = 0; i < size; i += text[i] == '\\' ? 2 : 1) {
        total = percl_plus(total, quoted ? 0 : costs[(unsigned char)text[i]]);
        quoted ^= text[i] == '"';
    }
    return total;
}

/* Jansson 2.14 does not notice when its token buffer fails to grow, and may then abort or write out
 * of bounds. So parsing starts only if there is ample memory: twice the estimate for the values,
 * and four times the text, for its strings and for that buffer as it doubles. */
static bool has_room(size_t values, size_t text) {
    json_malloc_t allocate = NULL;
    json_free_t release = NULL;
    json_get_alloc_funcs(&allocate, &release);
    void *room = allocate(percl_plus(2 * values + 1024, percl_times(text, 4)));
    const bool found = room != NULL;
    release(room);
    return found;
}

percl_status percl_parse_json(const char *text, size_t size, json_t **value, percl_error *error) {
    *value = NULL;
    const size_t needed = memory_needed(text, size);
    const size_t most = percl_min(percl_plus(percl_times(size, MOST_GROWTH), 4 << 20), MOST_MEMORY);
    if (needed > most) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "its values would pass the limit of %zu MiB of memory", most >> 20);
    }
    if (!has_room(needed, size)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    json_error_t problem;
    const percl_locale previous = percl_locale_enter();
    errno = 0;
    json_t *parsed = json_loadb(text, size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &problem);
    const bool out_of_memory = errno == ENOMEM; /* Jansson reports most of these as syntax errors */
    percl_locale_leave(previous);
    if (out_of_memory) {
        json_decref(parsed);
        return PERCL_OUT_OF_MEMORY(error);
    }
    *value = parsed;
    return parsed ? PERCL_OK : PERCL_FAIL(error, PERCL_ERROR_DATA, "%s", problem.text);
}

/* Into a buffer of our own: json_dumps can drop a key when its buffer fails to grow. */
char *percl_json_text(const json_t *value, size_t flags) {
    const percl_locale previous = percl_locale_enter();
    const size_t size = value ? json_dumpb(value, NULL, 0, flags) : 0;
    char *text = size ? percl_allocate(size + 1, 1) : NULL;
    if (text && json_dumpb(value, text, size, flags) != size) {
        free(text);
        text = NULL;
    }
    percl_locale_leave(previous);
    return text;
}
