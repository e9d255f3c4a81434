/* The background: a few made-up rows that stand for the training rows. Contributions say how a
 * row's prediction differs from theirs.
 *
 * A model must not hold real rows. So each column takes evenly spaced quantiles of its training
 * values, which are blurred as all stored quantiles are. Each column's values are then put in the
 * order that brings their rank correlations with the other columns nearest to the real ones. */
#include "base/random.h"
#include "data/encode/statistics.h"

#include <math.h>

enum {
    ROWS = PERCL_BACKGROUND_ROWS,
    NEIGHBOURS = 64, /* the earlier features whose correlations a feature is matched with */
    SAMPLED_CELLS = 1 << 17,
    LEAST_SAMPLED = 256,
    MOST_SAMPLED = 4096
};

/* A sample of the training rows, and the background so far. A rank counts the background's values
 * that are less, and is standardised so that a dot product of two features' is their correlation.
 */
typedef struct {
    percl_encoder *encoder;
    size_t count, features;
    double *values;          /* [count, features] */
    float *column;           /* [count] */
    float *sample_ranks;     /* [features, count] */
    float *background_ranks; /* [features, ROWS] */
    percl_column_sample sorted;
} sample;

/* Writes rising quantiles, and then as many missing values as the sample has in proportion. */
static void take_quantiles(sample *s, size_t feature, double *to) {
    const percl_feature *fitted = &s->encoder->features[feature];
    const double origin = fitted->is_date ? fitted->earliest : fitted->origin;
    size_t known = 0;
    for (size_t i = 0; i < s->count; i++) {
        s->column[i] = percl_less_origin(s->values[i * s->features + feature], origin);
        known += isnan(s->column[i]) ? 0U : 1U;
    }
    percl_sample_column(&s->sorted, s->column, 1, 0);
    const size_t present = (known * ROWS + s->count / 2) / s->count;
    for (size_t row = 0; row < ROWS; row++) {
        const double place = ((double)row + 0.5) / (double)percl_max(present, 1) * s->sorted.places;
        to[row] = row < present ? origin + percl_value_at(&s->sorted, floor(place)) : NAN;
        to[row] = fitted->is_category ? round(to[row]) : to[row];
    }
}

/* A missing value ranks above all others. */
static float rank_among(const double *quantiles, double x) {
    float rank = 0;
    for (size_t row = 0; row < ROWS; row++) {
        rank += isnan(x) || quantiles[row] < x ? 1 : quantiles[row] == x ? 0.5F : 0;
    }
    return rank;
}

static double dot(const float *a, const float *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static void standardise(float *ranks, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += ranks[i];
    }
    for (size_t i = 0; i < count; i++) {
        ranks[i] -= (float)(sum / (double)count);
    }
    const double length = sqrt(dot(ranks, ranks, count));
    for (size_t i = 0; i < count; i++) {
        ranks[i] = length > 0 ? (float)(ranks[i] / length) : 0;
    }
}

static void exchange(double *values, float *ranks, size_t a, size_t b) {
    const double value = values[a];
    const float rank = ranks[a];
    values[a] = values[b];
    ranks[a] = ranks[b];
    values[b] = value;
    ranks[b] = rank;
}

/* Exchanges two of a feature's values at a time, for as long as that lowers the sum of the squared
 * errors of its correlations. */
static void match_correlations(const sample *s, size_t feature, double *values) {
    const size_t others = percl_min(feature, NEIGHBOURS), first = feature - others;
    float *ranks = s->background_ranks + feature * ROWS;
    const float *earlier = s->background_ranks + first * ROWS;
    double errors[NEIGHBOURS];
    for (size_t o = 0; o < others; o++) {
        errors[o] = dot(ranks, earlier + o * ROWS, ROWS) -
                    dot(s->sample_ranks + feature * s->count,
                        s->sample_ranks + (first + o) * s->count, s->count);
    }
    for (bool improved = true; improved;) {
        improved = false;
        for (size_t a = 1; a < ROWS; a++) {
            for (size_t b = 0; b < a; b++) {
                double changes[NEIGHBOURS], gain = 0;
                for (size_t o = 0; o < others; o++) {
                    const float *other = earlier + o * ROWS;
                    changes[o] = (ranks[b] - ranks[a]) * (other[a] - other[b]);
                    gain -= changes[o] * (2 * errors[o] + changes[o]);
                }
                for (size_t o = 0; gain > 1e-6 && o < others; o++) {
                    errors[o] += changes[o];
                }
                if (gain > 1e-6) {
                    exchange(values, ranks, a, b);
                    improved = true;
                }
            }
        }
    }
}

