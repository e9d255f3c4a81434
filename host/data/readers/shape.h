/* The shape that a table's rows share, and how well a line agrees with it. A table runs from the
 * first line that agrees to the last; titles, headers, units and notes are the lines around it. */
#ifndef PERCL_READERS_SHAPE_H
#define PERCL_READERS_SHAPE_H

#include "data/readers/sample.h"
#include "data/sheet/sheet.h"

typedef struct {
    bool numeric; /* it is mostly numbers or amounts */
    size_t words; /* the most that a cell has, which tells free text such as titles */
} percl_column_shape;

typedef struct {
    const percl_sheet *sheet;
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

/* Missing values count as none of these. */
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

#endif
