#include "table/sheet.h"

#include "base/error.h"
#include "base/text.h"
#include "table/cell.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NOTICES = 100 };

percl_status percl_sheet_open(percl_sheet *sheet, percl_error *error) {
    sheet->decimal_mark = '.';
    if (sheet->expected && !percl_names_copy(&sheet->expected->missing, &sheet->schema.missing)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < sheet->settings->missing.count; i++) {
        const char *word = sheet->settings->missing.values[i];
        if (!percl_is_utf8(word)) {
            return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "--missing needs UTF-8 text");
        }
        if (percl_names_add(&sheet->schema.missing, word) == PERCL_NOWHERE) {
            return PERCL_OUT_OF_MEMORY(error);
        }
    }
    return PERCL_OK;
}

void percl_sheet_clear(percl_sheet *sheet) {
    for (size_t i = 0; sheet->fields && i < sheet->width; i++) {
        percl_names_clear(&sheet->fields[i].words);
        percl_names_clear(&sheet->fields[i].spellings);
        free(sheet->fields[i].exact);
        free(sheet->fields[i].dates);
    }
    percl_schema_clear(&sheet->schema);
    percl_names_clear(&sheet->notices);
    percl_names_clear(&sheet->keys.group_names);
    free(sheet->keys.kept);
    free(sheet->keys.text.bytes);
    free(sheet->keys.starts.bytes);
    free(sheet->keys.groups.bytes);
    free(sheet->keys.dates.bytes);
    free(sheet->fields);
    free(sheet->non_numbers);
    free(sheet->cells);
}

percl_status percl_sheet_notice(percl_sheet *sheet, percl_error *error, const char *format, ...) {
    char text[512] = "further notices are not shown";
    if (sheet->notices.count < MOST_NOTICES) {
        va_list arguments;
        va_start(arguments, format);
        percl_vformat(text, sizeof text, format, arguments);
        va_end(arguments);
    }
    if (percl_names_add(&sheet->notices, text) == PERCL_NOWHERE) {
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
