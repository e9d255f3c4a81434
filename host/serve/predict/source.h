/* The rows to predict, and their way into a network's inputs. */
#ifndef PERCL_INFER_SOURCE_H
#define PERCL_INFER_SOURCE_H

#include "data/table/read_cell.h"
#include "serve/model/model.h"

/* A data set, or else the raw cells that percl_predictor_predict takes. */
typedef struct {
    size_t rows;
    const percl_data *data;
    const double *numbers;
    const char *const *texts;
    const size_t *list;      /* the data set's rows to take; NULL for all */
    const float *inputs;     /* those rows if they are encoded already, or NULL */
    percl_notation notation; /* of the raw texts */
} percl_row_source;

percl_row_source percl_raw_rows(const percl_model *model, const double *numbers,
                                const char *const *texts, size_t rows);

/* As percl_predictor_count_unseen. */
size_t percl_count_unseen(const percl_model *model, const percl_row_source *source, size_t *counts);

/* Whether the rows stay sparse on their way into the network. */
bool percl_source_is_sparse(const percl_model *model, const percl_row_source *source);

/* Writes [count, inputs] for the rows from `first`. It allocates nothing for raw cells. */
percl_status percl_encode_source(const percl_model *model, const percl_row_source *source,
                                 size_t first, size_t count, float *inputs, percl_error *error);

#endif
