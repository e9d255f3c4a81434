#include "data/table/read_cell.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/cell.h"
#include "data/table/same_value.h"

#include <math.h>
#include <string.h>

void percl_vote_on_mark(const char *text, percl_mark_votes *votes) {
    if (!strpbrk(text, ".,")) {
        return;
    }
    double value = 0;
    const bool point = percl_cell_number_or_quantity(text, '.', &value);
    const bool comma = percl_cell_number_or_quantity(text, ',', &value);
    votes->points += point && !comma;
    votes->commas += comma && !point;
}

percl_notation percl_choose_notation(percl_mark_votes votes, char remembered) {
    if (votes.points + votes.commas > 0) {
        return (percl_notation){votes.commas > votes.points ? ',' : '.', NULL};
    }
    return remembered ? (percl_notation){remembered, NULL} : (percl_notation){'.', ","};
}

percl_status percl_check_notation(const char *text, percl_notation notation, percl_error *cause) {
    if (!notation.ambiguous || !strpbrk(text, notation.ambiguous)) {
        return PERCL_OK;
    }
    /* Where only the comma is in doubt, an amount such as $1,234 is taken for thousands. */
    bool (*const reads)(const char *, char, double *) =
        strchr(notation.ambiguous, '.') ? percl_cell_number_or_quantity : percl_cell_number;
    double with_point = 0, with_comma = 0;
    return reads(text, '.', &with_point) && reads(text, ',', &with_comma)
               ? PERCL_FAIL(cause, PERCL_ERROR_DATA,
                            "\"%s\" could be %g or %g; write it without a mark for thousands, or "
                            "give --decimal point or --decimal comma",
                            percl_quote(text).text, with_point, with_comma)
               : PERCL_OK;
}

percl_status percl_read_number(const percl_schema *schema, const percl_column *column,
                               percl_notation notation, const char *text, double *value,
                               percl_error *cause) {
    const bool number = percl_cell_number(text, notation.mark, value);
    const bool missing_word = !number && percl_cell_is_missing(text, schema);
    const bool read =
        number || (!missing_word &&
                   percl_cell_amount(text, notation.mark, column->unit, column->magnitudes, value));
    if (missing_word || (read && percl_is_marker(schema, *value))) {
        *value = NAN;
        return PERCL_OK;
    }
    if (read && !isinf((float)*value)) {
        return percl_check_notation(text, notation, cause);
    }
    /* An array of true and false was numbers when it was trained on, and is not marked as binary.
     */
    if (percl_same_letters(text, "true") || percl_same_letters(text, "false") ||
        (column->binary && percl_truth(text) >= 0)) {
        *value = percl_truth(text);
        return PERCL_OK;
    }
    return percl_refuse_number(text, notation.mark, cause);
}

percl_status percl_refuse_number(const char *text, char mark, percl_error *cause) {
    double value = 0;
    const bool huge = percl_cell_number(text, mark, &value);
    const bool other_mark = !huge && percl_cell_number(text, mark == '.' ? ',' : '.', &value);
    return PERCL_FAIL(cause, PERCL_ERROR_DATA, "\"%s\" is %s; correct it, or %s",
                      percl_quote(text).text, huge ? "beyond float32's 3.4e38" : "not a number",
                      other_mark ? "give --decimal point or comma" : "declare it with --missing");
}

const char *percl_read_word(const percl_schema *schema, const percl_column *column, char mark,
                            const char *text, percl_number_name *buffer) {
    const percl_names *known = &column->categories;
    const bool as_trained = percl_names_find(known, text) != PERCL_NOWHERE;
    double value = 0;
    char unit[PERCL_UNIT_SIZE];
    if (percl_cell_number(text, mark, &value) && isfinite((float)value)) {
        const char *word = percl_number_as_word(text, mark, value, buffer);
        return percl_is_marker(schema, value)                                 ? NULL
               : as_trained && percl_names_find(known, word) == PERCL_NOWHERE ? text
                                                                              : word;
    }
    /* A table's type can declare NA a category. Only an option then makes it missing again. */
    if (as_trained) {
        return percl_names_match(&schema->missing, text) == PERCL_NOWHERE ? text : NULL;
    }
    const bool marker = schema->missing.count && percl_cell_quantity(text, mark, &value, unit) &&
                        percl_is_marker(schema, value);
    return marker || percl_cell_is_missing(text, schema) ? NULL : text;
}

