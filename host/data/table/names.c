#include "data/table/names.h"

#include "base/sizes.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

bool percl_same_letters(const char *a, const char *b) {
    while (*a && percl_lower(*a) == percl_lower(*b)) {
        a++;
        b++;
    }
    return percl_lower(*a) == percl_lower(*b);
}

bool percl_ends_in(const char *text, const char *end) {
    const size_t length = strlen(text), size = strlen(end);
    return length >= size && percl_same_letters(text + length - size, end);
}

bool percl_is_listed(const char *text, size_t length, const char *const *words) {
    for (; length > 0 && *words; words++) {
        if ((**words | 32) == (*text | 32) && strlen(*words) == length &&
            percl_starts_like(text, *words)) {
            return true;
        }
    }
    return false;
}

bool percl_take_word(const char **rest, percl_word *word) {
    const char *at = *rest;
    while (*at && !percl_is_letter(*at)) {
        at++;
    }
    size_t length = 0;
    while (length + 1 < sizeof word->text && percl_is_letter(*at) &&
           !(length > 0 && *at < 'a' && at[-1] >= 'a')) {
        word->text[length++] = percl_lower(*at++);
    }
    word->text[length] = '\0';
    *rest = at;
    return length > 0;
}

bool percl_name_has_word(const char *name, const char *const *words) {
    for (percl_word word; percl_take_word(&name, &word);) {
        for (size_t w = 0; words[w]; w++) {
            if (strcmp(word.text, words[w]) == 0) {
                return true;
            }
        }
    }
    return false;
}

bool percl_is_ascii(const char *text) {
    while (*text && !(*text & 0x80)) {
        text++;
    }
    return !*text;
}

bool percl_is_utf8(const char *text) {
    if (percl_is_ascii(text)) {
        return true;
    }
    utf8proc_ssize_t length = 0;
    for (utf8proc_int32_t code = 0; length >= 0 && text[length];) {
        text += length;
        length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
    }
    return length >= 0;
}

const char *percl_text_in_form(const char *text, percl_text_form form, percl_text_buffer *buffer) {
    if (percl_is_ascii(text) && form != PERCL_FOLDED) {
        return text;
    }
    const utf8proc_option_t options =
        UTF8PROC_NULLTERM | UTF8PROC_STABLE |
        (form == PERCL_DECOMPOSED ? UTF8PROC_DECOMPOSE : UTF8PROC_COMPOSE) |
        (form == PERCL_FOLDED ? UTF8PROC_CASEFOLD : 0);
    const utf8proc_ssize_t room = sizeof buffer->codes / sizeof *buffer->codes - 1;
    const utf8proc_ssize_t length =
        utf8proc_decompose((const utf8proc_uint8_t *)text, 0, buffer->codes, room, options);
    for (utf8proc_ssize_t i = 0; i < length && length <= room; i++) {
        const bool space = utf8proc_category(buffer->codes[i]) == UTF8PROC_CATEGORY_ZS;
        buffer->codes[i] = space ? ' ' : buffer->codes[i];
    }
    return length >= 0 && length <= room && utf8proc_reencode(buffer->codes, length, options) >= 0
               ? (const char *)buffer->codes
               : text;
}

void percl_change_case(const char *text, size_t capitals, char *changed) {
    utf8proc_int32_t code = 0;
    for (utf8proc_ssize_t size = 0;
         *text && (size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code)) > 0;
         text += size) {
        code = capitals > 0 ? utf8proc_toupper(code) : utf8proc_tolower(code);
        capitals -= capitals > 0;
        changed += utf8proc_encode_char(code, (utf8proc_uint8_t *)changed);
    }
    *changed = '\0';
}

percl_letter_case percl_case_of(const char *text) {
    utf8proc_int32_t code = 0;
    utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
    const utf8proc_category_t category = utf8proc_category(code);
    return category == UTF8PROC_CATEGORY_LU ? PERCL_CAPITAL
           : category == UTF8PROC_CATEGORY_LL || category == UTF8PROC_CATEGORY_LO
               ? PERCL_SMALL_LETTER
               : PERCL_NO_LETTER;
}

/* FNV-1a of the name in lower case, so that percl_names_match finds every spelling of a name by
 * probing from one slot. */
static size_t first_slot(const percl_names *names, const char *name) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *name; name++) {
        hash = (hash ^ (unsigned char)percl_lower(*name)) * 0x100000001b3U;
    }
    return (size_t)(hash ^ hash >> 32) & (names->capacity - 1);
}

static size_t slot_of(const percl_names *names, const char *name) {
    size_t slot = first_slot(names, name);
    while (names->slots[slot] && strcmp(names->items[names->slots[slot] - 1], name) != 0) {
        slot = (slot + 1) & (names->capacity - 1);
    }
    return slot;
}

static void index_items(percl_names *names) {
    memset(names->slots, 0, names->capacity * sizeof *names->slots);
    for (size_t i = 0; i < names->count; i++) {
        names->slots[slot_of(names, names->items[i])] = (uint32_t)i + 1;
    }
}

