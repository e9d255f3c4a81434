#ifndef PERCL_TABLE_SORT_H
#define PERCL_TABLE_SORT_H

#include <stddef.h>

/* Sorts numbers, none of them NaN, in linear time. `spare` has room for as many. */
void percl_sort_floats(float *values, float *spare, size_t count);

/* For a few values, none of them NaN. */
void percl_sort_doubles(double *values, size_t count);

#endif
