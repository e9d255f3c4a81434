/* Adding rows to a sheet. */
#ifndef PERCL_TABLE_ADD_ROW_H
#define PERCL_TABLE_ADD_ROW_H

#include "table/sheet.h"

/* Each adds a row of `width` cells. A missing number is NaN. */
percl_status percl_sheet_add_cells(percl_sheet *sheet, const char *const *cells,
                                   percl_error *error);
percl_status percl_sheet_add_numbers(percl_sheet *sheet, const double *numbers, percl_error *error);

#endif
