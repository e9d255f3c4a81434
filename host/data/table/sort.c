#include "data/table/sort.h"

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
