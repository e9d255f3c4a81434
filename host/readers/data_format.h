/* What each data format's reader provides. */
#ifndef PERCL_READERS_DATA_FORMAT_H
#define PERCL_READERS_DATA_FORMAT_H

#include "readers/source.h"
#include "table/sheet.h"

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

extern const percl_data_format percl_csv_format, percl_array_format, percl_libsvm_format,
    percl_fann_format;

/* Each looks at the bytes that are ready, and does not move the source. */
bool percl_looks_like_idx(const percl_source *source);
bool percl_looks_like_npy(const percl_source *source);
bool percl_looks_like_libsvm(const percl_source *source);
bool percl_looks_like_fann(const percl_source *source);

/* A source of the text that is ready, for those that look. */
static inline percl_source percl_source_view(const percl_source *source) {
    return (percl_source){
        .bytes = source->bytes + source->start, .end = percl_source_ready(source), .ended = true};
}

#endif
