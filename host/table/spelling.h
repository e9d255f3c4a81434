/* One category spelt in several ways. */
#ifndef PERCL_TABLE_SPELLING_H
#define PERCL_TABLE_SPELLING_H

#include "table/sheet.h"

/* Keeps the text of a label that is a number, if it is the first with that value. */
percl_status percl_sheet_spell(percl_sheet *sheet, size_t column, const char *text,
                               percl_error *error);

/* Gives a target's words their spellings; false without memory. */
bool percl_sheet_respell(percl_sheet *sheet, size_t column);

/* Merges words that differ only in letter case, and points out a likely slip. */
percl_status percl_sheet_tidy_words(percl_sheet *sheet, size_t column, percl_error *error);

#endif
