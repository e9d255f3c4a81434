/* Running a model over rows a chunk at a time, so that memory stays bounded. The host and a device
 * differ only in how they answer for a chunk. */
#ifndef PERCL_INFER_CHUNK_H
#define PERCL_INFER_CHUNK_H

#include "backend/graph/engine.h"
#include "serve/model/model.h"
#include "serve/model/prediction.h"
#include "serve/predict/source.h"

/* What is asked of a model: a visit to each row's prediction, or else a layer's outputs. */
typedef struct {
    percl_row_source source;
    percl_visitor visit;
    void *context;
    size_t layers;  /* to go through, without a visitor */
    float *outputs; /* [rows, the last of those layers' outputs] of the first member */
} percl_inference;

/* The memory of one call. */
typedef struct {
    size_t rows;
    float *inputs;              /* [rows, the network's inputs] */
    const percl_entry *entries; /* NULL, or the inputs are spans of these */
    percl_query *queries;       /* [members] */
    float *z;                   /* [members, rows, outputs] */
    double *mean, *spare;       /* for percl_prediction */
    float *layer_scratch;       /* for the host's forward pass */
} percl_chunk;

/* The rows of a chunk that has about this many values. */
size_t percl_chunk_rows(const percl_model *model, size_t values);

/* Clear the chunk also after a failure. Its pages stay untouched until they are used. */
percl_status percl_chunk_create(const percl_model *model, size_t rows, size_t scratch_size,
                                percl_chunk *chunk, percl_error *error);
void percl_chunk_clear(percl_chunk *chunk);

/* Answers the chunk's first `count` queries, which all have the same rows of its inputs. */
typedef percl_status percl_answerer(const void *context, const percl_chunk *chunk, size_t count,
                                    percl_error *error);

percl_status percl_run_chunks(const percl_model *model, const percl_inference *asked,
                              const percl_chunk *chunk, percl_answerer *answer, const void *context,
                              percl_error *error);

/* For a visitor. The message names `row`, which counts from 0. */
percl_status percl_check_finite(const percl_prediction *prediction, size_t row, percl_error *error);

#endif
