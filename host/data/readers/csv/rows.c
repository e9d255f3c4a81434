/* Reading the rows of a table of delimited text. Some lines under its header are not data:
 * comments, units, repeated headers, totals, and the notes below the last row. They are left out
 * with a notice. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/readers/csv/layout.h"
#include "data/readers/format.h"
#include "data/table/cell.h"
#include "data/table/prose.h"

#include <string.h>

enum {
    MOST_NOTES = 1 << 16, /* bytes below a table */
    LEAST_ROWS = 8,       /* that must be seen before their numbers show anything */
    MOST_ROWS = 200,      /* that a line of units is compared with */
    NAMED_LINES = 4,      /* in a notice */
    MOST_ENTRIES = 32     /* lines of a legend that look like rows */
};

typedef enum { HEADER, COMMENT, UNITS, TOTALS, NOTE, DATA } verdict;

static const char *const descriptions[DATA] = {"a repeated header", "a comment", "a row of units",
                                               "a row of totals", "a note below the table"};

/* The reader stays one row ahead. So the notices about the end of a file go out with its last rows,
 * also when it is read in parts. */
typedef struct {
    percl_sheet *sheet;
    percl_shape shape;
    percl_records records;
    percl_record row;  /* the next to add */
    size_t empty_rows; /* rows of only separators, to be added before it */
    size_t data_rows;  /* so far */
    /* A repeated header or a row of totals ends one part of a table. Each has its own sums. */
    double *earlier_sums; /* [width]: of the parts before this one */

    percl_names names;            /* the header's cells, each once */
    size_t *header, header_count; /* their indices, in the header's order */
    bool has_numeral; /* one of them starts as a number does, so a row that does must be compared */
    bool first_is_unnamed;

    bool after_units;            /* the previous record was units */
    bool under_header;           /* no data has followed the last header */
    bool after_empty, was_apart; /* the previous record was empty; it had a gap above it */
    bool ended;                  /* the notes below the table have begun */
    struct {
        size_t until;      /* the lines before this one have been looked at */
        bool has_data;     /* a row follows them, and not the next header or the end of the file */
        size_t last_note;  /* the last of them that is plainly no row */
        size_t last_value; /* the last that could be a row with most of its values missing */
    } ahead;
    struct {
        size_t count, lines[NAMED_LINES]; /* the first few, and the last */
    } left_out[DATA];
} table;

/* ---- Units ---- */

static bool is_year(const char *text) {
    return strlen(text) == 4 && strspn(text, "0123456789") == 4 && strcmp(text, "1700") >= 0 &&
           strcmp(text, "2100") < 0;
}

/* What people write for a number that they do not have, such as -, n.d. or <LOD. */
static bool is_placeholder(const char *text) {
    static const char *const words[] = {"–",   "—",    "x",       "n.d.",    "nd", "n.a.",
                                        "tbd", "none", "unknown", "missing", NULL};
    return !text[strspn(text, "-.:*")] || *text == '<' || *text == '>' ||
           percl_is_listed(text, strlen(text), words);
}

/* "15s" and "14n" give a column's width and type in the RDB format. */
static bool is_column_format(const char *text) {
    const char *type = text + strspn(text, "0123456789");
    return type > text && *type && strchr("sdn", *type) && !type[1];
}

/* Whether a row further down has one of the line's words in the same column. A line of years needs
 * to differ more: the rows below must have no year, and must fill the first cell that it leaves
 * empty. */
static bool is_like_rows_below(const percl_shape *shape, const percl_record *line, bool years) {
    percl_source view = percl_source_view(line->records->source);
    PERCL_CLEARED_BY(percl_records_close) percl_records ahead;
    percl_records_open(&ahead, &view, line->records->separator);
    bool found = false;
    size_t rows = 0;
    for (percl_record row; !found && rows < MOST_ROWS &&
                           percl_records_next(&ahead, &row) == PERCL_OK && row.count > 0;
         rows++) {
        const bool plain = percl_shape_is_plain_row(shape, &row);
        for (size_t i = line->lead; plain && i < percl_min(line->used, shape->width); i++) {
            const char *own = percl_record_cell(line, i), *below = percl_record_cell(&row, i);
            found |= years ? row.lead > 0 || is_year(below)
                           : !shape->columns[i].numeric && !is_placeholder(own) &&
                                 !percl_cell_is_missing(own, &shape->sheet->schema) &&
                                 strcmp(own, below) == 0;
        }
    }
    return found || (years && rows < LEAST_ROWS);
}

