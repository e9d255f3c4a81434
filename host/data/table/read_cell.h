/* What a cell means in a column that a model already knows. Files, tables in memory, the
 * predictor's raw rows and the exports' lists of spellings all ask here, so one row has one answer.
 *
 * Texts are trimmed already. A failure's message has only the cause, and the caller adds the place.
 */
#ifndef PERCL_TABLE_READ_CELL_H
#define PERCL_TABLE_READ_CELL_H

#include "data/table/schema.h"

/* How a table writes its numbers. */
typedef struct {
    char mark;             /* '.' or ',', before the fraction */
    const char *ambiguous; /* NULL, or the marks that could as well group thousands in this table */
} percl_notation;

/* A table's first rows vote on its decimal mark. A cell votes if it is a number with one of the two
 * marks, and not with the other. */
typedef struct {
    size_t points, commas;
} percl_mark_votes;

enum { PERCL_VOTING_ROWS = 1000 };

void percl_vote_on_mark(const char *text, percl_mark_votes *votes);

/* Takes the mark with the most votes. Without any votes it takes the `remembered` one, which is 0
 * if the model does not know one. */
percl_notation percl_choose_notation(percl_mark_votes votes, char remembered);

/* Refuses a number such as 1,234 whose value depends on a mark that is not known. */
percl_status percl_check_notation(const char *text, percl_notation notation, percl_error *cause);

/* A cell of a column of numbers, or NaN for a missing value. `schema` says which those are. */
percl_status percl_read_number(const percl_schema *schema, const percl_column *column,
                               percl_notation notation, const char *text, double *value,
                               percl_error *cause);

/* Says why a text is no number. */
percl_status percl_refuse_number(const char *text, char mark, percl_error *cause);

/* The word under which a cell of a column of categories is looked for, or NULL for a missing value.
 * It is `text` or lies in `buffer`. */
const char *percl_read_word(const percl_schema *schema, const percl_column *column, char mark,
                            const char *text, percl_number_name *buffer);

/* The same for a cell that is held as a number, which is not missing. It fails for a code that has
 * lost its last digits. */
percl_status percl_number_to_word(double value, percl_number_name *word, percl_error *cause);

/* The index of a word's category, the number of categories for any other word, or NaN for NULL. */
double percl_category_of(const percl_column *column, const char *word);

/* The same for a cell that is held as a number, or as NaN. It fails as percl_number_to_word does.
 */
percl_status percl_category_of_number(const percl_column *column, double number, double *index,
                                      percl_error *cause);

/* The same for a cell's text, which is written as the training data was. */
double percl_category_of_text(const percl_schema *schema, const percl_column *column,
                              const char *text);

/* A cell of a column of dates. A missing value is no date under any order. */
percl_status percl_read_date(const percl_schema *schema, const percl_column *column,
                             const char *text, percl_date *date, percl_error *cause);

/* Refuses a time with a zone where the column's had none, and the reverse. */
percl_status percl_check_zone(const percl_column *column, percl_zone zone, percl_error *cause);

/* Says why a date has no meaning under the column's order of day and month. */
percl_status percl_refuse_date_order(percl_date_order order, percl_error *cause);

/* A cell of any column that a network takes: its number, its category's index or its date's
 * seconds, or NaN for a missing value. */
percl_status percl_read_text(const percl_schema *schema, const percl_column *column,
                             percl_notation notation, const char *text, double *value,
                             percl_error *cause);

#endif
