/* A sheet holds a file's rows while they are read, in one pass and at four bytes a cell.
 *
 * A reader names the columns (roles.h) and adds the rows (add_row.h). The sheet then becomes a data
 * set (to_dataset.h), and any column whose meaning is still open is guessed (guess.h). */
#ifndef PERCL_TABLE_SHEET_H
#define PERCL_TABLE_SHEET_H

#include "data/table/read_cell.h"
#include "data/table/sparse.h"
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

typedef struct {
    uint32_t row;
    char text[28];
} percl_spelling;

/* One column of a sheet. Its cells hold numbers until the first word is read. From then on it is a
 * text column, and every cell, earlier ones too, holds an index into `words`. */
typedef struct {
    percl_role role;
    bool text;
    bool fixed;      /* an option, the format or the model settled its kind, so it is not guessed */
    bool declared;   /* the format did, by giving it the type of a category */
    bool amounts;    /* the format calls it numeric, so as a target it holds at most two classes */
    bool long_codes; /* it has had a whole number with more digits than a double holds */
    bool verbatim;   /* a text is a word, even if it spells a number or a missing value */
    bool too_many_words;         /* `words` is full, and further words are not kept */
    bool unnamed_first;          /* a leading column with an empty name: often row numbers */
    const char *reason;          /* why it is left out, if it is */
    const percl_column *trained; /* what it was in the training data, if that is another file */

    /* Numbers (numbers.h). */
    bool wide;                 /* as in percl_column */
    bool has_origin, narrowed; /* it stays wide, or narrow, whatever values follow */
    int closeness;             /* rises with each number that lies very near the one before it */
    double last;
    double sum;    /* of the file's numbers so far, also where they are kept as words */
    double *exact; /* [capacity] if `wide`, and for dates [rows]; else NULL */
    /* The numbers whose spelling their float32 does not give back, in case words follow. */
    percl_spelling *spellings;
    size_t spelling_count;
    bool spellings_lost; /* there were too many */

    percl_names words;
    percl_names merged; /* the words that have been merged into others */
    size_t number_cells, word_cells;
    size_t other_mark_cells; /* word cells that would be numbers with the other decimal mark */
    size_t huge_cells;       /* word cells that are numbers too large for float32 */
    size_t first_word, first_word_line; /* the first word's index in `words`, and its line */
    char marker[8];                     /* the first word that was read as missing, such as NA */

    /* Words such as "3 kg" are quantities. If all have one unit, the column holds numbers. */
    char first_unit[PERCL_UNIT_SIZE];
    size_t quantities;             /* how many of `words` have `first_unit` */
    size_t others;                 /* the rest but a bare 0, */
    size_t other_word, other_line; /* the first of them, and its line if that is known */
    char unit[PERCL_UNIT_SIZE];    /* the column's unit, once that is decided */
    bool magnitudes;               /* as in percl_column */

    /* Cells that may be dates (date_column.h). Rows from `date_count` on have none. */
    percl_date *dates;
    size_t date_count, date_room;
    size_t misfit_lines[PERCL_DATE_ORDERS]; /* of the first date that does not fit each order */
    size_t zone_lines[PERCL_ZONES];         /* of the first time without a zone, and with one */
    percl_date_order date_order;
    bool order_used; /* an earlier part of the file has been read in that order */
    unsigned parts;  /* this and the next three are as in percl_column */
    percl_zone zone;
    int last_year;
    bool stray_text;
    bool in_seconds;         /* the numbers that the reader gives are dates, */
    percl_zone seconds_zone; /* of this kind */
} percl_field;

typedef struct {
    char *bytes;
    size_t size, capacity;
} percl_bytes;

/* The columns of --keep, --group and --time, and what row_keys.h has noted of them. */
typedef struct {
    size_t *kept, kept_count;
    size_t group, time;
    bool grouped, timed;
    percl_bytes text, starts, groups; /* as in percl_row_keys */
    percl_bytes dates;                /* a percl_date a row */
    percl_names group_names;
} percl_sheet_keys;

