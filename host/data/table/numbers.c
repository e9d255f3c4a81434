#include "data/table/numbers.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* One byte of the number's sort key, an integer that orders as the number does. */
static size_t digit(float value, unsigned shift) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return ((bits >> 31 ? ~bits : bits | 0x80000000U) >> shift) & 255;
}

void percl_sort_floats(float *values, float *spare, size_t count) {
    /* A radix sort. The number of passes is even, so the result ends up in `values`. */
    for (unsigned shift = 0; shift < 32; shift += 8) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++) {
            starts[digit(values[i], shift) + 1]++;
        }
        for (size_t i = 1; i < 256; i++) {
            starts[i] += starts[i - 1];
        }
        for (size_t i = 0; i < count; i++) {
            spare[starts[digit(values[i], shift)]++] = values[i];
        }
        float *const sorted = spare;
        spare = values;
        values = sorted;
    }
}

static int by_size(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void percl_sort_doubles(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_size);
}

double percl_find_origin(const double *values, const float *weights, size_t rows, bool average) {
    enum { MOST = 512 };
    double kept[MOST];
    size_t count = 0;
    /* Keeps every value, then every second one, and so on. A zero often stands for nothing. */
    for (size_t row = 0, seen = 0, step = 1; row < rows; row++) {
        if (!(fabs(values[row]) > 0) || (weights && weights[row] == 0) || seen++ % step) {
            continue;
        }
        kept[count++] = values[row];
        if (count == MOST) {
            for (count = 0; count < MOST / 2; count++) {
                kept[count] = kept[2 * count];
            }
            step *= 2;
        }
    }
    percl_sort_doubles(kept, count);
    size_t near = 0;
    double offsets = 0;
    for (size_t i = 0; i < count; i++) {
        const double offset = kept[i] - kept[count / 2];
        if (fabs(offset) < fabs(kept[count / 2]) * 0x1p-14) {
            near++;
            offsets += offset;
        }
    }
    return 2 * near > count ? kept[count / 2] + (average ? offsets / (double)near : 0) : 0;
}
