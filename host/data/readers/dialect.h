/* How a table is written, guessed from its first rows wherever the options do not say. */
#ifndef PERCL_READERS_DIALECT_H
#define PERCL_READERS_DIALECT_H

#include "data/readers/table_start.h"

typedef struct {
    char separator;
    percl_shape shape;
    percl_table_start start;
} percl_dialect;

/* Also sets the sheet's decimal mark. The source does not move. The caller frees
 * `shape.numeric` and `start.names`, also after a failure. */
percl_status percl_guess_dialect(percl_source *source, percl_sheet *sheet, percl_dialect *dialect,
                                 percl_error *error);

#endif
