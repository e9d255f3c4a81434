/* Reading the raw rows that percl_predictor_predict takes. Nothing here allocates memory. */
#ifndef PERCL_SERVE_RAW_ROWS_H
#define PERCL_SERVE_RAW_ROWS_H

#include "data/table/read_cell.h"
#include "serve/model/model.h"

/* Both arrays are [rows, the model's columns], and either may be NULL. */
typedef struct {
    const percl_model *model;
    size_t rows;
    const double *numbers;
    const char *const *texts;
    percl_notation notation; /* how the texts write numbers */
} percl_raw_rows;

/* Works out the decimal mark from the texts, as the reader of a file would. */
percl_raw_rows percl_raw_rows_of(const percl_model *model, const double *numbers,
                                 const char *const *texts, size_t rows);

/* Writes the network's inputs for some of the rows, as [rows.count, inputs]. */
percl_status percl_encode_raw_rows(const percl_raw_rows *raw, percl_range rows, float *inputs,
                                   percl_error *error);

#endif
