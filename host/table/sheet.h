/* A data set in the making. Every format's reader gives its layout and then its rows to a sheet,
 * which works out what the columns mean, in one pass and at four bytes a cell. */
#ifndef PERCL_TABLE_SHEET_H
#define PERCL_TABLE_SHEET_H

#include "options/data_settings.h"
#include "table/schema.h"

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
    const percl_data_settings *settings;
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

void percl_sheet_clear(percl_sheet *sheet);

percl_status percl_sheet_notice(percl_sheet *sheet, percl_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Writes "file:line: column "name": " and the cause. A line of 0 is left out. */
void percl_sheet_blame(const percl_sheet *sheet, size_t line, size_t column, percl_error *error,
                       const char *format, ...) __attribute__((format(printf, 5, 6)));
#define PERCL_BAD_CELL(...) (percl_sheet_blame(__VA_ARGS__), PERCL_ERROR_DATA)

static inline float *percl_sheet_cell(const percl_sheet *sheet, size_t row, size_t column) {
    return sheet->cells + row * sheet->width + column;
}

#endif
