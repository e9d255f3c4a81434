/* The inside of an encoder: what was fitted to each column. Exports read it too. */
#ifndef PERCL_ENCODE_FITTED_H
#define PERCL_ENCODE_FITTED_H

#include "data/encode/statistics.h"
#include "data/table/schema.h"

#include <float.h>

/* The smooth clip z / sqrt(1 + (z / 3)²) approaches this bound. */
#define PERCL_SMOOTH_BOUND 3.0F

/* One feature, and the inputs that it becomes.
 *
 * A number, less its column's origin, is x. That is `fill` where missing, and gives in float32:
 *   1 input       z = clamp((x - center) * scale, -limit, limit), then the encoder's smooth clip.
 *                 With `knots`, the mean of that and x's rank: linear between the knots, and flat
 *                 beyond them
 *   `bins` inputs clamp((x - edges[i]) / (edges[i + 1] - edges[i]), 0, 1)
 * A category gives one input for each of its column's categories, and if `pooled` one for all
 * others. With `indicator`, either ends in an input that is 1 where the value is missing. A
 * category that is `looked_up` gives only an index: `entry` plus the place of that 1, or 0 for
 * none.
 *
 * A column of dates gives a number for each of its parts, with x from percl_date_part. */
typedef struct {
    size_t column;       /* in the schema, which has its name, role and categories */
    size_t number;       /* among the inputs: a number's z or a category's index, */
    size_t first, width; /* and all else that the feature gives */
    float fill, center, scale;
    float limit; /* FLT_MAX for none */
    size_t bins;
    float *edges; /* bins + 1, rising */
    size_t knots;
    float *ranks; /* [2, knots]: rising values of x, and the standardised rank of each */
    size_t entry;
    bool pooled, indicator, looked_up;
    percl_date_part_name part;
    double earliest, latest; /* of the dates in training */
} percl_feature;

/* The network learns (target - origin - center) / spread. */
typedef struct {
    float center, spread;
} percl_target;

struct percl_encoder {
    percl_schema schema;
    percl_feature *features; /* [schema.features], then [schema.date_parts] */
    percl_target *targets;   /* [schema.targets] */
    size_t *target_columns;  /* likewise */
    size_t inputs, numbers, lookups, entries;
    percl_encoding encoding;
    bool smooth; /* clip smoothly: the scale is robust, or by rank */
};

static inline size_t percl_feature_count(const percl_encoder *encoder) {
    return encoder->schema.features + encoder->schema.date_parts;
}

/* The input of a feature that is looked up, where its category is x. */
float percl_entry_of(const percl_encoder *encoder, size_t index, float x);

static inline float percl_less_origin(const percl_column *column, double value) {
    const double x = value - column->origin;
    return (float)(x > FLT_MAX ? FLT_MAX : x < -FLT_MAX ? -FLT_MAX : x);
}

/* The data's column for a fitted feature or target, or PERCL_NOWHERE. `cursor` starts at 0, and
 * carries the search for columns that go by their order. */
size_t percl_find_column(const percl_schema *fitted, size_t column, const percl_schema *given,
                         size_t *cursor);

/* The same for a column of dates. */
size_t percl_find_dates(const percl_schema *fitted, size_t column, const percl_schema *given);

/* Fits a number to its `values`, one for each of the data's rows. `feature` has no bins or ranks
 * yet. */
bool percl_fit_number(percl_feature *feature, const float *values, percl_weighted_rows from,
                      percl_encoding encoding);

/* Adds the categories that the rows have and the feature lacks: all if it is looked up, and else
 * the commonest, with one pooled input for the rest. `values` has the rows' indices into `words`,
 * `stride` apart. */
bool percl_add_categories(percl_encoder *encoder, size_t index, const percl_names *words,
                          const float *values, size_t stride, percl_weighted_rows from);

/* Adds those of a data column's merged spellings that stand for a fitted category or a missing
 * value. */
bool percl_keep_spellings(const percl_schema *schema, size_t column, percl_column *fitted);

/* Gives an encoder that has its schema features and targets that change nothing. */
bool percl_encoder_prepare(percl_encoder *encoder);

/* Gives a prepared encoder the fitted features of one that has the same, in the same order. */
bool percl_encoder_copy_features(const percl_encoder *encoder, percl_encoder *copy);

/* Sets the inputs' places, their counts and `smooth` from what was fitted. */
void percl_encoder_place(percl_encoder *encoder);

/* Whether its inputs are its features, for rows with no missing value. */
bool percl_encoder_changes_nothing(const percl_encoder *encoder);

/* Hands `made` over, placed, or if not `ok` frees it and reports a lack of memory. */
percl_status percl_encoder_deliver(bool ok, percl_encoder *made, percl_encoder **encoder,
                                   percl_error *error);

#endif
