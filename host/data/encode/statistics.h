/* The means, spreads and quantiles that an encoder is fitted to. A row counts by its weight. */
#ifndef PERCL_ENCODE_STATISTICS_H
#define PERCL_ENCODE_STATISTICS_H

#include "data/encode/encoder.h"

#include <math.h>

/* Some rows of a data set, none of weight 0, and the weights of all its rows or NULL. */
typedef struct {
    percl_rows rows;
    const float *weights;
    bool blurred; /* as in percl_encoding */
} percl_weighted_rows;

static inline double percl_weight_of(const float *weights, size_t row) {
    return weights ? weights[row] : 1;
}

/* Rounds to the whole steps that a model file holds. Adding 0 turns -0 into the 0 that the file
 * gives back. */
static inline float percl_in_steps(double x, double limit) {
    const double steps = round(fmax(-limit, fmin(x, limit)) * PERCL_STEPS_IN_A_UNIT);
    return (float)(steps / PERCL_STEPS_IN_A_UNIT) + 0.0F;
}

/* How much a row says about its encoded target. A rate is surer the longer its exposure was. */
static inline double percl_evidence_of(const percl_data *data, size_t row) {
    return percl_weight_of(data->weights, row) * percl_exposure_of(data, row);
}

typedef struct {
    double first, sum, squares; /* about the first value, so that nothing cancels */
    double weight;
    float least, most;
    size_t count; /* of the values that are not missing */
} percl_moments;

/* Fills the zeroed `moments`, one for each column of `values`, [data rows, width]. */
void percl_measure_columns(const float *values, size_t width, percl_weighted_rows from,
                           percl_moments *moments);
double percl_mean(const percl_moments *moments);
double percl_deviation(const percl_moments *moments);

/* One column's sorted values, for weighted quantiles. A row takes up its weight divided by the
 * least weight in "places", so that without weights each row has one place. */
typedef struct {
    percl_weighted_rows from;
    size_t *rows, row_count; /* those of `from` that are in the sample */
    float *values;           /* sorted, then as much spare room */
    size_t count;
    double *ends;  /* the places that each value and those before it take; NULL without weights */
    double places; /* of all the values */
} percl_column_sample;

/* Makes room for all the rows. False if there is no memory. */
bool percl_column_sample_start(percl_column_sample *sample, percl_weighted_rows from,
                               percl_arena *arena);

/* Chooses at most `most` of the rows, for the columns that are sampled from now on. */
void percl_sample_rows(percl_column_sample *sample, size_t most);

/* Sorts a column whose values are `stride` apart. If all are missing, it has only `otherwise`. */
void percl_sample_column(percl_column_sample *sample, const float *column, size_t stride,
                         float otherwise);

/* The places before the value at `index`, which may be `count`. */
static inline double percl_places_before(const percl_column_sample *sample, size_t index) {
    return sample->ends && index ? sample->ends[index - 1] : (double)index;
}

float percl_value_at(const percl_column_sample *sample, double place);

/* Keeps only the first four binary digits, so that a stored value does not give away a row's own.
 */
float percl_blur_size(float value);

/* Moves the ends of a span outwards to round values, each by up to a thirty-second of its length.
 */
void percl_blur_span(double *first, double *last);

/* Linear between the two nearest values, as NumPy's default. */
double percl_quantile(const percl_column_sample *sample, double share);

#endif
