/* Fitting an encoder to training rows. */
#include "base/error.h"
#include "base/sizes.h"
#include "data/encode/fitted.h"
#include "data/encode/statistics.h"
#include "data/table/dataset.h"
#include "data/table/numbers.h"
#include "data/table/read_cell.h"
#include "data/table/same_value.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MOST_ONE_HOT = 100, /* categories that one fit gives an input of their own */
    /* Quantiles of a larger table come from a sample of its rows. */
    SAMPLE_CELLS = 1 << 21,
    SAMPLE_LEAST_ROWS = 2048,
    RANK_SPANS = 64,
    /* A column with one value in 99% of its rows has a tiny deviation, which would make its other
     * values enormous. They are held to this many units. */
    SPARSE_LIMIT = 10
};

/* A constant column gets the scale 0. Training learns nothing about it, so later values must not
 * move the prediction. */
static float reciprocal(double spread) {
    return spread > FLT_MIN ? (float)(1 / spread) : 0;
}

static void fit_scale(percl_feature *feature, const percl_moments *m, const percl_column_sample *s,
                      percl_scale scale) {
    if (scale == PERCL_SCALE_STANDARD) {
        const double mean = percl_mean(m);
        double spread = percl_deviation(m);
        if (spread > 0 && percl_quantile(s, 0.01) == percl_quantile(s, 0.99)) {
            spread = fmax(spread, fmax(m->most - mean, mean - m->least) / SPARSE_LIMIT);
            feature->limit = SPARSE_LIMIT;
        }
        feature->center = s->blurred && spread == 0 ? feature->fill : (float)mean;
        feature->scale = reciprocal(spread);
    } else if (scale >= PERCL_SCALE_ROBUST) {
        const double spread = percl_quantile(s, 0.75) - percl_quantile(s, 0.25);
        feature->center = feature->fill;
        const double half_range = ((double)m->most - m->least) / 2;
        feature->scale = reciprocal(spread > 0   ? spread
                                    : s->blurred ? percl_blur_size((float)half_range)
                                                 : half_range);
        feature->limit = 1e6F; /* keeps the smooth clip's square finite */
    }
}

static bool fit_bins(percl_feature *feature, const percl_column_sample *s, size_t bins) {
    float *edges = percl_allocate(bins + 1, sizeof *edges);
    if (!edges) {
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i <= bins; i++) {
        /* Edges are values that occur, so a column with few values gets few bins. */
        const float edge = percl_value_at(s, floor((double)i * (s->places - 1) / (double)bins));
        if (count == 0 || edge > edges[count - 1]) {
            edges[count++] = edge;
        }
    }
    if (count < 3) { /* one bin would only repeat the scaled value */
        free(edges);
        return true;
    }
    feature->edges = edges;
    feature->bins = count - 1;
    return true;
}

/* Lists the distinct values at evenly spaced places in the sample, and their ranks from -1/2 to
 * 1/2. Equal values share their middle rank. Returns their number, and gives the ranks' mean
 * square. */
static size_t list_knots(const percl_column_sample *s, float *knots, float *ranks,
                         double *variance) {
    size_t count = 0;
    for (size_t first = 0, end = 0, place = 0; first < s->count; first = end) {
        while (end < s->count && s->values[end] == s->values[first]) {
            end++;
        }
        const double from = percl_places_before(s, first), to = percl_places_before(s, end);
        const double rank = (from + to) / 2 / s->places - 0.5;
        *variance += rank * rank * (to - from) / s->places;
        const size_t passed = place;
        while (place <= RANK_SPANS && floor((double)place * (s->places - 1) / RANK_SPANS) < to) {
            place++;
        }
        if (place > passed) {
            knots[count] = s->values[first];
            ranks[count++] = (float)rank;
        }
    }
    return count;
}

