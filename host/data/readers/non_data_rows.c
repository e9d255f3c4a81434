#include "data/readers/non_data_rows.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/readers/units_row.h"
#include "data/table/cell.h"

#include <string.h>

enum {
    MOST_NOTES = 1 << 16, /* bytes below a table */
    MOST_ENTRIES = 32     /* lines of a legend that look like rows */
};

typedef enum { HEADER, COMMENT, UNITS, TOTALS, NOTE, DATA } verdict;

static const char *const descriptions[PERCL_NON_DATA_KINDS] = {"a repeated header", "a comment",
                                                               "a row of units", "a row of totals",
                                                               "a note below the table"};

static bool starts_as_number(const char *text) {
    return *text >= '+' && *text <= '9';
}

/* How many of the header's cells the line has in their places, if it has only those. Else
 * PERCL_NOWHERE. */
static size_t names_in_place(const percl_non_data_rows *rows, const percl_record *line) {
    if (!rows->header_count ||
        (!rows->has_numeral && starts_as_number(percl_record_cell(line, 0)))) {
        return PERCL_NOWHERE;
    }
    size_t in_place = 0;
    for (size_t i = 0; i < rows->header_count; i++) {
        const size_t found = percl_names_match(&rows->names, percl_record_cell(line, i));
        if (found == PERCL_NOWHERE) {
            return PERCL_NOWHERE;
        }
        in_place += found == rows->header[i];
    }
    return in_place;
}

/* Under several lines of header, pandas puts the name of the index on a line of its own. */
static bool names_index(const percl_non_data_rows *rows, const percl_record *line) {
    return rows->after_units && rows->first_is_unnamed && line->used == 1 &&
           !starts_as_number(percl_record_cell(line, 0));
}

/* Reads the lines ahead, up to the next row or header, without moving on. Under a heading, a few
 * lines that pair one number with new words, as "Male,1" does, are a legend and not rows. */
static percl_status look_ahead(percl_non_data_rows *rows, const percl_records *records, bool headed,
                               percl_error *error) {
    PERCL_TRY(percl_source_peek(records->source, MOST_NOTES, error));
    percl_source view = percl_source_view(records->source);
    const bool whole = records->source->ended && view.end <= MOST_NOTES;
    view.end = percl_min(view.end, MOST_NOTES);
    view.line = records->source->line;
    view.path = records->source->path;
    percl_records ahead;
    percl_records_open(&ahead, &view, records->separator);
    percl_status status = PERCL_OK;
    bool data = false, header = false;
    size_t entries = 0;
    while (!data && !header && (status = percl_records_next(&ahead, NULL)) == PERCL_OK &&
           ahead.count > 0) {
        const percl_record line = percl_records_current(&ahead);
        const percl_match m = percl_shape_match(rows->totals.shape, &line);
        header = names_in_place(rows, &line) == rows->header_count;
        if (line.filled == 0 || header) {
            continue;
        }
        if (m.kind == PERCL_LINE_TEXT || percl_is_summary(&rows->totals, &line) ||
            percl_is_total(&rows->totals, &line, false)) {
            rows->ahead.last_note = line.line;
        } else {
            const bool entry = headed && m.numbers <= 1 && (m.thin || m.texts + m.strays > 0);
            data = m.kind == PERCL_LINE_ROW &&
                   (!entry || ++entries > percl_min(rows->totals.rows / 2, MOST_ENTRIES));
            const bool clean =
                m.values > 0 && m.strays == 0 && percl_shape_fits(rows->totals.shape, &line);
            rows->ahead.last_value = clean ? line.line : rows->ahead.last_value;
        }
    }
    rows->ahead.has_data = status != PERCL_OK || data || !(header || whole);
    rows->ahead.until = ahead.count > 0 ? ahead.line : view.line + 1;
    percl_records_close(&ahead);
    return status == PERCL_ERROR_MEMORY ? PERCL_OUT_OF_MEMORY(error) : PERCL_OK;
}

/* The table ends at a line that is no row, if no row follows. An unclear line needs two signs of
 * these: a gap above it, words out of place in it, and a plain note further down. */
static percl_status find_end(percl_non_data_rows *rows, const percl_record *line, percl_match m,
                             bool apart, percl_error *error) {
    const bool partial = line->filled < rows->totals.shape->filled;
    const bool headed =
        apart && m.values == 0 && percl_is_heading(percl_record_cell(line, line->lead));
    const bool misplaced = apart
                               ? (m.prose && (m.strays > 0 || (m.thin && m.values == m.numbers))) ||
                                     m.strays > m.values
                               : partial && m.strays > 0 && m.values == 0;
    const int signs = headed || m.kind == PERCL_LINE_TEXT ? 2 : apart + misplaced;
    if (m.kind == PERCL_LINE_ROW || signs == 0 || rows->totals.rows == 0) {
        return PERCL_OK;
    }
    PERCL_TRY(line->line < rows->ahead.until ? PERCL_OK
                                             : look_ahead(rows, line->records, headed, error));
    /* A name alone in its row is like a note, but not if rows with only a few values follow it. */
    const bool sparse_rows = !apart && m.strays == 0 &&
                             percl_shape_fits(rows->totals.shape, line) &&
                             rows->ahead.last_value > line->line;
    rows->ended =
        !rows->ahead.has_data && !sparse_rows && signs + (rows->ahead.last_note > line->line) >= 2;
    return PERCL_OK;
}

