/* Rows that store only some of their values; the others are 0. */
#ifndef PERCL_TABLE_SPARSE_H
#define PERCL_TABLE_SPARSE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* With more features than this, rows are worth keeping sparse, at the cost of their scaling. */
enum { PERCL_MANY_FEATURES = 1000 };

typedef struct {
    uint32_t index;
    float value;
} percl_entry;

/* One row's entries, whose indices rise. It is as large as two floats, and takes their place in an
 * array of features, so that code which copies or gathers rows needs to know only their size. */
typedef struct {
    uint32_t first, count;
} percl_span;

typedef struct {
    float *spans; /* [rows] */
    percl_entry *entries;
    size_t entry_count, row_room, entry_room;
    float *_Atomic dense; /* a copy, once someone has needed it */
} percl_sparse_rows;

static inline percl_span percl_span_at(const float *spans, size_t row) {
    percl_span span;
    memcpy(&span, spans + 2 * row, sizeof span);
    return span;
}

static inline void percl_set_span(float *spans, size_t row, percl_span span) {
    memcpy(spans + 2 * row, &span, sizeof span);
}

/* Writes a row's values among zeros that the caller has written. */
static inline void percl_scatter(const percl_entry *entries, percl_span span, float *values) {
    for (const percl_entry *e = entries + span.first; e < entries + span.first + span.count; e++) {
        values[e->index] = e->value;
    }
}

/* Makes room for so many rows and entries in all. False when out of memory. */
bool percl_sparse_reserve(percl_sparse_rows *rows, size_t row_count, size_t entry_count);
void percl_sparse_clear(percl_sparse_rows *rows);

float percl_sparse_value(const percl_sparse_rows *rows, size_t row, size_t feature);

/* [count, width], made by the first call from any thread. NULL when out of memory. */
const float *percl_sparse_as_dense(const percl_sparse_rows *sparse, size_t count, size_t width);

#endif
