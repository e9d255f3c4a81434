#include "data/table/sheet.h"

#include "base/error.h"
#include "base/text.h"
#include "data/table/cell.h"
#include "data/table/sparse_data.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NOTICES = 100 };

static bool lists(percl_option_values given, const char *text) {
    size_t i = 0;
    while (i < given.count && strcmp(given.values[i], text) != 0) {
        i++;
    }
    return i < given.count;
}

/* Gathers the texts of an option, and those that the model remembers and no option takes back. */
static percl_status gather(percl_option_values given, const percl_names *remembered,
                           percl_option_values opposite, percl_names *names, percl_error *error) {
    for (size_t i = 0; i < remembered->count + given.count; i++) {
        const bool old = i < remembered->count;
        const char *text = old ? remembered->items[i] : given.values[i - remembered->count];
        if (!percl_is_utf8(text) || (!old && lists(opposite, text))) {
            return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                              "--%s \"%s\" is not UTF-8, or is also given to --%s", given.option,
                              percl_quote(text).text, opposite.option);
        }
        if (!lists(opposite, text) && percl_names_add(names, text) == PERCL_NOWHERE) {
            return PERCL_OUT_OF_MEMORY(error);
        }
    }
    return PERCL_OK;
}

percl_status percl_sheet_open(percl_sheet *sheet, percl_reading how, percl_error *error) {
    sheet->expected = how.purpose == PERCL_READ_TO_TRAIN ? NULL : how.schema;
    sheet->start = sheet->expected || how.old_guesses ? NULL : how.schema;
    sheet->keep_unlabelled = how.purpose >= PERCL_READ_TO_SCORE;
    sheet->features_only = how.purpose == PERCL_READ_TO_PREDICT;
    sheet->schema.old_guesses = how.old_guesses;
    const percl_data_settings *settings = sheet->settings;
    const percl_schema *known =
        percl_sheet_earlier(sheet) ? percl_sheet_earlier(sheet) : &(percl_schema){0};
    sheet->decimal_mark = '.';
    PERCL_TRY(gather(settings->missing, &known->missing, settings->not_missing,
                     &sheet->schema.missing, error));
    return gather(settings->not_missing, &known->not_missing, settings->missing,
                  &sheet->schema.not_missing, error);
}

void percl_sheet_clear(percl_sheet *sheet) {
    for (size_t i = 0; sheet->fields && i < sheet->width; i++) {
        percl_names_clear(&sheet->fields[i].words);
        percl_names_clear(&sheet->fields[i].merged);
        free(sheet->fields[i].spellings);
        free(sheet->fields[i].exact);
        free(sheet->fields[i].dates);
    }
    percl_schema_clear(&sheet->schema);
    percl_names_clear(&sheet->notices);
    percl_names_clear(&sheet->report_notices);
    percl_names_clear(&sheet->keys.group_names);
    free(sheet->keys.kept);
    free(sheet->keys.text.bytes);
    free(sheet->keys.starts.bytes);
    free(sheet->keys.groups.bytes);
    free(sheet->keys.dates.bytes);
    free(sheet->fields);
    free(sheet->non_numbers);
    free(sheet->missing_numbers);
    free(sheet->cells);
    free(sheet->first_numbers);
    percl_sparse_clear(&sheet->sparse);
}

void percl_sheet_choose_notation(percl_sheet *sheet, percl_mark_votes votes, char remembered) {
    const percl_decimal_choice choice = sheet->settings->decimal;
    if (choice != PERCL_DECIMAL_AUTO) {
        votes = (percl_mark_votes){choice != PERCL_DECIMAL_COMMA, choice == PERCL_DECIMAL_COMMA};
    }
    if (sheet->start && sheet->start->writing.separator == sheet->schema.writing.separator) {
        remembered = sheet->start->writing.decimal_mark;
    }
    const percl_notation notation = percl_choose_notation(votes, remembered);
    sheet->decimal_mark = notation.mark;
    sheet->ambiguous_marks = notation.ambiguous;
    sheet->schema.writing.decimal_mark = (char)(notation.ambiguous ? 0 : notation.mark);
}

percl_status percl_sheet_notice_with(percl_sheet *sheet, percl_example example, percl_error *error,
                                     const char *format, ...) {
    char plain[512] = "further notices are not shown", text[sizeof plain + 160];
    if (sheet->notices.count < MOST_NOTICES) {
        va_list arguments;
        va_start(arguments, format);
        percl_vformat(plain, sizeof plain, format, arguments);
        va_end(arguments);
    } else {
        example.text = NULL;
    }
    if (example.text && example.read_as) {
        percl_format(text, sizeof text, "%s: \"%s\" is read as \"%s\"", plain,
                     percl_quote(example.text).text, percl_quote(example.read_as).text);
    } else if (example.text) {
        percl_format(text, sizeof text, "%s, such as \"%s\"", plain,
                     percl_quote(example.text).text);
    }
    if (percl_names_add(&sheet->notices, example.text ? text : plain) == PERCL_NOWHERE ||
        percl_names_add(&sheet->report_notices, plain) == PERCL_NOWHERE) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_OK;
}

void percl_sheet_set_message(const percl_sheet *sheet, size_t line, size_t column,
                             percl_error *error, const char *format, ...) {
    char cause[1024], place[32] = "";
    va_list arguments;
    va_start(arguments, format);
    percl_vformat(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (line) {
        percl_format(place, sizeof place, sheet->line_is_row ? ": row %zu" : ":%zu", line);
    }
    const percl_excerpt name = percl_quote(sheet->schema.names.items[column]);
    if (strncmp(name.text, "column ", 7) == 0) {
        percl_set_message(error, "%s%s: %s: %s", sheet->path, place, name.text, cause);
    } else {
        percl_set_message(error, "%s%s: column \"%s\": %s", sheet->path, place, name.text, cause);
    }
}

percl_status percl_sheet_locate(const percl_sheet *sheet, size_t line, size_t column,
                                percl_status status, percl_error *error) {
    if (status != PERCL_OK && error) {
        percl_sheet_set_message(sheet, line, column, error, "%s", error->message);
    }
    return status;
}
