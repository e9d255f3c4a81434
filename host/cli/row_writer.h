/* Writing rows of results, as CSV or as JSON. Users' text stays text in both. */
#ifndef PERCL_CLI_ROW_WRITER_H
#define PERCL_CLI_ROW_WRITER_H

#include "output.h"

/* Set the first three fields, and leave the rest zero. */
typedef struct {
    percl_invocation *call;
    FILE *out;
    bool json;
    json_t *labels;     /* each class as it is written */
    size_t rows, cells; /* finished, and in the row that is being written */
    bool guarded;       /* a kept cell was kept from running as a formula */
    bool failed;        /* memory ran out */
} percl_row_writer;

/* A text as a cell of CSV, which the caller frees. NULL if there is no memory. */
char *percl_csv_field(const char *text);

/* Starts the output. The header has the kept columns of `data`, which may be NULL, and `columns`.
 */
void percl_rows_begin(percl_row_writer *writer, const percl_model *model, const percl_data *data,
                      const json_t *columns);

/* Each adds cells to the current row. */
void percl_row_add_kept(percl_row_writer *writer, const percl_data *data, size_t row);
void percl_row_add_class(percl_row_writer *writer, double index);
void percl_row_add_number(percl_row_writer *writer, double value);
void percl_row_add_numbers(percl_row_writer *writer, const double *values, size_t count);
void percl_row_add_count(percl_row_writer *writer, size_t count);
void percl_row_end(percl_row_writer *writer);

/* Releases the writer, after ending the output if `status` is PERCL_OK. */
percl_status percl_rows_end(percl_row_writer *writer, percl_status status);

/* Each appends the names of columns: one for each target, as in "prediction" or "prediction_NAME",
 * and one for each probability or quantile. Both return how many. */
size_t percl_name_targets(const percl_model *model, json_t **columns);
size_t percl_name_scores(const percl_model *model, json_t **columns);

#endif