/* Whether an option or the model says that the column's cells need not be numbers. */
static bool takes_words(const percl_field *field) {
    const percl_role role = field->trained ? field->trained->role : field->meaning.role;
    return role == PERCL_ROLE_CATEGORY || role == PERCL_ROLE_IGNORED;
}

/* What the line's cells are. */
typedef struct {
    size_t ones;         /* the unit 1, of what has no dimension */
    size_t units;        /* others that read as amounts: 1/min, 1000 t */
    size_t codes;        /* words that are valid, though numbers are below them */
    size_t years;        /* above numbers */
    size_t placeholders; /* above numbers */
    size_t names;        /* words above other columns */
    size_t numbered;     /* (1), (2), (3) */
    size_t formats;
} cell_counts;

static cell_counts count_cells(const percl_shape *shape, const percl_record *line) {
    cell_counts c = {0};
    for (size_t i = line->lead; i < percl_min(line->used, shape->width); i++) {
        const char *text = percl_record_cell(line, i);
        if (percl_cell_is_missing(text, &shape->sheet->schema)) {
            continue;
        }
        if (shape->columns[i].numeric) {
            c.ones += strcmp(text, "1") == 0;
            c.units += percl_starts_with(text, "1/") || percl_starts_with(text, "1000 ");
            c.codes += takes_words(&shape->sheet->fields[i]) && !percl_is_unit(text);
            c.years += is_year(text);
            c.placeholders += is_placeholder(text);
        } else {
            c.names += !is_placeholder(text);
        }
        c.numbered += *text == '(' && strtoul(text + 1, NULL, 10) == c.numbered + 1;
        c.formats += is_column_format(text);
    }
    return c;
}

/* Whether a line under the header gives units, or is more of the header. Such a line has words or
 * years above the numbers, and no values. It is a row after all if it has a name and only
 * placeholders, or has something in common with the rows below. */
static bool is_units_row(const percl_shape *shape, const percl_record *line, percl_match m) {
    if (!percl_shape_fits(shape, line)) {
        const bool spaces = line->records->separator == ' ';
        const bool alone = line->filled == 1 && (line->count > 1 || spaces);
        const bool words = m.strays > 1 || (m.strays == 1 && (m.units > 0 || alone));
        const char *text = percl_record_cell(line, 0);
        const bool rule = line->count == 1 && !text[strspn(text, "-+=")];
        const bool indented = spaces && (unsigned char)*line->written <= ' ';
        return (words || rule || indented) && m.values + percl_count_numbers(line) == 0;
    }
    const cell_counts c = count_cells(shape, line);
    /* One word could be a slip in a row, so it must look like a unit or stand nearly alone. */
    const bool alone = m.values == 0 && shape->width > 1 &&
                       (m.texts == 0 ? line->filled == 1 : m.thin && line->lead > 0);
    const bool words = m.strays > c.codes && (m.strays > 1 || m.units + c.units > 0 || alone) &&
                       m.values <= c.ones + c.units && (c.names == 0 || c.placeholders < m.strays);
    const bool years = c.years > 1 && c.years == line->filled && line->lead > 0;
    const bool numbered = c.numbered > 2 && c.numbered + 1 >= line->filled;
    const bool formats =
        c.formats == shape->width && c.formats > 2 && line->records->separator == '\t';
    return (words || years || numbered || formats) && !is_like_rows_below(shape, line, years);
}

/* ---- Totals and statistics. They have the shape of data, so only their label and their arithmetic
 * tell them apart. ---- */

