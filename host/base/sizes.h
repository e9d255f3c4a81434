/* Size arithmetic that cannot wrap. */
#ifndef PERCL_BASE_SIZES_H
#define PERCL_BASE_SIZES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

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

/* Grows `array`, which has room for `room` items, until it has room for `count`. The new items are
 * not zeroed. Gives false, and changes nothing, when out of memory. */
#define PERCL_RESERVE(array, room, count)                                                          \
    ((count) <= (room) || percl_grow((void *)&(array), &(room), count, sizeof *(array)))

static inline bool percl_grow(void *array_address, size_t *room, size_t count, size_t size) {
    void *array = NULL;
    memcpy((void *)&array, array_address, sizeof array);
    const size_t larger = percl_max(count, percl_times(2, *room)),
                 bytes = percl_times(larger, size);
    array = bytes > PTRDIFF_MAX ? NULL : realloc(array, percl_max(bytes, 1));
    if (array) {
        memcpy(array_address, (const void *)&array, sizeof array);
        *room = larger;
    }
    return array != NULL;
}

#endif
