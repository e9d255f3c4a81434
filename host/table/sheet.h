/* A data set in the making. Every format's reader gives its layout and then its rows to a sheet,
 * which works out what the columns mean, in one pass and at four bytes a cell. */
#ifndef PERCL_TABLE_SHEET_H
#define PERCL_TABLE_SHEET_H

#include "table/dataset.h"

typedef struct {
    size_t width;
    const char *const *names; /* NULL without a header */
    size_t outputs;           /* how many last columns the format itself marks as targets */
    bool classes;             /* and that they are classes */
    bool zero_based;
} percl_layout;

/* One column. It holds numbers until it meets a word, and from then on indices into `words`. */
typedef struct {
    percl_role role;
    bool text;
    bool fixed;     /* an option, the format or the model settled its kind */
    bool flooded;   /* it had too many different words to keep */
    bool anonymous; /* it comes first under an empty name, as row numbers do */
    percl_names words;
    percl_names spellings;    /* how the file first wrote labels that are numbers, such as +1 */
    const percl_names *known; /* its categories in training */
    size_t number_cells, word_cells;
    size_t misfits;               /* words that would be numbers with the other decimal mark */
    size_t first_word, word_line; /* the first word, among `words`, and where it was */
    const char *reason;           /* why it is left out */
    /* Its first unit, how many of `words` carry that, and the first that does not. */
    char first_unit[PERCL_UNIT_SIZE];
    size_t quantities, odd_word, odd_line;
    char unit[PERCL_UNIT_SIZE];
} percl_field;

typedef struct {
    /* Set before percl_sheet_begin. */
    const char *path; /* as messages show it */
    const percl_options *options;
    const percl_schema *given; /* what the columns must mean; NULL to work it out */
    bool keep_rows;            /* also those without a target */
    char mark;                 /* the decimal mark */
    const char *doubtful;      /* marks that may part thousands or a fraction; NULL if none */
    bool targetless;           /* targets and weights are passed over */
    bool binary;               /* `line` counts rows */

    size_t line; /* of the row being added */

    percl_schema schema; /* the names, and the task if it is known */
    percl_field *fields;
    size_t width, outputs;
    size_t *special, special_count; /* the columns that are targets, weights or fixed text */
    float *cells;                   /* [rows, width] */
    size_t rows, capacity, skipped;
    percl_names notices;
} percl_sheet;

/* Reads the options that the sheet needs before a reader looks at the file. */
percl_status percl_sheet_open(percl_sheet *sheet, percl_error *error);

/* Names the columns and gives them their roles. */
percl_status percl_sheet_begin(percl_sheet *sheet, percl_layout layout, percl_error *error);

/* Each adds a row of `width` cells. A missing number is NaN. */
percl_status percl_sheet_add_cells(percl_sheet *sheet, const char *const *cells,
                                   percl_error *error);
percl_status percl_sheet_add_numbers(percl_sheet *sheet, const double *numbers, percl_error *error);

/* Keeps the text of a label that is a number, if it is the first with that value. */
percl_status percl_sheet_spell(percl_sheet *sheet, size_t column, const char *text,
                               percl_error *error);

/* Moves the rows so far into a data set. With `given` columns, more rows may follow. */
percl_status percl_sheet_take(percl_sheet *sheet, percl_data **data, percl_error *error);

void percl_sheet_clear(percl_sheet *sheet);

percl_status percl_sheet_notice(percl_sheet *sheet, percl_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Writes "file:line: column "name": " and the cause. A line of 0 is left out. */
void percl_sheet_blame(const percl_sheet *sheet, size_t line, size_t column, percl_error *error,
                       const char *format, ...) __attribute__((format(printf, 5, 6)));
#define PERCL_BAD_CELL(...) (percl_sheet_blame(__VA_ARGS__), PERCL_ERROR_DATA)

/* The rest is shared by the sheet's own files. */

static inline float *percl_sheet_cell(const percl_sheet *sheet, size_t row, size_t column) {
    return sheet->cells + row * sheet->width + column;
}

/* Turns a text column, whose words are numbers or carry the column's unit, into numbers. */
percl_status percl_sheet_to_numbers(percl_sheet *sheet, size_t column, percl_error *error);
percl_status percl_sheet_to_text(percl_sheet *sheet, size_t column, percl_error *error);

/* Sets the column's unit if all its cells are numbers written with the same one. */
bool percl_sheet_find_unit(percl_sheet *sheet, size_t column);

/* The rows that have each of a text column's words. The caller frees it; NULL without memory. */
size_t *percl_sheet_count_words(const percl_sheet *sheet, size_t column);

/* Gives each cell of a text column the index `moved[its index]`. */
void percl_sheet_replace_words(percl_sheet *sheet, size_t column, const size_t *moved);

/* Gives a target's words their spellings; false without memory. */
bool percl_sheet_respell(percl_sheet *sheet, size_t column);

/* Merges words that differ only in letter case, and points out a likely slip. */
percl_status percl_sheet_tidy_words(percl_sheet *sheet, size_t column, percl_error *error);

/* Decides what training data's columns and task are, once all its rows are in. */
percl_status percl_sheet_understand(percl_sheet *sheet, percl_error *error);

/* Turns one output a class into one column of classes. */
percl_status percl_sheet_fold_outputs(percl_sheet *sheet, percl_error *error);

#endif
