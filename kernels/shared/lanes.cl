/* Reaching the single lanes of a vector. With a WIDTH of 1 these work on plain floats. */
#ifndef LANES_CL
#define LANES_CL

#include "shared/layout.cl"

/* These unions let code index a vector's lanes with a variable. */
typedef union {
    vec vector;
    float lane[WIDTH];
} Floats;

typedef union {
    uvec vector;
    uint lane[WIDTH];
} Indices;

INLINE float sum_lanes(vec x) {
    Floats parts;
    parts.vector = x;
#pragma unroll
    for (int half_width = WIDTH / 2; half_width > 0; half_width /= 2) {
#pragma unroll
        for (int i = 0; i < half_width; i++) {
            parts.lane[i] += parts.lane[i + half_width];
        }
    }
    return parts.lane[0];
}

/* One column of WIDTH rows of a panel, with a row in each lane. `first` is the first row's value.
 */
INLINE vec read_down(global const float *first) {
    Floats column;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        column.lane[i] = first[i * PANEL];
    }
    return column.vector;
}

INLINE void write_down(global float *first, vec values) {
    Floats column;
    column.vector = values;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        first[i * PANEL] = column.lane[i];
    }
}

#endif
