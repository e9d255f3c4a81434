/* The cells of one Arrow column, as numbers or as text. */
#ifndef PERCL_READERS_ARROW_COLUMN_H
#define PERCL_READERS_ARROW_COLUMN_H

#include <percl/arrow.h>
#include <stdbool.h>

typedef enum {
    PERCL_ARROW_OTHER, /* lists, structs, bytes and so on, whose cells are all taken as missing */
    PERCL_ARROW_NULL,
    PERCL_ARROW_BAND, /* an interval of pandas, which is a struct of its two ends */
    PERCL_ARROW_BOOLEAN,
    PERCL_ARROW_SIGNED,
    PERCL_ARROW_UNSIGNED,
    PERCL_ARROW_FLOAT,
    PERCL_ARROW_DECIMAL,
    PERCL_ARROW_INTERVAL, /* months and days of 32 bits, and nanoseconds of 64 */
    PERCL_ARROW_TEXT,
    PERCL_ARROW_TEXT_VIEW
} percl_arrow_layout;

/* What a number of seconds stands for. */
typedef enum {
    PERCL_ARROW_NO_TIME,
    PERCL_ARROW_SPAN,       /* a duration, or a time of day */
    PERCL_ARROW_LOCAL_TIME, /* or a date; this and the next count from 1970 */
    PERCL_ARROW_ZONED_TIME
} percl_arrow_time;

typedef struct {
    percl_arrow_layout layout;
    size_t size;    /* bytes of a value, or of a text's offset */
    double divisor; /* what makes a decimal's value, or a time's seconds */
    percl_arrow_time time;
} percl_arrow_type;

typedef struct percl_arrow_column {
    percl_arrow_type type;
    percl_arrow_type index; /* of a dictionary's entries; PERCL_ARROW_OTHER without one */
    percl_arrow_type ends;  /* of a band, */
    char brackets[2];       /* and what is written around them */
    bool truth_as_number;   /* a boolean is 0 or 1, and not "False" or "True" */
    bool date_as_text;      /* a date is "2024-03-01", and not its seconds */
    char *text;             /* the last cell's; the caller frees it */
    size_t capacity;
} percl_arrow_column;

percl_arrow_column percl_arrow_column_of(const struct ArrowSchema *schema);

/* The value of a key in a schema's metadata, which has no NUL at its end; or NULL. */
const char *percl_arrow_metadata(const struct ArrowSchema *schema, const char *key, size_t *size);

/* Whether the array has the buffers and the dictionary that the column's type needs. */
bool percl_arrow_fits(const percl_arrow_column *column, const struct ArrowArray *array);

bool percl_arrow_is_null(const struct ArrowArray *array, size_t row);

/* Gives a trimmed copy of any text, which lasts until the column's next text. */
percl_status percl_arrow_text(percl_arrow_column *column, const char *bytes, size_t length,
                              const char **text, percl_error *error);

/* Gives a cell's trimmed text, until the next call; or NULL and its number, which is NaN if it is
 * missing. A failure's message has only the cause. */
percl_status percl_arrow_cell(percl_arrow_column *column, const struct ArrowArray *array,
                              size_t row, const char **text, double *number, percl_error *error);

#endif
