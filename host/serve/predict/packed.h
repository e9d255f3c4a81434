/* A network, laid out for the host's forward pass in one instruction set. It needs no OpenCL, and
 * it never changes, so threads can share it.
 *
 * Every row of a buffer is padded to a whole number of lines, and so is each row of a tensor:
 *   - a matrix of weights is cut into panels of PERCL_PANEL_VECTORS vectors of outputs, of which
 *     the last may be narrower. Each panel is [inputs, its outputs];
 *   - the table of an embedding or of a grid stays as it is;
 *   - any other tensor has its first dimension moved to the end.
 *
 * Exported headers take types from this file; see the top of serve/export/c_source.c. */
#ifndef PERCL_SERVE_PACKED_H
#define PERCL_SERVE_PACKED_H

#include "backend/graph/network.h"
#include "backend/graph/sparse.h"
#include "base/arena.h"

/* The floats of a line in the library. That is a cache line, and also the widest vector. */
enum { PERCL_CACHE_LINE = 16 };

enum { PERCL_PANEL_VECTORS = 4 };

/* What one operation works on, for a block of rows. A pitch is the floats from one row to the next.
 */
typedef struct {
    size_t rows;
    size_t inputs, second_inputs, outputs; /* the widths of x[0], x[1] and y */
    size_t numbers, lookups, entries;      /* of an embedding */
    const GridLevel *levels;               /* of a grid, which also has `numbers` */
    size_t level_count;
    const float *x[2];
    size_t x_pitch[2];
    float *y;
    size_t y_pitch;
    const float *tensors[PERCL_MAX_OPERATION_TENSORS];
    const void *sparse_entries; /* if an input holds spans of sparse rows */
} percl_host_operands;

/* Writes an operation's result, before its activation. A row's sums have the same order however
 * many rows there are. */
typedef void percl_forward_function(const percl_host_operands *op);

/* An operation of backend/graph/network.h, with the places of its output and of its tensors. */
typedef struct {
    percl_forward_function *forward;
    percl_forward_function *sparse_forward; /* takes its place when the rows are sparse */
    percl_activation activation;
    size_t input[2]; /* the numbers of the buffers that it reads; 0 is the encoded rows */
    size_t inputs, second_inputs, outputs;
    size_t numbers, lookups, entries;
    const GridLevel *levels;
    size_t level_count;
    size_t column;                               /* where its output starts in the scratch memory */
    size_t tensors[PERCL_MAX_OPERATION_TENSORS]; /* where each starts in a member's parameters */
} percl_packed_operation;

/* A block of rows on its way through the first `count` operations of one member. */
typedef struct {
    const percl_packed_operation *operations;
    size_t count;
    const float *parameters;
    size_t rows;
    const float *inputs;
    size_t input_pitch;
    float *scratch;             /* [the buffers' columns, rows], which starts on a line */
    float *outputs;             /* [rows, the last of those operations' outputs] */
    const void *sparse_entries; /* if the rows are sparse */
} percl_host_pass;

/* serve/predict/forward.h, as it was compiled for one instruction set. */
typedef struct {
    const char *name;
    size_t width, line; /* floats in a vector, and in a line */
    void (*run)(const percl_host_pass *pass);
    percl_forward_function *const *forward;        /* one for each kind of operation */
    percl_forward_function *const *sparse_forward; /* and for those that can read sparse rows */
} percl_instructions;

extern const percl_instructions percl_portable, percl_avx2, percl_avx512, percl_neon;

/* The instruction sets that this processor has, from the fastest; NULL past the last. */
const percl_instructions *percl_instructions_at(size_t index);

typedef struct {
    const percl_network *network;
    const percl_instructions *instructions;
    percl_packed_operation *operations;
    float *parameters;
    size_t parameter_count; /* with the padding */
    size_t columns;         /* floats of scratch memory for each row */
    size_t block_rows;      /* that go through all operations together */
    size_t scratch_size;    /* floats for such a block */
} percl_packed;

/* Borrows the network, and copies its parameters. The arena owns the result's arrays. */
percl_status percl_pack(const percl_network *network, const float *parameters,
                        const percl_instructions *instructions, percl_arena *arena,
                        percl_packed *packed, percl_error *error);

/* Far from 0, GELU and its kin give denormal floats, each of which costs an x86 processor over a
 * hundred cycles. The kernels are built to take them as 0, and between these two calls so does this
 * thread. The first gives what the second puts back. */
unsigned percl_flush_denormals(void);
void percl_restore_denormals(unsigned mode);

/* Uninitialised floats that start on a cache line. NULL if there is no memory. */
float *percl_allocate_lines(percl_arena *arena, size_t count);

/* Runs the network's first `operations` operations on `inputs`, [rows, the network's inputs], and
 * writes the last one's outputs. With `entries`, the inputs are spans of those. `scratch` starts on
 * a cache line. */
void percl_packed_forward(const percl_packed *packed, size_t operations, const float *inputs,
                          const percl_entry *entries, size_t rows, float *outputs, float *scratch);

#endif
