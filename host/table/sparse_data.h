/* Data sets whose features are sparse rows of numbers. */
#ifndef PERCL_TABLE_SPARSE_DATA_H
#define PERCL_TABLE_SPARSE_DATA_H

#include "table/dataset.h"

/* Makes room for so many rows and entries in all. False when out of memory. */
bool percl_sparse_reserve(percl_sparse_rows *rows, size_t row_count, size_t entry_count);
void percl_sparse_clear(percl_sparse_rows *rows);

/* Moves `rows` into a data set that has only targets. If `listed`, and if they are not too many,
 * its schema gets a column for each feature, as an array's has. False when out of memory. */
bool percl_data_take_sparse(percl_data *data, percl_sparse_rows *rows, size_t features,
                            bool listed);

float percl_sparse_value(const percl_sparse_rows *rows, size_t row, size_t feature);

/* [rows, features], made by the first call from any thread. NULL when out of memory. */
const float *percl_dense_features(const percl_data *data);

#endif
