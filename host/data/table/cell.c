#include "data/table/cell.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\xC2\xA0"

/* The length of the one of `words` that starts the text, or 0. */
static size_t starts_with(const char *text, const char *const *words) {
    for (; *words; words++) {
        if (*text == **words && percl_starts_with(text, *words)) {
            return strlen(*words);
        }
    }
    return 0;
}

static const char *skip_spaces(const char *text) {
    while (*text == ' ' || *text == '\t' || (text[0] == '\xC2' && text[1] == '\xA0')) {
        text += *text == '\xC2' ? 2 : 1;
    }
    return text;
}

char *percl_cell_trim(char *text, size_t length) {
    char *start = text + (skip_spaces(text) - text), *end = text + length;
    while (end > start) {
        if (end[-1] == ' ' || end[-1] == '\t') {
            end--;
        } else if (end[-1] == '\xA0' && end - start > 1 && end[-2] == '\xC2') {
            end -= 2;
        } else {
            break;
        }
    }
    *end = '\0';
    return start;
}

const char *const percl_missing_words[] = {"",    "?",    "NA",   "N/A",  "#N/A",
                                           "NaN", "-NaN", "null", "<NA>", NULL};

bool percl_cell_is_missing(const char *text, const percl_schema *schema) {
    for (const char *const *word = percl_missing_words; *word; word++) {
        if (percl_same_letters(text, *word)) {
            return percl_names_find(&schema->not_missing, text) == PERCL_NOWHERE;
        }
    }
    return percl_names_match(&schema->missing, text) != PERCL_NOWHERE;
}

typedef struct {
    uint64_t digits;
    long exponent;
} decimal;

static const char *scan_digits(const char *at, bool fraction, decimal *number) {
    for (; percl_is_digit(*at); at++) {
        const bool fits = number->digits < UINT64_MAX / 10 - 1;
        if (fits) {
            number->digits = number->digits * 10 + (uint64_t)(*at - '0');
        }
        number->exponent += !fits - fraction;
    }
    return at;
}

/* Takes further groups of three digits, as in 1,234,567 or 1 234 567. */
static const char *scan_groups(const char *at, char mark, decimal *number) {
    const char *const marks[] = {mark == '.' ? "," : ".", " ", "'", NO_BREAK_SPACE, "\xE2\x80\xAF",
                                 "\xE2\x80\x99",          NULL};
    for (;;) {
        const char *group = at + starts_with(at, marks);
        if (group == at || strspn(group, "0123456789") != 3) {
            return at;
        }
        at = scan_digits(group, false, number);
    }
}

static const char *scan_exponent(const char *at, decimal *number) {
    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!percl_is_digit(*digit)) {
        return at;
    }
    long exponent = 0;
    for (; percl_is_digit(*digit); digit++) {
        exponent = exponent < 100000000 ? exponent * 10 + (*digit - '0') : exponent;
    }
    number->exponent += at[1] == '-' ? -exponent : exponent;
    return digit;
}

const double percl_powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                      1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Exact up to 15 digits and 10^±22, and otherwise within two steps of float64. It is several
 * times as fast as strtod, which would also follow the locale. */
static double value_of(decimal number) {
    const long size = labs(number.exponent);
    const double power = size <= 22 ? percl_powers_of_ten[size] : pow(10, (double)size);
    const double digits = (double)number.digits;
    return number.exponent < 0 || number.digits == 0 ? digits / power : digits * power;
}

/* Returns the end of the unsigned number that starts the text, or NULL. */
static const char *scan_number(const char *text, char mark, double *value) {
    decimal number = {0};
    const char *at = scan_digits(text, false, &number);
    if (at == text && !(*at == mark && percl_is_digit(at[1]))) {
        return NULL;
    }
    if (*at && *at != mark && at - text <= 3 && *text != '0') {
        at = scan_groups(at, mark, &number);
    }
    if (*at == mark) {
        at = scan_digits(at + 1, true, &number);
    }
    if ((*at | 32) == 'e') {
        at = scan_exponent(at, &number);
    }
    *value = value_of(number);
    return at;
}

