/* Fitting an encoder to training rows. */
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "encode/fitted.h"
#include "encode/sparse.h"
#include "table/dataset.h"
#include "table/sort.h"

#include <float.h>
#include <math.h>

enum {
    MOST_ONE_HOT = 100, /* categories with an input of their own */
    /* Quantiles of a larger table come from a sample of its rows. */
    SAMPLE_CELLS = 1 << 21,
    SAMPLE_LEAST_ROWS = 2048,
    RANK_SPANS = 64,
    /* A column with one value in 99% of its rows has a tiny deviation, which would make its other
     * values enormous. They are held to this many units. */
    SPARSE_LIMIT = 10
};

typedef struct {
    double origin, sum, squares; /* about the first value, so that nothing cancels */
    float least, most;
    size_t count;
} moments;

static moments *measure(const float *values, size_t width, percl_rows rows) {
    moments *all = percl_allocate(width, sizeof *all);
    for (size_t i = 0; all && i < rows.count; i++) {
        const float *row = values + percl_row_at(rows, i) * width;
        for (size_t j = 0; j < width; j++) {
            moments *m = &all[j];
            const float x = row[j];
            if (isnan(x)) {
                continue;
            }
            if (m->count++ == 0) {
                m->origin = m->least = m->most = x;
            }
            m->sum += x - m->origin;
            m->squares += (x - m->origin) * (x - m->origin);
            m->least = x < m->least ? x : m->least;
            m->most = x > m->most ? x : m->most;
        }
    }
    return all;
}

static double mean_of(const moments *m) {
    return m->count ? m->origin + m->sum / (double)m->count : 0;
}

static double deviation_of(const moments *m) {
    const double count = (double)percl_max(m->count, 1), offset = m->sum / count;
    return sqrt(fmax(0, m->squares / count - offset * offset));
}

typedef struct {
    size_t *rows, row_count;
    float *values; /* one column's, sorted, then as much spare room */
    size_t count;
} sample;

static bool choose_sample(sample *s, percl_rows rows, size_t width) {
    const size_t count =
        percl_min(rows.count, percl_max(SAMPLE_LEAST_ROWS, SAMPLE_CELLS / percl_max(width, 1)));
    s->row_count = count;
    s->rows = percl_allocate(count, sizeof *s->rows);
    s->values = percl_allocate(2 * count, sizeof *s->values);
    for (size_t i = 0; s->rows && i < count; i++) {
        /* Anywhere within its stretch, so that a period in the rows cannot bias it. */
        const uint64_t from = (uint64_t)i * rows.count / count;
        const uint64_t to = (uint64_t)(i + 1) * rows.count / count;
        s->rows[i] = percl_row_at(rows, from + percl_random_bits(0, (uint32_t)i) % (to - from));
    }
    return s->rows && s->values;
}

static void sort_column(sample *s, const float *column, size_t width, const moments *m) {
    s->count = 0;
    for (size_t i = 0; i < s->row_count; i++) {
        const float x = column[s->rows[i] * width];
        s->values[s->count] = x;
        s->count += isnan(x) ? 0U : 1U;
    }
    if (s->count == 0) {
        s->values[s->count++] = (float)mean_of(m);
    }
    percl_sort_floats(s->values, s->values + s->row_count, s->count);
}

/* Linear between the two nearest values, as NumPy's default. */
static double quantile(const sample *s, double share) {
    const double position = share * (double)(s->count - 1);
    const size_t below = (size_t)position, above = percl_min(below + 1, s->count - 1);
    return s->values[below] +
           (position - (double)below) * ((double)s->values[above] - s->values[below]);
}

/* Training says nothing about a constant, so whatever comes later counts for nothing. */
static float reciprocal(double spread) {
    return spread > FLT_MIN ? (float)(1 / spread) : 0;
}

