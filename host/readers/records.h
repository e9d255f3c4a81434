/* The records of delimited text, one at a time, through libcsv. */
#ifndef PERCL_READERS_RECORDS_H
#define PERCL_READERS_RECORDS_H

#include "readers/source.h"

#include <csv.h>

enum { PERCL_MOST_CELL = 1 << 20 };

typedef struct {
    percl_source *source;
    struct csv_parser parser;
    char separator; /* a space stands for any run of spaces and tabs */
    bool keep;      /* keep the cells of earlier records, and append the new ones */

    size_t line;         /* where the record starts */
    size_t first, count; /* its cells; none after the last record */

    char *text; /* every cell, trimmed and terminated */
    size_t size, capacity, record_start;
    size_t *starts, room;
    bool complete;
    const char *problem;
} percl_records;

void percl_records_open(percl_records *records, percl_source *source, char separator);
void percl_records_close(percl_records *records);

/* Reads the next record, skipping blank lines. */
percl_status percl_records_next(percl_records *records, percl_error *error);

static inline const char *percl_records_cell(const percl_records *records, size_t index) {
    return records->text + records->starts[index];
}

#endif
