/* Shuffling and dropout, from the same counter-based numbers as host/base/random.c. */
#ifndef RANDOM_CL
#define RANDOM_CL

#include "shared/activation.cl"

enum { STREAM_SHUFFLE = 0, STREAM_DROPOUT = 16 };

/* Turns the index `x`, a uint or a vector of them, into its random bits. */
#define HASH(key, x)                                                                               \
    x = key + (x + 1U) * 0x9E3779B9U;                                                              \
    x = (x ^ (x >> 16)) * 0x85EBCA6BU;                                                             \
    x = (x ^ (x >> 13)) * 0xC2B2AE35U;                                                             \
    x ^= x >> 16

INLINE uint random_bits(uint key, uint index) {
    HASH(key, index);
    return index;
}

INLINE uvec random_vector(uint key, uvec index) {
    HASH(key, index);
    return index;
}

INLINE uint random_key(const Model *model, uint stream, ulong counter) {
    const uint key = random_bits(model->seed_key, stream);
    return random_bits(random_bits(key, (uint)(counter >> 32)), (uint)counter);
}

#if WIDTH == 1
#define any_lane(condition) (condition)
#else
#define any_lane any
#endif

/* Where the pass's rows `index` are in the features. */
INLINE uvec source_rows(const Model *model, const Pass *pass, uvec index) {
    if (!pass->shuffled) {
        return pass->row + index;
    }
    const uint bits = max(32U - clz(model->rows - 1U), 4U);
    const uint low_bits = bits / 2;
    const uint low_mask = (1U << low_bits) - 1;
    const uint high_mask = (1U << (bits - low_bits)) - 1;
    uvec walker = pass->position + index;
    uvec row = (uvec)UINT_MAX;
    do {
        uvec low = walker & low_mask;
        uvec high = walker >> low_bits;
        for (uint round = 0; round < 6; round += 2) {
            high = (high + random_vector(pass->shuffle_key + round, low)) & high_mask;
            low = (low + random_vector(pass->shuffle_key + round + 1, high)) & low_mask;
        }
        walker = high << low_bits | low;
        row = row >= model->rows ? walker : row;
    } while (any_lane(row >= model->rows));
    return model->first_row + row;
}

/* What follows a hidden layer's z in one pass: its activation, then dropout. */
typedef struct {
    uint activation;
    uint drop_below, key;
    float keep, boost;
} Unit;

INLINE Unit without_dropout(uint activation) {
    const Unit unit = {activation, 0, 0, 1.0f, 1.0f};
    return unit;
}

INLINE Unit unit_of(const Model *model, const Pass *pass, uint layer) {
    const bool hidden = layer + 1 < model->layers;
    Unit unit = without_dropout(hidden ? model->activation : PERCL_LINEAR);
    if (hidden && model->drop_below && (pass->flags & PASS_TRAIN)) {
        unit.drop_below = model->drop_below;
        unit.key = random_key(model, STREAM_DROPOUT + layer, pass->number);
        unit.keep = model->keep;
        unit.boost = 1.0f / model->keep;
    }
    return unit;
}

/* `index` is the row's position in the epoch, times the layer's width, plus the unit. */
INLINE vec dropped(Unit unit, vec value, uvec index) {
    return random_vector(unit.key, index) >= unit.drop_below ? value * unit.boost : (vec)0.0f;
}

INLINE vec unit_forward(Unit unit, vec z, uvec index) {
    const vec h = activate(unit.activation, z);
    return unit.drop_below ? dropped(unit, h, index) : h;
}

/* The gradient with respect to z, from the unit's output and the gradient with respect to that. */
INLINE vec unit_backward(Unit unit, vec h, vec from_above, uvec index) {
    if (unit.drop_below) {
        return dropped(unit, from_above * slope(unit.activation, h * unit.keep), index);
    }
    return from_above * slope(unit.activation, h);
}

#endif