static const char *scan_sign(const char *text, bool *negative) {
    const bool typeset = text[0] == '\xE2' && text[1] == '\x88' && text[2] == '\x92';
    *negative |= *text == '-' || typeset;
    return text + (typeset ? 3 : *text == '-' || *text == '+');
}

bool percl_cell_number(const char *text, char mark, double *value) {
    if (percl_cell_plain_number(text, mark, value)) {
        return true;
    }
    const bool bracket = *text == '(';
    bool negative = bracket;
    const char *end = scan_number(bracket ? text + 1 : scan_sign(text, &negative), mark, value);
    if (!end || (bracket && *end++ != ')')) {
        return false;
    }
    if (*end == '-' && percl_is_digit(*text)) {
        negative = true;
        end++;
    }
    *value *= negative ? -1 : 1;
    return *end == '\0';
}

bool percl_marker_number(const char *marker, char mark, double *value) {
    return percl_cell_number(marker, mark == ',' ? ',' : '.', value) ||
           percl_cell_number(marker, mark == ',' ? '.' : ',', value);
}

bool percl_is_marker(const percl_schema *schema, double value) {
    bool found = false;
    for (size_t i = 0; !found && i < schema->missing.count; i++) {
        double marker = 0;
        found =
            percl_marker_number(schema->missing.items[i], schema->writing.decimal_mark, &marker) &&
            (value == marker || value == (float)marker);
    }
    return found;
}

bool percl_cell_value(const char *text, const percl_schema *schema, double *value) {
    if (percl_cell_number(text, '.', value)) {
        return !strchr(text, ',');
    }
    *value = NAN;
    return percl_cell_is_missing(text, schema);
}

static const char *const currencies[] = {"$",  "€",   "£",   "¥",   "₹",   "₩",   "₽",
                                         "R$", "US$", "USD", "EUR", "GBP", "CHF", NULL};

double percl_unit_magnitude(const char *unit, char *currency) {
    static const struct {
        const char *name;
        double factor;
    } magnitudes[] = {{"k", 1e3},       {"thousand", 1e3}, {"m", 1e6},   {"mn", 1e6},
                      {"mio", 1e6},     {"million", 1e6},  {"b", 1e9},   {"bn", 1e9},
                      {"billion", 1e9}, {"t", 1e12},       {"tn", 1e12}, {"trillion", 1e12},
                      {"", 1}};
    /* The currency comes first, as in $M, or last, as in M €. */
    char name[PERCL_UNIT_SIZE];
    size_t at = 0, length = 0;
    while (unit[at] && !(length = starts_with(unit + at, currencies))) {
        at++;
    }
    percl_format(currency, PERCL_UNIT_SIZE, "%.*s", (int)length, unit + at);
    percl_format(name, sizeof name, "%.*s%s", (int)at, unit, unit + at + length);
    const char *word = percl_cell_trim(name, strlen(name));
    for (size_t i = 0; i < sizeof magnitudes / sizeof *magnitudes; i++) {
        /* A small t or b alone is a tonne or a byte. */
        if (percl_same_letters(word, magnitudes[i].name) && strcmp(word, "t") != 0 &&
            strcmp(word, "b") != 0) {
            return magnitudes[i].factor;
        }
    }
    return 0;
}

/* The seconds of a time span as pandas and Python write it: "2 days 01:30:00", "-1 day,
 * 23:00:00.5", "2 days" or "1:30:00". */
static bool read_span(const char *text, double *seconds) {
    bool negative = false;
    double days = 0, parts[3] = {0};
    const char *at = scan_number(scan_sign(text, &negative), '.', &days);
    if (at && percl_starts_with(at, " day")) {
        at += 4 + (at[4] == 's');
        at += strspn(at, ", +");
    } else {
        at = text;
        days = 0;
    }
    const bool only_days = at != text && !*at;
    for (size_t i = 0; at && !only_days && i < 3; i++) {
        at = i > 0 && *at != ':' ? NULL : scan_number(at + (i > 0), '.', &parts[i]);
        at = i == 0 || parts[i] < 60 ? at : NULL;
    }
    *seconds = 86400 * (negative ? -days : days) + 3600 * parts[0] + 60 * parts[1] + parts[2];
    return at && !*at;
}

