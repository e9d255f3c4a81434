/* Opening and clearing a sheet, and its notices and errors. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/sheet/cells.h"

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

/* The schema whose missing values and decimal mark this file takes over, or an empty one. */
static const percl_schema *earlier_schema(const percl_sheet *sheet) {
    static const percl_schema none;
    return sheet->expected ? sheet->expected : sheet->start ? sheet->start : &none;
}

/* A spelling of a missing value that is a number has the decimal mark of the file for which it was
 * given. */
static void find_missing_numbers(percl_sheet *sheet) {
    const percl_names *missing = &sheet->schema.missing;
    const percl_schema *earlier = earlier_schema(sheet);
    char *mark = &sheet->schema.writing.decimal_mark;
    if (earlier->missing.count && earlier->writing.decimal_mark) {
        *mark = earlier->writing.decimal_mark;
    }
    sheet->missing_number_count = 0;
    for (size_t i = 0; i < missing->count; i++) {
        sheet->missing_number_count += percl_marker_number(
            missing->items[i], *mark, &sheet->missing_numbers[sheet->missing_number_count]);
    }
}

percl_status percl_sheet_open(percl_sheet *sheet, percl_reading how) {
    sheet->expected = how.purpose == PERCL_READ_TO_TRAIN ? NULL : how.schema;
    sheet->start = sheet->expected || how.old_guesses ? NULL : how.schema;
    sheet->keep_unlabelled = how.purpose >= PERCL_READ_TO_SCORE;
    sheet->features_only = how.purpose == PERCL_READ_TO_PREDICT;
    sheet->schema.old_guesses = how.old_guesses;
    const percl_data_settings *settings = &sheet->settings;
    const percl_schema *known = earlier_schema(sheet);
    sheet->notation.mark = '.';
    sheet->keys.group = sheet->keys.time = PERCL_NOWHERE;
    PERCL_TRY(percl_data_settings_parse(how.options, &sheet->settings, sheet->error));
    PERCL_TRY(gather(settings->missing, &known->missing, settings->not_missing,
                     &sheet->schema.missing, sheet->error));
    PERCL_TRY(gather(settings->not_missing, &known->not_missing, settings->missing,
                     &sheet->schema.not_missing, sheet->error));
    PERCL_TRY_ALLOCATE(&sheet->arena, sheet->missing_numbers, sheet->schema.missing.count,
                       sheet->error);
    find_missing_numbers(sheet);
    return PERCL_OK;
}

void percl_texts_clear(percl_texts *texts) {
    percl_names_clear(&texts->words);
    free(texts->uses);
    free(texts->overflow);
    *texts = (percl_texts){0};
}

void percl_sheet_clear(percl_sheet *sheet) {
    for (size_t i = 0; sheet->fields && i < sheet->width; i++) {
        percl_texts_clear(&sheet->fields[i].texts);
        percl_names_clear(&sheet->fields[i].meaning.spellings);
        free(sheet->fields[i].exact);
    }
    percl_options_free(sheet->settings.storage);
    percl_schema_clear(&sheet->schema);
    percl_names_clear(&sheet->notices);
    percl_names_clear(&sheet->report_notices);
    percl_names_clear(&sheet->keys.group_names);
    percl_row_keys_clear(&sheet->keys.noted.keys);
    free(sheet->keys.noted.dates);
    free(sheet->cells);
    percl_sparse_clear(&sheet->sparse);
    percl_arena_clear(&sheet->arena);
}

void percl_sheet_choose_notation(percl_sheet *sheet, percl_mark_votes votes, char remembered) {
    const percl_decimal_choice choice = sheet->settings.decimal;
    if (choice != PERCL_DECIMAL_AUTO) {
        votes = (percl_mark_votes){choice != PERCL_DECIMAL_COMMA, choice == PERCL_DECIMAL_COMMA};
    }
    if (sheet->start && sheet->start->writing.separator == sheet->schema.writing.separator) {
        remembered = sheet->start->writing.decimal_mark;
    }
    sheet->notation = percl_choose_notation(votes, remembered);
    sheet->schema.writing.decimal_mark =
        (char)(sheet->notation.ambiguous ? 0 : sheet->notation.mark);
    find_missing_numbers(sheet);
}

void percl_sheet_notice_with(percl_sheet *sheet, percl_example example, const char *format, ...) {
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
    percl_sheet_add_name(sheet, &sheet->notices, example.text ? text : plain);
    percl_sheet_add_name(sheet, &sheet->report_notices, plain);
}

void percl_sheet_leave_out(percl_sheet *sheet, size_t column, const char *reason,
                           const char *remedy) {
    percl_field *field = &sheet->fields[column];
    field->meaning.role = PERCL_ROLE_IGNORED;
    field->fixed = true;
    field->reason = reason;
    percl_sheet_notice(sheet, remedy ? "left out \"%s\": %s (%s)" : "left out \"%s\": %s",
                       percl_sheet_name(sheet, column).text, reason, remedy);
}

void percl_set_message_at(percl_error *error, const char *path, size_t line, const char *format,
                          ...) {
    percl_error cause;
    va_list arguments;
    va_start(arguments, format);
    percl_vformat(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    if (line) {
        percl_set_message(error, "%s:%zu: %s", path, line, cause.message);
    } else {
        percl_set_message(error, "%s: %s", path, cause.message);
    }
}

void percl_sheet_set_message(const percl_sheet *sheet, size_t line, size_t column,
                             const char *format, ...) {
    char cause[1024], place[32] = "";
    va_list arguments;
    va_start(arguments, format);
    percl_vformat(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (line) {
        percl_format(place, sizeof place, sheet->line_is_row ? ": row %zu" : ":%zu", line);
    }
    const percl_excerpt name = percl_sheet_name(sheet, column);
    if (percl_starts_with(name.text, "column ")) {
        percl_set_message(sheet->error, "%s%s: %s: %s", sheet->path, place, name.text, cause);
    } else {
        percl_set_message(sheet->error, "%s%s: column \"%s\": %s", sheet->path, place, name.text,
                          cause);
    }
}

percl_status percl_sheet_locate(const percl_sheet *sheet, size_t line, size_t column,
                                percl_status status) {
    if (status != PERCL_OK && sheet->error) {
        percl_sheet_set_message(sheet, line, column, "%s", sheet->error->message);
    }
    return status;
}

percl_status percl_sheet_check_utf8(const percl_sheet *sheet, size_t column, const char *text) {
    return percl_is_utf8(text)
               ? PERCL_OK
               : PERCL_BAD_CELL(
                     sheet, sheet->line, column,
                     "\"%s\" is not UTF-8; name the file's encoding, as in --encoding windows-1252",
                     percl_quote(text).text);
}
