#include "readers/csv.h"

#include "base/error.h"
#include "base/sizes.h"
#include "readers/asides.h"
#include "readers/dialect.h"
#include "readers/records.h"
#include "table/add_row.h"
#include "table/roles.h"

#include <string.h>

typedef struct {
    percl_records records;
    percl_dialect dialect;
    const char **cells;
    bool held;         /* the current record is yet to be added */
    size_t empty_rows; /* rows of only separators, to be added before it */
    percl_asides asides;
} table;

static percl_status read_header(table *t, percl_sheet *sheet, percl_error *error) {
    const percl_records *records = &t->records;
    const size_t shift = t->dialect.row_names;
    sheet->line = records->line;
    for (size_t i = 0; i < t->dialect.width; i++) {
        const bool present = i >= shift && i - shift < records->count;
        t->cells[i] = present ? percl_records_cell(records, i - shift) : "";
    }
    if (records->count + shift < t->dialect.width) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s:%zu: the header has %zu cells, but the rows have %zu; name every "
                          "column, quote cells that hold the separator, or give --skip-rows",
                          sheet->path, records->line, records->count, t->dialect.width);
    }
    if (t->dialect.width > 0 && strncmp(t->cells[0], "# ", 2) == 0 &&
        strncmp(t->cells[0], "# of ", 5) != 0) {
        t->cells[0] += 2; /* NumPy writes its header as a comment */
    }
    return PERCL_OK;
}

static percl_status open_table(void *state, percl_source *source, percl_sheet *sheet,
                               percl_error *error) {
    table *t = state;
    percl_dialect *dialect = &t->dialect;
    PERCL_TRY(percl_guess_dialect(source, sheet, dialect, error));
    percl_records_open(&t->records, source, dialect->separator);
    t->cells = percl_allocate(dialect->width, sizeof *t->cells);
    if (!t->cells) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < dialect->titles + dialect->header; i++) {
        PERCL_TRY(percl_records_next(&t->records, error));
    }
    if (dialect->header) {
        PERCL_TRY(read_header(t, sheet, error));
    }
    const percl_file_columns columns = {.width = dialect->width,
                                        .names = dialect->header ? t->cells : NULL};
    PERCL_TRY(percl_sheet_begin(sheet, columns, error));
    t->asides = (percl_asides){sheet, .numeric = dialect->numeric, .amounts = dialect->amounts};
    return percl_asides_begin(&t->asides, dialect->header ? &t->records : NULL)
               ? PERCL_OK
               : PERCL_OUT_OF_MEMORY(error);
}

static size_t cells_used(const percl_records *records) {
    size_t used = records->count;
    while (used > 0 && !*percl_records_cell(records, used - 1)) {
        used--;
    }
    return used;
}

/* Moves to the next record that holds data. */
static percl_status advance(table *t, percl_sheet *sheet, percl_error *error) {
    percl_records *records = &t->records;
    for (;;) {
        PERCL_TRY(percl_records_next(records, error));
        const size_t used = cells_used(records);
        const bool fits = records->count >= sheet->width && used <= sheet->width;
        bool left_out = false;
        if (used > 0 && !sheet->settings->keep_lines) {
            PERCL_TRY(percl_asides_judge(&t->asides, records, &left_out, error));
        }
        if (records->count == 0 || (fits && used > 0 && !left_out)) {
            return PERCL_OK;
        }
        if (used == 0) {
            t->empty_rows += fits && sheet->keep_unlabelled;
        } else if (left_out) {
            t->empty_rows = fits ? 0 : t->empty_rows; /* they only set that line apart */
        } else {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "%s:%zu: the row has %zu %s, but the table has %zu columns; %s",
                              sheet->path, records->line, records->count,
                              records->count == 1 ? "cell" : "cells", sheet->width,
                              used > sheet->width ? "quote any cell that holds the separator"
                                                  : "fill it in, or remove it if it is a note");
        }
    }
}

/* When predicting, a row of empty cells inside the table is kept, so that the output lines up with
 * the input. Such rows at the end are dropped, since spreadsheets leave them there. */
static percl_status next_row(void *state, percl_source *source, percl_sheet *sheet, bool *ended,
                             percl_error *error) {
    (void)source;
    table *t = state;
    if (!t->held) {
        PERCL_TRY(advance(t, sheet, error));
    }
    *ended = t->records.count == 0;
    /* A dropped row or blank line may have been meant as a row to predict, so tell the user. */
    const bool blank_line =
        sheet->width == 1 && sheet->line > 0 && t->records.line > sheet->line + 1;
    if (sheet->keep_unlabelled && (*ended ? t->empty_rows > 0 : blank_line && t->empty_rows == 0)) {
        PERCL_TRY(percl_sheet_notice(sheet, error, "%s are not rows; write NA in one that is",
                                     *ended ? "empty rows at the end" : "blank lines"));
    }
    if (*ended) {
        return PERCL_OK;
    }
    t->held = t->empty_rows > 0;
    if (t->held) {
        t->empty_rows--;
        PERCL_TRY(percl_sheet_notice(sheet, error,
                                     "rows of empty cells are kept, with every value missing"));
    }
    for (size_t i = 0; i < sheet->width; i++) {
        t->cells[i] = t->held ? "" : percl_records_cell(&t->records, i);
    }
    sheet->line = t->records.line;
    return percl_sheet_add_cells(sheet, t->cells, error);
}

static void close_table(void *state) {
    table *t = state;
    percl_records_close(&t->records);
    percl_asides_clear(&t->asides);
    free(t->dialect.numeric);
    free(t->cells);
}

const percl_data_format percl_csv_format = {sizeof(table), open_table, next_row, close_table};
