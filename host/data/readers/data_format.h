/* What each data format's reader provides. */
#ifndef PERCL_READERS_DATA_FORMAT_H
#define PERCL_READERS_DATA_FORMAT_H

#include "data/readers/source.h"
#include "data/sheet/sheet.h"

typedef struct {
    size_t state_size; /* the caller provides this much zeroed memory as `state` */
    /* Reads up to the first row, and begins the sheet. */
    percl_status (*open)(void *state, percl_source *source, percl_sheet *sheet, percl_error *error);
    /* Adds at most one row, or sets `ended`. */
    percl_status (*next)(void *state, percl_source *source, percl_sheet *sheet, bool *ended,
                         percl_error *error);
    /* Also after a failed open. */
    void (*close)(void *state);
} percl_data_format;

#endif
