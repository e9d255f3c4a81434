/* A sheet holds the rows of a file or of an Arrow table until they become a data set.
 *
 * A reader opens the sheet, names its columns (roles.c) and adds the rows (add_row.c). Each cell is
 * stored as what it is, a number or a text (cells.c). Once all rows are in, each column whose
 * meaning is still open is guessed (guess.c), and its texts are converted, once, to amounts,
 * categories or dates (to_dataset.c). */
#ifndef PERCL_SHEET_SHEET_H
#define PERCL_SHEET_SHEET_H

#include "base/arena.h"
#include "data/table/dataset.h"
#include "data/table/read_cell.h"
#include "options/data_settings.h"

typedef enum {
    PERCL_READ_TO_TRAIN,  /* the schema is NULL, or that of the model that training starts from */
    PERCL_READ_TO_TEST,   /* the columns are the schema's, and rows without a target are skipped */
    PERCL_READ_TO_SCORE,  /* such rows are kept */
    PERCL_READ_TO_PREDICT /* targets and weights are not read at all */
} percl_purpose;

typedef struct {
    const percl_options *options; /* may be NULL */
    percl_purpose purpose;
    const percl_schema *schema;
    bool old_guesses; /* as in percl_schema */
} percl_reading;

/* Where one of a column's texts occurs. */
typedef struct {
    size_t line;  /* of its first cell, or 0 if that is not known */
    double value; /* its number, or NaN for a word until its column is converted */
    uint32_t first_row;
    uint32_t rows;       /* that have it, not counting skipped rows */
    uint32_t word_cells; /* the cells in which it was no number */
} percl_text_use;

/* The texts of one column. Each different text is stored once, and the rows refer to it.
 *
 * `words` takes only as many texts as a column may have categories. Any further ones are appended
 * to `overflow` if the column may hold dates or text, and are otherwise forgotten. */
typedef struct {
    percl_names words;
    percl_text_use *uses; /* [count]: for the words, and then for the texts in `overflow` */
    size_t count, room;
    size_t rows; /* no later row has a text */
    size_t number_cells, word_cells;
    bool overflowed, forgotten;
    char *overflow;
    size_t overflow_size, overflow_room;
} percl_texts;

/* One column of a sheet. */
typedef struct {
    bool fixed;    /* an option, the format or the model settled its role, so it is not guessed */
    bool text;     /* it has words, or may hold labels or codes, so its numbers are also texts */
    bool verbatim; /* each text is a word, even if it spells a number or a missing value */
    bool spellings_lost; /* it had too many numbers such as 1.50 to keep all their texts */
    bool rounded;        /* float32 was found to be fine enough for its numbers */
    double sum;          /* of its numbers so far, by which a row of totals is recognised */

    percl_column meaning;        /* its entry in the schema, as far as that is known */
    const percl_column *trained; /* its entry in the training data, if that is another file */
    const char *reason;          /* why it is left out, if it is */

    percl_texts texts;
    /* For each row the number in float64 if float32 cannot hold it, and otherwise 0. */
    double *exact;
    size_t exact_rows, exact_room;

    /* What the format says about the column. */
    bool declared_category, declared_numeric;
    bool unnamed_first;      /* it is a leading column with an empty name: often row numbers */
    percl_zone seconds_zone; /* unless this is open, its numbers are dates in seconds since 1970 */

    bool named_code; /* its name says that whole numbers in it are codes; see guess.c */

    /* What its cells have shown. */
    bool long_codes; /* a whole number had more digits than a double holds */
    bool order_used; /* the dates in an earlier part of the file were read in its `date_order` */
    char marker[8];  /* the first word that was read as missing, such as NA */
} percl_field;

/* The columns of --keep, --group and --time, and their cells so far. */
typedef struct {
    size_t *kept, kept_count;
    size_t group, time; /* or PERCL_NOWHERE */
    percl_names group_names;
    struct percl_noted_keys {
        percl_row_keys keys;
        percl_date *dates; /* [rows] */
        size_t text_size, text_room, start_room, group_room, date_room;
    } noted;
} percl_sheet_keys;

typedef struct {
    const char *path;   /* as messages show it */
    percl_error *error; /* takes the message of any failure */
    percl_arena arena;  /* owns those of its own and its reader's arrays that do not grow */
    percl_data_settings settings;
    const percl_schema *expected; /* the training data's columns; NULL for training data */
    const percl_schema *start;    /* for training data, those of the model to start from, or NULL */
    bool keep_unlabelled;         /* keep rows that have no target */
    bool features_only;           /* ignore targets and weights */

    /* A reader sets these. */
    percl_notation notation;
    bool narrow;      /* the format's numbers are no finer than float32 */
    bool line_is_row; /* the format is binary, so `line` counts rows */

    /* The row to add next, which the reader fills in. A cell is its text or, where that is NULL,
     * its number, which is NaN if it is missing. */
    size_t line;
    const char **row_texts; /* [width] */
    double *row_numbers;    /* [width] */

    percl_schema schema; /* all but the columns, which the fields hold */
    percl_field *fields;
    size_t width;
    size_t outputs;      /* as in percl_file_columns */
    size_t *non_numbers; /* the columns that start as targets, weights or categories */
    size_t non_number_count;
    double *missing_numbers; /* the values of those of the schema's `missing` that are numbers */
    size_t missing_number_count;

    float *cells; /* [rows, width]: a cell's number, or NaN if it is a text or is missing */
    size_t rows, capacity;
    size_t skipped; /* rows left out for having no target */
    percl_sheet_keys keys;
    percl_names notices;
    percl_names report_notices; /* the same, without any value that they quote */

    /* A step that can fail only for lack of memory sets this, changes nothing and returns. The
     * failure is reported with the next row, or with the data set. */
    bool out_of_memory;

    /* A reader may keep the features of each row here. The sheet then has only the targets. */
    size_t sparse_features;
    percl_sparse_rows sparse;
} percl_sheet;