static void fit_feature(sample *s, size_t feature) {
    double quantiles[ROWS], *values = s->encoder->background + feature * ROWS;
    const percl_feature *fitted = &s->encoder->features[feature];
    if (fitted->is_date && fitted->part != PERCL_DATE_TIME) { /* all its parts take the same date */
        memcpy(values, values - ROWS, sizeof quantiles);
        return;
    }
    take_quantiles(s, feature, quantiles);
    float *ranks = s->sample_ranks + feature * s->count;
    for (size_t i = 0; i < s->count; i++) {
        ranks[i] = rank_among(quantiles, s->values[i * s->features + feature]);
    }
    standardise(ranks, s->count);
    ranks = s->background_ranks + feature * ROWS;
    const uint32_t key = percl_random_key(0, PERCL_STREAM_SHUFFLE, feature);
    for (uint32_t row = 0; row < ROWS; row++) {
        values[row] = quantiles[percl_random_permute(key, row, ROWS)];
        ranks[row] = rank_among(quantiles, values[row]);
    }
    standardise(ranks, ROWS);
    match_correlations(s, feature, values);
}

percl_status percl_fit_background(percl_encoder *encoder, const percl_data *data, percl_rows rows,
                                  percl_error *error) {
    const size_t features = percl_feature_count(encoder);
    if (data->schema.from_arrays || data->sparse.entries || features > PERCL_MANY_FEATURES) {
        return PERCL_OK;
    }
    const size_t most = percl_min(percl_max(SAMPLED_CELLS / features, LEAST_SAMPLED), MOST_SAMPLED);
    sample s = {encoder, percl_min(rows.count, most), .features = features};
    PERCL_SCRATCH(scratch);
    size_t *list = NULL;
    PERCL_TRY_ALLOCATE(&scratch, list, s.count, error);
    PERCL_TRY_ALLOCATE(&scratch, s.values, s.count * features, error);
    PERCL_TRY_ALLOCATE(&scratch, s.column, s.count, error);
    PERCL_TRY_ALLOCATE(&scratch, s.sample_ranks, s.count * features, error);
    PERCL_TRY_ALLOCATE(&scratch, s.background_ranks, features * ROWS, error);
    PERCL_TRY_ALLOCATE(&encoder->memory, encoder->background, features * ROWS, error);
    for (size_t i = 0; i < s.count; i++) {
        list[i] = percl_row_at(rows, percl_sampled_row(i, s.count, rows.count));
    }
    PERCL_TRY(percl_read_values(encoder, data, (percl_rows){list, 0, s.count}, s.values, error));
    const percl_weighted_rows all = {{.count = s.count}, .blurred = true};
    if (!percl_column_sample_start(&s.sorted, all, &scratch)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_sample_rows(&s.sorted, s.count);
    for (size_t feature = 0; feature < features; feature++) {
        fit_feature(&s, feature);
    }
    return PERCL_OK;
}

static double typical_value(const percl_feature *feature, size_t row) {
    if (feature->is_category) {
        return floor((double)(row * feature->categories) / ROWS);
    }
    return feature->is_date ? (feature->earliest + feature->latest) / 2
                            : feature->origin + feature->fill;
}

void percl_encode_background(const percl_encoder *encoder, float *inputs) {
    for (size_t row = 0; row < ROWS; row++, inputs += encoder->inputs) {
        for (size_t f = 0; f < percl_feature_count(encoder); f++) {
            const percl_feature *feature = &encoder->features[f];
            percl_encode_value(feature,
                               encoder->background ? encoder->background[f * ROWS + row]
                                                   : typical_value(feature, row),
                               inputs);
        }
        percl_encode_statistics(encoder, inputs);
    }
}
