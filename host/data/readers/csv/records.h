/* The records of delimited text, one at a time. */
#ifndef PERCL_CSV_RECORDS_H
#define PERCL_CSV_RECORDS_H

#include "data/readers/source.h"

enum { PERCL_MOST_CELL = 1 << 20 };

/* Where the next byte falls. After a quote, only a later byte tells whether it closed the cell. */
typedef enum {
    PERCL_BEFORE_RECORD,
    PERCL_BEFORE_CELL,
    PERCL_IN_PLAIN_CELL,
    PERCL_IN_QUOTED_CELL,
    PERCL_AFTER_QUOTE
} percl_csv_place;

typedef struct {
    percl_source *source;
    char separator; /* a space stands for any run of spaces and tabs */
    bool keep;      /* keep the cells of earlier records, and append the new ones */

    size_t first, count; /* the cells of the last record */

    char *text; /* every cell, trimmed and terminated */
    size_t size, capacity, record_start;
    size_t *starts, room;

    percl_csv_place place;
    char *cell; /* the cell being read, which may span lines */
    size_t cell_size, cell_capacity;
    size_t cell_end; /* its length if it ends here, without a closing quote and padding */

    bool complete;
    const char *problem;
} percl_records;

void percl_records_open(percl_records *records, percl_source *source, char separator);
void percl_records_close(percl_records *records);

/* One record. It is valid until the next is read or, with `keep`, until the records are closed. */
typedef struct {
    const percl_records *records;
    size_t first, count; /* among the records' cells; it has none after the last record */
    size_t filled;       /* cells that are not empty */
    size_t lead, used;   /* cells before the first of those; cells up to the last */
    size_t line;         /* where it starts */
    const char *written; /* its first line as the file has it, until the source reads on */
    size_t written_size;
    bool after_blank; /* a blank line is just above it */
    bool recut;       /* percl_records_recut has replaced its cells */
} percl_record;

/* Reads the next record, skipping blank lines. */
percl_status percl_records_next(percl_records *records, percl_record *record);

/* A part of a written line: its bytes, and its positions on the screen. */
typedef struct {
    size_t start, end, left, right;
} percl_text_span;

/* With `keep`, makes these parts of the written line a record's cells. False when out of memory. */
bool percl_records_recut(percl_records *records, percl_record *record, const percl_text_span *cells,
                         size_t count);

/* Empty past the record's end. */
static inline const char *percl_record_cell(const percl_record *record, size_t column) {
    const percl_records *records = record->records;
    return column < record->count ? records->text + records->starts[record->first + column] : "";
}

#endif
