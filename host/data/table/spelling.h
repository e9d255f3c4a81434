/* One category spelt in several ways. */
#ifndef PERCL_TABLE_SPELLING_H
#define PERCL_TABLE_SPELLING_H

#include "data/table/sheet.h"

/* Remembers how the current row's number is written, while its column may yet turn out to be text.
 * False when out of memory. */
bool percl_sheet_note_spelling(percl_sheet *sheet, size_t column, const char *text, double value);

/* Merges the words of a text column that cannot but be one value: accents that are encoded in two
 * ways, the ways to write true and false, and in a column of numbers alone 1, +1 and 1.0. */
percl_status percl_sheet_merge_equals(percl_sheet *sheet, size_t column, percl_error *error);

/* Merges words that differ only in letter case, and adds a notice for a likely typing mistake. */
percl_status percl_sheet_merge_cases(percl_sheet *sheet, size_t column, percl_error *error);

#endif
