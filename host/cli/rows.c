#include "rows.h"

#include "files.h"
#include "row_writer.h"

#include <stdlib.h>

enum { CHUNK_VALUES = 1 << 21, LEAST_CHUNK_ROWS = 64, MOST_CHUNK_ROWS = 1 << 16 };

static percl_status write_chunk(const percl_row_plan *rows, const percl_data *chunk,
                                percl_row_writer *out) {
    const size_t count = percl_data_about(chunk)->rows;
    double *values = calloc(count + 1, (rows->values + rows->probabilities) * sizeof *values);
    if (!values) {
        return percl_out_of_memory(rows->call);
    }
    double *probabilities = values + count * rows->values;
    percl_status status =
        rows->compute(rows, chunk, values, rows->probabilities ? probabilities : NULL);
    /* The header waits for the first rows, so that an unusable file leaves no output. */
    if (status == PERCL_OK && out->rows == 0) {
        percl_rows_begin(out, rows->model, chunk, rows->columns);
    }
    for (size_t i = 0; status == PERCL_OK && i < count; i++) {
        percl_row_add_kept(out, chunk, i);
        if (rows->is_class) {
            percl_row_add_class(out, values[i]);
        } else {
            percl_row_add_numbers(out, values + i * rows->values, rows->values);
        }
        percl_row_add_numbers(out, probabilities + i * rows->probabilities, rows->probabilities);
        percl_row_end(out);
    }
    free(values);
    return status == PERCL_OK ? percl_flush_results(rows->call) : status;
}

static size_t chunk_rows(const percl_row_plan *rows) {
    const size_t width = percl_model_about(rows->model)->widths[0] + json_array_size(rows->columns);
    const size_t count = CHUNK_VALUES / width + LEAST_CHUNK_ROWS;
    return count < MOST_CHUNK_ROWS ? count : MOST_CHUNK_ROWS;
}

static percl_status write_all(const percl_row_plan *rows, percl_reader *reader) {
    percl_invocation *call = rows->call;
    percl_row_writer out = {.call = call, .out = stdout, .json = call->json};
    percl_status status = PERCL_OK;
    for (bool more = true; more && status == PERCL_OK;) {
        percl_data *chunk = NULL;
        status = percl_reader_next(reader, chunk_rows(rows), &chunk, &call->error);
        more = chunk != NULL;
        if (more) {
            percl_show_notices(call, chunk);
            status = write_chunk(rows, chunk, &out);
        }
        percl_data_free(chunk);
    }
    if (status == PERCL_OK && out.rows == 0) {
        percl_rows_begin(&out, rows->model, NULL, rows->columns);
    }
    if (status != PERCL_OK && out.rows > 0 && !ferror(stdout)) {
        percl_warn("the output is incomplete: it stops after %zu rows", out.rows);
    }
    return percl_rows_end(&out, status);
}

percl_status percl_write_rows(percl_invocation *call, percl_status (*plan)(percl_row_plan *rows)) {
    percl_row_plan rows = {.call = call, .columns = json_array()};
    percl_reader *reader = NULL;
    percl_status status = percl_load_model(call, &rows.model);
    if (status == PERCL_OK) {
        status = plan(&rows);
    }
    if (status == PERCL_OK && !rows.columns) {
        status = percl_out_of_memory(call);
    }
    if (status == PERCL_OK) {
        status = percl_predictor_open(rows.model, call->options, &rows.predictor, &call->error);
    }
    if (status == PERCL_OK) {
        status =
            percl_reader_open(call->operands[1], call->options, rows.model, &reader, &call->error);
    }
    if (status == PERCL_OK) {
        status = write_all(&rows, reader);
    }
    percl_reader_close(reader);
    percl_predictor_close(rows.predictor);
    percl_model_free(rows.model);
    json_decref(rows.columns);
    return status;
}
