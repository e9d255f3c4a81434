/* The inside of a data set. */
#ifndef PERCL_TABLE_DATASET_H
#define PERCL_TABLE_DATASET_H

#include "backend/graph/sparse.h"
#include "data/table/schema.h"

#include <stdatomic.h>

/* With more features than this, rows are worth keeping sparse, at the cost of their scaling. */
enum { PERCL_MANY_FEATURES = 1000 };

/* Rows that store only some of their values; the others are 0. */
typedef struct {
    float *spans; /* [rows] */
    percl_entry *entries;
    size_t entry_count, span_room, entry_room;
    float *_Atomic dense; /* a copy, once someone has needed it */
} percl_sparse_rows;

/* Makes room for so many rows and entries in all. False when out of memory. */
bool percl_sparse_reserve(percl_sparse_rows *rows, size_t row_count, size_t entry_count);
void percl_sparse_clear(percl_sparse_rows *rows);

/* Whether no value is missing. */
bool percl_sparse_is_complete(const percl_sparse_rows *rows);

typedef struct {
    percl_column_info info;
    char details[80];
} percl_description;

/* What tells the rows apart besides their features. Each array may be NULL. */
typedef struct {
    percl_names kept; /* the names of the columns that are kept as written */
    char *text;
    size_t *starts; /* [rows, kept.count]: where each kept cell begins in `text` */
    double *groups; /* [rows]: equal within a group */
    double *times;  /* [rows]: only their order counts */
} percl_row_keys;

void percl_row_keys_clear(percl_row_keys *keys);

/* The cells of a column of text. */
typedef struct {
    char *bytes;    /* the texts end to end, after an empty one */
    size_t *starts; /* [rows]: where each row's text begins, or 0 if it is missing */
} percl_text_cells;

struct percl_data {
    percl_schema schema;
    percl_description *descriptions; /* one a column */
    percl_names notices;
    percl_names report_notices; /* the same, without any value that they quote */
    float *features;            /* [rows, features]; or NULL, and `sparse` has them */
    percl_sparse_rows sparse;
    float *targets;   /* [rows, targets], or NULL */
    float *weights;   /* [rows], or NULL */
    float *exposures; /* [rows], or NULL */
    /* NULL, or for each column NULL or its [rows] values in float64. Dates are here alone. */
    double **exact;
    percl_text_cells *texts; /* NULL, or one for each column, which is empty unless it is text */
    bool complete;           /* no feature is missing */
    percl_row_keys keys;
    percl_data_info info;
};

static inline double percl_exposure_of(const percl_data *data, size_t row) {
    return data->exposures ? data->exposures[row] : 1;
}

/* A cell of a column of text, or NULL if it is missing. */
static inline const char *percl_data_text(const percl_data *data, size_t column, size_t row) {
    const percl_text_cells *cells = &data->texts[column];
    return cells->starts[row] ? cells->bytes + cells->starts[row] : NULL;
}

/* As percl_data_from_array, or its _f64 if `floats` is NULL. `model` is a model's schema, or NULL.
 */
percl_status percl_data_from_values(const float *floats, const double *doubles, size_t rows,
                                    size_t columns, const percl_schema *model, percl_data **data,
                                    percl_error *error);

/* Training and measuring pass over the rows of weight 0. If there are any, this points `data` at a
 * `view` in which they keep their places but have no target, and a class that only they had is
 * gone. The view borrows all else. It is zeroed, and needs clearing even after a failure. */
percl_status percl_data_hide_zero_weights(const percl_data **data, percl_data *view,
                                          percl_error *error);
void percl_data_clear_view(percl_data *view);

/* Brings `info` and the descriptions in line with the schema. */
void percl_data_update_info(percl_data *data);

/* A cell as precisely as it is known: a number, a date's seconds, or the index of a category or a
 * class. NaN if it is missing, or if its column is not kept. */
double percl_data_value(const percl_data *data, size_t column, size_t row);

#endif
