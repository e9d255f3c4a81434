/* The formats of data files, and what the reader of each provides. */
#ifndef PERCL_READERS_FORMAT_H
#define PERCL_READERS_FORMAT_H

#include "data/readers/source.h"
#include "data/sheet/sheet.h"

/* A format that makes sparse rows dense stops at this many cells. A small file could otherwise ask
 * for any amount of memory. */
#define PERCL_MOST_DENSE_CELLS ((size_t)1 << 31)

typedef struct {
    /* Whether the bytes that are ready look like this format. It does not move the source. */
    bool (*recognises)(const percl_source *source);
    size_t state_size; /* the caller provides this much zeroed memory as `state` */
    /* Reads up to the first row, and begins the sheet. */
    percl_status (*open)(void *state, percl_source *source, percl_sheet *sheet);
    /* Adds at most one row, or sets `ended`. */
    percl_status (*next)(void *state, percl_source *source, percl_sheet *sheet, bool *ended);
    /* Frees what the state holds, also after a failed open. It may be NULL. */
    void (*close)(void *state);
} percl_data_format;

/* CSV recognises nothing, since it takes whatever the others do not. */
extern const percl_data_format percl_csv_format, percl_arff_format, percl_array_format,
    percl_fann_format, percl_libsvm_format, percl_parquet_format, percl_json_lines_format;

#endif
