/* The first rows of a table, split at the separator that suits them best. */
#ifndef PERCL_READERS_SAMPLE_H
#define PERCL_READERS_SAMPLE_H

#include "readers/records.h"
#include "table/schema.h"

enum { PERCL_SAMPLE_ROWS = 1000 };

typedef struct {
    size_t first, count; /* among the records' cells */
    size_t filled, used; /* cells that are not empty; cells up to the last of those */
    size_t line;
} percl_sample_row;

typedef struct {
    percl_records records;
    percl_sample_row *rows;
    size_t count;
    size_t width, agreeing; /* the commonest number of cells, and the rows that have it */
} percl_sample;

/* `separator` is 0 to guess it, helped by the `expected` columns unless that is NULL. `sample` is
 * zeroed, and needs clearing even after a failure. The source does not move. */
percl_status percl_sample_read(percl_sample *sample, percl_source *source, char separator,
                               const percl_schema *expected, percl_error *error);
void percl_sample_clear(percl_sample *sample);

/* Empty past the row's end. */
static inline const char *percl_sample_cell(const percl_sample *sample, size_t row, size_t column) {
    const percl_sample_row *r = &sample->rows[row];
    return column < r->count ? percl_records_cell(&sample->records, r->first + column) : "";
}

#endif
