#include "data/readers/skip.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

static bool is_letter(char c) {
    return c & 0x80 || percl_is_letter(c);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* The outline of the first line: "Run 12, May 2024" gives "a9,a9", as does "Test 7, June 2025". */
static void outline(percl_source view, char shape[PERCL_UNIT_SIZE]) {
    char *line = NULL;
    size_t length = 0, used = 0;
    percl_source_line(&view, &line, &length, NULL);
    for (size_t i = 0; i < length && used + 1 < PERCL_UNIT_SIZE; i++) {
        const char kind = (char)(is_letter(line[i]) ? 'a' : is_digit(line[i]) ? '9' : line[i]);
        const bool run = used > 0 && shape[used - 1] == kind && (kind == 'a' || kind == '9');
        if (!run && !strchr(" \r\n\".-", kind)) {
            shape[used++] = kind;
        }
    }
    shape[used] = '\0';
}

static bool has_name(const char *line, size_t length, const char *name) {
    const size_t size = strlen(name);
    for (size_t at = 0; line && at + size <= length; at++) {
        const bool starts = at == 0 || !(is_letter(line[at - 1]) || is_digit(line[at - 1]));
        const char *end = line + at + size;
        if (starts && memcmp(line + at, name, size) == 0 &&
            (at + size == length || !(is_letter(*end) || is_digit(*end)))) {
            return true;
        }
    }
    return false;
}

/* Whether the line after the skipped ones names the model's first few features. */
static bool header_follows(percl_source view, const percl_schema *expected) {
    char *line = NULL;
    size_t length = 1;
    while (length > 0 &&
           (view.line <= expected->writing.skipped_lines || (line && strchr("\r\n", *line))) &&
           percl_source_line(&view, &line, &length, NULL) == PERCL_OK) {
    }
    for (size_t i = 0, checked = 0; i < expected->names.count && checked < 8; i++) {
        if (percl_is_feature(&expected->columns[i])) {
            checked++;
            if (!has_name(line, length, expected->names.items[i])) {
                return false;
            }
        }
    }
    return length > 0;
}

static bool begins_alike(const percl_source *source, const percl_schema *expected) {
    char shape[PERCL_UNIT_SIZE];
    outline(percl_source_view(source), shape);
    return expected->named ? header_follows(percl_source_view(source), expected)
                           : strcmp(shape, expected->writing.skipped_shape) == 0;
}

percl_status percl_skip_lines(percl_source *source, percl_sheet *sheet, percl_error *error) {
    const percl_schema *expected = sheet->expected;
    percl_writing *writing = &sheet->schema.writing;
    writing->skipped_lines = sheet->settings.skip_rows;
    outline(percl_source_view(source), writing->skipped_shape);
    if (!sheet->settings.skip_rows_given && expected && expected->writing.skipped_lines &&
        begins_alike(source, expected)) {
        writing->skipped_lines = expected->writing.skipped_lines;
        PERCL_TRY(percl_sheet_notice(sheet, error,
                                     "the table starts at line %zu, as in training; if not, give "
                                     "--skip-rows",
                                     writing->skipped_lines + 1));
    }
    for (size_t length = 1; length > 0 && source->line < writing->skipped_lines;) {
        char *line = NULL;
        PERCL_TRY(percl_source_line(source, &line, &length, error));
    }
    return PERCL_OK;
}