static const char *const sums[] = {"total",  "totals",         "subtotal", "sum",       "summe",
                                   "gesamt", "gesamtergebnis", "ergebnis", "insgesamt", "totale",
                                   "totaal", "somme",          "suma",     NULL};

/* The first filled cell if it starts as a word does, and otherwise "". */
static const char *label_of(const percl_record *row) {
    const char *text = percl_record_cell(row, row->lead);
    return (unsigned char)*text >= 'A' ? text : "";
}

static bool has_new_label(const table *t, const percl_record *row) {
    return !*label_of(row) || !percl_shape_knows(&t->shape, row->lead, label_of(row));
}

/* "Total", "Grand Total", "East Total", "Total (n = 100)". */
static bool says_total(const char *label) {
    const char *last = strrchr(label, ' ');
    return percl_is_listed(label, strcspn(label, " :"), sums) ||
           (last && percl_is_listed(last + 1, strcspn(last + 1, ":"), sums));
}

/* Whether at least `least` of the row's numbers, and most of them, are the sums of their columns:
 * over all rows, or over those of this part. Shown values may be rounded. */
static bool adds_up(const table *t, const percl_record *row, size_t least) {
    const percl_sheet *sheet = t->sheet;
    size_t right = 0, wrong = 0;
    for (size_t i = 0; percl_shape_fits(&t->shape, row) && i < sheet->width; i++) {
        const double all = sheet->fields[i].sum, part = all - t->earlier_sums[i];
        double value = 0;
        if (all != 0 && percl_cell_number_or_quantity(percl_record_cell(row, i),
                                                      sheet->notation.mark, &value)) {
            const bool same = fmin(fabs(value - all), fabs(value - part)) < 1e-3 * fabs(value);
            *(same ? &right : &wrong) += 1;
        }
    }
    return right >= least && right >= wrong;
}

/* Statistical offices put the totals first. Most of those are over twice the numbers below them. */
static bool is_larger_than_next_rows(const percl_sheet *sheet, const percl_record *row) {
    percl_source view = percl_source_view(row->records->source);
    PERCL_CLEARED_BY(percl_records_close) percl_records ahead;
    percl_records_open(&ahead, &view, row->records->separator);
    size_t rows = 0, smaller = 0, others = 0;
    for (percl_record next;
         rows < LEAST_ROWS && percl_records_next(&ahead, &next) == PERCL_OK && next.count > 0;
         rows++) {
        for (size_t i = 0; i < percl_min(next.count, sheet->width); i++) {
            double own = 0, below = 0;
            if (percl_cell_number_or_quantity(percl_record_cell(row, i), sheet->notation.mark,
                                              &own) &&
                percl_cell_number_or_quantity(percl_record_cell(&next, i), sheet->notation.mark,
                                              &below)) {
                *(2 * below < own ? &smaller : &others) += 1;
            }
        }
    }
    return rows == LEAST_ROWS && smaller > 2 * others;
}

/* Whether both the label and the numbers show totals, which is enough anywhere in a table. */
static bool is_total(const table *t, const percl_record *row, bool under_header) {
    return *label_of(row) && says_total(label_of(row)) && has_new_label(t, row) &&
           ((t->data_rows >= 2 && adds_up(t, row, 1)) ||
            (under_header && is_larger_than_next_rows(t->sheet, row)));
}

static bool holds_prose(const percl_sheet *sheet, size_t column) {
    const percl_field *field = &sheet->fields[column];
    return field->meaning.role == PERCL_ROLE_TEXT ||
           percl_find_prose(sheet->schema.names.items[column], &field->texts.words) !=
               PERCL_NO_PROSE;
}

/* Whether the label or the numbers show totals or statistics. Below the last row, either one
 * is enough to leave a line out. */