/* ---- Filling a sheet, in this order ---- */

/* `sheet` is zeroed but for `path` and `error`, and needs clearing even after a failure. */
percl_status percl_sheet_open(percl_sheet *sheet, percl_reading how);
void percl_sheet_clear(percl_sheet *sheet);

/* Settles how the table writes its numbers: by the option, or else by the votes of its first rows,
 * or else by the `remembered` mark, which is 0 if there is none. The default is a point. */
void percl_sheet_choose_notation(percl_sheet *sheet, percl_mark_votes votes, char remembered);

/* What a reader learns about the columns before the first row. */
typedef struct {
    size_t width;
    const char *const *names; /* NULL without a header */
    const bool *indexes;      /* NULL, or which columns the format calls the rows' index */
    size_t outputs;           /* the format itself says that this many last columns are targets */
    const char *const *output_names; /* of those, or NULL */
    bool classes;                    /* the format says that the target holds classes */
    bool zero_based;                 /* LIBSVM indices start at 0 */
} percl_file_columns;

/* Names the columns and gives them their roles. */
percl_status percl_sheet_begin(percl_sheet *sheet, percl_file_columns columns);

/* Says that a column's numbers are dates, as seconds since 1970. */
percl_status percl_sheet_expect_seconds(percl_sheet *sheet, size_t column, percl_zone zone);
/* Says that a column whose role is open holds categories, of which NA may be one. */
void percl_sheet_expect_categories(percl_sheet *sheet, size_t column);

percl_status percl_sheet_add_row(percl_sheet *sheet);
/* The same, but faster, if no cell has a text except perhaps the last, which is then a label. */
percl_status percl_sheet_add_numbers(percl_sheet *sheet);

/* Moves the rows so far into a data set. If the sheet has an expected schema, more rows may then be
 * added. */
percl_status percl_sheet_to_dataset(percl_sheet *sheet, percl_data **data);

/* ---- Notices and errors ---- */

/* Passes on whether an allocation succeeded, and notes it in `out_of_memory` if not. */
static inline bool percl_sheet_allocated(percl_sheet *sheet, bool succeeded) {
    sheet->out_of_memory |= !succeeded;
    return succeeded;
}

static inline bool percl_sheet_add_name(percl_sheet *sheet, percl_names *names, const char *name) {
    return percl_sheet_allocated(sheet, percl_names_add(names, name) != PERCL_NOWHERE);
}

/* Records a sentence for the user, once however often it is given. Reports carry notices to other
 * people, so the sentence may count values but must not quote any. */
#define percl_sheet_notice(sheet, ...)                                                             \
    percl_sheet_notice_with(sheet, (percl_example){0}, __VA_ARGS__)

/* The same with an example at its end, which reports leave out. The example is a cell's text, and
 * what that was read as unless `read_as` is NULL. */
typedef struct {
    const char *text, *read_as;
} percl_example;

void percl_sheet_notice_with(percl_sheet *sheet, percl_example example, const char *format, ...)
    PERCL_PRINTF(3);

/* Ignores a column, with a notice. `remedy` says how to keep it, or is NULL. */
void percl_sheet_leave_out(percl_sheet *sheet, size_t column, const char *reason,
                           const char *remedy);

/* Writes "file:line: " and the cause. A line of 0 is left out. */
void percl_set_message_at(percl_error *error, const char *path, size_t line, const char *format,
                          ...) PERCL_PRINTF(4);

/* These yield the status of a fault in the data or in an option. `file` is a sheet or a source. */
#define PERCL_BAD_LINE(file, ...)                                                                  \
    (percl_set_message_at((file)->error, (file)->path, __VA_ARGS__), PERCL_ERROR_DATA)
#define PERCL_BAD_FILE(file, ...) PERCL_BAD_LINE(file, 0, __VA_ARGS__)
#define PERCL_BAD_OPTION(file, ...)                                                                \
    (percl_set_message_at((file)->error, (file)->path, 0, __VA_ARGS__), PERCL_ERROR_ARGUMENT)

/* Writes "file:line: column "name": " and the cause. A line of 0 is left out. */
void percl_sheet_set_message(const percl_sheet *sheet, size_t line, size_t column,
                             const char *format, ...) PERCL_PRINTF(4);
#define PERCL_BAD_CELL(...) (percl_sheet_set_message(__VA_ARGS__), PERCL_ERROR_DATA)

/* Passes on the status of a function of read_cell.h, and puts the cell's place before the
 * cause that it left in the sheet's `error`. */
percl_status percl_sheet_locate(const percl_sheet *sheet, size_t line, size_t column,
                                percl_status status);

/* Refuses a cell of the row being added if it is not UTF-8. */
percl_status percl_sheet_check_utf8(const percl_sheet *sheet, size_t column, const char *text);

#endif
