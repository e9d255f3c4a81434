/* Data sets whose features are sparse rows of numbers. */
#ifndef PERCL_TABLE_SPARSE_DATA_H
#define PERCL_TABLE_SPARSE_DATA_H

#include "data/table/dataset.h"

/* Moves `rows` into a data set that has only targets. If `listed`, and if they are not too many,
 * its schema gets a column for each feature, as an array's has. False when out of memory. */
bool percl_data_take_sparse(percl_data *data, percl_sparse_rows *rows, size_t features,
                            bool listed);

#endif
