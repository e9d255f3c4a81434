/* The inside of a predictor, for the code that measures a model's predictions. */
#ifndef PERCL_SERVE_PREDICTOR_H
#define PERCL_SERVE_PREDICTOR_H

#include "data/table/read_cell.h"
#include "serve/model/model.h"
#include "serve/model/prediction.h"

#include <percl/predict.h>

/* percl_predictor_open prepares the model once, for all calls. A predictor may also be written down
 * as {model, .device = device}. That one owns nothing, and prepares the model anew in each call.
 * A copy of either kind works for as long as the original does. */
struct percl_predictor {
    const percl_model *model;
    percl_device *device;
    struct percl_prepared *prepared;
};

/* Rows of a data set. */
typedef struct {
    size_t rows;
    const percl_data *data;
    const size_t *list;  /* the rows to take, or NULL for all */
    const float *inputs; /* the listed rows if they are encoded already, or NULL */
} percl_row_source;

/* The rows that percl_predictor_predict takes. Both arrays are [rows, the model's columns], and
 * either may be NULL. */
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

/* Predicts the rows, and visits each in order. It stops at the first failure. */
percl_status percl_predictor_visit(const percl_predictor *predictor, percl_row_source source,
                                   percl_visitor visit, void *context, percl_error *error);

/* False if the predictor is NULL, or lacks a model or a place to run it. */
static inline bool percl_predictor_is_usable(const percl_predictor *predictor) {
    return predictor && predictor->model && (predictor->device || predictor->prepared);
}

/* Fails if the network's outputs have overflowed. The message names `row`, which counts from 0. */
percl_status percl_check_finite(const percl_prediction *prediction, size_t row, percl_error *error);

#endif
