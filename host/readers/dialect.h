/* How a table is written, guessed from its first rows wherever the options do not say. */
#ifndef PERCL_READERS_DIALECT_H
#define PERCL_READERS_DIALECT_H

#include "readers/source.h"
#include "table/sheet.h"

typedef struct {
    char separator;
    size_t titles; /* records above the table */
    size_t width;
    bool header;
    bool row_names; /* the header lacks a cell for the first column, as R writes it */
    bool *numeric;  /* [width]: whether each column's first rows are mostly numbers or amounts */
    bool amounts;   /* some of them have a unit */
} percl_dialect;

/* Also sets the sheet's decimal mark. The source does not move. The caller frees `numeric`. */
percl_status percl_guess_dialect(percl_source *source, percl_sheet *sheet, percl_dialect *dialect,
                                 percl_error *error);

#endif
