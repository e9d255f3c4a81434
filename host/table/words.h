/* The words of a text column, and changing a column between text and numbers. */
#ifndef PERCL_TABLE_WORDS_H
#define PERCL_TABLE_WORDS_H

#include "table/sheet.h"

/* Turns a text column, whose words are numbers or carry the column's unit, into numbers. */
percl_status percl_sheet_to_numbers(percl_sheet *sheet, size_t column, percl_error *error);
percl_status percl_sheet_to_text(percl_sheet *sheet, size_t column, percl_error *error);

/* Sets the column's unit if all its cells are numbers written with the same one. */
bool percl_sheet_find_unit(percl_sheet *sheet, size_t column);

/* For each word of a text column, how many rows have it. The caller frees the counts. NULL when out
 * of memory. */
size_t *percl_sheet_count_words(const percl_sheet *sheet, size_t column);

/* Gives each cell of a text column the index `moved[its index]`. */
void percl_sheet_replace_words(percl_sheet *sheet, size_t column, const size_t *moved);

#endif
