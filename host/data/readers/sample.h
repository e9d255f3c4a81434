/* The first rows of a table, split at the separator that suits them best. */
#ifndef PERCL_READERS_SAMPLE_H
#define PERCL_READERS_SAMPLE_H

#include "data/readers/records.h"
#include "data/table/schema.h"

enum { PERCL_SAMPLE_ROWS = 1000 };

typedef struct {
    percl_records records;
    percl_record *rows;
    size_t count;
    size_t width; /* the number of cells that the table's rows have */
} percl_sample;

/* `separator` is 0 to guess it, helped by the `expected` columns unless that is NULL. `sample` is
 * zeroed, and needs clearing even after a failure. The source does not move. */
percl_status percl_sample_read(percl_sample *sample, percl_source *source, char separator,
                               const percl_schema *expected, percl_error *error);
void percl_sample_clear(percl_sample *sample);

/* With either decimal mark. */
size_t percl_count_numbers(const percl_record *row);
/* Such a line is a row of some table, whatever its shape. */
bool percl_is_mostly_numbers(const percl_record *line);

/* Empty past the row's end. */
static inline const char *percl_sample_cell(const percl_sample *sample, size_t row, size_t column) {
    return percl_record_cell(&sample->rows[row], column);
}

#endif
