#include "serve/predict/on_host.h"

#include "base/error.h"
#include "base/sizes.h"
#include "serve/predict/packed.h"

#include <stdatomic.h>

/* A data set's columns and categories are matched again for each chunk, so its chunks are large. */
enum { RAW_VALUES = 1 << 16, DATA_VALUES = 1 << 20, DATA_ROWS = 4800 };

/* The padding keeps each flag in a cache line of its own. */
typedef struct {
    atomic_bool taken;
    percl_chunk chunk;
    char padding[64];
} seat;

struct percl_on_host {
    const percl_model *model;
    percl_packed packed;
    size_t seat_count;
    seat seats[];
};

percl_status percl_on_host_open(const percl_model *model, size_t callers, percl_on_host **host,
                                percl_error *error) {
    percl_on_host *made = *host = percl_allocate(1, sizeof *made + callers * sizeof(seat));
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    made->model = model;
    made->seat_count = callers;
    percl_status status = percl_pack(model->network, model->parameters, model->members,
                                     percl_instructions_at(0), &made->packed, error);
    const size_t rows = percl_min(made->packed.block_rows, percl_chunk_rows(model, RAW_VALUES));
    for (size_t i = 0; status == PERCL_OK && i < callers; i++) {
        atomic_init(&made->seats[i].taken, false);
        status = percl_chunk_create(model, rows, made->packed.scratch_size, &made->seats[i].chunk,
                                    error);
    }
    if (status != PERCL_OK) {
        percl_on_host_close(made);
        *host = NULL;
    }
    return status;
}

void percl_on_host_close(percl_on_host *host) {
    if (host) {
        for (size_t i = 0; i < host->seat_count; i++) {
            percl_chunk_clear(&host->seats[i].chunk);
        }
        percl_packed_clear(&host->packed);
        free(host);
    }
}

static percl_status answer(const void *packed, const percl_chunk *chunk, size_t count,
                           percl_error *error) {
    (void)error;
    for (const percl_query *query = chunk->queries; query < chunk->queries + count; query++) {
        percl_packed_forward(packed, query->model, query->layers, chunk->inputs, chunk->entries,
                             query->rows.count, query->values, chunk->layer_scratch);
    }
    return PERCL_OK;
}

/* NULL if all are taken. */
static seat *take_seat(percl_on_host *host) {
    for (seat *next = host->seats; next < host->seats + host->seat_count; next++) {
        if (!atomic_load_explicit(&next->taken, memory_order_relaxed) &&
            !atomic_exchange_explicit(&next->taken, true, memory_order_acquire)) {
            return next;
        }
    }
    return NULL;
}

percl_status percl_on_host_run(percl_on_host *host, const percl_inference *asked,
                               percl_error *error) {
    const percl_model *model = host->model;
    seat *own = asked->source.data ? NULL : take_seat(host);
    if (own) {
        const percl_status status =
            percl_run_chunks(model, asked, &own->chunk, answer, &host->packed, error);
        atomic_store_explicit(&own->taken, false, memory_order_release);
        return status;
    }
    const size_t most = percl_min(percl_chunk_rows(model, DATA_VALUES), DATA_ROWS);
    percl_chunk chunk;
    percl_status status = percl_chunk_create(model, percl_min(asked->source.rows, most),
                                             host->packed.scratch_size, &chunk, error);
    if (asked->source.data && percl_source_is_sparse(model, &asked->source)) {
        chunk.entries = asked->source.data->sparse.entries;
    }
    if (status == PERCL_OK) {
        status = percl_run_chunks(model, asked, &chunk, answer, &host->packed, error);
    }
    percl_chunk_clear(&chunk);
    return status;
}
