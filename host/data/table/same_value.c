#include "data/table/same_value.h"

#include "base/text.h"
#include "data/table/date.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Spreadsheets write them in the user's language. */
const char *const percl_truths[] = {
    "false", "true",       "f",      "t",    "no",      "yes",    "n",         "y",     "0",
    "1",     "falsch",     "wahr",   "faux", "vrai",    "falso",  "verdadero", "falso", "vero",
    "falso", "verdadeiro", "onwaar", "waar", ".false.", ".true.", NULL};
enum { TRUTHS = sizeof percl_truths / sizeof *percl_truths - 1 };

static size_t find_truth(const char *text) {
    percl_number_name buffer;
    text = percl_number_key(text, &buffer);
    size_t index = 0;
    while (index < TRUTHS && !percl_same_letters(text, percl_truths[index])) {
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
        if (seen[i] && !percl_truths[i][1] && !seen[i ^ 1]) {
            return false;
        }
    }
    return true;
}

const char *percl_number_as_word(const char *text, char mark, double value,
                                 percl_number_name *buffer) {
    const size_t length = strspn(text, mark == '.' ? "0123456789+-eE." : "0123456789+-eE,");
    if (!text[strspn(text, "0123456789")]) {
        return text;
    }
    if (text[length] || length >= sizeof buffer->text || text[length - 1] == '-') {
        *buffer = percl_name_number(value);
        return buffer->text;
    }
    for (size_t i = 0; i <= length; i++) {
        buffer->text[i] = (char)(text[i] == ',' ? '.' : text[i]);
    }
    return buffer->text;
}

const char *percl_number_key(const char *text, percl_number_name *buffer) {
    double value = 0;
    const char *digits = text + (*text == '-');
    const bool whole = !digits[strspn(digits, "0123456789")];
    if ((whole && (digits == text || strlen(digits) > 15)) ||
        text[strspn(text, "0123456789+-.eE")] || !percl_parse_double(text, &value) ||
        !isfinite((float)value)) {
        return text;
    }
    *buffer = percl_name_number(value);
    return buffer->text;
}

const char *percl_spell_band(const char *text, bool points, percl_band_name *buffer) {
    char ends[2][32], closing[3];
    if ((*text != '(' && *text != '[') ||
        sscanf(text + 1, "%31[^,], %31[^])]%2s", ends[0], ends[1], closing) != 3 || closing[1]) {
        return NULL;
    }
    percl_number_name numbers[2];
    const char *keys[2], *tails[2];
    for (size_t i = 0; i < 2; i++) {
        keys[i] = percl_number_key(ends[i], &numbers[i]);
        tails[i] = points && !keys[i][strspn(keys[i], "-0123456789")] ? ".0" : "";
    }
    percl_format(buffer->text, sizeof buffer->text, "%c%s%s, %s%s%s", *text, keys[0], tails[0],
                 keys[1], tails[1], closing);
    return buffer->text;
}

/* Room for the key of any kind of value. */
typedef union {
    percl_number_name number;
    percl_text_buffer folded;
    percl_band_name band;
} key_buffer;

/* What all spellings of a number, a date or a band share; NULL for any other text. A date's key is
 * that of its seconds, which is how a table in memory may hold it. */
static const char *value_key(const char *text, key_buffer *buffer) {
    percl_date date;
    if (!text[strspn(text, "0123456789+-.eE")]) {
        const char *key = percl_number_key(text, &buffer->number);
        if (key != text || !text[strspn(text, "0123456789")]) {
            return key;
        }
    }
    if (percl_parse_date(text, &date) && !isnan(date.seconds[PERCL_DATE_ORDER_AUTO]) &&
        !date.guessed_years[PERCL_DATE_ORDER_AUTO]) {
        buffer->number = percl_name_number(date.seconds[PERCL_DATE_ORDER_AUTO]);
        return buffer->number.text;
    }
    return percl_spell_band(text, false, &buffer->band);
}

static const char *loosest_key(const char *text, key_buffer *buffer) {
    const char *key = value_key(text, buffer);
    return key ? key : percl_text_in_form(text, PERCL_FOLDED, &buffer->folded);
}

/* The only name that has the text's key. */
static size_t search(const percl_names *known, const char *text) {
    key_buffer buffers[2];
    const char *key = loosest_key(text, &buffers[0]);
    size_t found = PERCL_NOWHERE, count = 0;
    for (size_t i = 0; i < known->count; i++) {
        if (strcmp(loosest_key(known->items[i], &buffers[1]), key) == 0) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : PERCL_NOWHERE;
}

/* In a column of only true, only false, or one spelling of each. */
static size_t find_same_truth(const percl_names *known, int truth) {
    if (known->count == 1) { /* a lone N or T is as likely a letter */
        return strlen(known->items[0]) > 1 && percl_truth(known->items[0]) == truth ? 0
                                                                                    : PERCL_NOWHERE;
    }
    const int first = percl_truth(known->items[0]), second = percl_truth(known->items[1]);
    return first + second == 1 ? (size_t)(truth == second) : PERCL_NOWHERE;
}

size_t percl_match_value(const percl_names *known, const char *text) {
    size_t found = percl_names_match(known, text);
    if (found != PERCL_NOWHERE || known->count == 0) {
        return found;
    }
    key_buffer buffer;
    const char *key = value_key(text, &buffer);
    found = key ? percl_names_find(known, key) : found;
    /* ASCII words have been matched with each other already. STRASSE may still be Straße. */
    if (found == PERCL_NOWHERE && known->count <= PERCL_MOST_RESPELT &&
        (key || known->beyond_ascii || !percl_is_ascii(text))) {
        found = search(known, text);
    }
    /* A float32 0.1 is named 0.1, also if it was printed as the double 0.10000000149011612. */
    double value = 0;
    if (found == PERCL_NOWHERE && key && percl_parse_double(text, &value) &&
        value != floor(value)) {
        found = percl_names_find(known, percl_name_value(value).text);
    }
    if (found == PERCL_NOWHERE && known->count <= 2 && percl_truth(text) >= 0) {
        found = find_same_truth(known, percl_truth(text));
    }
    return found;
}
