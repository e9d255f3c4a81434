/* Columns that tell rows or people apart. A network could only learn them by heart, and its model
 * would then carry them to whoever gets the file. */
#ifndef PERCL_TABLE_IDENTIFIERS_H
#define PERCL_TABLE_IDENTIFIERS_H

#include "table/sheet.h"

/* Whether a column of this name holds versions, which can look like dates or IP addresses. */
bool percl_is_named_version(const char *name);

/* Gives a column of numbers a `reason` to be left out if it numbers the rows. */
percl_status percl_sheet_guess_row_numbers(percl_sheet *sheet, size_t column, percl_error *error);

/* Gives a column a `reason` to be left out if it mostly holds addresses, phone numbers or names. A
 * few among other words become missing values, with a notice. */
percl_status percl_sheet_guess_contacts(percl_sheet *sheet, size_t column, percl_error *error);

#endif
