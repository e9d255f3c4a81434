/* The cells of one Arrow column, as numbers or as text. */
#ifndef PERCL_READERS_ARROW_COLUMN_H
#define PERCL_READERS_ARROW_COLUMN_H

#include <percl/arrow.h>
#include <stdbool.h>

typedef enum {
    PERCL_ARROW_OTHER, /* lists, structs, bytes and so on, whose cells are all taken as missing */
    PERCL_ARROW_NULL,
    PERCL_ARROW_BOOLEAN,
    PERCL_ARROW_SIGNED,
    PERCL_ARROW_UNSIGNED,
    PERCL_ARROW_FLOAT,
    PERCL_ARROW_DECIMAL,
    PERCL_ARROW_TEXT,
    PERCL_ARROW_TEXT_VIEW
} percl_arrow_layout;

typedef struct {
    percl_arrow_layout layout;
    size_t size;    /* bytes of a value, or of a text's offset */
    double divisor; /* what makes a decimal's value, or a time's seconds */
    bool dates;     /* the seconds count from 1970 */
} percl_arrow_type;

typedef struct {
    percl_arrow_type type;
    percl_arrow_type index; /* of a dictionary's entries; PERCL_ARROW_OTHER without one */
    bool truth_as_number;   /* a boolean is 0 or 1, and not "False" or "True" */
    char *text;             /* the last cell's; the caller frees it */
    size_t capacity;
} percl_arrow_column;

percl_arrow_column percl_arrow_column_of(const struct ArrowSchema *schema);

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
