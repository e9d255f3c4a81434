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
    const float *inputs; /* NULL, or the rows if they are encoded already, and need no data */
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

/* For a model that has an exposure. A missing one is 1. */
percl_status percl_raw_exposure(const percl_raw_rows *raw, size_t row, double *exposure,
                                percl_error *error);

/* Predicts the rows, and visits each in order. It stops at the first failure. */
percl_status percl_predictor_visit(const percl_predictor *predictor, percl_row_source source,
                                   percl_visitor visit, void *context, percl_error *error);

/* The same for rows whose last z are at hand, as [members, rows, outputs]. `scratch` has room for a
 * percl_prediction's `mean`, and then for its `scratch`. */
percl_status percl_visit_outputs(const percl_model *model, const float *z, percl_range rows,
                                 double *scratch, percl_visitor visit, void *context,
                                 percl_error *error);

/* Whether an option names a device, on which all rows must then run. */
bool percl_predictor_names_device(const percl_predictor *predictor);

/* False if the predictor is NULL, or lacks a model or a place to run it. */
static inline bool percl_predictor_is_usable(const percl_predictor *predictor) {
    return predictor && predictor->model && (predictor->device || predictor->prepared);
}

/* Fails if the network's outputs have overflowed. The message names `row`, which counts from 0. */
percl_status percl_check_finite(const percl_prediction *prediction, size_t row, percl_error *error);

#endif
