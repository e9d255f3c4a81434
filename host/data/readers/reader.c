/* Reading a data file of any format, whole or in parts. */
#include "data/readers/reader.h"

#include "base/arena.h"
#include "base/text.h"
#include "data/readers/format.h"

#include <string.h>

struct percl_reader {
    char *path;
    percl_error error; /* the sheet and the source write here */
    percl_source source;
    percl_sheet sheet;
    const percl_data_format *format;
    void *state;
    bool ended, failed;
};

/* ---- The lines that --skip-rows passes over ---- */

static bool is_letter(char c) {
    return c & 0x80 || percl_is_letter(c);
}

/* The outline of the first line: "Run 12, May 2024" gives "a9,a9", as does "Test 7, June 2025". */
static void outline(percl_source view, char shape[PERCL_UNIT_SIZE]) {
    char *line = NULL;
    size_t length = 0, used = 0;
    percl_source_line(&view, &line, &length);
    for (size_t i = 0; i < length && used + 1 < PERCL_UNIT_SIZE; i++) {
        const char kind = (char)(is_letter(line[i])        ? 'a'
                                 : percl_is_digit(line[i]) ? '9'
                                                           : line[i]);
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
        const bool starts = at == 0 || !(is_letter(line[at - 1]) || percl_is_digit(line[at - 1]));
        const char *end = line + at + size;
        if (starts && memcmp(line + at, name, size) == 0 &&
            (at + size == length || !(is_letter(*end) || percl_is_digit(*end)))) {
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
           percl_source_line(&view, &line, &length) == PERCL_OK) {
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

/* Skips as many lines as the option says. Without it, skips as many as training did, if the file
 * begins as the training file did. */
static percl_status skip_lines(percl_source *source, percl_sheet *sheet) {
    const percl_schema *expected = sheet->expected;
    percl_writing *writing = &sheet->schema.writing;
    writing->skipped_lines = sheet->settings.skip_rows;
    outline(percl_source_view(source), writing->skipped_shape);
    if (!sheet->settings.skip_rows_given && expected && expected->writing.skipped_lines &&
        begins_alike(source, expected)) {
        writing->skipped_lines = expected->writing.skipped_lines;
        percl_sheet_notice(sheet,
                           "the table starts at line %zu, as in training; if not, give --skip-rows",
                           writing->skipped_lines + 1);
    }
    for (size_t length = 1; length > 0 && source->line < writing->skipped_lines;) {
        char *line = NULL;
        PERCL_TRY(percl_source_line(source, &line, &length));
    }
    return PERCL_OK;
}

/* ---- Reading ---- */

static percl_status choose_format(percl_reader *reader) {
    const percl_data_settings *settings = &reader->sheet.settings;
    percl_source *source = &reader->source;
    const percl_format_choice asked = settings->format;
    if (asked == PERCL_FORMAT_IDX || asked == PERCL_FORMAT_NPY ||
        (asked == PERCL_FORMAT_AUTO && percl_array_format.recognises(source))) {
        reader->format = &percl_array_format;
        return PERCL_OK;
    }
    if (settings->labels) {
        return PERCL_BAD_OPTION(source, "a file of labels goes with IDX or NPY data, and this is "
                                        "neither; for a table, choose the column with --target");
    }
    if (asked == PERCL_FORMAT_PARQUET ||
        (asked == PERCL_FORMAT_AUTO && percl_parquet_format.recognises(source))) {
        reader->format = &percl_parquet_format;
        return PERCL_OK;
    }
    PERCL_TRY(percl_source_decode(source, settings->encoding));
    PERCL_TRY(skip_lines(source, &reader->sheet));
    /* A table with colons between its cells would pass for LIBSVM. */
    const bool colons = reader->sheet.expected && reader->sheet.expected->writing.separator == ':';
    const bool guess = asked == PERCL_FORMAT_AUTO && !settings->separator_given && !colons;
    reader->format = &percl_csv_format;
    PERCL_TRY(percl_source_peek(source, PERCL_FIRST_BYTES));
    if (asked == PERCL_FORMAT_ARFF ||
        (asked == PERCL_FORMAT_AUTO && percl_arff_format.recognises(source))) {
        reader->format = &percl_arff_format;
    } else if (asked == PERCL_FORMAT_JSONL ||
               (guess && percl_json_lines_format.recognises(source))) {
        reader->format = &percl_json_lines_format;
    } else if (asked == PERCL_FORMAT_FANN || (guess && percl_fann_format.recognises(source))) {
        reader->format = &percl_fann_format;
    } else if (asked == PERCL_FORMAT_LIBSVM || (guess && percl_libsvm_format.recognises(source))) {
        reader->format = &percl_libsvm_format;
    }
    return PERCL_OK;
}

static percl_status start(percl_reader *reader, const char *path, percl_reading how) {
    reader->sheet.error = reader->source.error = &reader->error;
    reader->path = strdup(path);
    if (!reader->path) {
        return PERCL_OUT_OF_MEMORY(reader->sheet.error);
    }
    PERCL_TRY(percl_sheet_open(&reader->sheet, how));
    PERCL_TRY(percl_source_open(&reader->source, reader->path));
    reader->sheet.path = reader->source.path;
    PERCL_TRY(choose_format(reader));
    reader->state = percl_arena_allocate(&reader->sheet.arena, 1, reader->format->state_size);
    if (!reader->state) {
        return PERCL_OUT_OF_MEMORY(reader->sheet.error);
    }
    return reader->format->open(reader->state, &reader->source, &reader->sheet);
}

percl_status percl_open_reader(const char *path, percl_reading how, percl_reader **reader,
                               percl_error *error) {
    *reader = NULL;
    if (!path) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the path must not be NULL");
    }
    percl_reader *made = percl_allocate(1, sizeof *made);
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const percl_status status = start(made, path, how);
    if (status != PERCL_OK) {
        percl_set_message(error, "%s", made->error.message);
        percl_reader_close(made);
        return status;
    }
    *reader = made;
    return PERCL_OK;
}

/* Reads until the sheet has so many rows or the file ends, and makes them a data set. Only a part
 * may have none. */
static percl_status read_rows(percl_reader *reader, size_t rows, bool part, percl_data **data,
                              percl_error *error) {
    percl_status status = PERCL_OK;
    while (status == PERCL_OK && !reader->ended && reader->sheet.rows < rows) {
        status =
            reader->format->next(reader->state, &reader->source, &reader->sheet, &reader->ended);
    }
    if (status == PERCL_OK && (reader->sheet.rows > 0 || !part)) {
        status = percl_sheet_to_dataset(&reader->sheet, data);
    }
    reader->failed = status != PERCL_OK;
    return reader->failed ? PERCL_FAIL(error, status, "%s", reader->error.message) : PERCL_OK;
}

percl_status percl_read_file(const char *path, percl_reading how, percl_data **data,
                             percl_error *error) {
    if (!data) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "data must not be NULL");
    }
    *data = NULL;
    percl_reader *reader = NULL;
    PERCL_TRY(percl_open_reader(path, how, &reader, error));
    const percl_status status = read_rows(reader, SIZE_MAX, false, data, error);
    percl_reader_close(reader);
    return status;
}

percl_status percl_reader_next(percl_reader *reader, size_t rows, percl_data **data,
                               percl_error *error) {
    if (!reader || !data || rows == 0 || reader->failed) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "reading needs a reader that has not failed, data and at least one row");
    }
    *data = NULL;
    return read_rows(reader, rows, true, data, error);
}

void percl_reader_close(percl_reader *reader) {
    if (!reader) {
        return;
    }
    if (reader->state && reader->format->close) {
        reader->format->close(reader->state);
    }
    percl_sheet_clear(&reader->sheet);
    percl_source_close(&reader->source);
    free(reader->path);
    free(reader);
}
