#include "data/table/sparse.h"

#include "base/sizes.h"

static bool make_room(void **array, size_t *room, size_t count, size_t size) {
    if (*array && count <= *room) {
        return true;
    }
    const size_t larger = percl_max(count, 2 * *room) + 1, bytes = percl_times(larger, size);
    void *moved = bytes > PTRDIFF_MAX ? NULL : realloc(*array, bytes);
    if (moved) {
        *array = moved;
        *room = larger;
    }
    return moved;
}

bool percl_sparse_reserve(percl_sparse_rows *rows, size_t row_count, size_t entry_count) {
    void *spans = rows->spans, *entries = rows->entries;
    const bool ok = entry_count <= UINT32_MAX &&
                    make_room(&spans, &rows->row_room, row_count, sizeof(percl_span)) &&
                    make_room(&entries, &rows->entry_room, entry_count, sizeof(percl_entry));
    rows->spans = spans;
    rows->entries = entries;
    return ok;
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
    /* The copy is no part of what the rows mean, so const ones may get it. */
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
