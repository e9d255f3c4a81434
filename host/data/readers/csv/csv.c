/* Tables of delimited text. */
#include "base/error.h"
#include "data/readers/csv/layout.h"
#include "data/readers/format.h"

#include <stdlib.h>

/* The reader stays one row ahead. So the notices about the end of a file go out with its last rows,
 * also when it is read in parts. */
typedef struct {
    percl_records records; /* the current one is yet to be added */
    size_t empty_rows;     /* rows of only separators, to be added before it */
    percl_shape shape;
    percl_non_data_rows *non_data;
} table;

/* When predicting, a row of empty cells inside the table is kept, so that the output lines up with
 * the input. Such rows at the end are dropped, since spreadsheets leave them there. Those, and
 * blank lines in a single column, may have been meant as rows, so they get a notice. */
static void note_dropped_rows(const table *t, percl_sheet *sheet) {
    const bool ended = t->records.count == 0;
    const bool blank_line = sheet->width == 1 && sheet->line > 0 && t->records.after_blank;
    if (sheet->keep_unlabelled && (ended ? t->empty_rows > 0 : blank_line && t->empty_rows == 0)) {
        percl_sheet_notice(sheet, "%s are not rows; write NA in one that is",
                           ended ? "empty rows at the end" : "blank lines");
    }
}

/* Moves to the next record that holds data. */
static percl_status advance(table *t, percl_sheet *sheet) {
    for (;;) {
        PERCL_TRY(percl_records_next(&t->records));
        const percl_record row = percl_records_current(&t->records);
        const bool fits = percl_shape_fits(&t->shape, &row);
        bool left_out = false;
        if (!sheet->settings.keep_lines) {
            PERCL_TRY(percl_non_data_rows_judge(t->non_data, &row, &left_out));
        }
        if (row.count == 0 || (fits && row.filled > 0 && !left_out)) {
            note_dropped_rows(t, sheet);
            return PERCL_OK;
        }
        if (row.filled == 0) {
            t->empty_rows += fits && sheet->keep_unlabelled && !left_out;
        } else if (left_out) {
            t->empty_rows = fits ? 0 : t->empty_rows; /* they only set that line apart */
        } else {
            return PERCL_BAD_LINE(
                sheet, row.line, "the row has %zu %s, but the table has %zu columns; %s", row.count,
                row.count == 1 ? "cell" : "cells", sheet->width,
                row.used > sheet->width ? "quote any cell that holds the separator"
                                        : "fill it in, or remove it if it is a note");
        }
    }
}

static percl_status open_table(void *state, percl_source *source, percl_sheet *sheet) {
    table *t = state;
    percl_sample sample = {0};
    size_t above = 0;
    t->shape.sheet = sheet;
    percl_status status = percl_sample_read(&sample, source, sheet);
    if (status == PERCL_OK) {
        percl_records_open(&t->records, source, sample.records.separator);
        status = percl_begin_table(&sample, &t->shape, &above);
    }
    percl_sample_clear(&sample);
    PERCL_TRY(status);
    for (size_t i = 0; i < above; i++) {
        PERCL_TRY(percl_records_next(&t->records));
    }
    t->non_data = percl_non_data_rows_create(&t->shape, sheet->schema.named ? &t->records : NULL);
    return t->non_data ? advance(t, sheet) : PERCL_OUT_OF_MEMORY(sheet->error);
}

static percl_status next_row(void *state, percl_source *source, percl_sheet *sheet, bool *ended) {
    (void)source;
    table *t = state;
    *ended = t->records.count == 0;
    if (*ended) {
        return PERCL_OK;
    }
    const bool empty = t->empty_rows > 0;
    if (empty) {
        t->empty_rows--;
        percl_sheet_notice(sheet, "rows of empty cells are kept, with every value missing");
    }
    for (size_t i = 0; i < sheet->width; i++) {
        sheet->row_texts[i] = empty ? "" : percl_records_cell(&t->records, i);
    }
    sheet->line = t->records.line;
    PERCL_TRY(percl_sheet_add_row(sheet));
    return empty ? PERCL_OK : advance(t, sheet);
}

static void close_table(void *state) {
    table *t = state;
    percl_records_close(&t->records);
    percl_non_data_rows_free(t->non_data);
    free(t->shape.columns);
}

const percl_data_format percl_csv_format = {NULL, sizeof(table), open_table, next_row, close_table};
