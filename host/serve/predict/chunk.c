#include "serve/predict/chunk.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/encode/sparse.h"
#include "serve/predict/packed.h"

#include <math.h>

size_t percl_chunk_rows(const percl_model *model, size_t values) {
    const percl_network *network = model->network;
    return percl_divide_up(values, network->inputs + model->members * network->outputs);
}

percl_status percl_chunk_create(const percl_model *model, size_t rows, size_t scratch_size,
                                percl_chunk *chunk, percl_error *error) {
    const size_t members = model->members, outputs = model->network->outputs;
    *chunk =
        (percl_chunk){.rows = rows,
                      .inputs = percl_allocate_lines(percl_times(rows, model->network->inputs)),
                      .queries = percl_allocate(members, sizeof *chunk->queries),
                      .z = percl_allocate_lines(percl_times(rows, members * outputs)),
                      .mean = percl_allocate(outputs, sizeof(double)),
                      .spare = percl_allocate(percl_max(outputs, members), sizeof(double)),
                      .layer_scratch = percl_allocate_lines(scratch_size)};
    return chunk->inputs && chunk->queries && chunk->z && chunk->mean && chunk->spare &&
                   chunk->layer_scratch
               ? PERCL_OK
               : PERCL_OUT_OF_MEMORY(error);
}

void percl_chunk_clear(percl_chunk *chunk) {
    free(chunk->inputs);
    free(chunk->queries);
    free(chunk->z);
    free(chunk->mean);
    free(chunk->spare);
    free(chunk->layer_scratch);
    *chunk = (percl_chunk){0};
}

/* Returns how many queries it wrote. */
static size_t write_queries(const percl_model *model, const percl_inference *asked,
                            const percl_chunk *chunk, percl_range rows) {
    const percl_network *network = model->network;
    const percl_range all = {0, rows.count};
    if (!asked->visit) {
        /* Members' hidden units do not correspond, so their mean would mean nothing. */
        const size_t width = network->layers[asked->layers - 1].outputs;
        chunk->queries[0] =
            (percl_query){0, all, asked->layers, asked->outputs + rows.first * width};
        return 1;
    }
    for (size_t m = 0; m < model->members; m++) {
        chunk->queries[m] = (percl_query){m, all, network->layer_count,
                                          chunk->z + m * rows.count * network->outputs};
    }
    return model->members;
}

static percl_status visit_rows(const percl_model *model, const percl_inference *asked,
                               const percl_chunk *chunk, percl_range rows, percl_error *error) {
    const size_t outputs = model->network->outputs;
    percl_prediction prediction = {.head = percl_model_head(model),
                                   .members = model->members,
                                   .stride = rows.count * outputs,
                                   .mean = chunk->mean,
                                   .scratch = chunk->spare};
    for (size_t i = 0; i < rows.count; i++) {
        prediction.z = chunk->z + i * outputs;
        percl_prediction_average(&prediction);
        PERCL_TRY(asked->visit(asked->context, rows.first + i, &prediction, error));
    }
    return PERCL_OK;
}

percl_status percl_run_chunks(const percl_model *model, const percl_inference *asked,
                              const percl_chunk *chunk, percl_answerer *answer, const void *context,
                              percl_error *error) {
    const percl_row_source *source = &asked->source;
    for (percl_range rows = {0}; rows.first < source->rows; rows.first += rows.count) {
        rows.count = percl_min(chunk->rows, source->rows - rows.first);
        if (chunk->entries) {
            percl_encode_spans(source->data, (percl_rows){source->list, rows.first, rows.count},
                               chunk->inputs);
        } else {
            PERCL_TRY(
                percl_encode_source(model, source, rows.first, rows.count, chunk->inputs, error));
        }
        PERCL_TRY(answer(context, chunk, write_queries(model, asked, chunk, rows), error));
        PERCL_TRY(asked->visit ? visit_rows(model, asked, chunk, rows, error) : PERCL_OK);
    }
    return PERCL_OK;
}

percl_status percl_check_finite(const percl_prediction *prediction, size_t row,
                                percl_error *error) {
    for (size_t m = 0; m < prediction->members; m++) {
        if (!percl_all_finite(prediction->z + m * prediction->stride, prediction->head.outputs) ||
            !isfinite((float)prediction->mean[0])) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "the network's output overflows on row %zu; look there for a value "
                              "far outside the range of the training rows",
                              row + 1);
        }
    }
    return PERCL_OK;
}