static bool is_summary(const table *t, const percl_record *row) {
    static const char *const others[] = {"grand total",
                                         "total général",
                                         "total general",
                                         "overall",
                                         "average",
                                         "mean",
                                         "mittelwert",
                                         "moyenne",
                                         "durchschnitt",
                                         "avg",
                                         "median",
                                         "minimum",
                                         "maximum",
                                         "std",
                                         "std. dev.",
                                         "stdev",
                                         "standard deviation",
                                         "variance",
                                         NULL};
    static const char *const short_ones[] = {"min", "max", "count", "sd", NULL};
    const size_t column = percl_min(row->lead, t->sheet->width - 1);
    const bool numeric = t->shape.columns[column].numeric, enough = t->data_rows >= LEAST_ROWS;
    /* Short labels could be names, so their column must be one where a new word is rare. */
    const percl_field *field = &t->sheet->fields[column];
    const bool settled = enough && (!field->text || 4 * field->texts.words.count <= t->data_rows);
    const char *label = label_of(row);
    size_t length = *label ? strcspn(label, ":(") : 0;
    length -= length > 0 && label[length - 1] == ' ';
    if (length > 0 &&
        (percl_is_listed(label, length, sums) || percl_is_listed(label, length, others) ||
         (settled && percl_is_listed(label, length, short_ones)) ||
         (numeric && says_total(label)))) {
        /* "Overall: worth the money" is a review like those above it. */
        const bool goes_on = label[length + strspn(label + length, ": ")] != '\0';
        return has_new_label(t, row) && !(goes_on && holds_prose(t->sheet, column));
    }
    /* Sums take time to check, so a row with another label is checked only near the file's end. */
    return enough && percl_source_ready(row->records->source) < 4096 && has_new_label(t, row) &&
           adds_up(t, row, row->lead > 0 && percl_shape_match(&t->shape, row).texts == 0 ? 1 : 2);
}

/* The sheet sums numbers. It holds an amount as a word, unless its column is known to hold
 * numbers, so those amounts are added here. */
static void add_to_sums(table *t, const percl_record *row) {
    percl_sheet *sheet = t->sheet;
    for (size_t i = 0; t->shape.amounts && i < sheet->width; i++) {
        double value = 0;
        char unit[PERCL_UNIT_SIZE];
        if (t->shape.columns[i].numeric && (sheet->fields[i].text || !sheet->fields[i].fixed) &&
            percl_cell_quantity(percl_record_cell(row, i), sheet->notation.mark, &value, unit)) {
            sheet->fields[i].sum += value;
        }
    }
    t->data_rows++;
}

/* ---- Repeated headers, notes, and the verdict on each line ---- */

static bool starts_as_number(const char *text) {
    return *text >= '+' && *text <= '9';
}

/* How many of the header's cells the line has in their places, if it has only those. Else
 * PERCL_NOWHERE. */
static size_t names_in_place(const table *t, const percl_record *line) {
    if (!t->header_count || (!t->has_numeral && starts_as_number(percl_record_cell(line, 0)))) {
        return PERCL_NOWHERE;
    }
    size_t in_place = 0;
    for (size_t i = 0; i < t->header_count; i++) {
        const size_t found = percl_names_match(&t->names, percl_record_cell(line, i));
        if (found == PERCL_NOWHERE) {
            return PERCL_NOWHERE;
        }
        in_place += found == t->header[i];
    }
    return in_place;
}

/* Under several lines of header, pandas puts the name of the index on a line of its own. */
static bool names_index(const table *t, const percl_record *line) {
    return t->after_units && t->first_is_unnamed && line->used == 1 &&
           !starts_as_number(percl_record_cell(line, 0));
}

/* Reads the lines ahead, up to the next row or header, without moving on. Under a heading, a few
 * lines that pair one number with new words, as "Male,1" does, are a legend and not rows. */
