/* Columns that only number the rows. A network could learn them by heart, or learn from them how
 * the rows were once sorted. */
#ifndef PERCL_TABLE_IDENTIFIERS_H
#define PERCL_TABLE_IDENTIFIERS_H

#include "data/table/sheet.h"

/* Gives a column of numbers a `reason` to be left out if it is one. */
percl_status percl_sheet_guess_row_numbers(percl_sheet *sheet, size_t column, percl_error *error);

#endif