static bool fit_ranks(percl_feature *feature, const percl_column_sample *s) {
    float knots[RANK_SPANS + 1], ranks[RANK_SPANS + 1];
    double variance = 0;
    const size_t count = list_knots(s, knots, ranks, &variance);
    if (count < 2) {
        return true;
    }
    feature->ranks = percl_allocate(2 * count, sizeof *feature->ranks);
    if (!feature->ranks) {
        return false;
    }
    feature->knots = count;
    for (size_t i = 0; i < count; i++) {
        feature->ranks[i] = knots[i];
        feature->ranks[count + i] = (float)(0.7 * ranks[i] / sqrt(variance));
    }
    return true;
}

typedef struct {
    size_t category;
    double rows; /* each counted by its weight */
} tally;

static int by_category(const void *a, const void *b) {
    const tally *x = a, *y = b;
    return (x->category > y->category) - (x->category < y->category);
}

static int commonest_first(const void *a, const void *b) {
    const tally *x = a, *y = b;
    return x->rows == y->rows ? by_category(a, b) : (x->rows < y->rows) - (x->rows > y->rows);
}

bool percl_keep_spellings(const percl_schema *schema, size_t column, percl_column *fitted) {
    const percl_names *given = &schema->columns[column].spellings;
    for (size_t i = 0; i < given->count && fitted->spellings.count < PERCL_MOST_CATEGORIES; i++) {
        const char *text = given->items[i];
        if (percl_category_of_text(schema, fitted, text) != (double)fitted->categories.count &&
            percl_names_add(&fitted->spellings, text) == PERCL_NOWHERE) {
            return false;
        }
    }
    return true;
}

bool percl_add_categories(percl_encoder *encoder, size_t index, const percl_names *words,
                          const float *values, size_t stride, percl_weighted_rows from) {
    percl_feature *feature = &encoder->features[index];
    percl_names *known = &encoder->schema.columns[feature->column].categories;
    tally *tallies = percl_allocate(words->count, sizeof *tallies);
    if (!tallies) {
        return false;
    }
    for (size_t i = 0; i < from.rows.count; i++) {
        const size_t row = percl_row_at(from.rows, i);
        const float x = values[row * stride];
        if (!isnan(x)) {
            tallies[(size_t)x].category = (size_t)x;
            tallies[(size_t)x].rows += percl_weight_of(from.weights, row);
        }
    }
    for (size_t i = 0; i < words->count; i++) {
        tallies[i].rows *= percl_match_value(known, words->items[i]) == PERCL_NOWHERE &&
                           strcmp(words->items[i], PERCL_WITHHELD) != 0;
    }
    qsort(tallies, words->count, sizeof *tallies, commonest_first);
    /* A column that is looked up keeps even its rarest categories. If a category needed several
     * rows, a member's validation rows would help their own categories in, and so score better than
     * new rows. */
    const size_t room = PERCL_MOST_CATEGORIES - known->count;
    const size_t most =
        percl_min(words->count, feature->looked_up ? room : percl_min(room, MOST_ONE_HOT));
    size_t kept = 0;
    while (kept < most && tallies[kept].rows > 0) {
        kept++;
    }
    feature->pooled |= kept < words->count && tallies[kept].rows > 0;
    qsort(tallies, kept, sizeof *tallies, by_category);
    bool ok = true;
    for (size_t i = 0; ok && i < kept; i++) {
        ok = percl_names_add(known, words->items[tallies[i].category]) != PERCL_NOWHERE;
    }
    free(tallies);
    return ok;
}

static bool fit_categories(percl_encoder *encoder, size_t index, const percl_data *data,
                           percl_weighted_rows from) {
    percl_feature *feature = &encoder->features[index];
    const percl_column *given = &data->schema.columns[feature->column];
    feature->looked_up = encoder->encoding.lookups && percl_has_many_categories(given);
    return percl_add_categories(encoder, index, &given->categories, data->features + index,
                                data->schema.features, from) &&
           percl_keep_spellings(&data->schema, feature->column,
                                &encoder->schema.columns[feature->column]);
}

static percl_weighted_rows weighted(const percl_data *data, percl_rows rows,
                                    percl_encoding encoding) {
    return (percl_weighted_rows){rows, encoding.first_release ? NULL : data->weights,
                                 encoding.blurred};
}

