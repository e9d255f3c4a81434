/* Numbers as binary formats store them. They need not be aligned. */
#ifndef PERCL_READERS_BINARY_H
#define PERCL_READERS_BINARY_H

#include "base/half.h"

#include <string.h>

/* Element `at` of an array of unsigned integers of 1, 2, 4 or 8 bytes, in the host's byte order. */
static inline uint64_t percl_unsigned_at(const void *values, size_t size, size_t at) {
    const uint8_t *bytes = (const uint8_t *)values + at * size;
    uint16_t two = 0;
    uint32_t four = 0;
    uint64_t eight = 0;
    switch (size) {
    case 1:
        return *bytes;
    case 2:
        memcpy(&two, bytes, sizeof two);
        return two;
    case 4:
        memcpy(&four, bytes, sizeof four);
        return four;
    default:
        memcpy(&eight, bytes, sizeof eight);
        return eight;
    }
}

/* The value of a number of `size` bytes. `kind` is 'u' for unsigned, 'i' for signed or 'f' for
 * floating point. */
static inline double percl_binary_value(uint64_t bits, char kind, size_t size) {
    if (kind != 'f') {
        const uint64_t sign = (uint64_t)(kind == 'i') << (8 * size - 1) % 64;
        return bits & sign ? -(double)(2 * sign - bits) : (double)bits;
    }
    const uint32_t low = (uint32_t)bits;
    double wide = 0;
    float narrow = 0;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &low, sizeof narrow);
    return size == 8 ? wide : size == 4 ? narrow : percl_from_half((uint16_t)bits);
}

#endif
