/* Scaling a column of a caller's rows, as host/data/encode/feature.c does. */
#ifndef SCALING_CL
#define SCALING_CL

#include "shared/common.cl"

/* A function's value at a point, with its first and second derivatives there. */
typedef struct {
    float value, slope, curvature;
} Curve;

/* `scales` is the whole table, which also holds the knots. */
INLINE Curve scaled(global const Scale *scales, uint column, float x) {
    const Scale s = scales[column];
    const bool missing = isnan(x);
    x = missing ? s.fill : (x - s.origin) - s.origin_rest;
    const float z = (x - s.center) * s.scale;
    Curve curve = {clamp(z, s.least, s.most), z < s.least || z > s.most ? 0 : s.scale, 0};
    if (s.smoothing > 0) {
        const float ratio = curve.value * s.smoothing, root = 1.0f / sqrt(1 + ratio * ratio);
        const float slope = curve.slope * root * root * root;
        curve.curvature = -3 * ratio * s.smoothing * curve.slope * slope * root * root;
        curve.slope = slope;
        curve.value *= root;
    }
    if (s.knots) {
        global const float *knot = (global const float *)scales + s.first_knot;
        for (uint spans = s.knots - 1; spans > 1; spans -= spans / 2) {
            knot += x >= knot[spans / 2] ? spans / 2 : 0;
        }
        const float span = knot[1] - knot[0], rise = knot[s.knots + 1] - knot[s.knots];
        const float along = span > 0 ? (x - knot[0]) / span : x > knot[0] ? 2 : -1;
        curve.value = (curve.value + knot[s.knots] + rise * clamp(along, 0.0f, 1.0f)) / 2;
        curve.slope = (curve.slope + (along >= 0 && along <= 1 ? rise / span : 0)) / 2;
        curve.curvature /= 2;
    }
    curve.slope = missing ? 0 : curve.slope;
    curve.curvature = missing ? 0 : curve.curvature;
    return curve;
}

#endif