static bool grow(percl_names *names) {
    const size_t capacity = percl_max(8, 2 * names->capacity);
    char **items = realloc(names->items, capacity / 2 * sizeof *items);
    if (!items) {
        return false;
    }
    names->items = items;
    uint32_t *slots = realloc(names->slots, capacity * sizeof *slots);
    if (!slots) {
        return false;
    }
    names->slots = slots;
    names->capacity = capacity;
    index_items(names);
    return true;
}

size_t percl_names_find(const percl_names *names, const char *name) {
    const uint32_t entry = names->count ? names->slots[slot_of(names, name)] : 0;
    return entry ? entry - 1 : PERCL_NOWHERE;
}

static size_t find_in_any_case(const percl_names *names, const char *name) {
    size_t found = percl_names_find(names, name);
    if (found != PERCL_NOWHERE || names->count == 0) {
        return found;
    }
    for (size_t slot = first_slot(names, name); names->slots[slot];
         slot = (slot + 1) & (names->capacity - 1)) {
        if (percl_same_letters(names->items[names->slots[slot] - 1], name)) {
            if (found != PERCL_NOWHERE) {
                return PERCL_NOWHERE;
            }
            found = names->slots[slot] - 1;
        }
    }
    return found;
}

size_t percl_names_match(const percl_names *names, const char *name) {
    size_t found = find_in_any_case(names, name);
    for (percl_text_form form = 0; found == PERCL_NOWHERE && form <= PERCL_DECOMPOSED; form++) {
        percl_text_buffer buffer;
        const char *other = names->count ? percl_text_in_form(name, form, &buffer) : name;
        found = other == name ? found : find_in_any_case(names, other);
    }
    return found;
}

size_t percl_names_add(percl_names *names, const char *name) {
    const size_t found = percl_names_find(names, name);
    if (found != PERCL_NOWHERE) {
        return found;
    }
    if (2 * names->count >= names->capacity && !grow(names)) {
        return PERCL_NOWHERE;
    }
    char *copy = strdup(name);
    if (!copy) {
        return PERCL_NOWHERE;
    }
    names->slots[slot_of(names, name)] = (uint32_t)names->count + 1;
    names->items[names->count] = copy;
    names->bytes += strlen(name);
    names->beyond_ascii |= !percl_is_ascii(name);
    return names->count++;
}

void percl_names_remove_last(percl_names *names) {
    char *name = names->items[names->count - 1];
    names->slots[slot_of(names, name)] = 0;
    names->bytes -= strlen(name);
    names->count--;
    free(name);
}

bool percl_names_add_fresh(percl_names *names, const char *name) {
    const size_t count = names->count, size = strlen(name) + 32;
    bool ok = percl_names_add(names, name) != PERCL_NOWHERE;
    for (size_t number = count + 1; ok && names->count == count; number++) {
        char *numbered = malloc(size);
        ok = numbered && snprintf(numbered, size, "%s (%zu)", name, number) > 0 &&
             percl_names_add(names, numbered) != PERCL_NOWHERE;
        free(numbered);
    }
    return ok;
}

typedef struct {
    char *name;
    double value;
    size_t index;
} entry;

static int by_bytes(const void *a, const void *b) {
    return strcmp(((const entry *)a)->name, ((const entry *)b)->name);
}

static int by_value(const void *a, const void *b) {
    const double x = ((const entry *)a)->value, y = ((const entry *)b)->value;
    return x == y ? by_bytes(a, b) : (x > y) - (x < y);
}

bool percl_names_sort(percl_names *names, size_t *moved) {
    if (names->count == 0) {
        return true;
    }
    entry *entries = percl_allocate(names->count, sizeof *entries);
    if (!entries) {
        return false;
    }
    bool numbers = true;
    for (size_t i = 0; i < names->count; i++) {
        entries[i] = (entry){.name = names->items[i], .index = i};
        numbers = numbers && percl_parse_double(names->items[i], &entries[i].value) &&
                  isfinite(entries[i].value);
    }
    qsort(entries, names->count, sizeof *entries, numbers ? by_value : by_bytes);
    for (size_t i = 0; i < names->count; i++) {
        names->items[i] = entries[i].name;
        if (moved) {
            moved[entries[i].index] = i;
        }
    }
    index_items(names);
    free(entries);
    return true;
}

bool percl_names_copy(const percl_names *names, percl_names *copy) {
    for (size_t i = 0; i < names->count; i++) {
        if (percl_names_add(copy, names->items[i]) == PERCL_NOWHERE) {
            return false;
        }
    }
    return true;
}

void percl_names_clear(percl_names *names) {
    for (size_t i = 0; i < names->count; i++) {
        free(names->items[i]);
    }
    free(names->items);
    free(names->slots);
    *names = (percl_names){0};
}

percl_number_name percl_name_number(double value) {
    percl_number_name name;
    if (fabs(value) < 1e18 && value == floor(value)) {
        snprintf(name.text, sizeof name.text, "%lld", (long long)value);
    } else {
        percl_format(name.text, sizeof name.text, "%.15g", value);
    }
    return name;
}

percl_number_name percl_name_value(double value) {
    if (value != (float)value || value == floor(value)) {
        return percl_name_number(value);
    }
    percl_number_name name;
    double again = NAN;
    for (int digits = 6; digits <= 9 && (float)again != value; digits++) {
        percl_format(name.text, sizeof name.text, "%.*g", digits, value);
        percl_parse_double(name.text, &again);
    }
    return name;
}
