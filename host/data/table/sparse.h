/* Rows that store only some of their values; the others are 0. */
#ifndef PERCL_TABLE_SPARSE_H
#define PERCL_TABLE_SPARSE_H

#include "backend/graph/sparse.h"

#include <stdatomic.h>
#include <stdbool.h>

/* With more features than this, rows are worth keeping sparse, at the cost of their scaling. */
enum { PERCL_MANY_FEATURES = 1000 };

typedef struct {
    float *spans; /* [rows] */
    percl_entry *entries;
    size_t entry_count, span_room, entry_room;
    float *_Atomic dense; /* a copy, once someone has needed it */
} percl_sparse_rows;

/* Makes room for so many rows and entries in all. False when out of memory. */
bool percl_sparse_reserve(percl_sparse_rows *rows, size_t row_count, size_t entry_count);
void percl_sparse_clear(percl_sparse_rows *rows);

/* Whether no value is missing. */
bool percl_sparse_is_complete(const percl_sparse_rows *rows);

float percl_sparse_value(const percl_sparse_rows *rows, size_t row, size_t feature);

/* [count, width], made by the first call from any thread. NULL when out of memory. */
const float *percl_sparse_as_dense(const percl_sparse_rows *sparse, size_t count, size_t width);

#endif