bool percl_cell_quantity(const char *text, char mark, double *value, char *unit) {
    const bool bracket = *text == '(';
    bool negative = bracket;
    const char *before = bracket ? text + 1 : scan_sign(text, &negative);
    const size_t leading = starts_with(before, currencies);
    const char *end = scan_number(
        leading ? scan_sign(skip_spaces(before + leading), &negative) : before, mark, value);
    if (!end) {
        return false;
    }
    const char *after = skip_spaces(end);
    if (percl_starts_with(after, "day") && strchr(after, ':')) {
        memcpy(unit, PERCL_SECONDS, sizeof PERCL_SECONDS);
        return read_span(text, value);
    }
    const size_t trailing = strcspn(after, "0123456789()+-.,:"), length = leading + trailing;
    if (length == 0 || length >= PERCL_UNIT_SIZE ||
        strcmp(after + trailing, bracket ? ")" : "") != 0) {
        return false;
    }
    memcpy(unit, before, leading);
    memcpy(unit + leading, after, trailing);
    unit[length] = '\0';
    *value *= negative ? -1 : 1;
    char currency[PERCL_UNIT_SIZE];
    return !leading || !trailing || percl_unit_magnitude(unit, currency) > 0;
}

bool percl_cell_number_or_quantity(const char *text, char mark, double *value) {
    char unit[PERCL_UNIT_SIZE];
    return percl_cell_number(text, mark, value) || percl_cell_quantity(text, mark, value, unit);
}

bool percl_cell_lacks_number(const char *text, const char *unit) {
    const size_t length = strlen(text), size = strlen(unit);
    char before[16] = "";
    if (size == 0 || length < size || length - size >= sizeof before ||
        strcmp(text + length - size, unit) != 0) {
        return false;
    }
    const char *word = percl_cell_trim(memcpy(before, text, length - size), length - size);
    return strcmp(word, "-") == 0 || percl_cell_is_missing(word, &(percl_schema){0});
}

bool percl_cell_amount(const char *text, char mark, const char *unit, bool magnitudes,
                       double *value) {
    char written[PERCL_UNIT_SIZE], currency[PERCL_UNIT_SIZE], wanted_currency[PERCL_UNIT_SIZE];
    if (strcmp(unit, PERCL_SECONDS) == 0 && read_span(text, value)) {
        return isfinite((float)*value);
    }
    if (!percl_cell_quantity(text, mark, value, written)) {
        *value = NAN;
        return percl_cell_lacks_number(text, unit);
    }
    if (strcmp(written, unit) != 0) {
        const double factor = percl_unit_magnitude(written, currency);
        const double wanted = percl_unit_magnitude(unit, wanted_currency);
        if (factor == 0 || wanted == 0 || strcmp(currency, wanted_currency) != 0 ||
            !(magnitudes || (factor > 1 && wanted > 1 && strcmp(unit, "m") != 0))) {
            return false;
        }
        *value = *value * factor / wanted;
    }
    return isfinite((float)*value);
}

percl_excerpt percl_quote(const char *text) {
    percl_excerpt excerpt = {0};
    size_t length = strnlen(text, sizeof excerpt.text);
    const bool cut = length == sizeof excerpt.text;
    if (cut) {
        length -= 4;
        while (length > 0 && (text[length] & 0xC0) == 0x80) {
            length--;
        }
    }
    memcpy(excerpt.text, text, length);
    const bool valid = percl_is_utf8(excerpt.text);
    for (size_t i = 0; i < length; i++) {
        const unsigned char c = (unsigned char)text[i];
        if (c < ' ' || c == 127 || (c > 127 && !valid)) {
            excerpt.text[i] = c > 127 ? '?' : ' ';
        }
    }
    if (cut) {
        memcpy(excerpt.text + length, "...", 4);
    }
    return excerpt;
}
