/* A data set as training and measuring see it: without its rows of weight 0. */
#ifndef PERCL_TABLE_COUNTED_H
#define PERCL_TABLE_COUNTED_H

#include "data/table/dataset.h"

/* Those rows keep their places, but have no target. A file's class that only they had is gone. */
typedef struct {
    percl_data view; /* borrows all but its targets and classes */
} percl_counted;

/* Points `data` at the view if it needs one. `counted` is zeroed, and needs clearing even after a
 * failure. */
percl_status percl_count_rows(const percl_data **data, percl_counted *counted, percl_error *error);
void percl_counted_clear(percl_counted *counted);

#endif
