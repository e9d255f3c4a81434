/* The embedding's look-up of categories, for both families.
 *
 * The operation's numeric inputs are followed by `lookups` inputs that are indices into its table.
 * Its outputs have the selected entries in the same order, after the numbers' values.
 * shared/table.cl updates the table. */
#ifndef LOOKUP_CL
#define LOOKUP_CL

#include "shared/layout.cl"

/* The entry that an input selects. A caller's own buffer may hold any number, so the index is
 * clamped to the table. */
INLINE uint entry_of(global const Operation *op, float input) {
    return min(convert_uint_sat(input), op->entries - 1);
}

/* Where an entry starts among the parameters. The table is the operation's last tensor. */
INLINE uint entry_at(global const Operation *op, uint entry) {
    return op->tensors[op->tensor_count - 1].first + entry * LOOKUP_VALUES;
}

/* Where a look-up's values start among the operation's outputs. */
INLINE uint lookup_output(global const Operation *op, uint lookup) {
    return op->numbers * EMBEDDING_VALUES + lookup * LOOKUP_VALUES;
}

#endif
