/* Addresses, phone numbers and names. A model would carry them to whoever gets its file. */
#ifndef PERCL_TABLE_CONTACTS_H
#define PERCL_TABLE_CONTACTS_H

#include "data/table/sheet.h"

/* Whether a column of this name holds versions, which can look like dates or IP addresses. */
bool percl_is_named_version(const char *name);

/* Gives a column a `reason` to be left out if it mostly holds them. A few among other words are
 * withheld. */
percl_status percl_sheet_guess_contacts(percl_sheet *sheet, size_t column, percl_error *error);

/* Makes a few of them among other words the one word PERCL_WITHHELD, with a notice. */
percl_status percl_sheet_withhold_contacts(percl_sheet *sheet, size_t column, percl_error *error);

#endif