static bool fit_to_sample(percl_feature *feature, const percl_moments *moments,
                          percl_column_sample *s, const float *values, size_t stride,
                          percl_encoding encoding) {
    percl_sample_column(s, values, stride, (float)percl_mean(moments));
    feature->fill = (float)percl_quantile(s, 0.5);
    fit_scale(feature, moments, s, encoding.scale);
    return (encoding.bins < 2 || fit_bins(feature, s, encoding.bins)) &&
           (encoding.scale != PERCL_SCALE_RANK || fit_ranks(feature, s));
}

bool percl_fit_number(percl_feature *feature, const float *values, percl_weighted_rows from,
                      percl_encoding encoding) {
    percl_moments *moments = percl_measure_columns(values, 1, from);
    percl_column_sample s = {0};
    const bool ok = moments && percl_sample_rows(&s, from, SAMPLE_CELLS) &&
                    fit_to_sample(feature, moments, &s, values, 1, encoding);
    feature->indicator = ok && moments->count < from.rows.count;
    percl_column_sample_clear(&s);
    free(moments);
    return ok;
}

/* Fits all but the parts of dates to their `values`, [data rows, features]. */
static bool fit_features(percl_encoder *encoder, const float *values, const percl_data *data,
                         percl_rows rows, percl_encoding encoding) {
    const size_t width = encoder->schema.features;
    const percl_weighted_rows from = weighted(data, rows, encoding);
    percl_moments *all = percl_measure_columns(values, width, from);
    percl_column_sample s = {0};
    bool ok =
        all && percl_sample_rows(&s, from,
                                 percl_max(SAMPLE_LEAST_ROWS, SAMPLE_CELLS / percl_max(width, 1)));
    for (size_t i = 0; ok && i < width; i++) {
        percl_feature *feature = &encoder->features[i];
        feature->indicator = all[i].count < rows.count;
        ok = data->schema.columns[feature->column].role == PERCL_ROLE_CATEGORY
                 ? fit_categories(encoder, i, data, from)
                 : fit_to_sample(feature, &all[i], &s, values + i, width, encoding);
    }
    percl_column_sample_clear(&s);
    free(all);
    return ok;
}

/* Finds a column's origin, which is subtracted from numbers that float32 could not tell apart. If
 * it needs one, `shifted` gets its values less the origin, and else NULL. The origin comes from all
 * rows, so that every fold has the same. False when out of memory. */
static bool shift(const percl_data *data, size_t index, bool centred, bool blurred,
                  percl_column *column, float **shifted) {
    const double *exact = centred && data->schema.columns[index].wide ? data->exact[index] : NULL;
    column->origin = exact ? percl_find_origin(exact, data->weights, data->info.rows, blurred) : 0;
    column->wide = column->origin != 0;
    *shifted = column->wide ? percl_allocate(data->info.rows, sizeof **shifted) : NULL;
    for (size_t row = 0; *shifted && exact && row < data->info.rows; row++) {
        (*shifted)[row] = percl_less_origin(exact[row], column->origin);
    }
    return *shifted || !column->wide;
}

/* Fits a number again if it needs an origin. */
static bool refit_shifted(percl_encoder *encoder, size_t index, const percl_data *data,
                          percl_rows rows, percl_encoding encoding) {
    percl_feature *feature = &encoder->features[index];
    float *values = NULL;
    bool ok =
        shift(data, feature->column, encoding.scale != PERCL_SCALE_NONE && !encoding.first_release,
              encoding.blurred, &encoder->schema.columns[feature->column], &values);
    if (values) {
        free(feature->edges);
        free(feature->ranks);
        *feature = (percl_feature){.column = feature->column, .scale = 1, .limit = FLT_MAX};
        ok = percl_fit_number(feature, values, weighted(data, rows, encoding), encoding);
    }
    free(values);
    return ok;
}

