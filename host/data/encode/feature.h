/* How one value becomes some of a network's inputs, and how an output becomes a target's value.
 * Data sets, raw rows and exported C headers all encode with this code.
 *
 * Exported headers are made of this file and feature.c, so both follow the rules at the top of
 * serve/export/c_source.c. */
#ifndef PERCL_ENCODE_FEATURE_H
#define PERCL_ENCODE_FEATURE_H

#include "data/table/date.h"

#include <float.h>
#include <stdbool.h>
#include <stddef.h>

/* The smooth clip z / sqrt(1 + (z / 3)²) approaches this bound. */
#define PERCL_SMOOTH_BOUND 3.0F

/* What was fitted to one feature: a column of numbers or of categories, or one part of a column of
 * dates.
 *
 * For a number or a part of a date, let x be its value less `origin`, or `fill` if it is missing.
 * It gives these inputs, in float32:
 *   1 input       z = clamp((x - center) * scale, -limit, limit), followed by the smooth clip if
 *                 `smooth`. With `knots`, the input is the mean of z and x's rank, which is linear
 *                 between the knots and flat beyond them.
 *   `bins` inputs clamp((x - edges[i]) / (edges[i + 1] - edges[i]), 0, 1)
 * A category gives one input for each category of training, and if `pooled` one more for all other
 * values. With `indicator`, either kind ends in an input that is 1 where the value is missing.
 *
 * A category that is `looked_up` gives a single input instead, which is a row of the embedding's
 * table: `entry` plus the place where the 1 would have been, or 0 if there would have been none. */
typedef struct {
    size_t column; /* in the schema, which has its name and its categories */
    float fill, center, scale;
    float limit; /* FLT_MAX for none */
    size_t bins, knots;
    float *edges;            /* [bins + 1], rising */
    float *ranks;            /* [2, knots]: rising values of x, and the standardised rank of each */
    double earliest, latest; /* of the dates in training */
    percl_date_part_name part;
    bool pooled, indicator, looked_up;

    /* percl_encoder_place works out the rest. */
    bool is_category, is_date, smooth;
    double origin;
    size_t number;       /* the place among the inputs of z, or of the table's row */
    size_t first, width; /* the places of the feature's other inputs */
    size_t categories;   /* including the pooled one */
    size_t entry;
} percl_feature;

/* The network learns (target - origin - center) / spread. */
typedef struct {
    float center, spread;
    double origin; /* 0 unless float32 is too coarse for the target */
} percl_target;

/* Writes the inputs that a feature gives, among one row's `inputs`. `x` is a number, a date's
 * seconds, or the index of a fitted category, where the number of fitted categories stands for any
 * other. It is NaN if the value is missing. */
void percl_encode_value(const percl_feature *feature, double x, float *inputs);

/* The table's row for a category that is looked up. `x` is as above. */
float percl_entry_of(const percl_feature *feature, double x);

/* Subtracts in float64, and gives the nearest finite float32. */
float percl_less_origin(double value, double origin);

/* A regression output in the target's own units. Without an origin it is rounded to float32. */
double percl_decode_target(const percl_target *target, double output);

#endif
