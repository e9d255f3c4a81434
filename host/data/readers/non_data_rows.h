/* The lines under a table's header that are not data: comments, units, repeated headers, totals,
 * and the notes below the last row. They are left out with a notice. */
#ifndef PERCL_READERS_NON_DATA_ROWS_H
#define PERCL_READERS_NON_DATA_ROWS_H

#include "data/readers/totals.h"

enum { PERCL_NON_DATA_KINDS = 5, PERCL_NAMED_LINES = 4 };

typedef struct {
    percl_totals totals;
    percl_names names;            /* the header's cells, each once */
    size_t *header, header_count; /* among those, in order */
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
        size_t count, lines[PERCL_NAMED_LINES]; /* the first few, and the last */
    } left_out[PERCL_NON_DATA_KINDS];
} percl_non_data_rows;

/* Call it once the sheet has begun. `header` is NULL without one. False when out of memory. */
bool percl_non_data_rows_begin(percl_non_data_rows *rows, percl_sheet *sheet,
                               const percl_shape *shape, const percl_records *header);
void percl_non_data_rows_clear(percl_non_data_rows *rows);

/* Takes each record in turn, and gives the notices at the one without cells that ends the file. It
 * may read ahead, but does not move on. */
percl_status percl_non_data_rows_judge(percl_non_data_rows *rows, const percl_record *line,
                                       bool *left_out, percl_error *error);

#endif
