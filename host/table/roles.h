/* Giving a file's columns their roles: from the options for training data, and from the training
 * data's schema for every later file. */
#ifndef PERCL_TABLE_ROLES_H
#define PERCL_TABLE_ROLES_H

#include "table/sheet.h"

typedef struct {
    size_t width;
    const char *const *names; /* NULL without a header */
    size_t outputs;           /* how many last columns the format itself marks as targets */
    bool classes;             /* and that they are classes */
    bool zero_based;
} percl_layout;

/* Names the columns and gives them their roles. */
percl_status percl_sheet_begin(percl_sheet *sheet, percl_layout layout, percl_error *error);

#endif