percl_status percl_number_to_word(double value, percl_number_name *word, percl_error *cause) {
    *word = percl_name_value(value);
    return fabs(value) < 0x1p53
               ? PERCL_OK
               : PERCL_FAIL(cause, PERCL_ERROR_DATA,
                            "the code %s is held as a float, which loses its last digits; give it "
                            "as an integer or as text",
                            word->text);
}

double percl_category_of(const percl_column *column, const char *word) {
    const percl_names *known = &column->categories;
    return word ? (double)percl_min(percl_match_value(known, word), known->count) : (double)NAN;
}

percl_status percl_category_of_number(const percl_column *column, double number, double *index,
                                      percl_error *cause) {
    percl_number_name word;
    PERCL_TRY(isnan(number) ? PERCL_OK : percl_number_to_word(number, &word, cause));
    *index = percl_category_of(column, isnan(number) ? NULL : word.text);
    return PERCL_OK;
}

double percl_category_of_text(const percl_schema *schema, const percl_column *column,
                              const char *text) {
    const char mark = schema->writing.decimal_mark == ',' ? ',' : '.';
    percl_number_name buffer;
    return percl_category_of(column, percl_read_word(schema, column, mark, text, &buffer));
}

percl_status percl_read_date(const percl_schema *schema, const percl_column *column,
                             const char *text, percl_date *date, percl_error *cause) {
    double value = 0;
    if (percl_cell_is_missing(text, schema) ||
        (percl_cell_number(text, '.', &value) && percl_is_marker(schema, value))) {
        *date = percl_date_at(NAN, PERCL_ZONE_OPEN);
        return PERCL_OK;
    }
    if (percl_parse_date(text, date)) {
        return percl_check_zone(column, date->zone, cause);
    }
    return column->stray_text
               ? PERCL_OK
               : PERCL_FAIL(cause, PERCL_ERROR_DATA,
                            "\"%s\" is not a date; correct it, or declare it with --missing",
                            percl_quote(text).text);
}

percl_status percl_check_zone(const percl_column *column, percl_zone zone, percl_error *cause) {
    if (percl_zones_agree(column->zone, zone)) {
        return PERCL_OK;
    }
    return PERCL_FAIL(cause, PERCL_ERROR_DATA, "%s",
                      zone == PERCL_ZONE_UTC
                          ? "the time has a zone, but those in training had none; convert it to "
                            "their local time, and drop the zone"
                          : "the time has no zone, but those in training had one; add its zone, as "
                            "in 09:30+01:00");
}

percl_status percl_refuse_date_order(percl_date_order order, percl_error *cause) {
    return order ? PERCL_FAIL(cause, PERCL_ERROR_DATA,
                              "the date is not in the order %s; write it as in 2024-03-01, or give "
                              "--date-order",
                              percl_date_order_names[order])
                 : PERCL_FAIL(cause, PERCL_ERROR_DATA,
                              "day and month could be either way round; write the date as in "
                              "2024-03-01, or give --date-order dmy or --date-order mdy");
}

percl_status percl_read_text(const percl_schema *schema, const percl_column *column,
                             percl_notation notation, const char *text, double *value,
                             percl_error *cause) {
    if (column->role == PERCL_ROLE_CATEGORY) {
        percl_number_name buffer;
        *value = percl_category_of(column,
                                   percl_read_word(schema, column, notation.mark, text, &buffer));
        return PERCL_OK;
    }
    if (column->role != PERCL_ROLE_DATE) {
        return percl_read_number(schema, column, notation, text, value, cause);
    }
    percl_date date;
    PERCL_TRY(percl_read_date(schema, column, text, &date, cause));
    *value = percl_date_seconds(&date, column->date_order, column->last_year);
    return isnan(*value) && percl_is_date(&date)
               ? percl_refuse_date_order(column->date_order, cause)
               : PERCL_OK;
}
