/* The steps that take a sheet's columns from stored cells to a data set. */
#ifndef PERCL_SHEET_COLUMNS_H
#define PERCL_SHEET_COLUMNS_H

#include "data/sheet/cells.h"

/* ---- guess.c ---- */

/* Whether a name such as "user_id" or "zip" says that a column's numbers are codes. */
bool percl_is_named_code(const char *name);

/* Decides what each column is and what the task is, once all rows are in. Amounts and dates are
 * numbers afterwards, and one-hot targets have each row's class in the first of their columns. */
percl_status percl_sheet_guess_columns(percl_sheet *sheet);

/* ---- amounts.c ---- */

/* Sets the column's unit if its texts are all amounts in one, such as "3 kg". */
bool percl_sheet_find_unit(percl_sheet *sheet, size_t column);

/* Makes a column one of numbers. Its words, if it has any, are amounts in its unit. */
percl_status percl_sheet_read_amounts(percl_sheet *sheet, size_t column);

/* Refuses a column of numbers or amounts that has a few other words in it. With `regression` it
 * refuses any word. */
percl_status percl_sheet_check_stray_words(percl_sheet *sheet, size_t column, bool regression);

/* The index of the first text that is no number, in a column that has one. */
size_t percl_first_word(const percl_texts *texts);

/* ---- categories.c ---- */

/* Gives a text to each number that was stored without one, since the column holds categories. */
percl_status percl_sheet_name_numbers(percl_sheet *sheet, size_t column);

/* Merges the words that must be one value: accents that are encoded in two ways, the ways to write
 * true and false, and in a column of numbers alone 1, +1 and 1.0. */
void percl_sheet_merge_equals(percl_sheet *sheet, size_t column);

/* Merges words that differ only in letter case, and adds a notice for a likely typing mistake. */
void percl_sheet_merge_cases(percl_sheet *sheet, size_t column);

/* Moves a column's words, sorted, to `names`, and gives each cell its word's index there. */
void percl_sheet_take_categories(percl_sheet *sheet, size_t column, percl_names *names);

/* ---- contacts.c ---- */

/* Whether a column of this name holds versions, which can look like dates or IP addresses. */
bool percl_is_named_version(const char *name);

/* Whether a column's words are mostly addresses or phone numbers. */
bool percl_sheet_holds_contacts(const percl_sheet *sheet, size_t column);

/* Gives a column a `reason` to be left out if it mostly holds addresses, phone numbers or names. A
 * few of those among other words are withheld. */
void percl_sheet_guess_contacts(percl_sheet *sheet, size_t column);

/* Replaces a few of those among other words by the one word PERCL_WITHHELD, with a notice. */
void percl_sheet_withhold_contacts(percl_sheet *sheet, size_t column);

/* ---- dates.c ---- */

/* Turns the cells of a column of dates into seconds. A column with another role gets the role of a
 * date if it holds dates, or is left out if their order is unclear; otherwise nothing changes. */
percl_status percl_sheet_read_dates(percl_sheet *sheet, size_t column);

/* ---- row_keys.c ---- */

/* Notes the cells for --keep, --group and --time of the row that is being added. */
percl_status percl_sheet_note_keys(percl_sheet *sheet);

/* Moves the keys of the rows so far into `keys`. */
percl_status percl_sheet_take_keys(percl_sheet *sheet, percl_row_keys *keys);

#endif
