/* The words of a text column, and changing a column between text and numbers. */
#ifndef PERCL_TABLE_WORDS_H
#define PERCL_TABLE_WORDS_H

#include "data/table/sheet.h"

/* Turns a text column, whose words are numbers or carry the column's unit, into numbers. */
percl_status percl_sheet_to_numbers(percl_sheet *sheet, size_t column, percl_error *error);
percl_status percl_sheet_to_text(percl_sheet *sheet, size_t column, percl_error *error);

/* Notes whether a new word is an amount in the column's unit. `line` is 0 if it is not known. */
void percl_sheet_note_unit(percl_sheet *sheet, size_t column, size_t word, size_t line);

/* Sets the column's unit if all its cells are numbers written with the same one, or are 0, or are
 * that unit without a number; or if they differ only in magnitude, as 950K and 1.2M do. */
bool percl_sheet_find_unit(percl_sheet *sheet, size_t column);

/* For each word of a text column, how many rows have it. The caller frees the counts. NULL when out
 * of memory. */
size_t *percl_sheet_count_words(const percl_sheet *sheet, size_t column);

/* Gives each cell of a text column the index `moved[its index]`. */
void percl_sheet_replace_words(percl_sheet *sheet, size_t column, const size_t *moved);

/* The same, where those are indices into `words`, which then change places with the column's. */
void percl_sheet_move_words(percl_sheet *sheet, size_t column, const size_t *moved,
                            percl_names *words);

#endif
