/* Reading a data file of any format, whole or in parts. */
#include "data/readers/reader.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/readers/arff.h"
#include "data/readers/array.h"
#include "data/readers/csv.h"
#include "data/readers/fann.h"
#include "data/readers/idx.h"
#include "data/readers/libsvm.h"
#include "data/readers/npy.h"
#include "data/readers/skip.h"
#include "data/table/dataset.h"
#include "options/data_settings.h"

#include <string.h>

struct percl_reader {
    char *path;
    percl_source source;
    percl_sheet sheet;
    const percl_data_format *format;
    void *state;
    bool ended, failed;
};

static percl_status choose_format(percl_reader *reader, percl_error *error) {
    const percl_data_settings *settings = &reader->sheet.settings;
    percl_source *source = &reader->source;
    const percl_format_choice asked = settings->format;
    if (asked == PERCL_FORMAT_IDX || asked == PERCL_FORMAT_NPY ||
        (asked == PERCL_FORMAT_AUTO &&
         (percl_looks_like_idx(source) || percl_looks_like_npy(source)))) {
        reader->format = &percl_array_format;
        return PERCL_OK;
    }
    if (settings->labels) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "%s: a file of labels goes with IDX or NPY data, and this is neither; "
                          "for a table, choose the column with --target",
                          source->path);
    }
    PERCL_TRY(percl_source_decode(source, settings->encoding, error));
    PERCL_TRY(percl_skip_lines(source, &reader->sheet, error));
    /* A table with colons between its cells would pass for LIBSVM. */
    const bool colons = reader->sheet.expected && reader->sheet.expected->writing.separator == ':';
    const bool guess = asked == PERCL_FORMAT_AUTO && !settings->separator_given && !colons;
    reader->format = &percl_csv_format;
    PERCL_TRY(percl_source_peek(source, PERCL_FIRST_BYTES, error));
    if (asked == PERCL_FORMAT_ARFF ||
        (asked == PERCL_FORMAT_AUTO && percl_looks_like_arff(source))) {
        reader->format = &percl_arff_format;
    } else if (asked == PERCL_FORMAT_FANN || (guess && percl_looks_like_fann(source))) {
        reader->format = &percl_fann_format;
    } else if (asked == PERCL_FORMAT_LIBSVM || (guess && percl_looks_like_libsvm(source))) {
        reader->format = &percl_libsvm_format;
    }
    return PERCL_OK;
}

static percl_status start(percl_reader *reader, const char *path, percl_reading how,
                          percl_error *error) {
    reader->path = strdup(path);
    if (!reader->path) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    PERCL_TRY(percl_sheet_open(&reader->sheet, how, error));
    PERCL_TRY(percl_source_open(&reader->source, reader->path, error));
    reader->sheet.path = reader->source.path;
    PERCL_TRY(choose_format(reader, error));
    reader->state = percl_allocate(1, reader->format->state_size);
    if (!reader->state) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return reader->format->open(reader->state, &reader->source, &reader->sheet, error);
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
    const percl_status status = start(made, path, how, error);
    if (status != PERCL_OK) {
        percl_reader_close(made);
        return status;
    }
    *reader = made;
    return PERCL_OK;
}

static percl_status read_rows(percl_reader *reader, size_t rows, percl_error *error) {
    while (!reader->ended && reader->sheet.rows < rows) {
        PERCL_TRY(reader->format->next(reader->state, &reader->source, &reader->sheet,
                                       &reader->ended, error));
    }
    return PERCL_OK;
}

percl_status percl_read_file(const char *path, percl_reading how, percl_data **data,
                             percl_error *error) {
    if (!data) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "data must not be NULL");
    }
    *data = NULL;
    percl_reader *reader = NULL;
    PERCL_TRY(percl_open_reader(path, how, &reader, error));
    percl_status status = read_rows(reader, SIZE_MAX, error);
    if (status == PERCL_OK) {
        status = percl_sheet_to_dataset(&reader->sheet, data, error);
    }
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
    percl_status status = read_rows(reader, rows, error);
    if (status == PERCL_OK && reader->sheet.rows > 0) {
        status = percl_sheet_to_dataset(&reader->sheet, data, error);
    }
    reader->failed = status != PERCL_OK;
    return status;
}

void percl_reader_close(percl_reader *reader) {
    if (!reader) {
        return;
    }
    if (reader->state) {
        reader->format->close(reader->state);
        free(reader->state);
    }
    percl_sheet_clear(&reader->sheet);
    percl_source_close(&reader->source);
    free(reader->path);
    free(reader);
}
