/* What each column of a file means. A data set has a schema, and a model keeps a copy by which it
 * reads later files. */
#ifndef PERCL_TABLE_SCHEMA_H
#define PERCL_TABLE_SCHEMA_H

#include "data/table/date.h"
#include "data/table/names.h"

#include <percl/data.h>

enum {
    PERCL_MOST_COLUMNS = 250000,
    PERCL_MOST_SPARSE_COLUMNS = 1 << 24,
    PERCL_MOST_LISTED_SPARSE = 50000, /* more sparse columns are `unlisted` */
    PERCL_MOST_CATEGORIES = 65536,    /* in one column; classes too */
    PERCL_MOST_ROWS = INT32_MAX,
    PERCL_UNIT_SIZE = 16
};

typedef enum {
    PERCL_ROLE_NUMBER,
    PERCL_ROLE_CATEGORY,
    PERCL_ROLE_TARGET,
    PERCL_ROLE_WEIGHT,
    PERCL_ROLE_IGNORED,
    /* A model reads these three too. They are no features, since a row may go without them. */
    PERCL_ROLE_DATE,
    PERCL_ROLE_TEXT,
    PERCL_ROLE_EXPOSURE,
    PERCL_ROLES
} percl_role;

/* In a data set, the category that stands for words that no model may store. No encoder fits it, so
 * those words are unseen ones, in training as in later rows. */
#define PERCL_WITHHELD "(withheld)"

extern const char *const percl_role_names[PERCL_ROLES];

typedef struct {
    percl_role role;
    size_t slot; /* its place among the features, the targets, or the parts */
    percl_names categories;
    percl_names spellings;      /* the other ways in which training saw its categories written */
    char unit[PERCL_UNIT_SIZE]; /* what its numbers are written with: "$", "%", "kg" */
    bool magnitudes;            /* they may end in K, M or B, which multiply them */
    unsigned parts; /* for dates, bit 1 << part for each number that they become; else 0 */
    size_t scores;  /* in a model, how many numbers a text becomes; see data/encode/words.h */
    percl_date_order date_order;
    percl_zone zone;
    int last_year;   /* that two digits can mean; see data/table/date.h */
    bool stray_text; /* training had text among its dates, so any such text is a missing value */
    bool binary; /* its numbers run from 0 to 1, so a later file may write them as false and true */
    bool wide;   /* float32 is too coarse for its numbers, so they are also kept in float64 */
    double origin; /* in a model, what is subtracted from them before they become float32 */
} percl_column;

/* How a file of text was written. Zeros stand for what is not known. */
typedef struct {
    char separator, decimal_mark;
    size_t skipped_lines;                /* by --skip-rows */
    char skipped_shape[PERCL_UNIT_SIZE]; /* the outline of the first of those */
} percl_writing;

typedef struct {
    percl_names names; /* one a column, in the file's order */
    percl_column *columns;
    size_t features, targets;
    /* Sparse numbers that have no entries among the columns, since millions of those would take
     * gigabytes. There are then no other features. */
    size_t unlisted;
    size_t parts; /* the numbers that all columns of dates and of text become */
    percl_task task;
    percl_names classes;
    percl_names missing;     /* further spellings of a missing value */
    percl_names not_missing; /* usual spellings of one that are values here */
    percl_writing writing;
    bool named;            /* the names come from a header, and are not made up */
    bool from_arrays;      /* no file was read, so where a file has its target is not known */
    bool numbered_classes; /* the classes have no names, only an order */
    /* The columns are guessed as release 0.2.0 did, since a run that it began is resumed and must
     * find the same data. No model keeps this. */
    bool old_guesses;
    bool zero_based; /* LIBSVM indices start at 0 */
} percl_schema;

static inline bool percl_is_feature(const percl_column *column) {
    return column->role == PERCL_ROLE_NUMBER || column->role == PERCL_ROLE_CATEGORY;
}

static inline bool percl_has_parts(const percl_column *column) {
    return column->role == PERCL_ROLE_DATE || column->role == PERCL_ROLE_TEXT;
}

/* Whether a network gets any inputs from the column. */
static inline bool percl_is_encoded(const percl_column *column) {
    return percl_is_feature(column) || percl_has_parts(column);
}

/* Whether a prediction depends on the column. */
static inline bool percl_is_input(const percl_column *column) {
    return percl_is_encoded(column) || column->role == PERCL_ROLE_EXPOSURE;
}

/* Whether such a column's cells are numbers, and not texts. */
static inline bool percl_takes_number(const percl_column *column) {
    return column->role == PERCL_ROLE_NUMBER || column->role == PERCL_ROLE_EXPOSURE;
}

/* An encoder has the schema's features, and then its parts. These two give a column's among them.
 */
static inline size_t percl_first_feature(const percl_schema *schema, const percl_column *column) {
    return (percl_has_parts(column) ? schema->features : 0) + column->slot;
}

static inline size_t percl_count_features(const percl_column *column) {
    return column->role == PERCL_ROLE_DATE   ? (size_t)__builtin_popcount(column->parts)
           : column->role == PERCL_ROLE_TEXT ? column->scores
                                             : percl_is_feature(column);
}

bool percl_has_role(const percl_schema *schema, percl_role role);

/* A function here returns false when out of memory, and leaves a schema that can be cleared. */

/* Fills a zeroed schema with unnamed numbers, and then unnamed targets. For classification,
 * `targets` counts classes. If `unlisted` is already set, the features stay so. */
bool percl_schema_of_arrays(percl_schema *schema, size_t features, percl_task task, size_t targets);

/* Names the next column "target", or "target 1" and so on if there are several. */
bool percl_schema_name_target(percl_schema *schema, size_t index, size_t count);
/* Names the next column by its position. */
bool percl_schema_name_position(percl_schema *schema);

/* Sets every slot, `features`, `targets` and `parts` from the roles. */
void percl_schema_count(percl_schema *schema);

/* Copies what says how to read a file, whatever its columns: `writing` and the missing values. */
bool percl_schema_copy_reading(const percl_schema *schema, percl_schema *copy);

/* Copies the schema `features` with the task and the targets of `targets`, which may be the same
 * one. These take the old targets' places, and any further ones come at the end. The columns'
 * categories and spellings are not copied. */
bool percl_schema_join(const percl_schema *features, const percl_schema *targets,
                       percl_schema *joined);
void percl_schema_clear(percl_schema *schema);

/* NULL past the last target. */
const char *percl_schema_target(const percl_schema *schema, size_t index);

#endif
