/* An ensemble's weights, laid out for one instruction set of the host, and its forward pass in
 * float32. Nothing here needs OpenCL, and a packed ensemble never changes, so threads share it. */
#ifndef PERCL_INFER_PACKED_H
#define PERCL_INFER_PACKED_H

#include "backend/graph/network.h"
#include "data/table/sparse.h"

/* Every row of values, and every array of parameters, is padded with zeros to a multiple of this
 * many floats: the widest vector, and a cache line. */
enum { PERCL_LINE = 16 };

/* A dense layer's weights lie in panels [inputs, this many vectors of outputs], the last of which
 * may be narrower, and its other tensors as they are. A tensor of an embedding is
 * transposed, so that the numbers are its last dimension; its table is as it is. */
enum { PERCL_PANEL_VECTORS = 4 };

/* Writes a layer's outputs y for `rows` rows of inputs x. Rows are `pitch` floats apart in x, and
 * the padded outputs apart in y. A row's sums have the same order however many rows there are. */
typedef void percl_layer_pass(const percl_operation *layer, const float *const *tensors,
                              const float *x, size_t pitch, size_t rows, float *y);

typedef struct {
    const char *name;
    size_t width; /* floats in a vector */
    percl_layer_pass *forward;
    /* The same for a first dense layer, from the spans of sparse rows. */
    void (*forward_sparse)(const percl_operation *layer, const float *const *tensors,
                           const float *spans, const percl_entry *entries, size_t rows, float *y);
} percl_instructions;

extern const percl_instructions percl_portable, percl_avx2, percl_avx512;

/* Those that this processor has, from the fastest; NULL past the last. */
const percl_instructions *percl_instructions_at(size_t index);

typedef struct {
    const percl_network *network;
    const percl_instructions *instructions;
    const float **tensors; /* [members, the network's tensors] */
    float *values;
    size_t block_rows;   /* that go through all layers together */
    size_t scratch_size; /* floats that a forward pass needs */
} percl_packed;

/* Borrows the network and copies `parameters`, [members, its count]. Clear it also after a failure.
 */
percl_status percl_pack(const percl_network *network, const float *parameters, size_t members,
                        const percl_instructions *instructions, percl_packed *packed,
                        percl_error *error);
void percl_packed_clear(percl_packed *packed);

/* Uninitialised floats that start on a cache line. The caller releases them with free(). */
float *percl_allocate_lines(size_t count);

/* From `inputs`, [rows, the network's], writes [rows, outputs] of a member's first `layers` layers.
 * With `entries` the inputs are spans of those. `scratch` starts on a cache line. */
void percl_packed_forward(const percl_packed *packed, size_t member, size_t layers,
                          const float *inputs, const percl_entry *entries, size_t rows,
                          float *outputs, float *scratch);

#endif
