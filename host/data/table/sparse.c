#include "data/table/sparse.h"

#include "base/sizes.h"

#include <math.h>

bool percl_sparse_reserve(percl_sparse_rows *rows, size_t row_count, size_t entry_count) {
    /* One more entry makes sure that there is an array, by which sparse data is recognised. */
    return entry_count <= UINT32_MAX &&
           PERCL_RESERVE(rows->spans, rows->span_room, 2 * row_count) &&
           PERCL_RESERVE(rows->entries, rows->entry_room, entry_count + 1);
}

bool percl_sparse_is_complete(const percl_sparse_rows *rows) {
    bool complete = true;
    for (size_t e = 0; e < rows->entry_count; e++) {
        complete &= !isnan(rows->entries[e].value);
    }
    return complete;
}

void percl_sparse_clear(percl_sparse_rows *rows) {
    free(rows->spans);
    free(rows->entries);
    free(rows->dense);
    *rows = (percl_sparse_rows){0};
}

float percl_sparse_value(const percl_sparse_rows *rows, size_t row, size_t feature) {
    const percl_span span = percl_span_at(rows->spans, row);
    for (size_t e = span.first; e < span.first + span.count; e++) {
        if (rows->entries[e].index == feature) {
            return rows->entries[e].value;
        }
    }
    return 0;
}

const float *percl_sparse_as_dense(const percl_sparse_rows *sparse, size_t count, size_t width) {
    /* The copy is only a cache, so it may be added to const rows. */
    percl_sparse_rows *rows = (percl_sparse_rows *)sparse;
    float *known = rows->dense;
    float *made = known ? NULL : percl_allocate(percl_times(count, width), sizeof *made);
    for (size_t row = 0; made && row < count; row++) {
        percl_scatter(rows->entries, percl_span_at(rows->spans, row), made + row * width);
    }
    if (made && !atomic_compare_exchange_strong(&rows->dense, &known, made)) {
        free(made);
    }
    return rows->dense;
}
