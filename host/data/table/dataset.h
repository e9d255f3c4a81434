/* The inside of a data set. */
#ifndef PERCL_TABLE_DATASET_H
#define PERCL_TABLE_DATASET_H

#include "data/table/schema.h"
#include "data/table/sparse.h"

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

struct percl_data {
    percl_schema schema;
    percl_description *descriptions; /* one a column */
    percl_names notices;
    percl_names report_notices; /* the same, without any value that they quote */
    float *features;            /* [rows, features]; or NULL, and `sparse` has them */
    percl_sparse_rows sparse;
    float *targets; /* [rows, targets], or NULL */
    float *weights; /* [rows], or NULL */
    /* NULL, or for each column NULL or its [rows] values in float64. Dates are here alone. */
    double **exact;
    bool complete; /* no feature is missing */
    percl_row_keys keys;
    percl_data_info info;
};

/* Makes a data set of `features`, [rows, columns], which it takes over even if it fails. NULL
 * stands for a lack of memory. */
percl_status percl_data_adopt(float *features, size_t rows, size_t columns, percl_data **data,
                              percl_error *error);

/* Fails unless an array of this shape can be a data set. */
percl_status percl_check_array(const void *features, size_t rows, size_t columns, percl_data **data,
                               percl_error *error);

/* Brings `info` and the descriptions in line with the schema. */
void percl_data_update_info(percl_data *data);

/* A cell as precisely as it is known: a number, a date's seconds, or the index of a category or a
 * class. NaN if it is missing, or if its column is not kept. */
double percl_data_value(const percl_data *data, size_t column, size_t row);

/* [rows], or NULL if the data set has no row weights. */
const float *percl_data_weights(const percl_data *data);

#endif
