/* When two texts are one value. */
#ifndef PERCL_TABLE_SAME_VALUE_H
#define PERCL_TABLE_SAME_VALUE_H

#include "table/names.h"

/* 1 or 0 for a way of writing true or false, such as TRUE, no, Y, 1.0 or FALSCH. Else -1. */
int percl_truth(const char *text);

/* Whether every one of the words says true or false. */
bool percl_all_truths(const percl_names *words);

/* The standard text of a number, so that +1 and 1.0 give "1". Any other text is itself, and so is
 * a code such as 007. */
const char *percl_number_key(const char *text, percl_number_name *buffer);

/* The category or class that a later file means by `text`, or PERCL_NOWHERE. The same spelling
 * wins; after it, one in other letter case or accents, the same number, and the same truth. */
size_t percl_match_value(const percl_names *known, const char *text);

#endif