static percl_status look_ahead(table *t, bool headed) {
    const percl_records *records = &t->records;
    PERCL_TRY(percl_source_peek(records->source, MOST_NOTES));
    percl_source view = percl_source_view(records->source);
    const bool whole = records->source->ended && view.end <= MOST_NOTES;
    view.end = percl_min(view.end, MOST_NOTES);
    view.line = records->source->line;

    PERCL_CLEARED_BY(percl_records_close) percl_records ahead;
    percl_records_open(&ahead, &view, records->separator);
    percl_status status = PERCL_OK;
    bool data = false, header = false;
    size_t entries = 0;
    percl_record line = {0};
    while (!data && !header && (status = percl_records_next(&ahead, &line)) == PERCL_OK &&
           line.count > 0) {
        const percl_match m = percl_shape_match(&t->shape, &line);
        header = names_in_place(t, &line) == t->header_count;
        if (line.filled == 0 || header) {
            continue;
        }
        if (m.kind == PERCL_LINE_TEXT || is_summary(t, &line) || is_total(t, &line, false)) {
            t->ahead.last_note = line.line;
        } else {
            const bool entry = headed && m.numbers <= 1 && (m.thin || m.texts + m.strays > 0);
            data = m.kind == PERCL_LINE_ROW &&
                   (!entry || ++entries > percl_min(t->data_rows / 2, MOST_ENTRIES));
            const bool clean = m.values > 0 && m.strays == 0 && percl_shape_fits(&t->shape, &line);
            t->ahead.last_value = clean ? line.line : t->ahead.last_value;
        }
    }
    t->ahead.has_data = status != PERCL_OK || data || !(header || whole);
    t->ahead.until = line.count > 0 ? line.line : view.line + 1;
    return status == PERCL_ERROR_MEMORY ? PERCL_OUT_OF_MEMORY(t->sheet->error) : PERCL_OK;
}

/* The table ends at a line that is no row, if no row follows. An unclear line needs two signs of
 * these: a gap above it, words out of place in it, and a plain note further down. */
static percl_status find_end(table *t, const percl_record *line, percl_match m, bool apart) {
    const bool partial = line->filled < t->shape.filled;
    const bool headed =
        apart && m.values == 0 && percl_is_heading(percl_record_cell(line, line->lead));
    const bool misplaced = apart
                               ? (m.prose && (m.strays > 0 || (m.thin && m.values == m.numbers))) ||
                                     m.strays > m.values
                               : partial && m.strays > 0 && m.values == 0;
    const int signs = headed || m.kind == PERCL_LINE_TEXT ? 2 : apart + misplaced;
    if (m.kind == PERCL_LINE_ROW || signs == 0 || t->data_rows == 0) {
        return PERCL_OK;
    }
    PERCL_TRY(line->line < t->ahead.until ? PERCL_OK : look_ahead(t, headed));
    /* A name alone in its row is like a note, but not if rows with only a few values follow it. */
    const bool sparse_rows = !apart && m.strays == 0 && percl_shape_fits(&t->shape, line) &&
                             t->ahead.last_value > line->line;
    t->ended = !t->ahead.has_data && !sparse_rows && signs + (t->ahead.last_note > line->line) >= 2;
    return PERCL_OK;
}

static percl_status find_verdict(table *t, const percl_record *line, bool apart, verdict *found) {
    const percl_shape *shape = &t->shape;
    const size_t in_place = names_in_place(t, line);
    if (in_place < t->header_count && in_place + 1 < t->header_count &&
        t->names.count == t->header_count && line->filled + 1 >= t->header_count &&
        strcmp(percl_record_cell(line, 0), percl_record_cell(line, 1)) != 0) {
        return PERCL_BAD_LINE(shape->sheet, line->line,
                              "the header is repeated with its columns in another order; join "
                              "files by their names, or give --keep-lines if this is data");
    }
    percl_match m = !t->under_header && !apart && percl_shape_is_plain_row(shape, line)
                        ? (percl_match){.kind = PERCL_LINE_ROW}
                        : percl_shape_match(shape, line);
    if (in_place == t->header_count) {
        *found = HEADER;
    } else if (m.kind == PERCL_LINE_COMMENT) {
        *found = COMMENT;
    } else if (t->under_header && (is_units_row(shape, line, m) || names_index(t, line))) {
        *found = UNITS;
    } else if (is_total(t, line, t->under_header)) {
        *found = TOTALS;
    } else {
        const bool summary = is_summary(t, line);
        m.kind = summary ? PERCL_LINE_TEXT : m.kind;
        PERCL_TRY(t->ended ? PERCL_OK : find_end(t, line, m, apart));
        *found = !t->ended ? DATA : summary ? TOTALS : NOTE;
    }
    return PERCL_OK;
}

