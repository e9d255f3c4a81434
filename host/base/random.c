#include "base/random.h"

#include <math.h>

/* MurmurHash3's finalising constants. */
static uint32_t mix(uint32_t x) {
    x = (x ^ (x >> 16)) * 0x85EBCA6BU;
    x = (x ^ (x >> 13)) * 0xC2B2AE35U;
    return x ^ (x >> 16);
}

uint32_t percl_random_bits(uint32_t key, uint32_t index) {
    return mix(key + (index + 1) * 0x9E3779B9U);
}

uint32_t percl_random_seed_key(uint64_t seed) {
    return percl_random_bits(percl_random_bits((uint32_t)seed, 0), (uint32_t)(seed >> 32));
}

uint32_t percl_random_key(uint64_t seed, uint32_t stream, uint64_t counter) {
    uint32_t key = percl_random_bits(percl_random_seed_key(seed), stream);
    key = percl_random_bits(key, (uint32_t)(counter >> 32));
    return percl_random_bits(key, (uint32_t)counter);
}

double percl_random_uniform(uint32_t key, uint32_t index) {
    return (percl_random_bits(key, index) + 0.5) * 0x1p-32;
}

double percl_random_normal(uint32_t key, uint32_t index) {
    const double radius = sqrt(-2 * log(percl_random_uniform(key, index)));
    return radius * cos(2 * M_PI * percl_random_uniform(mix(~key), index));
}

/* A Feistel network permutes the next power of two; repeating it until the value is below `count`
 * permutes the rows. */
uint32_t percl_random_permute(uint32_t key, uint32_t position, uint32_t count) {
    uint32_t bits = 4;
    while (bits < 32 && (1U << bits) < count) {
        bits++;
    }
    const uint32_t low_bits = bits / 2;
    const uint32_t low_mask = (1U << low_bits) - 1;
    const uint32_t high_mask = (1U << (bits - low_bits)) - 1;
    do {
        uint32_t low = position & low_mask;
        uint32_t high = position >> low_bits;
        for (uint32_t round = 0; round < 6; round += 2) {
            high = (high + percl_random_bits(key + round, low)) & high_mask;
            low = (low + percl_random_bits(key + round + 1, high)) & low_mask;
        }
        position = high << low_bits | low;
    } while (position >= count);
    return position;
}