static bool fit_date_part(percl_encoder *encoder, size_t index, const percl_data *data,
                          percl_rows rows, percl_encoding encoding) {
    percl_feature *feature = &encoder->features[index];
    const double *seconds = data->exact[feature->column];
    double earliest = NAN, latest = NAN;
    for (size_t i = 0; i < rows.count; i++) {
        earliest = fmin(earliest, seconds[percl_row_at(rows, i)]);
        latest = fmax(latest, seconds[percl_row_at(rows, i)]);
    }
    feature->earliest = isnan(earliest) ? 0 : earliest;
    feature->latest = isnan(latest) ? 0 : latest;
    if (encoding.blurred) {
        percl_blur_span(&feature->earliest, &feature->latest);
    }
    float *values = percl_allocate(data->info.rows, sizeof *values);
    for (size_t row = 0; values && row < data->info.rows; row++) {
        values[row] =
            percl_date_part(seconds[row], feature->part, feature->earliest, feature->latest);
    }
    /* Seconds are far too large for a network, so dates are scaled even if the other columns are
     * not. */
    encoding.scale = encoding.scale == PERCL_SCALE_NONE ? PERCL_SCALE_STANDARD : encoding.scale;
    const bool ok =
        values && percl_fit_number(feature, values, weighted(data, rows, encoding), encoding);
    feature->indicator &= feature->part == PERCL_DATE_TIME; /* one serves all the parts */
    free(values);
    return ok;
}

static bool fit_columns(percl_encoder *encoder, const percl_data *data, const float *features,
                        percl_rows rows, percl_encoding encoding) {
    percl_schema *schema = &encoder->schema;
    for (size_t i = 0; !encoding.dates && i < schema->names.count; i++) {
        if (schema->columns[i].role == PERCL_ROLE_DATE) {
            schema->columns[i].role = PERCL_ROLE_IGNORED;
        }
    }
    percl_schema_count(schema);
    encoder->encoding = encoding;
    bool ok = percl_encoder_prepare(encoder) &&
              (!features || fit_features(encoder, features, data, rows, encoding));
    for (size_t i = 0; ok && i < percl_feature_count(encoder); i++) {
        ok = (i < schema->features ? refit_shifted : fit_date_part)(encoder, i, data, rows,
                                                                    encoding);
    }
    return ok;
}

/* The median, and the spread of the middle 80%, which for a normal target is its deviation. */
static bool fit_robust_target(const float *values, percl_weighted_rows from, percl_target *fitted) {
    percl_column_sample s = {0};
    const bool ok = percl_sample_rows(&s, from, SIZE_MAX);
    if (ok) {
        percl_sample_column(&s, values, 1, 0);
        const double tenth = floor(s.places / 10);
        const float spread =
            (float)(((double)percl_value_at(&s, s.places - 1 - tenth) - percl_value_at(&s, tenth)) /
                    2.563);
        *fitted = (percl_target){percl_value_at(&s, floor(s.places / 2)),
                                 .spread = spread > 0 ? spread : fitted->spread};
    }
    percl_column_sample_clear(&s);
    return ok;
}

/* `values` is [data rows]. */
static bool fit_target(const float *values, percl_weighted_rows from, percl_target_scale scale,
                       percl_target *fitted) {
    percl_moments *moments = percl_measure_columns(values, 1, from);
    if (!moments) {
        return false;
    }
    const bool by_mean = scale == PERCL_TARGETS_BY_MEAN;
    const float mean = (float)percl_mean(moments);
    const float spread = by_mean ? mean : (float)percl_deviation(moments);
    *fitted = (percl_target){by_mean ? 0 : mean, .spread = spread > 0 ? spread : 1};
    free(moments);
    return scale != PERCL_TARGETS_ROBUST || fit_robust_target(values, from, fitted);
}

/* The first column from `index` on that is a target. */
static size_t next_target(const percl_schema *schema, size_t index) {
    while (index < schema->names.count && schema->columns[index].role != PERCL_ROLE_TARGET) {
        index++;
    }
    return index;
}