static void count_line(table *t, verdict kind, const percl_record *line) {
    const size_t place = percl_min(t->left_out[kind].count++, NAMED_LINES - 1);
    t->left_out[kind].lines[place] = line->line;
}

static percl_status give_notices(const table *t) {
    /* A file without rows gives no data set to carry a notice, so this is an error. */
    if (t->data_rows == 0 && t->left_out[UNITS].count > 0) {
        return PERCL_BAD_LINE(t->sheet, t->left_out[UNITS].lines[0],
                              "the file has no rows of data, since this line looks like units; "
                              "give --keep-lines if it is data");
    }
    for (size_t kind = 0; kind < DATA; kind++) {
        const size_t count = t->left_out[kind].count;
        char list[128] = "";
        for (size_t i = 0, used = 0; i < percl_min(count, NAMED_LINES); i++) {
            const bool gap = i + 1 == NAMED_LINES && count > NAMED_LINES;
            used += (size_t)percl_format(list + used, sizeof list - used, "%s%s%zu", i ? ", " : "",
                                         gap ? "..., " : "", t->left_out[kind].lines[i]);
        }
        if (count == 1) {
            percl_sheet_notice(t->sheet,
                               "left out line %s: it looks like %s (--keep-lines keeps it)", list,
                               descriptions[kind]);
        } else if (count > 1) {
            percl_sheet_notice(
                t->sheet, "left out %zu lines (%s): each looks like %s (--keep-lines keeps them)",
                count, list, descriptions[kind]);
        }
    }
    return PERCL_OK;
}

/* Takes each record in turn, and says whether it is left out. The notices come with the record
 * without cells that ends the file. It may read ahead, but does not move the source. */
static percl_status judge(table *t, const percl_record *line, bool *left_out) {
    const bool apart = line->after_blank || t->after_empty;
    t->after_empty = line->filled == 0;
    *left_out = line->count > 0 && line->filled == 0 && t->after_units; /* a spacer */
    if (line->filled == 0) {
        t->after_units = false;
        if (*left_out) {
            count_line(t, UNITS, line);
        }
        return line->count == 0 ? give_notices(t) : PERCL_OK;
    }
    verdict found = DATA;
    /* A gap means nothing in a file that has one after every line. */
    PERCL_TRY(find_verdict(t, line, apart && !t->was_apart, &found));
    *left_out = found != DATA;
    t->after_units = found == UNITS;
    if (found == DATA) {
        t->was_apart = apart;
        t->under_header = false;
        add_to_sums(t, line);
        return PERCL_OK;
    }
    count_line(t, found, line);
    for (size_t i = 0; found != COMMENT && i < t->sheet->width; i++) {
        t->earlier_sums[i] = t->sheet->fields[i].sum;
    }
    t->under_header |= found == HEADER;
    t->ended &= found != HEADER;
    return PERCL_OK;
}

/* ---- Reading ---- */

/* When predicting, a row of empty cells inside the table is kept, so that the output lines up with
 * the input. Such rows at the end are dropped, since spreadsheets leave them there. Those, and
 * blank lines in a single column, may have been meant as rows, so they get a notice. */
static void note_dropped_rows(const table *t, percl_sheet *sheet) {
    const bool ended = t->row.count == 0;
    const bool blank_line = sheet->width == 1 && sheet->line > 0 && t->row.after_blank;
    if (sheet->keep_unlabelled && (ended ? t->empty_rows > 0 : blank_line && t->empty_rows == 0)) {
        percl_sheet_notice(sheet, "%s are not rows; write NA in one that is",
                           ended ? "empty rows at the end" : "blank lines");
    }
}

