#include "table/same_value.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

enum { MOST_SEARCHED = 1000 /* names that are compared one by one */ };

/* False and true in turn. Spreadsheets write them in the user's language. */
static const char *const truths[] = {
    "false", "true", "f",      "t",          "no",     "yes",  "n",       "y",
    "0",     "1",    "falsch", "wahr",       "faux",   "vrai", "falso",   "verdadero",
    "falso", "vero", "falso",  "verdadeiro", "onwaar", "waar", ".false.", ".true."};
enum { TRUTHS = sizeof truths / sizeof *truths };

static size_t find_truth(const char *text) {
    percl_number_name buffer;
    text = percl_number_key(text, &buffer);
    size_t index = 0;
    while (index < TRUTHS && !percl_same_letters(text, truths[index])) {
        index++;
    }
    return index;
}

int percl_truth(const char *text) {
    const size_t index = find_truth(text);
    return index < TRUTHS ? (int)(index % 2) : -1;
}

bool percl_all_truths(const percl_names *words) {
    bool seen[TRUTHS] = {false};
    for (size_t i = 0; i < words->count; i++) {
        const size_t index = find_truth(words->items[i]);
        if (index == TRUTHS) {
            return false;
        }
        seen[index] = true;
    }
    /* A single character needs its opposite, since N or 0 beside T and F may mean "none". */
    for (size_t i = 0; i < TRUTHS && !(seen[0] && seen[1]); i++) {
        if (seen[i] && !truths[i][1] && !seen[i ^ 1]) {
            return false;
        }
    }
    return true;
}

const char *percl_number_key(const char *text, percl_number_name *buffer) {
    double value = 0;
    if (!text[strspn(text, "0123456789")] || text[strspn(text, "0123456789+-.eE")] ||
        !percl_parse_double(text, &value) || !isfinite((float)value)) {
        return text;
    }
    *buffer = percl_name_number(value);
    return buffer->text;
}

static const char *loosest_key(const char *text, percl_number_name *number,
                               percl_text_buffer *folded) {
    const char *key = percl_number_key(text, number);
    return key == text ? percl_text_in_form(text, PERCL_FOLDED, folded) : key;
}

/* The only name that has the text's key. */
static size_t search(const percl_names *known, const char *text) {
    percl_number_name numbers[2];
    percl_text_buffer folded[2];
    const char *key = loosest_key(text, numbers, folded);
    size_t found = PERCL_NOWHERE, count = 0;
    for (size_t i = 0; i < known->count; i++) {
        if (strcmp(loosest_key(known->items[i], numbers + 1, folded + 1), key) == 0) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : PERCL_NOWHERE;
}

size_t percl_match_value(const percl_names *known, const char *text) {
    percl_number_name number;
    size_t found = percl_names_match(known, text);
    if (found == PERCL_NOWHERE) {
        found = percl_names_find(known, percl_number_key(text, &number));
    }
    /* ASCII letters have been matched in any case already. */
    percl_text_buffer buffer;
    const bool other_ways = !text[strspn(text, "0123456789+-.eE")] ||
                            percl_text_in_form(text, PERCL_COMPOSED, &buffer) != text;
    if (found == PERCL_NOWHERE && other_ways && known->count <= MOST_SEARCHED) {
        found = search(known, text);
    }
    if (found == PERCL_NOWHERE && known->count == 2 && percl_truth(text) >= 0 &&
        percl_all_truths(known) && percl_truth(known->items[0]) != percl_truth(known->items[1])) {
        found = percl_truth(text) == percl_truth(known->items[1]);
    }
    return found;
}
