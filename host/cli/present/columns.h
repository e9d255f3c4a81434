/* How a data set was understood. */
#ifndef PERCL_PRESENT_COLUMNS_H
#define PERCL_PRESENT_COLUMNS_H

#include "cli/present/table.h"

#include <percl/data.h>

const char *percl_task_name(percl_task task);

/* Writes "200 rows, 2 features; classification into 2 classes: no, yes". */
void percl_write_task(const percl_data *data, char *text, size_t size);

/* Each column's name, role and details. With more than `most`, many columns of a role share a row.
 */
percl_table percl_columns_table(const percl_data *data, size_t most);

#endif
