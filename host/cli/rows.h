/* What predict and embed share: one output row for each input row, a chunk at a time. */
#ifndef PERCL_CLI_ROWS_H
#define PERCL_CLI_ROWS_H

#include "output.h"

typedef struct percl_row_plan percl_row_plan;
struct percl_row_plan {
    percl_invocation *call;
    percl_model *model;
    percl_predictor *predictor;
    /* `plan` sets the fields below. A row is `values` numbers, then `probabilities` more. */
    json_t *columns; /* their names */
    size_t values, probabilities;
    bool is_class; /* whether the one value is a class's index */
    size_t layer;
    percl_status (*compute)(const percl_row_plan *rows, const percl_data *chunk, double *values,
                            double *probabilities);
};

/* Loads the model, calls `plan`, and writes CSV or JSON to standard output. */
percl_status percl_write_rows(percl_invocation *call, percl_status (*plan)(percl_row_plan *rows));

#endif
