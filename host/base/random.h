/* Counter-based random numbers: each is a function of a key and an index, so there is no state to
 * save, and kernels/shared/random.cl draws the same batches and masks on the device. */
#ifndef PERCL_BASE_RANDOM_H
#define PERCL_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    PERCL_STREAM_SHUFFLE = 0,
    PERCL_STREAM_WEIGHTS = 1,
    PERCL_STREAM_SPLIT = 2,
    PERCL_STREAM_SYNTHETIC = 3,
    PERCL_STREAM_VARIATIONS = 4,
    PERCL_STREAM_DROPOUT = 16 /* plus the operation, from 0 */
} percl_stream;

/* The part of every key that depends on the seed alone. */
uint32_t percl_random_seed_key(uint64_t seed);
uint32_t percl_random_key(uint64_t seed, uint32_t stream, uint64_t counter);
uint32_t percl_random_bits(uint32_t key, uint32_t index);

/* In (0, 1). */
double percl_random_uniform(uint32_t key, uint32_t index);
double percl_random_normal(uint32_t key, uint32_t index);

/* The element at `position` of a random permutation of 0 to count - 1. */
uint32_t percl_random_permute(uint32_t key, uint32_t position, uint32_t count);

/* Gives row number `point` of a sample of `points` out of `rows`. The rows are cut into equal
 * ranges, and each range gives one row from a scrambled position. So a sample of a file whose
 * classes alternate does not hold just one class. */
static inline size_t percl_sampled_row(size_t point, size_t points, size_t rows) {
    const size_t first = point * rows / points;
    return first + (point * 2654435761U >> 16) % ((point + 1) * rows / points - first);
}

#endif
