/* What all of a plan's models share on a device: the buffers, and the tables that tell the kernels
 * where each model's tensors and matrices lie in them. Sizes and offsets count floats. */
#ifndef PERCL_ENGINES_STORE_H
#define PERCL_ENGINES_STORE_H

#include "backend/graph/engine.h"
#include "backend/runtime/kernels.h"
#include "base/sizes.h"
#include "shared/abi.h"

typedef struct {
    percl_device *device;
    const percl_plan *plan;
    bool streams; /* the rows come in chunks, and do not stay on the device */

    Model *models; /* the host's copies of the kernels' tables */
    Operation *operations;
    size_t operation_count;
    size_t parameters; /* of all models, in their order */
    size_t transposed; /* the copies that follow them in the weights' buffer */
    size_t work_size;
    percl_range results; /* the workspace's last part */
    size_t job_capacity;

    percl_buffer buffers[BUFFER_COUNT];
} percl_store;

/* Fills the tables with all but the offsets. Close the store also after a failure. */
percl_status percl_store_open(percl_store *store, percl_device *device, const percl_plan *plan,
                              percl_error *error);
void percl_store_close(percl_store *store);

static inline Operation *percl_operations_of(const percl_store *store, size_t model) {
    return store->operations + store->models[model].first_operation;
}

/* Whether it multiplies sparse rows. */
static inline bool percl_is_sparse(const Operation *op) {
    return op->first.element == PERCL_SPANS;
}

/* Whether its rows select entries of a table; see kernels/shared/table.cl. If any operation's do,
 * then the first one's do. */
static inline bool percl_has_table(const percl_store *store, size_t model) {
    const Operation *first = percl_operations_of(store, model);
    return first->lookups || percl_is_sparse(first);
}

/* Takes `count` floats after the `used` ones, aligned for vectors and cache lines. Offsets have 32
 * bits, so each buffer's total must be checked at the end. */
static inline uint32_t percl_reserve(size_t *used, size_t count) {
    const size_t offset = *used;
    *used = percl_plus(offset, percl_round_up(count, 32));
    return (uint32_t)offset;
}

/* The floats that a network's parameters take on the device, in panels of that many columns; see
 * kernels/shared/layout.cl. The flat layout is the case of a panel of 1. */
size_t percl_padded_parameters(const percl_network *network, size_t panel);

/* The panel of one tensor of a model that is placed; kernels/shared/sparse.cl has the exception. */
size_t percl_tensor_panel(const percl_store *store, size_t model, size_t operation, size_t tensor);

/* Places a model's parameters after those placed so far. */
void percl_store_place(percl_store *store, size_t model, size_t panel);
/* Gives a model transposed copies of its weights. Call it once all parameters are placed. */
void percl_store_transpose(percl_store *store, size_t model);

/* kernels/cpu/team.cl needs at most two lines a core. */
static inline size_t percl_board_bytes(const percl_device *device) {
    return device->gpu_kernels ? 0 : 2 * percl_units(device) * BOARD_LINE * sizeof(uint32_t);
}

/* Whether the rows fit beside everything else that the plan may come to need. */
bool percl_store_fits_rows(const percl_store *store);

/* Makes the buffers of the weights, the workspace, the tables and any rows that stay. */
percl_status percl_store_create(percl_store *store, percl_error *error);
/* Makes a buffer with a zero for each parameter, unless it exists. */
percl_status percl_store_need(percl_store *store, size_t buffer, percl_error *error);

#endif
