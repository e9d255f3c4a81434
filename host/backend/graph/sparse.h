/* Sparse rows, which store only some of their values; the others are 0. */
#ifndef PERCL_GRAPH_SPARSE_H
#define PERCL_GRAPH_SPARSE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint32_t index;
    float value;
} percl_entry;

/* One row's entries, whose indices rise. It is as large as two floats, and takes their place in an
 * array of features, so that code which copies or gathers rows needs to know only their size. */
typedef struct {
    uint32_t first, count;
} percl_span;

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

#endif
