/* One category spelt in several ways. */
#ifndef PERCL_TABLE_SPELLING_H
#define PERCL_TABLE_SPELLING_H

#include "table/sheet.h"

/* Labels that are numbers are stored in one standard form, so that +1 and 1.0 are one class. This
 * remembers how the file first wrote such a label. */
percl_status percl_sheet_note_spelling(percl_sheet *sheet, size_t column, const char *text,
                                       percl_error *error);

/* Renames a target's classes to the spellings that were noted. False when out of memory. */
bool percl_sheet_restore_spellings(percl_sheet *sheet, size_t column);

/* Merges words that differ only in letter case, and adds a notice for a likely typing mistake. */
percl_status percl_sheet_merge_spellings(percl_sheet *sheet, size_t column, percl_error *error);

#endif
