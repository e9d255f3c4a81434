#ifndef PERCL_BASE_HALF_H
#define PERCL_BASE_HALF_H

#include <math.h>
#include <stdint.h>

/* The value of an IEEE 754 half-precision number, which a float holds exactly. */
static inline float percl_from_half(uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const float fraction = (float)(bits & 1023);
    const float size = exponent == 0   ? ldexpf(fraction, -24)
                       : exponent < 31 ? ldexpf(1024 + fraction, exponent - 25)
                       : fraction == 0 ? INFINITY
                                       : NAN;
    return bits >> 15 ? -size : size;
}

#endif