static void fit_scale(percl_feature *feature, const moments *m, const sample *s,
                      percl_scale scale) {
    if (scale == PERCL_SCALE_STANDARD) {
        const double mean = mean_of(m);
        double spread = deviation_of(m);
        if (spread > 0 && quantile(s, 0.01) == quantile(s, 0.99)) {
            spread = fmax(spread, fmax(m->most - mean, mean - m->least) / SPARSE_LIMIT);
            feature->limit = SPARSE_LIMIT;
        }
        feature->center = (float)mean;
        feature->scale = reciprocal(spread);
    } else if (scale >= PERCL_SCALE_ROBUST) {
        const double spread = quantile(s, 0.75) - quantile(s, 0.25);
        feature->center = feature->fill;
        feature->scale = reciprocal(spread > 0 ? spread : ((double)m->most - m->least) / 2);
        feature->limit = 1e6F; /* keeps the smooth clip's square finite */
    }
}

static bool fit_bins(percl_feature *feature, const sample *s, size_t bins) {
    float *edges = percl_allocate(bins + 1, sizeof *edges);
    if (!edges) {
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i <= bins; i++) {
        /* Edges are values that occur, so a column with few values gets few bins. */
        const float edge = s->values[i * (s->count - 1) / bins];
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
static size_t list_knots(const sample *s, float *knots, float *ranks, double *variance) {
    size_t count = 0;
    for (size_t first = 0, end = 0, place = 0; first < s->count; first = end) {
        while (end < s->count && s->values[end] == s->values[first]) {
            end++;
        }
        const double rank = (double)(first + end) / 2 / (double)s->count - 0.5;
        *variance += rank * rank * (double)(end - first) / (double)s->count;
        if (place * (s->count - 1) / RANK_SPANS < end) {
            knots[count] = s->values[first];
            ranks[count++] = (float)rank;
        }
        while (place <= RANK_SPANS && place * (s->count - 1) / RANK_SPANS < end) {
            place++;
        }
    }
    return count;
}

static bool fit_ranks(percl_feature *feature, const sample *s) {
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
    size_t category, rows;
} tally;

static int by_category(const void *a, const void *b) {
    const tally *x = a, *y = b;
    return (x->category > y->category) - (x->category < y->category);
}

static int commonest_first(const void *a, const void *b) {
    const tally *x = a, *y = b;
    return x->rows == y->rows ? by_category(a, b) : (x->rows < y->rows) - (x->rows > y->rows);
}

static bool fit_categories(percl_encoder *encoder, size_t index, const percl_data *data,
                           percl_rows rows) {
    percl_feature *feature = &encoder->features[index];
    const percl_names *all = &data->schema.columns[feature->column].categories;
    tally *tallies = percl_allocate(all->count, sizeof *tallies);
    if (!tallies) {
        return false;
    }
    for (size_t i = 0; i < rows.count; i++) {
        const float x = data->features[percl_row_at(rows, i) * data->schema.features + index];
        if (!isnan(x)) {
            tallies[(size_t)x].category = (size_t)x;
            tallies[(size_t)x].rows++;
        }
    }
    qsort(tallies, all->count, sizeof *tallies, commonest_first);
    feature->looked_up = encoder->encoding.lookups &&
                         percl_has_many_categories(&data->schema.columns[feature->column]);
    /* An entry of one row could only learn that row. Pooled, such rows teach what a new value
     * means. */
    const size_t most = feature->looked_up ? all->count : percl_min(all->count, MOST_ONE_HOT);
    size_t kept = 0;
    while (kept < most && tallies[kept].rows > feature->looked_up) {
        kept++;
    }
    feature->pooled = kept < all->count && tallies[kept].rows > 0;
    qsort(tallies, kept, sizeof *tallies, by_category);
    bool ok = true;
    for (size_t i = 0; ok && i < kept; i++) {
        ok = percl_names_add(&encoder->schema.columns[feature->column].categories,
                             all->items[tallies[i].category]) != PERCL_NOWHERE;
    }
    free(tallies);
    return ok;
}

/* Fits the `width` features from `first` on to their `values`, [data rows, width]. */
static bool fit_features(percl_encoder *encoder, size_t first, const float *values, size_t width,
                         const percl_data *data, percl_rows rows, percl_encoding encoding) {
    moments *all = measure(values, width, rows);
    sample s = {0};
    bool ok = all && choose_sample(&s, rows, width);
    for (size_t i = 0; ok && i < width; i++) {
        percl_feature *feature = &encoder->features[first + i];
        feature->indicator = all[i].count < rows.count;
        if (data->schema.columns[feature->column].role == PERCL_ROLE_CATEGORY) {
            ok = fit_categories(encoder, i, data, rows);
            continue;
        }
        sort_column(&s, values + i, width, &all[i]);
        feature->fill = (float)quantile(&s, 0.5);
        fit_scale(feature, &all[i], &s, encoding.scale);
        ok = (encoding.bins < 2 || fit_bins(feature, &s, encoding.bins)) &&
             (encoding.scale != PERCL_SCALE_RANK || fit_ranks(feature, &s));
    }
    free(s.rows);
    free(s.values);
    free(all);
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
    float *values = percl_allocate(data->info.rows, sizeof *values);
    for (size_t row = 0; values && row < data->info.rows; row++) {
        values[row] =
            percl_date_part(seconds[row], feature->part, feature->earliest, feature->latest);
    }
    /* Seconds are no size for a network, whatever the other columns are. */
    encoding.scale = encoding.scale == PERCL_SCALE_NONE ? PERCL_SCALE_STANDARD : encoding.scale;
    const bool ok = values && fit_features(encoder, index, values, 1, data, rows, encoding);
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
    bool ok =
        percl_encoder_prepare(encoder) &&
        (!features || fit_features(encoder, 0, features, schema->features, data, rows, encoding));
    for (size_t i = schema->features; ok && i < percl_feature_count(encoder); i++) {
        ok = fit_date_part(encoder, i, data, rows, encoding);
    }
    return ok;
}

/* The median, and the spread of the middle 80%, which for a normal target is its deviation. */
static bool fit_robust_target(const percl_data *data, percl_rows rows, size_t target,
                              percl_target *fitted) {
    float *values = percl_allocate(rows.count, 2 * sizeof *values);
    if (!values) {
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        values[count] = data->targets[percl_row_at(rows, i) * data->schema.targets + target];
        count += isnan(values[count]) ? 0U : 1U;
    }
    percl_sort_floats(values, values + count, count);
    const float spread =
        count ? (float)(((double)values[count - 1 - count / 10] - values[count / 10]) / 2.563) : 0;
    *fitted = (percl_target){count ? values[count / 2] : 0, spread > 0 ? spread : fitted->spread};
    free(values);
    return true;
}

static bool fit_targets(percl_encoder *encoder, const percl_data *data, percl_rows rows,
                        percl_encoding encoding) {
    encoder->encoding.scale_targets = encoding.scale_targets;
    if (!encoding.scale_targets || data->schema.task != PERCL_TASK_REGRESSION) {
        return true;
    }
    moments *all = measure(data->targets, data->schema.targets, rows);
    if (!all) {
        return false;
    }
    const bool by_mean = encoding.target_scale == PERCL_TARGETS_BY_MEAN;
    bool ok = true;
    for (size_t i = 0; ok && i < data->schema.targets; i++) {
        const float mean = (float)mean_of(&all[i]);
        const float spread = by_mean ? mean : (float)deviation_of(&all[i]);
        encoder->targets[i] = (percl_target){by_mean ? 0 : mean, spread > 0 ? spread : 1};
        if (encoding.target_scale == PERCL_TARGETS_ROBUST) {
            ok = fit_robust_target(data, rows, i, &encoder->targets[i]);
        }
    }
    free(all);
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
    const float *features = NULL;
    PERCL_TRY(percl_features_to_fit(data, encoding, &features, error));
    percl_encoder *made = percl_allocate(1, sizeof *made);
    const bool ok = made && percl_schema_copy(&data->schema, &made->schema) &&
                    fit_columns(made, data, features, rows, encoding) &&
                    fit_targets(made, data, rows, encoding);
    return percl_encoder_deliver(ok, made, encoder, error);
}

static bool add_column(percl_schema *schema, const char *name, percl_column column) {
    column.categories = (percl_names){0};
    schema->columns[schema->names.count] = column;
    return percl_names_add_fresh(&schema->names, name);
}

/* The old features with the new targets, which take the old ones' places and then the last. */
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
        while (next < new->names.count &&new->columns[next].role != PERCL_ROLE_TARGET) {
            next++;
        }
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
    return percl_encoder_deliver(ok, made, fitted, error);
}
