#include "data/encode/feature.h"

#include <math.h>

float percl_less_origin(double value, double origin) {
    const double x = value - origin, most = (double)FLT_MAX;
    return (float)(x > most ? most : x < -most ? -most : x);
}

/* NaN, which comes from infinity times a scale of zero, becomes 0. */
static float clamp(float x, float least, float most) {
    return x >= least ? (x <= most ? x : most) : (x < least ? least : 0);
}

/* Finds the two knots around x by a binary search, and interpolates between their ranks. */
static float rank_of(const percl_feature *feature, float x) {
    const float *knot = feature->ranks;
    for (size_t spans = feature->knots - 1; spans > 1; spans -= spans / 2) {
        knot += x >= knot[spans / 2] ? spans / 2 : 0;
    }
    const float *rank = knot + feature->knots;
    return rank[0] + (rank[1] - rank[0]) * clamp((x - knot[0]) / (knot[1] - knot[0]), 0, 1);
}

static inline void encode_number(const percl_feature *feature, float x, float *inputs) {
    x = isnan(x) ? feature->fill : x;
    const float z = clamp((x - feature->center) * feature->scale, -feature->limit, feature->limit);
    const float ratio = z / PERCL_SMOOTH_BOUND;
    const float scaled = feature->smooth ? z / sqrtf(1 + ratio * ratio) : z;
    inputs[feature->number] = feature->knots ? (scaled + rank_of(feature, x)) / 2 : scaled;
    for (size_t i = 0; i < feature->bins; i++) {
        const float *edges = feature->edges + i;
        inputs[feature->first + i] = clamp((x - edges[0]) / (edges[1] - edges[0]), 0, 1);
    }
}

float percl_entry_of(const percl_feature *feature, double x) {
    const size_t place = isnan(x) ? feature->categories : (size_t)x;
    const bool has_entry = isnan(x) ? feature->indicator : place < feature->categories;
    return has_entry ? (float)(feature->entry + place) : 0;
}

void percl_encode_value(const percl_feature *feature, double x, float *inputs) {
    if (feature->looked_up) {
        inputs[feature->number] = percl_entry_of(feature, x);
        return;
    }
    if (feature->is_category) {
        for (size_t i = 0; i < feature->categories; i++) {
            inputs[feature->first + i] = 0;
        }
        if (x < (double)feature->categories) {
            inputs[feature->first + (size_t)x] = 1;
        }
    } else if (feature->is_date) {
        const float part = percl_date_part(x, feature->part, feature->earliest, feature->latest);
        encode_number(feature, part, inputs);
    } else {
        encode_number(feature, percl_less_origin(x, feature->origin), inputs);
    }
    if (feature->indicator) {
        inputs[feature->first + feature->width - 1] = isnan(x) ? 1.0F : 0.0F;
    }
}

double percl_decode_target(const percl_target *target, double output) {
    const double value = output * (double)target->spread + (double)target->center;
    return target->origin != 0 ? target->origin + value : (double)(float)value;
}
