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

static inline void encode_linear(const percl_feature *feature, float x, float *inputs) {
    const percl_linear_input *linear = &feature->linear;
    if (linear->place) {
        const float z = ((isnan(x) ? feature->fill : x) - linear->center) * linear->scale;
        inputs[linear->place] = clamp(z, linear->least, linear->most);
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
        const bool is_time = feature->part == PERCL_DATE_TIME;
        encode_number(feature, part, inputs);
        encode_linear(feature, is_time ? percl_less_origin(x, feature->earliest) : part, inputs);
    } else {
        const float number = percl_less_origin(x, feature->origin);
        encode_number(feature, number, inputs);
        encode_linear(feature, number, inputs);
    }
    if (feature->indicator) {
        inputs[feature->first + feature->width - 1] = isnan(x) ? 1.0F : 0.0F;
    }
}

uint32_t percl_code_of(const percl_feature *feature, double x) {
    if (isnan(x) && feature->indicator) {
        return 0;
    }
    const bool fitted = x < (double)(feature->categories - feature->pooled);
    return fitted && x < (double)PERCL_UNSEEN_CODE ? (uint32_t)x + 1 : (uint32_t)PERCL_UNSEEN_CODE;
}

/* Reads a category back from the inputs that percl_encode_value wrote for it. */
static uint32_t encoded_code(const percl_feature *feature, const float *inputs) {
    const size_t places = feature->categories + feature->indicator;
    size_t place = 0;
    if (feature->looked_up) {
        const size_t entry = (size_t)inputs[feature->number];
        place = entry ? entry - feature->entry : places;
    }
    while (place < feature->width && inputs[feature->first + place] == 0) {
        place++;
    }
    const bool missing = feature->indicator && place == feature->categories;
    return missing ? 0 : percl_code_of(feature, (double)place);
}

void percl_encode_table(const percl_value_table *table, const percl_feature *features,
                        float *inputs) {
    const uint32_t key = percl_key_of(table, encoded_code(&features[table->first], inputs),
                                      encoded_code(&features[table->second], inputs));
    size_t at = 0;
    for (size_t left = table->count; left > 1; left -= left / 2) {
        at += key >= table->keys[at + left / 2] ? left / 2 : 0;
    }
    const bool found = table->count > 0 && table->keys[at] == key;
    for (size_t i = 0; i < table->width; i++) {
        inputs[table->place + i] = found ? table->values[at * table->width + i] : 0;
    }
}

double percl_decode_target(const percl_target *target, double output) {
    const double value = output * (double)target->spread + (double)target->center;
    return target->origin != 0 ? target->origin + value : (double)(float)value;
}
