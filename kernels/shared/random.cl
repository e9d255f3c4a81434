/* Random numbers and shuffling. Each number is a hash of a key and an index, so there is no state.
 * host/base/random.c computes the same numbers. */
#ifndef RANDOM_CL
#define RANDOM_CL

#include "shared/common.cl"

enum { STREAM_SHUFFLE = 0, STREAM_DROPOUT = 16 };

/* Overwrites the index `x`, which is a uint or a vector of them, with its random bits. */
#define HASH(key, x)                                                                               \
    x = key + (x + 1U) * 0x9E3779B9U;                                                              \
    x = (x ^ (x >> 16)) * 0x85EBCA6BU;                                                             \
    x = (x ^ (x >> 13)) * 0xC2B2AE35U;                                                             \
    x ^= x >> 16

INLINE uint random_bits(uint key, uint index) {
    HASH(key, index);
    return index;
}

INLINE uvec random_vector(uint key, uvec index) {
    HASH(key, index);
    return index;
}

INLINE uint random_key(MODEL_SPACE const Model *model, uint stream, ulong counter) {
    const uint key = random_bits(model->seed_key, stream);
    return random_bits(random_bits(key, (uint)(counter >> 32)), (uint)counter);
}

/* Maps indices within a pass to rows of the features.
 *
 * The shuffle needs no stored array. A Feistel network of six rounds permutes the numbers below a
 * power of two, and is applied again until the result is below the number of rows. Rows from the
 * start of a gap onwards are then moved past the gap. */
INLINE uvec source_rows(MODEL_SPACE const Model *model, const Pass *pass, uvec index) {
    if (!(pass->flags & PASS_SHUFFLED)) {
        return pass->row + index;
    }
    const uint bits = max(32U - clz(model->rows - 1U), 4U);
    const uint low_bits = bits / 2;
    const uint low_mask = (1U << low_bits) - 1;
    const uint high_mask = (1U << (bits - low_bits)) - 1;
    uvec walker = pass->position + index;
    uvec row = (uvec)UINT_MAX;
    do {
        uvec low = walker & low_mask;
        uvec high = walker >> low_bits;
        for (uint round = 0; round < 6; round += 2) {
            high = (high + random_vector(pass->shuffle_key + round, low)) & high_mask;
            low = (low + random_vector(pass->shuffle_key + round + 1, high)) & low_mask;
        }
        walker = high << low_bits | low;
        row = row >= model->rows ? walker : row;
    } while (any_lane(row >= model->rows));
    row += model->first_row;
    return row >= model->gap_first ? row + model->gap_rows : row;
}

#endif
