/* From one cell's value to its inputs. */
#include "data/encode/fitted.h"

#include <math.h>
#include <string.h>

/* NaN, from infinity times a scale of zero, becomes 0. */
static float clamp(float x, float least, float most) {
    return x >= least ? (x <= most ? x : most) : (x < least ? least : 0);
}

static float rank_of(const percl_feature *feature, float x) {
    const float *knot = feature->ranks;
    for (size_t spans = feature->knots - 1; spans > 1; spans -= spans / 2) {
        knot += x >= knot[spans / 2] ? spans / 2 : 0;
    }
    const float *rank = knot + feature->knots;
    return rank[0] + (rank[1] - rank[0]) * clamp((x - knot[0]) / (knot[1] - knot[0]), 0, 1);
}

static void encode_number(const percl_feature *feature, bool smooth, float x, float *inputs) {
    x = isnan(x) ? feature->fill : x;
    const float z = clamp((x - feature->center) * feature->scale, -feature->limit, feature->limit);
    const float ratio = z / PERCL_SMOOTH_BOUND;
    const float scaled = smooth ? z / sqrtf(1 + ratio * ratio) : z;
    inputs[feature->number] = feature->knots ? (scaled + rank_of(feature, x)) / 2 : scaled;
    for (size_t i = 0; i < feature->bins; i++) {
        const float *edges = feature->edges + i;
        inputs[feature->first + i] = clamp((x - edges[0]) / (edges[1] - edges[0]), 0, 1);
    }
}

float percl_entry_of(const percl_encoder *encoder, size_t index, float x) {
    const percl_feature *feature = &encoder->features[index];
    const size_t known =
        encoder->schema.columns[feature->column].categories.count + feature->pooled;
    const size_t place = isnan(x) ? known : (size_t)x;
    const bool has_entry = isnan(x) ? feature->indicator : place < known;
    return has_entry ? (float)(feature->entry + place) : 0;
}

void percl_encode_value(const percl_encoder *encoder, size_t index, double x, float *inputs) {
    const percl_feature *feature = &encoder->features[index];
    const percl_column *column = &encoder->schema.columns[feature->column];
    if (feature->looked_up) {
        inputs[feature->number] = percl_entry_of(encoder, index, (float)x);
        return;
    }
    if (column->role == PERCL_ROLE_CATEGORY) {
        memset(inputs + feature->first, 0, feature->width * sizeof *inputs);
        if (x < (double)(column->categories.count + feature->pooled)) {
            inputs[feature->first + (size_t)x] = 1;
        }
    } else {
        encode_number(feature, encoder->smooth, percl_less_origin(column, x), inputs);
    }
    if (feature->indicator) {
        inputs[feature->first + feature->width - 1] = isnan(x) ? 1.0F : 0.0F;
    }
}