/* Moves to the next record that holds data. */
static percl_status advance(table *t, percl_sheet *sheet) {
    for (percl_record *row = &t->row;;) {
        PERCL_TRY(percl_records_next(&t->records, row));
        const bool fits = percl_shape_fits(&t->shape, row);
        bool left_out = false;
        PERCL_TRY(sheet->settings.keep_lines ? PERCL_OK : judge(t, row, &left_out));
        if (row->count == 0 || (fits && row->filled > 0 && !left_out)) {
            note_dropped_rows(t, sheet);
            return PERCL_OK;
        }
        if (row->filled == 0) {
            t->empty_rows += fits && sheet->keep_unlabelled && !left_out;
        } else if (left_out) {
            t->empty_rows = fits ? 0 : t->empty_rows; /* they only set that line apart */
        } else {
            return PERCL_BAD_LINE(
                sheet, row->line, "the row has %zu %s, but the table has %zu columns; %s",
                row->count, row->count == 1 ? "cell" : "cells", sheet->width,
                row->used > sheet->width ? "quote any cell that holds the separator"
                                         : "fill it in, or remove it if it is a note");
        }
    }
}

/* Remembers the header's cells, by which it is known when it is repeated. */
static bool note_header(table *t, const percl_record *header) {
    t->header = percl_arena_allocate(&t->sheet->arena, header->count, sizeof *t->header);
    t->under_header = true;
    t->first_is_unnamed = !*percl_record_cell(header, 0);
    bool ok = t->header != NULL, worded = false;
    for (size_t i = 0; ok && i < header->count; i++) {
        const char *name = percl_record_cell(header, i);
        double value = 0;
        t->has_numeral |= starts_as_number(name);
        worded |= *name && !percl_cell_number(name, t->sheet->notation.mark, &value);
        t->header[i] = percl_names_add(&t->names, name);
        ok = t->header[i] != PERCL_NOWHERE;
    }
    t->header_count = worded ? header->count : 0; /* a row of data may well be 0, 1, 2 */
    return ok;
}

static percl_status open_table(void *state, percl_source *source, percl_sheet *sheet) {
    table *t = state;
    PERCL_CLEARED_BY(percl_sample_clear) percl_sample sample = {0};
    size_t above = 0;
    t->sheet = t->shape.sheet = sheet;
    PERCL_TRY(percl_sample_read(&sample, source, sheet));
    percl_records_open(&t->records, source, sample.records.separator);
    PERCL_TRY(percl_begin_table(&sample, &t->shape, &above));
    for (size_t i = 0; i < above; i++) {
        PERCL_TRY(percl_records_next(&t->records, &t->row));
    }
    PERCL_TRY_ALLOCATE(&sheet->arena, t->earlier_sums, sheet->width, sheet->error);
    return !sheet->schema.named || note_header(t, &t->row) ? advance(t, sheet)
                                                           : PERCL_OUT_OF_MEMORY(sheet->error);
}

static percl_status next_row(void *state, percl_source *source, percl_sheet *sheet, bool *ended) {
    (void)source;
    table *t = state;
    *ended = t->row.count == 0;
    if (*ended) {
        return PERCL_OK;
    }
    const bool empty = t->empty_rows > 0;
    if (empty) {
        t->empty_rows--;
        percl_sheet_notice(sheet, "rows of empty cells are kept, with every value missing");
    }
    for (size_t i = 0; i < sheet->width; i++) {
        sheet->row_texts[i] = empty ? "" : percl_record_cell(&t->row, i);
    }
    sheet->line = t->row.line;
    PERCL_TRY(percl_sheet_add_row(sheet));
    return empty ? PERCL_OK : advance(t, sheet);
}

static void close_table(void *state) {
    table *t = state;
    percl_records_close(&t->records);
    percl_names_clear(&t->names);
    free(t->shape.columns);
}

const percl_data_format percl_csv_format = {NULL, sizeof(table), open_table, next_row, close_table};