static bool fit_targets(percl_encoder *encoder, const percl_data *data, percl_rows rows,
                        percl_encoding encoding) {
    encoder->encoding.scale_targets = encoding.scale_targets;
    const bool scaled = encoding.scale_targets && data->schema.task == PERCL_TASK_REGRESSION;
    const bool centred =
        scaled && encoding.target_scale != PERCL_TARGETS_BY_MEAN && !encoding.first_release;
    const size_t width = data->schema.targets;
    float *column = percl_allocate(scaled ? data->info.rows : 0, sizeof *column);
    bool ok = column != NULL;
    for (size_t t = 0, given = 0; ok && t < width; t++, given++) {
        given = next_target(&data->schema, given);
        float *shifted = NULL;
        ok = shift(data, given, centred, encoding.blurred,
                   &encoder->schema.columns[encoder->target_columns[t]], &shifted);
        for (size_t row = 0; scaled && row < data->info.rows; row++) {
            column[row] = shifted ? shifted[row] : data->targets[row * width + t];
        }
        free(shifted);
        ok = ok && (!scaled || fit_target(column, weighted(data, rows, encoding),
                                          encoding.target_scale, &encoder->targets[t]));
    }
    free(column);
    return ok;
}

percl_status percl_encoder_fit(const percl_data *data, percl_rows rows, percl_encoding encoding,
                               percl_encoder **encoder, percl_error *error) {
    *encoder = NULL;
    if (rows.count == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "no rows are left to train on; add more rows");
    }
    if (data->info.features == 0 && !(encoding.dates && data->schema.date_parts)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "only dates are left to learn from, and this run does not use dates; "
                          "drop --preset plain and --init");
    }
    /* Sparse rows stay so, and have nothing to fit, unless the encoding changes their values. */
    const float *features = data->features;
    if (data->sparse.entries && (!data->complete || encoding.scale != PERCL_SCALE_NONE ||
                                 encoding.bins >= 2 || encoding.numbers_first)) {
        features = data->schema.unlisted ? NULL : percl_data_features(data);
        if (!features) {
            return PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                              "scaling, bins, an embedding or missing values would make the "
                              "sparse rows dense, and %zu by %zu is too large for that; train "
                              "without them",
                              data->info.rows, data->info.features);
        }
    }
    percl_encoder *made = percl_allocate(1, sizeof *made);
    const bool ok = made && percl_schema_copy(&data->schema, &made->schema) &&
                    fit_columns(made, data, features, rows, encoding) &&
                    fit_targets(made, data, rows, encoding);
    return percl_encoder_finish(ok, made, encoder, error);
}

static bool add_column(percl_schema *schema, const char *name, percl_column column) {
    column.categories = column.spellings = (percl_names){0};
    schema->columns[schema->names.count] = column;
    return percl_names_add_fresh(&schema->names, name);
}

/* Joins the old features with the new targets. These take the old targets' places, and any further
 * ones come at the end. */
static bool merge_schemas(const percl_schema *old, const percl_schema *new, percl_schema *schema) {
    *schema = (percl_schema){.task = new->task,
                             .unlisted = old->unlisted,
                             .named = old->named,
                             .from_arrays = old->from_arrays,
                             .numbered_classes = new->numbered_classes,
                             .zero_based = old->zero_based};
    schema->columns = percl_allocate(old->names.count + new->targets, sizeof *schema->columns);
    bool ok = schema->columns && percl_names_copy(&new->classes, &schema->classes) &&
              percl_schema_copy_reading(old, schema);
    size_t next = 0;
    for (size_t i = 0; ok && i < old->names.count + new->targets; i++) {
        if (i < old->names.count && old->columns[i].role != PERCL_ROLE_TARGET) {
            ok = add_column(schema, old->names.items[i], old->columns[i]);
            continue;
        }
        next = next_target(new, next);
        if (next < new->names.count) {
            ok = add_column(schema, new->names.items[next], new->columns[next]);
            next++;
        }
    }
    percl_schema_count(schema);
    return ok;
}

percl_status percl_encoder_retarget(const percl_encoder *encoder, const percl_data *data,
                                    percl_rows rows, percl_encoding targets, percl_encoder **fitted,
                                    percl_error *error) {
    percl_encoder *made = percl_allocate(1, sizeof *made);
    const bool ok = made && merge_schemas(&encoder->schema, &data->schema, &made->schema) &&
                    percl_encoder_prepare(made) && percl_encoder_copy_features(encoder, made) &&
                    fit_targets(made, data, rows, targets);
    return percl_encoder_finish(ok, made, fitted, error);
}
