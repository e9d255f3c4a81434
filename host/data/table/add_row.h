/* Adding rows to a sheet. */
#ifndef PERCL_TABLE_ADD_ROW_H
#define PERCL_TABLE_ADD_ROW_H

#include "data/table/sheet.h"

/* Each adds a row of `width` cells. A missing number is NaN. `label` is NULL, or the last cell as
 * it is written. */
percl_status percl_sheet_add_cells(percl_sheet *sheet, const char *const *cells,
                                   percl_error *error);
percl_status percl_sheet_add_numbers(percl_sheet *sheet, const double *numbers, const char *label,
                                     percl_error *error);
/* A cell is its text, or where that is NULL its number. */
percl_status percl_sheet_add_mixed(percl_sheet *sheet, const char *const *texts,
                                   const double *numbers, percl_error *error);

/* Says, before the first row, that the numbers that percl_sheet_add_mixed gets for this column are
 * dates, as seconds since 1970. */
percl_status percl_sheet_expect_seconds(percl_sheet *sheet, size_t column, percl_zone zone,
                                        percl_error *error);
/* Likewise that a column whose kind is open holds categories, of which NA may be one. */
void percl_sheet_expect_categories(percl_sheet *sheet, size_t column);

#endif
