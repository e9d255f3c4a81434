/* Fills a sheet from Arrow streams that lie side by side, a row at a time. */
#ifndef PERCL_READERS_ARROW_H
#define PERCL_READERS_ARROW_H

#include "base/json.h"
#include "data/sheet/sheet.h"

#include <percl/arrow.h>

/* What a file says about a column, and the stream that was made from the file does not. */
typedef struct {
    const char *name;
    bool index;      /* it is an index that pandas saved */
    bool categories; /* if it holds texts, they are read as those of a dictionary are */
    bool untyped;    /* its texts are cells like those of a CSV file, so digits are a number */
    double ticks;    /* unless this is 0, its integers are time spans, of so many to a second */
} percl_arrow_hint;

/* It is zeroed but for `sheet` and `hints`, and needs closing even after a failure. */
typedef struct {
    percl_sheet *sheet;            /* is open, and outlives the table */
    const percl_arrow_hint *hints; /* [width], or NULL */

    struct percl_arrow_part *parts;
    size_t part_count, width;
    struct percl_arrow_column *columns;
    percl_mark_votes votes;
} percl_arrow_table;

/* These three do what their namesakes in format.h do. The caller releases the streams. */
percl_status percl_arrow_open(percl_arrow_table *table, struct ArrowArrayStream *streams,
                              size_t count);
percl_status percl_arrow_next(percl_arrow_table *table, bool *ended);
void percl_arrow_close(percl_arrow_table *table);

/* pandas saves a frame's index as further columns, and lists them in its metadata. That and the
 * name may be NULL. */
bool percl_is_pandas_index(const json_t *pandas, const char *name);

#endif
