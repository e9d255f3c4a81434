/* When two texts are one value. */
#ifndef PERCL_TABLE_SAME_VALUE_H
#define PERCL_TABLE_SAME_VALUE_H

#include "data/table/names.h"

/* Among more different words than this, letter case and other spellings are not looked for. Such
 * words are codes, in which those often matter. */
enum { PERCL_MOST_RESPELT = 2000 };

/* The ways to write false and true, in turn. The list ends with NULL. */
extern const char *const percl_truths[];

/* 1 or 0 for a way of writing true or false, such as TRUE, no, Y, 1.0 or FALSCH. Else -1. */
int percl_truth(const char *text);

/* Whether every one of the words says true or false. */
bool percl_all_truths(const percl_names *words);

/* Gives the category for a cell that reads as a number, in a column of text. That is its own text
 * with a decimal point, so that the codes 250.10 and 007 stay apart from 250.1 and 7. */
const char *percl_number_as_word(const char *text, char mark, double value,
                                 percl_number_name *buffer);

/* The standard text of a number, so that +1 and 1.0 give "1". Any other text is itself, and so is
 * a code such as 007, or one with more digits than a double holds. */
const char *percl_number_key(const char *text, percl_number_name *buffer);

/* pandas writes the same band, or interval of a binned column, as (0, 20] or as (0.0, 20.0], by
 * whether the column has a missing value. This gives either spelling of a band, and NULL for any
 * other text. */
typedef struct {
    char text[80];
} percl_band_name;

const char *percl_spell_band(const char *text, bool points, percl_band_name *buffer);

/* The category or class that a later file means by `text`, or PERCL_NOWHERE. The same spelling
 * wins; after it, one in other letter case or accents, the same number, date or band, and the same
 * truth. */
size_t percl_match_value(const percl_names *known, const char *text);

#endif
