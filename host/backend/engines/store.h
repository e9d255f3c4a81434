/* The store is everything that a plan's models keep on a device: the buffers, and the tables that
 * tell the kernels where each model's tensors and matrices lie in them. Sizes and offsets count
 * floats. */
#ifndef PERCL_ENGINES_STORE_H
#define PERCL_ENGINES_STORE_H

#include "backend/graph/engine.h"
#include "backend/runtime/kernels.h"
#include "base/arena.h"
#include "shared/abi.h"

typedef struct {
    percl_device *device;
    const percl_plan *plan;
    bool streams; /* the rows come in chunks, and do not stay on the device */

    Model *models; /* the host's copies of the kernels' tables */
    Operation *operations;
    size_t operation_count; /* including those that only make room for a grid's levels */
    size_t parameters;      /* the padded parameters of all the models, one after another */
    size_t copies; /* the cpu family's copies of the weights, which follow them in the weights'
                      buffer */
    size_t lists;  /* the grids' lists, which follow the parameters in the gradient's buffer */
    size_t work_size;
    percl_range results; /* the workspace's last part */
    size_t assignment_capacity;

    percl_buffer buffers[BUFFER_COUNT];

    /* Host memory in the device's layout, which every transfer of state or results goes through. */
    float *staging;
    size_t staging_size;
} percl_store;

/* Fills the tables with all but the offsets. The arena owns the store's memory on the host, and
 * closing the store releases its buffers. */
percl_status percl_store_open(percl_arena *arena, percl_store *store, percl_device *device,
                              const percl_plan *plan, percl_error *error);
void percl_store_close(percl_store *store);

static inline Operation *percl_operations_of(const percl_store *store, size_t model) {
    return store->operations + store->models[model].first_operation;
}

/* Whether it multiplies sparse rows. */
static inline bool percl_is_sparse(const Operation *op) {
    return op->first.element == PERCL_SPANS;
}

/* Whether a model has a table; see kernels/shared/table.cl. If any of its operations has one, then
 * the first does. */
static inline bool percl_has_table(const percl_store *store, size_t model) {
    const Operation *first = percl_operations_of(store, model);
    return first->lookups || first->levels || percl_is_sparse(first);
}

/* Reserves `count` floats after the `used` ones, and returns their offset, which is aligned for
 * vectors and cache lines. Offsets have only 32 bits, so the caller must check the final total. */
static inline uint32_t percl_reserve(size_t *used, size_t count) {
    const size_t offset = *used;
    *used = percl_plus(offset, percl_round_up(count, 32));
    return (uint32_t)offset;
}

/* The floats that a network's parameters take on the device, in panels of that many columns; see
 * kernels/shared/layout.cl. The flat layout is the case of a panel of 1. */
size_t percl_padded_parameters(const percl_network *network, size_t panel);

/* Places a model's parameters after those placed so far. */
void percl_store_place(percl_store *store, size_t model, size_t panel);
/* Places the copies of a model's weights that the cpu family's products read. Call it once all
 * parameters are placed. */
void percl_store_place_copies(percl_store *store, size_t model);

/* Places the lists of a model's grid, if it has one. Call it once all parameters are placed. */
void percl_store_place_lists(percl_store *store, size_t model);

/* The counters of kernels/cpu/team.cl take at most two cache lines for each core. */
static inline size_t percl_sync_counter_bytes(const percl_device *device) {
    return device->gpu_kernels ? 0 : 2 * percl_units(device) * COUNTER_STRIDE * sizeof(uint32_t);
}

/* Whether the rows fit beside everything else that the plan may come to need. */
bool percl_store_fits_rows(const percl_store *store);

/* Makes the buffers of the weights, the workspace and the tables, and those of the rows unless they
 * are streamed. */
percl_status percl_store_create(percl_arena *arena, percl_store *store, percl_error *error);
/* Makes a buffer with a zero for each parameter, unless it exists. */
percl_status percl_store_need(percl_store *store, size_t buffer, percl_error *error);

/* Lays out a model's matrices in the workspace, for passes of `rows` rows, and returns the floats
 * used. The model's splits must already be chosen. */
size_t percl_place_panels(percl_store *store, size_t model, size_t rows);

/* The shape of a slice in local memory; see kernels/gpu/slice.cl. */
typedef struct {
    size_t rows;
    size_t pitch; /* floats for each unit of a matrix */
    size_t scratch_size;
} percl_slice;

/* Lays out a model's matrices in such a slice. */
void percl_place_slice(percl_store *store, size_t model, percl_slice slice);
/* The floats of a slice that has been placed. */
static inline size_t percl_slice_floats(const Model *model) {
    return model->slice_targets + (model->target_width + (size_t)1) * model->pitch +
           model->scratch_size;
}
/* The units of all the matrices in a slice. They take this many times `pitch` floats. */
size_t percl_slice_units(const percl_store *store, size_t model);
/* The most columns that any of a model's products leaves in a slice's scratch memory. */
size_t percl_product_columns(const percl_store *store, size_t model);
/* The floats of local memory that a kernel may ask for, when it has `own_bytes` besides. */
size_t percl_local_room(const percl_device *device, size_t own_bytes);

/* These move parameters, moments or gradients between the device and `values`, which has the flat
 * layout. `buffer` is one of BUFFER_WEIGHTS to BUFFER_GRADIENT. If it has not been made, it reads
 * as zeros. */
percl_status percl_state_read(const percl_store *store, size_t buffer, percl_range models,
                              float *values, percl_error *error);
percl_status percl_state_write(percl_store *store, size_t buffer, percl_range models,
                               const float *values, percl_error *error);

#endif
