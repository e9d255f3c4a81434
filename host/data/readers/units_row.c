#include "data/readers/units_row.h"

#include "base/sizes.h"
#include "data/table/cell.h"

#include <string.h>

enum { LEAST_ROWS = 8, MOST_ROWS = 200 /* that a line is compared with */ };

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
    percl_records ahead;
    percl_records_open(&ahead, &view, line->records->separator);
    bool found = false;
    size_t rows = 0;
    for (; !found && rows < MOST_ROWS && percl_records_next(&ahead, NULL) == PERCL_OK &&
           ahead.count > 0;
         rows++) {
        const percl_record row = percl_records_current(&ahead);
        const bool plain = percl_shape_is_plain_row(shape, &row);
        for (size_t i = line->lead; plain && i < percl_min(line->used, shape->width); i++) {
            const char *own = percl_record_cell(line, i), *below = percl_record_cell(&row, i);
            found |= years ? row.lead > 0 || is_year(below)
                           : !shape->columns[i].numeric && !is_placeholder(own) &&
                                 !percl_cell_is_missing(own, &shape->sheet->schema) &&
                                 strcmp(own, below) == 0;
        }
    }
    percl_records_close(&ahead);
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
} census;

static census count_cells(const percl_shape *shape, const percl_record *line) {
    census c = {0};
    for (size_t i = line->lead; i < percl_min(line->used, shape->width); i++) {
        const char *text = percl_record_cell(line, i);
        if (percl_cell_is_missing(text, &shape->sheet->schema)) {
            continue;
        }
        if (shape->columns[i].numeric) {
            c.ones += strcmp(text, "1") == 0;
            c.units += strncmp(text, "1/", 2) == 0 || strncmp(text, "1000 ", 5) == 0;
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

/* Such a line has words or years above the numbers, and no values. It is a row after all if it has
 * a name and only placeholders, or has something in common with the rows below. */
bool percl_is_units_row(const percl_shape *shape, const percl_record *line, percl_match m) {
    if (!percl_shape_fits(shape, line)) {
        const bool spaces = line->records->separator == ' ';
        const bool alone = line->filled == 1 && (line->count > 1 || spaces);
        const bool words = m.strays > 1 || (m.strays == 1 && (m.units > 0 || alone));
        const char *text = percl_record_cell(line, 0);
        const bool rule = line->count == 1 && !text[strspn(text, "-+=")];
        const bool indented = spaces && (unsigned char)*line->written <= ' ';
        return (words || rule || indented) && m.values + percl_count_numbers(line) == 0;
    }
    const census c = count_cells(shape, line);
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
