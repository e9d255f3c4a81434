/* A sheet's columns of dates. Each cell is kept under every order of day, month and year until the
 * column as a whole shows which order it has. */
#ifndef PERCL_TABLE_DATE_COLUMN_H
#define PERCL_TABLE_DATE_COLUMN_H

#include "data/table/sheet.h"

/* Notes the current row's cell, which is not missing, of a column that may hold dates. */
percl_status percl_sheet_put_date(percl_sheet *sheet, size_t column, percl_date date,
                                  percl_error *error);

/* Gives a column that would be left out the role of a date, if it holds dates whose order is known.
 * If their order is not, it adds a notice and sets `explained`. */
percl_status percl_sheet_guess_dates(percl_sheet *sheet, size_t column, bool *explained,
                                     percl_error *error);

/* Turns the cells of a column that has the role of a date into the field's `exact` seconds. */
percl_status percl_sheet_settle_dates(percl_sheet *sheet, size_t column, percl_error *error);

#endif
