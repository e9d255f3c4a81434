/* Giving a file's columns their roles: from the options for training data, and from the training
 * data's schema for every later file. */
#ifndef PERCL_TABLE_ROLES_H
#define PERCL_TABLE_ROLES_H

#include "data/table/sheet.h"

/* What a reader learns about the columns before the first row. */
typedef struct {
    size_t width;
    const char *const *names; /* NULL without a header */
    const bool *indexes;      /* NULL, or which columns the format calls the rows' index */
    size_t outputs;           /* the format itself says that this many last columns are targets */
    const char *const *output_names; /* of those, or NULL */
    bool classes;                    /* the format says that the target holds classes */
    bool zero_based;                 /* LIBSVM indices start at 0 */
} percl_file_columns;

/* Names the columns and gives them their roles. */
percl_status percl_sheet_begin(percl_sheet *sheet, percl_file_columns columns, percl_error *error);

#endif
