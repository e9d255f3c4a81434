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
#include <stdint.h>

/* The smooth clip z / sqrt(1 + (z / 3)²) approaches this bound. */
#define PERCL_SMOOTH_BOUND 3.0F

/* A number's further input, for linear models: clamp((x - center) * scale, least, most). The time
 * of a date is not held within the span of training here, so a trend can go on beyond it. */
typedef struct {
    float center, scale, least, most;
    size_t place; /* among the inputs, or 0 if the encoding has no such inputs */
} percl_linear_input;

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
    percl_linear_input linear;

    /* percl_encoder_place works out the rest. */
    bool is_category, is_date, smooth;
    double origin;
    size_t number;       /* the place among the inputs of z, or of the table's row */
    size_t first, width; /* the places of the feature's other inputs */
    size_t categories;   /* including the pooled one */
    size_t entry;
} percl_feature;

/* A category's code is 0 if it is missing, and else its index plus 1, so it stays the same when
 * categories are added. All others have this code, which no table holds. */
enum { PERCL_UNSEEN_CODE = 0xFFFF };

/* The inputs for each value of a column of categories, or of a pair of such columns. A value that
 * the table lacks gives zeros. */
typedef struct {
    size_t first, second; /* the two features, or the same one twice */
    size_t place, width;  /* of its inputs */
    size_t count;
    uint32_t *keys; /* [count], rising */
    float *values;  /* [count, width] */
} percl_value_table;

static inline uint32_t percl_key_of(const percl_value_table *table, uint32_t first_code,
                                    uint32_t second_code) {
    return table->first == table->second ? first_code : first_code << 16 | second_code;
}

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

/* The code of a category. `x` is as above. */
uint32_t percl_code_of(const percl_feature *feature, double x);

/* Writes a table's inputs. It finds the row's categories among the `inputs`, so it comes after
 * percl_encode_value for all the `features`. */
void percl_encode_table(const percl_value_table *table, const percl_feature *features,
                        float *inputs);

/* Subtracts in float64, and gives the nearest finite float32. */
float percl_less_origin(double value, double origin);

/* A regression output in the target's own units. Without an origin it is rounded to float32. */
double percl_decode_target(const percl_target *target, double output);

#endif