static percl_status find_verdict(percl_non_data_rows *rows, const percl_record *line, bool apart,
                                 verdict *found, percl_error *error) {
    const percl_shape *shape = rows->totals.shape;
    const size_t in_place = names_in_place(rows, line);
    if (in_place < rows->header_count && in_place + 1 < rows->header_count &&
        rows->names.count == rows->header_count && line->filled + 1 >= rows->header_count &&
        strcmp(percl_record_cell(line, 0), percl_record_cell(line, 1)) != 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s:%zu: the header is repeated with its columns in another order; join "
                          "files by their names, or give --keep-lines if this is data",
                          shape->sheet->path, line->line);
    }
    percl_match m = !rows->under_header && !apart && percl_shape_is_plain_row(shape, line)
                        ? (percl_match){.kind = PERCL_LINE_ROW}
                        : percl_shape_match(shape, line);
    if (in_place == rows->header_count) {
        *found = HEADER;
    } else if (m.kind == PERCL_LINE_COMMENT) {
        *found = COMMENT;
    } else if (rows->under_header &&
               (percl_is_units_row(shape, line, m) || names_index(rows, line))) {
        *found = UNITS;
    } else if (percl_is_total(&rows->totals, line, rows->under_header)) {
        *found = TOTALS;
    } else {
        const bool summary = percl_is_summary(&rows->totals, line);
        m.kind = summary ? PERCL_LINE_TEXT : m.kind;
        PERCL_TRY(rows->ended ? PERCL_OK : find_end(rows, line, m, apart, error));
        *found = !rows->ended ? DATA : summary ? TOTALS : NOTE;
    }
    return PERCL_OK;
}

static void count_line(percl_non_data_rows *rows, verdict kind, const percl_record *line) {
    const size_t place = percl_min(rows->left_out[kind].count++, PERCL_NAMED_LINES - 1);
    rows->left_out[kind].lines[place] = line->line;
}

static percl_status give_notices(const percl_non_data_rows *rows, percl_error *error) {
    /* Notices travel with rows, so without any this one would go unseen. */
    if (rows->totals.rows == 0 && rows->left_out[UNITS].count > 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s:%zu: the file has no rows of data, since this line looks like units; "
                          "give --keep-lines if it is data",
                          rows->totals.sheet->path, rows->left_out[UNITS].lines[0]);
    }
    for (size_t kind = 0; kind < PERCL_NON_DATA_KINDS; kind++) {
        const size_t count = rows->left_out[kind].count;
        char list[128] = "";
        for (size_t i = 0, used = 0; i < percl_min(count, PERCL_NAMED_LINES); i++) {
            const bool gap = i + 1 == PERCL_NAMED_LINES && count > PERCL_NAMED_LINES;
            used += (size_t)percl_format(list + used, sizeof list - used, "%s%s%zu", i ? ", " : "",
                                         gap ? "..., " : "", rows->left_out[kind].lines[i]);
        }
        if (count == 1) {
            PERCL_TRY(
                percl_sheet_notice(rows->totals.sheet, error,
                                   "left out line %s: it looks like %s (--keep-lines keeps it)",
                                   list, descriptions[kind]));
        } else if (count > 1) {
            PERCL_TRY(percl_sheet_notice(
                rows->totals.sheet, error,
                "left out %zu lines (%s): each looks like %s (--keep-lines keeps them)", count,
                list, descriptions[kind]));
        }
    }
    return PERCL_OK;
}

percl_status percl_non_data_rows_judge(percl_non_data_rows *rows, const percl_record *line,
                                       bool *left_out, percl_error *error) {
    const bool apart = line->after_blank || rows->after_empty;
    rows->after_empty = line->filled == 0;
    *left_out = line->count > 0 && line->filled == 0 && rows->after_units; /* a spacer */
    if (line->filled == 0) {
        rows->after_units = false;
        if (*left_out) {
            count_line(rows, UNITS, line);
        }
        return line->count == 0 ? give_notices(rows, error) : PERCL_OK;
    }
    verdict found = DATA;
    /* A gap means nothing in a file that has one after every line. */
    PERCL_TRY(find_verdict(rows, line, apart && !rows->was_apart, &found, error));
    *left_out = found != DATA;
    rows->after_units = found == UNITS;
    if (found == DATA) {
        rows->was_apart = apart;
        rows->under_header = false;
        percl_totals_add(&rows->totals, line);
        return PERCL_OK;
    }
    count_line(rows, found, line);
    if (found != COMMENT) {
        percl_totals_end_part(&rows->totals);
    }
    rows->under_header |= found == HEADER;
    rows->ended &= found != HEADER;
    return PERCL_OK;
}

bool percl_non_data_rows_begin(percl_non_data_rows *rows, percl_sheet *sheet,
                               const percl_shape *shape, const percl_records *header) {
    const size_t count = header ? header->count : 0;
    *rows = (percl_non_data_rows){
        .totals = {sheet, shape, .earlier_sums = percl_allocate(sheet->width, sizeof(double))},
        .header = percl_allocate(count, sizeof *rows->header),
        .first_is_unnamed = header && !*percl_records_cell(header, 0),
        .under_header = header != NULL};
    bool ok = rows->totals.earlier_sums && rows->header, worded = false;
    for (size_t i = 0; ok && i < count; i++) {
        const char *name = percl_records_cell(header, i);
        double value = 0;
        rows->has_numeral |= starts_as_number(name);
        worded |= *name && !percl_cell_number(name, sheet->notation.mark, &value);
        rows->header[i] = percl_names_add(&rows->names, name);
        ok = rows->header[i] != PERCL_NOWHERE;
    }
    rows->header_count = worded ? count : 0; /* a row of data may well be 0, 1, 2 */
    return ok;
}

void percl_non_data_rows_clear(percl_non_data_rows *rows) {
    percl_names_clear(&rows->names);
    free(rows->header);
    free(rows->totals.earlier_sums);
}
