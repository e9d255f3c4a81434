/* Sorting numbers, and finding the columns that need float64. Those are columns such as 1710000001,
 * 1710000002, whose values lie so near each other that float32 would merge them. */
#ifndef PERCL_TABLE_NUMBERS_H
#define PERCL_TABLE_NUMBERS_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* Sorts numbers, none of them NaN, in linear time. `spare` has room for as many. */
void percl_sort_floats(float *values, float *spare, size_t count);

/* For a few values, none of them NaN. */
void percl_sort_doubles(double *values, size_t count);

/* Among more cells than this, a column keeps float64 only while it would get an origin. */
enum { PERCL_FEW_CELLS = 1 << 17 };

/* Finds what to subtract from a column's float64 values so that float32 tells them apart. That is
 * their median if most values lie near it, and else 0. With `average` it is the mean of the near
 * values instead, which gives away no row's own. `weights` may be NULL. */
double percl_find_origin(const double *values, const float *weights, size_t rows, bool average);

/* Takes a column's next number, and says whether the column now needs float64. It does once about a
 * fifth of its numbers lie within some 256 steps of float32 of the one before. `closeness` keeps
 * the score: it starts at 0, gains 4 for such a number and loses 1 for any other. Zeros are
 * skipped, since they often stand for a missing value. */
static inline bool percl_needs_widening(int *closeness, double *last, double value) {
    if (value == *last || value == 0 || isnan(value)) {
        return false;
    }
    if (fabs(value - *last) < 0x1p-15 * fabs(value) &&
        (value != (float)value || *last != (float)*last)) {
        *closeness += 4;
    } else {
        *closeness -= *closeness > -128;
    }
    *last = *closeness > 0 ? *last : value;
    return *closeness > 0;
}

#endif
