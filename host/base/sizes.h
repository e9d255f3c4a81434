/* Size arithmetic that cannot wrap. */
#ifndef PERCL_BASE_SIZES_H
#define PERCL_BASE_SIZES_H

#include <stdint.h>
#include <stdlib.h>

/* Both saturate at SIZE_MAX, which no allocation or limit accepts. */
static inline size_t percl_times(size_t a, size_t b) {
    return b != 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

static inline size_t percl_plus(size_t a, size_t b) {
    return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

static inline size_t percl_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t percl_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t percl_divide_up(size_t a, size_t b) {
    return a / b + (a % b != 0);
}

static inline size_t percl_round_up(size_t a, size_t multiple) {
    return percl_times(percl_divide_up(a, multiple), multiple);
}

/* Zeroed memory, released with free. NULL only on failure, also for a count of 0. */
static inline void *percl_allocate(size_t count, size_t size) {
    const size_t bytes = percl_times(count, size);
    return bytes > PTRDIFF_MAX ? NULL : calloc(percl_max(bytes, 1), 1);
}

#endif
