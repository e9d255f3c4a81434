/* Where a table starts, and the names of its columns. */
#ifndef PERCL_READERS_TABLE_START_H
#define PERCL_READERS_TABLE_START_H

#include "data/readers/shape.h"

typedef struct {
    size_t records;     /* to pass over: what is above the table, and the header */
    const char **names; /* [width], in one block with their text; NULL without a header */
} percl_table_start;

/* Also finds the shape of the rows. */
percl_status percl_find_table_start(percl_sample *sample, percl_sheet *sheet, percl_shape *shape,
                                    percl_table_start *start, percl_error *error);

#endif
