/* How the numbers in a checkpoint correspond to those in memory. */
#ifndef PERCL_FORMATS_CHECKPOINT_VALUES_H
#define PERCL_FORMATS_CHECKPOINT_VALUES_H

#include "backend/graph/engine.h"
#include "base/error.h"
#include "serve/model/safetensors.h"

typedef enum {
    PERCL_VALUE_DOUBLE,
    PERCL_VALUE_FLOAT,
    PERCL_VALUE_U64,
    PERCL_VALUE_U32,
    PERCL_VALUE_BOOL
} percl_value_type;

/* `rows` runs of `width` values, which start `stride` bytes apart: one field of a list of structs,
 * for example. The values may be unaligned. */
typedef struct {
    const char *name;
    percl_value_type type;
    void *first;
    size_t rows, width, stride;
} percl_checkpoint_array;

/* The array of the `count` values from `first`, which points to one of the types above. */
#define PERCL_ARRAY(name, first, count, stride)                                                    \
    ((percl_checkpoint_array){name,                                                                \
                              _Generic(*(first), double                                            \
                                       : PERCL_VALUE_DOUBLE, float                                 \
                                       : PERCL_VALUE_FLOAT, uint64_t                               \
                                       : PERCL_VALUE_U64, uint32_t                                 \
                                       : PERCL_VALUE_U32, bool                                     \
                                       : PERCL_VALUE_BOOL),                                        \
                              first, count, 1, stride})

static inline bool percl_is_real(percl_value_type type) {
    return type == PERCL_VALUE_DOUBLE || type == PERCL_VALUE_FLOAT;
}

/* The two have the same shape, and both hold real numbers or both whole ones. */
void percl_convert_array(const percl_checkpoint_array *from, const percl_checkpoint_array *to);

/* The values of all the models' tensors of one name, in the models' order. */
typedef struct {
    const percl_tensor *first; /* the first model's that has one */
    size_t models, count;
    bool alike;          /* all have the same shape */
    unsigned char *next; /* the next model's values */
} percl_tensor_stack;

/* One part of the state of a plan's models, which are put or got in their order. */
typedef struct {
    /* Format 1 has no stacks. From `flat`, each model has `places` parts, and this is at `place`.
     */
    const unsigned char *flat;
    size_t place, places;
    size_t stack_count;
    percl_tensor_stack stacks[];
} percl_stored_state;

/* Lists the stacks, which have no values yet. Released with free(); NULL if out of memory. */
percl_stored_state *percl_stored_state_create(const percl_plan *plan);

void percl_stored_state_put(percl_stored_state *state, const percl_network *network,
                            const float *values);
void percl_stored_state_get(percl_stored_state *state, const percl_network *network, float *values);

#define PERCL_MISSHAPEN(error, name)                                                               \
    PERCL_FAIL(error, PERCL_ERROR_DATA, "it is damaged: \"%s\" is missing or misshapen", name)

#endif
