/* Finding the table in a file of delimited text.
 *
 * The first rows are a sample, which shows the separator (sample.c). The rows of a table share a
 * shape, and every line agrees with that more or less (shape.c). The table runs from the first line
 * that agrees to the last. Above it are titles and the header (table_start.c); within and below it
 * are units, totals and notes, which are left out as the rows are read (rows.c). */
#ifndef PERCL_CSV_LAYOUT_H
#define PERCL_CSV_LAYOUT_H

#include "data/readers/csv/records.h"
#include "data/sheet/sheet.h"

/* ---- sample.c ---- */

typedef struct {
    percl_records records;
    percl_record *rows;
    size_t count;
    size_t width; /* the number of cells that the table's rows have */
} percl_sample;

/* Reads the sample without moving the source, and tells the sheet its separator and decimal mark.
 * `sample` is zeroed, and needs clearing even after a failure. */
percl_status percl_sample_read(percl_sample *sample, percl_source *source, percl_sheet *sheet);
void percl_sample_clear(percl_sample *sample);

/* These three take numbers with either decimal mark. A line that is mostly numbers is a row of some
 * table, whatever its shape. */
bool percl_is_number(const char *text);
size_t percl_count_numbers(const percl_record *line);
bool percl_is_mostly_numbers(const percl_record *line);

/* Whether the line is padded into columns with spaces, as prose is not. */
bool percl_is_aligned(const percl_record *line);

/* In a file that is aligned with spaces, a name in the header may have several words, or be absent.
 * This splits such lines above row `first` again, by the columns that their words stand above.
 * False when out of memory. */
bool percl_align_header(percl_sample *sample, size_t first);

/* ---- shape.c ---- */

typedef struct {
    bool numeric; /* it is mostly numbers or amounts */
    size_t words; /* the most that a cell has, which tells free text such as titles */
} percl_column_shape;

typedef struct {
    percl_sheet *sheet;
    size_t width;
    size_t filled;               /* the cells that an average row fills */
    percl_column_shape *columns; /* [width] */
    bool has_numbers;            /* some column is numeric */
    bool amounts;                /* some numbers have a unit */
} percl_shape;

/* Finds the shape of the sample's rows from `start` on, once `sheet` and `width` are set. Up to
 * `headers` words above a column's numbers do not count against it. False when out of memory. */
bool percl_shape_find(percl_shape *shape, const percl_sample *sample, size_t start, size_t headers);

static inline bool percl_shape_fits(const percl_shape *shape, const percl_record *line) {
    return line->count >= shape->width && line->used <= shape->width;
}

typedef enum {
    PERCL_LINE_ROW,     /* it agrees more than it disagrees, though it may be damaged */
    PERCL_LINE_UNCLEAR, /* a row, unless the lines around it show otherwise */
    PERCL_LINE_TEXT,    /* a title or a note, if it is outside the table */
    PERCL_LINE_COMMENT
} percl_line_kind;

/* How a line compares with the shape. Missing values are in none of the counts. */
typedef struct {
    percl_line_kind kind;
    size_t values;  /* cells that agree: numbers among numbers, dates and known categories, */
    size_t numbers; /* and the numbers among them */
    size_t strays;  /* words among numbers, and cells past the last column */
    size_t texts;   /* other words */
    size_t units;   /* strays that look like a unit, such as kg or [EUR] */
    bool prose;     /* one of them reads as a phrase or a heading */
    bool thin;      /* the line fills at most half as many cells as an average row */
} percl_match;

percl_match percl_shape_match(const percl_shape *shape, const percl_record *line);

/* A quick test that most rows pass. Such a line is a row, unless a gap sets it apart. */
bool percl_shape_is_plain_row(const percl_shape *shape, const percl_record *line);

/* Whether the text has been a value of the column, in this file or in training. */
bool percl_shape_knows(const percl_shape *shape, size_t column, const char *text);

bool percl_is_unit(const char *text);

/* Whether the text starts with a word that heads notes, as "Source: made up" and "Key to the codes"
 * do. */
bool percl_is_heading(const char *text);

/* Whether the line starts with a mark such as # or // and a space. */
bool percl_has_comment_mark(const percl_record *line);

/* ---- table_start.c ---- */

/* Finds the shape of the rows, for which `shape` has its sheet already, and begins that sheet.
 * `above` gets the number of records before the first row. The last of them is the header, if the
 * sheet's schema is `named`. */
percl_status percl_begin_table(percl_sample *sample, percl_shape *shape, size_t *above);

#endif
