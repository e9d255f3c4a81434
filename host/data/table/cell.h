/* Parsing the text of one cell. */
#ifndef PERCL_TABLE_CELL_H
#define PERCL_TABLE_CELL_H

#include "data/table/schema.h"

/* Cuts spaces, tabs and no-break spaces from both ends, in place. */
char *percl_cell_trim(char *text, size_t length);

/* The usual spellings of a missing value. The list ends with NULL. */
extern const char *const percl_missing_words[];

/* Whether the text is one of those in any letter case. The schema can add to the list, and take
 * words off it. */
bool percl_cell_is_missing(const char *text, const percl_schema *schema);

/* A marker is a spelling of a missing value that is a number, such as -999. This reads one, with
 * the decimal mark `mark` or else with the other. False if it is no number. */
bool percl_marker_number(const char *marker, char mark, double *value);

/* Whether the number is one of the schema's markers, or the nearest float32 to one. */
bool percl_is_marker(const percl_schema *schema, double value);

/* A number with `mark` ('.' or ',') before its fraction. Thousands may be grouped, and a negative
 * number may be in brackets or end in its sign. */
bool percl_cell_number(const char *text, char mark, double *value);

/* A number as programs write it, with a point and no grouping, or NaN for a missing value. */
bool percl_cell_value(const char *text, const percl_schema *schema, double *value);

/* The unit of a column of time spans, which also takes texts such as "2 days 01:30:00". */
#define PERCL_SECONDS "s"

/* A number with a currency sign before it or a unit after it, or one such as $1.2M. `unit` has
 * PERCL_UNIT_SIZE bytes. */
bool percl_cell_quantity(const char *text, char mark, double *value, char *unit);

/* A number with any unit, or with none. */
bool percl_cell_number_or_quantity(const char *text, char mark, double *value);

/* What a unit multiplies its number by, if it is only a currency, a magnitude such as K or bn, or
 * both: 1e6 for "$M", and 1 for "$" and "". Any other unit gives 0. `currency` gets that part, and
 * has PERCL_UNIT_SIZE bytes. */
double percl_unit_magnitude(const char *unit, char *currency);

/* Whether the text is the unit with no number before it: "kW", "- kW" or "null kW". */
bool percl_cell_lacks_number(const char *text, const char *unit);

/* Reads an amount in a column's `unit`, and gives NaN for that unit without a number. An amount of
 * another magnitude is converted, as $2K to 0.002 in a column of $M, if the unit has a magnitude
 * itself or `magnitudes` allows it. */
bool percl_cell_amount(const char *text, char mark, const char *unit, bool magnitudes,
                       double *value);

/* The start of a user's text, on one line, for a message. */
typedef struct {
    char text[64];
} percl_excerpt;

percl_excerpt percl_quote(const char *text);

extern const double percl_powers_of_ten[23];

/* The usual case of percl_cell_number, such as -12.5, without the branches that the others need. */
static inline bool percl_cell_plain_number(const char *text, char mark, double *value) {
    const char *const first = text + (*text == '-'), *at = first, *point = NULL;
    uint64_t digits = 0;
    for (; (unsigned)(*at - '0') < 10; at++) {
        digits = digits * 10 + (uint64_t)(*at - '0');
    }
    const bool whole_part = at > first;
    if (*at == mark) {
        for (point = ++at; (unsigned)(*at - '0') < 10; at++) {
            digits = digits * 10 + (uint64_t)(*at - '0');
        }
    }
    if (*at || !whole_part || at - first > 18) {
        return false;
    }
    const double size = (double)(int64_t)digits * (double)(1 - 2 * (first - text));
    *value = point ? size / percl_powers_of_ten[at - point] : size;
    return true;
}

#endif