typedef struct {
    /* Set before percl_sheet_begin. */
    const char *path; /* as messages show it */
    const percl_data_settings *settings;
    const percl_schema *expected; /* the training data's columns; NULL for training data */
    const percl_schema *start;    /* for training data, those of the model to start from, or NULL */
    bool keep_unlabelled;         /* keep rows that have no target */
    char decimal_mark;            /* '.' or ',' */
    const char *ambiguous_marks;  /* could mark thousands or a fraction in this file; or NULL */
    bool narrow;                  /* the format's numbers are no finer than float32 */
    bool features_only;           /* ignore targets and weights */
    bool line_is_row;             /* the format is binary, so `line` counts rows */

    size_t line; /* of the row being added */

    percl_schema schema; /* the names, and the task if it is known */
    percl_field *fields;
    size_t width;
    size_t outputs;      /* as in percl_file_columns */
    size_t *non_numbers; /* the columns that start as targets, weights or categories */
    size_t non_number_count;
    double *missing_numbers; /* the values of those of the schema's `missing` that are numbers */
    size_t missing_number_count;
    bool expected_wide; /* some column is wide from the start */
    float *cells;       /* [rows, width] */
    size_t rows, capacity;
    /* [first_rows, width]: kept in float64 in case a column turns out to need it. */
    double *first_numbers;
    size_t first_rows;
    size_t skipped; /* rows left out for having no target */
    percl_names notices;
    percl_names report_notices; /* the same, without any value that they quote */
    percl_sheet_keys keys;

    /* A reader may keep the features of each row here. The sheet then has only the targets. */
    size_t sparse_features;
    percl_sparse_rows sparse;
} percl_sheet;

/* The schema whose missing values and decimal mark this file takes over, or NULL. */
static inline const percl_schema *percl_sheet_earlier(const percl_sheet *sheet) {
    return sheet->expected ? sheet->expected : sheet->start;
}

/* Sets the decimal mark and the spellings of a missing value, which a reader needs first. */
percl_status percl_sheet_open(percl_sheet *sheet, percl_reading how, percl_error *error);

void percl_sheet_clear(percl_sheet *sheet);

/* Settles how the table writes its numbers: by the option, or else by the votes of its first rows,
 * or else by the `remembered` mark, which is 0 if there is none. */
void percl_sheet_choose_notation(percl_sheet *sheet, percl_mark_votes votes, char remembered);

static inline percl_notation percl_sheet_notation(const percl_sheet *sheet) {
    return (percl_notation){sheet->decimal_mark, sheet->ambiguous_marks};
}

/* Records a sentence for the user, once however often it is given. Reports carry it to other
 * people, so it counts values and quotes none. */
#define percl_sheet_notice(sheet, ...)                                                             \
    percl_sheet_notice_with(sheet, (percl_example){0}, __VA_ARGS__)

/* The same with an example at its end, which reports leave out: a cell's text, and what that was
 * read as unless `read_as` is NULL. */
typedef struct {
    const char *text, *read_as;
} percl_example;

percl_status percl_sheet_notice_with(percl_sheet *sheet, percl_example example, percl_error *error,
                                     const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Writes "file:line: column "name": " and the cause. A line of 0 is left out. */
void percl_sheet_set_message(const percl_sheet *sheet, size_t line, size_t column,
                             percl_error *error, const char *format, ...)
    __attribute__((format(printf, 5, 6)));
#define PERCL_BAD_CELL(...) (percl_sheet_set_message(__VA_ARGS__), PERCL_ERROR_DATA)

/* Passes on the status of a function of read_cell.h, and puts the cell's place before the
 * cause that it left in `error`. */
percl_status percl_sheet_locate(const percl_sheet *sheet, size_t line, size_t column,
                                percl_status status, percl_error *error);

static inline float *percl_sheet_cell(const percl_sheet *sheet, size_t row, size_t column) {
    return sheet->cells + row * sheet->width + column;
}

#endif
