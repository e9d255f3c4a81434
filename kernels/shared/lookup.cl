/* The embedding's look-up of categories, for both families.
 *
 * After its numbers the layer has `lookups` inputs that are indices into its table, and after the
 * numbers' values come those entries. shared/table.cl updates the table. */
#ifndef LOOKUP_CL
#define LOOKUP_CL

#include "shared/layout.cl"

/* A caller's own buffer may hold any number, so the index is kept within the table. */
INLINE uint entry_of(global const Operation *op, float input) {
    return min(convert_uint_sat(input), op->entries - 1);
}

/* Where an entry starts among the parameters. The table is the layer's last tensor. */
INLINE uint entry_at(global const Operation *op, uint entry) {
    return op->tensors[op->tensor_count - 1].first + entry * LOOKUP_VALUES;
}

/* Where a look-up's values start among the layer's outputs. */
INLINE uint lookup_output(global const Operation *op, uint lookup) {
    return op->numbers * EMBEDDING_VALUES + lookup * LOOKUP_VALUES;
}

#endif
