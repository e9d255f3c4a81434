/* The cosine and the sine of an angle that is measured in turns: 1 turn is a full circle. */
#ifndef WAVES_CL
#define WAVES_CL

#include "shared/common.cl"

/* Both are polynomials for angles in [-1/2, 1/2], where their error is below float32's rounding. */
INLINE vec cos_of_turns(vec r) {
    const vec s = r * r;
    const vec tail = ((6.5296099f * s - 25.9683129f) * s + 60.1678316f) * s - 85.4501655f;
    return ((tail * s + 64.939119f) * s - 19.7392045f) * s + 1.0f;
}

INLINE vec sin_of_turns(vec r) {
    const vec s = r * r;
    const vec tail = (-12.2712614f * s + 41.2053942f) * s - 76.5801004f;
    return (((tail * s + 81.5961839f) * s - 41.3414214f) * s + 6.28318282f) * r;
}

#endif
