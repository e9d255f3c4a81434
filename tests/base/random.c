#include "base/random.h"

#include <criterion/criterion.h>
#include <math.h>

Test(random, a_permutation_uses_every_row_once) {
    for (uint32_t count = 1; count <= 300; count++) {
        bool seen[300] = {false};
        for (uint32_t position = 0; position < count; position++) {
            const uint32_t row = percl_random_permute(count * 7, position, count);
            cr_assert(row < count && !seen[row]);
            seen[row] = true;
        }
    }
}

Test(random, every_row_is_as_likely_at_every_position) {
    enum { ROWS = 5, EPOCHS = 20000 };
    int times[ROWS][ROWS] = {{0}};
    for (uint64_t epoch = 0; epoch < EPOCHS; epoch++) {
        const uint32_t key = percl_random_key(1, PERCL_STREAM_SHUFFLE, epoch);
        for (uint32_t position = 0; position < ROWS; position++) {
            times[position][percl_random_permute(key, position, ROWS)]++;
        }
    }
    for (int i = 0; i < ROWS * ROWS; i++) {
        const int place = i / ROWS;
        const double count = times[place][i % ROWS];
        cr_assert(fabs(count / EPOCHS - 1.0 / ROWS) < 0.012);
    }
}
