/* Jansson 2.14 does not notice when its token buffer fails to grow: it drops a character, and
 * writes out of bounds if that was a closing quote. So the text is parsed as ["    ", TEXT]. The
 * padding string is longer than any token of TEXT, so the buffer grows only while it is read, when
 * a failure can still be caught. */
#include "base/json.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>

/* A model's JSON grows up to 15 times when it is parsed, and its largest kinds 8 times. */
enum { MOST_GROWTH = 18, MOST_MEMORY = 800 << 20 };

enum { OPENING, PADDING, COMMA, TEXT, CLOSING, PARTS };

typedef struct {
    const char *bytes[PARTS];
    size_t sizes[PARTS], part;
} feed;

static size_t next_bytes(void *buffer, size_t room, void *context) {
    feed *f = context;
    while (f->part < PARTS && f->sizes[f->part] == 0) {
        f->part++;
    }
    if (f->part == PARTS || errno == ENOMEM) {
        return 0;
    }
    const size_t count = percl_min(room, f->sizes[f->part]);
    f->sizes[f->part] -= count;
    if (f->part == PADDING) {
        memset(buffer, ' ', count);
    } else {
        memcpy(buffer, f->bytes[f->part], count);
        f->bytes[f->part] += count;
    }
    return count;
}

/* An upper bound on the length of a token: the longest stretch between unescaped quotes. */
static size_t longest_token(const char *text, size_t size) {
    size_t longest = 0, start = 0;
    for (size_t i = 0; i < size; i += text[i] == '\\' ? 2 : 1) {
        if (text[i] == '"') {
            longest = percl_max(longest, i - start);
            start = i;
        }
    }
    return percl_max(longest, size - start);
}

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

percl_status percl_parse_json(const char *text, size_t size, json_t **value, percl_error *error) {
    *value = NULL;
    const size_t most_memory =
        percl_min(percl_plus(percl_times(size, MOST_GROWTH), 4 << 20), MOST_MEMORY);
    if (memory_needed(text, size) > most_memory) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "its values would pass the limit of %zu MiB of memory",
                          most_memory >> 20);
    }
    /* The padding's own closing quote must not be what grows the buffer, which doubles. */
    size_t room = 16;
    for (const size_t longest = longest_token(text, size); room < longest + 16;) {
        room *= 2;
    }
    feed f = {{"[\"", NULL, "\",", text, "]"}, {2, room - 8, 2, size, 1}, OPENING};
    json_error_t problem;
    locale_t previous = percl_locale_enter();
    errno = 0;
    json_t *pair = json_load_callback(next_bytes, &f, JSON_REJECT_DUPLICATES, &problem);
    const bool out_of_memory = errno == ENOMEM; /* Jansson reports most of these as syntax errors */
    percl_locale_leave(previous);
    *value =
        !out_of_memory && json_array_size(pair) == 2 ? json_incref(json_array_get(pair, 1)) : NULL;
    const char *cause = pair ? "more than one value" : problem.text;
    json_decref(pair);
    if (out_of_memory) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    if (!*value) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "%s", cause);
    }
    return PERCL_OK;
}
