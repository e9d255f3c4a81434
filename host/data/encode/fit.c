/* Fitting an encoder to training rows, and extending a fitted one to later rows so that a model can
 * go on to learn from them. A function that returns bool returns false when there is no memory. */
#include "data/encode/statistics.h"
#include "data/table/cell.h"
#include "data/table/numbers.h"
#include "data/table/read_cell.h"
#include "data/table/same_value.h"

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

/* An encoder while it is fitted or extended. */
typedef struct {
    percl_encoder *encoder;
    const percl_data *data;
    percl_weighted_rows from;
    float *values; /* [the data's rows]: the column at hand */
    percl_column_sample sample;
    percl_arena scratch;
} fitting;

static bool start(fitting *f, const percl_data *data, percl_rows rows, percl_encoding encoding) {
    f->data = data;
    f->from = (percl_weighted_rows){rows, encoding.first_release ? NULL : data->weights,
                                    encoding.blurred};
    f->values = percl_arena_allocate(&f->scratch, data->info.rows, sizeof *f->values);
    return f->values && percl_column_sample_start(&f->sample, f->from, &f->scratch);
}

/* A cell, or NaN for a number that the encoder takes as a marker of a missing value. */
static double cell_at(const fitting *f, size_t column, size_t row) {
    const double value = percl_data_value(f->data, column, row);
    const bool is_number = f->data->schema.columns[column].role == PERCL_ROLE_NUMBER;
    return is_number && percl_is_marker(&f->encoder->schema, value) ? (double)NAN : value;
}

/* Makes one of the data's columns, less `origin`, the column at hand. */
static void load_column(const fitting *f, size_t column, double origin) {
    for (size_t row = 0; row < f->data->info.rows; row++) {
        f->values[row] = percl_less_origin(cell_at(f, column, row), origin);
    }
}

static percl_moments measure(const fitting *f) {
    percl_moments moments = {0};
    percl_measure_columns(f->values, 1, f->from, &moments);
    return moments;
}

/* Finishes the encoder, and then its statistics and its background, which need all the rest. */
static percl_status finish(bool ok, fitting *f, percl_table_work work, percl_encoder **encoder,
                           percl_error *error) {
    percl_arena_clear(&f->scratch);
    PERCL_TRY(percl_encoder_finish(ok, f->encoder, encoder, error));
    percl_status status = percl_fit_statistics(*encoder, f->data, f->from.rows, work, error);
    if (status == PERCL_OK && work == PERCL_CHOOSE_TABLES) {
        status = percl_fit_background(*encoder, f->data, f->from.rows, error);
    }
    if (status != PERCL_OK) {
        percl_encoder_free(*encoder);
        *encoder = NULL;
    }
    return status;
}

/* ---- Numbers and dates ---- */

/* A constant column gets the scale 0. Training learns nothing about it, so later values must not
 * move the prediction. */
static float reciprocal(double spread) {
    return spread > FLT_MIN ? (float)(1 / spread) : 0;
}

/* Maps the least value to 0, or else to -1, and the greatest to 1. Where float32 cannot do that
 * exactly, the ends fall just inside, since a grid has no slope outside. */
static void fit_range(percl_feature *feature, const percl_moments *m, bool from_zero) {
    feature->center = from_zero ? m->least : m->least / 2 + m->most / 2;
    const float reach = fmaxf(m->most - feature->center, feature->center - m->least);
    feature->scale = reciprocal(reach);
    if (reach * feature->scale > 1) {
        feature->scale = nextafterf(feature->scale, 0);
    }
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
        feature->center = s->from.blurred && spread == 0 ? feature->fill : (float)mean;
        feature->scale = reciprocal(spread);
    } else if (percl_is_robust(scale)) {
        const double spread = percl_quantile(s, 0.75) - percl_quantile(s, 0.25);
        feature->center = feature->fill;
        const double half_range = ((double)m->most - m->least) / 2;
        feature->scale = reciprocal(spread > 0        ? spread
                                    : s->from.blurred ? percl_blur_size((float)half_range)
                                                      : half_range);
        feature->limit = 1e6F; /* keeps the smooth clip's square finite */
    } else if (scale != PERCL_SCALE_NONE) {
        fit_range(feature, m, scale == PERCL_SCALE_UNIT);
    }
}

/* Moves the bounds outwards where they do not hold the column's range. They go to round values,
 * since each end of the range is a single row's. */
static void widen_linear(percl_linear_input *linear, const percl_moments *m) {
    const double low = ((double)m->least - linear->center) * linear->scale;
    const double high = ((double)m->most - linear->center) * linear->scale;
    double least = fmin(low, 0), most = fmax(high, 0);
    percl_blur_span(&least, &most);
    linear->least = m->count && low < linear->least ? percl_less_origin(least, 0) : linear->least;
    linear->most = m->count && high > linear->most ? percl_less_origin(most, 0) : linear->most;
}

/* One row that lies far out could be worked out from an exact mean and deviation, so `blurred`
 * rounds both. */
static percl_linear_input fit_linear(const percl_moments *m, bool blurred) {
    percl_linear_input linear = {.scale = reciprocal(percl_deviation(m))};
    if (linear.scale > 0) {
        linear.scale = blurred ? percl_blur_size(linear.scale) : linear.scale;
        const double steps = 32.0 * linear.scale, mean = percl_mean(m);
        linear.center = percl_less_origin(blurred ? round(mean * steps) / steps : mean, 0);
        widen_linear(&linear, m);
    }
    return linear;
}

static bool fit_bins(percl_arena *arena, percl_feature *feature, const percl_column_sample *s,
                     size_t bins) {
    float *edges = percl_arena_allocate(arena, bins + 1, sizeof *edges);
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
    if (count > 2) { /* one bin would only repeat the scaled value */
        feature->edges = edges;
        feature->bins = count - 1;
    }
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

static bool fit_ranks(percl_arena *arena, percl_feature *feature, const percl_column_sample *s) {
    float knots[RANK_SPANS + 1], ranks[RANK_SPANS + 1];
    double variance = 0;
    const size_t count = list_knots(s, knots, ranks, &variance);
    if (count < 2) {
        return true;
    }
    feature->ranks = percl_arena_allocate(arena, 2 * count, sizeof *feature->ranks);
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

/* Fits a number, which has no bins or ranks yet, to a column whose values are `stride` apart. */
static bool fit_to_sample(fitting *f, percl_feature *feature, const percl_moments *moments,
                          const float *values, size_t stride, size_t bins) {
    percl_column_sample *s = &f->sample;
    const percl_scale scale = f->encoder->encoding.scale;
    percl_sample_column(s, values, stride, (float)percl_mean(moments));
    feature->fill = (float)percl_quantile(s, 0.5);
    /* The time's indicator serves all the parts of a date. Any other feature's `part` is 0 too. */
    feature->indicator = moments->count < f->from.rows.count && feature->part == PERCL_DATE_TIME;
    /* Seconds are far too large for a network, so dates are scaled even if the other columns are
     * not. */
    fit_scale(feature, moments, s, feature->is_date && !scale ? PERCL_SCALE_STANDARD : scale);
    if (f->encoder->encoding.linear) {
        feature->linear = fit_linear(moments, f->from.blurred);
    }
    return (bins < 2 || fit_bins(&f->encoder->memory, feature, s, bins)) &&
           (scale != PERCL_SCALE_RANK || fit_ranks(&f->encoder->memory, feature, s));
}

/* The same for the column at hand. */
static bool fit_number(fitting *f, percl_feature *feature, size_t bins) {
    const percl_moments moments = measure(f);
    percl_sample_rows(&f->sample, SAMPLE_CELLS);
    return fit_to_sample(f, feature, &moments, f->values, 1, bins);
}

/* Widens a feature's span of dates, which is NaN before it is fitted, to hold those of the rows.
 * The feature's part of each date becomes the column at hand. */
static void load_dates(const fitting *f, percl_feature *feature, size_t column) {
    const double *seconds = f->data->exact[column];
    double first = feature->earliest, last = feature->latest;
    for (size_t i = 0; i < f->from.rows.count; i++) {
        first = fmin(first, seconds[percl_row_at(f->from.rows, i)]);
        last = fmax(last, seconds[percl_row_at(f->from.rows, i)]);
    }
    const bool earlier = first != feature->earliest, later = last != feature->latest;
    if (isnan(first)) {
        first = last = 0;
    } else if (f->from.blurred) {
        percl_blur_span(&first, &last);
    }
    feature->earliest = earlier ? first : feature->earliest;
    feature->latest = later ? last : feature->latest;
    for (size_t row = 0; row < f->data->info.rows; row++) {
        f->values[row] =
            percl_date_part(seconds[row], feature->part, feature->earliest, feature->latest);
    }
}

/* ---- Categories ---- */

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

/* The reader merges the spellings of a category, such as "red" and "RED". This keeps those that
 * mean a fitted category or a missing value, so that the exports can list them. */
static bool keep_spellings(const percl_schema *schema, size_t column, percl_column *fitted) {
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

/* Adds the categories that the rows have and the feature lacks: all if it is looked up, and else
 * the commonest, with one pooled input for the rest. The column at hand has the rows' indices into
 * `words`. */
static bool add_categories(const fitting *f, percl_feature *feature, const percl_names *words) {
    percl_names *known = &f->encoder->schema.columns[feature->column].categories;
    tally *tallies = percl_allocate(words->count, sizeof *tallies);
    if (!tallies) {
        return false;
    }
    for (size_t i = 0; i < f->from.rows.count; i++) {
        const size_t row = percl_row_at(f->from.rows, i);
        const float x = f->values[row];
        feature->indicator |= isnan(x);
        if (!isnan(x)) {
            tallies[(size_t)x].category = (size_t)x;
            tallies[(size_t)x].rows += percl_weight_of(f->from.weights, row);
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
    const size_t most = feature->looked_up ? room : percl_min(room, MOST_ONE_HOT);
    size_t kept = 0;
    while (kept < words->count && kept < most && tallies[kept].rows > 0) {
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

/* Codes such as 17 are read as numbers by a run that does not know the model. */
static bool load_codes(const fitting *f, size_t column, percl_names *words) {
    for (size_t row = 0; row < f->data->info.rows; row++) {
        const double code = cell_at(f, column, row);
        const size_t index = isnan(code) ? 0 : percl_names_add(words, percl_name_value(code).text);
        if (index == PERCL_NOWHERE) {
            return false;
        }
        f->values[row] = isnan(code) ? NAN : (float)index;
    }
    return true;
}

/* Fitting and extending are the same for categories, since a new feature has none. */
static bool fit_categories(const fitting *f, percl_feature *feature, size_t column) {
    const percl_column *given = &f->data->schema.columns[column];
    PERCL_CLEARED_BY(percl_names_clear) percl_names codes = {0};
    const bool words = given->role == PERCL_ROLE_CATEGORY;
    if (words) {
        load_column(f, column, 0);
    }
    return (words || load_codes(f, column, &codes)) &&
           add_categories(f, feature, words ? &given->categories : &codes) &&
           keep_spellings(&f->data->schema, column, &f->encoder->schema.columns[feature->column]);
}

/* ---- Fitting ---- */

/* Finds the origin of one of the data's columns, which is subtracted from numbers that float32
 * could not tell apart. It comes from all rows, so that every fold has the same. If there is one,
 * the values less the origin become the column at hand, and the result is true. */
static bool load_shifted(const fitting *f, size_t index, bool centred, percl_column *fitted) {
    const percl_data *data = f->data;
    fitted->origin =
        centred && data->schema.columns[index].wide && data->exact[index]
            ? percl_find_origin(data->exact[index], data->weights, data->info.rows, f->from.blurred)
            : 0;
    fitted->wide = fitted->origin != 0;
    if (fitted->wide) {
        load_column(f, index, fitted->origin);
    }
    return fitted->wide;
}

/* Fits all but the parts of dates to their `values`, [data rows, features]. */
static bool fit_features(fitting *f, const float *values) {
    const percl_encoding encoding = f->encoder->encoding;
    const bool centred = encoding.scale != PERCL_SCALE_NONE && !encoding.first_release;
    const size_t width = f->encoder->schema.features;
    const size_t sampled = percl_max(SAMPLE_LEAST_ROWS, SAMPLE_CELLS / percl_max(width, 1));
    percl_moments *moments = percl_arena_allocate(&f->scratch, width, sizeof *moments);
    if (!moments) {
        return false;
    }
    percl_measure_columns(values, width, f->from, moments);
    percl_sample_rows(&f->sample, sampled);
    bool ok = true;
    for (size_t i = 0; ok && i < width; i++) {
        percl_feature *feature = &f->encoder->features[i];
        const size_t column = feature->column;
        if (load_shifted(f, column, centred, &f->encoder->schema.columns[column])) {
            ok = fit_number(f, feature, encoding.bins);
            percl_sample_rows(&f->sample, sampled);
        } else if (feature->is_category) {
            feature->looked_up =
                encoding.lookups && percl_has_many_categories(&f->data->schema.columns[column]);
            ok = fit_categories(f, feature, column);
        } else {
            ok = fit_to_sample(f, feature, &moments[i], values + i, width, encoding.bins);
        }
    }
    return ok;
}

static bool fit_columns(fitting *f, const float *features, percl_encoding encoding) {
    percl_schema *schema = &f->encoder->schema;
    for (size_t i = 0; !encoding.dates && i < schema->names.count; i++) {
        if (schema->columns[i].role == PERCL_ROLE_DATE) {
            schema->columns[i].role = PERCL_ROLE_IGNORED;
        }
    }
    for (size_t i = 0; i < schema->names.count; i++) {
        schema->columns[i].scores = percl_count_scores(schema);
    }
    percl_schema_count(schema);
    encoding.linear &= encoding.numbers_first;
    encoding.statistics &= encoding.numbers_first;
    f->encoder->encoding = encoding;
    bool ok = percl_encoder_prepare(f->encoder) && (!features || fit_features(f, features));
    for (size_t i = schema->features; ok && i < percl_feature_count(f->encoder); i++) {
        percl_feature *feature = &f->encoder->features[i];
        if (feature->is_date) {
            feature->earliest = feature->latest = NAN;
            load_dates(f, feature, feature->column);
            ok = fit_number(f, feature, encoding.bins);
        }
    }
    return ok;
}

static double mean_exposure(const fitting *f) {
    if (!f->data->exposures) {
        return 1;
    }
    percl_moments moments = {0};
    percl_measure_columns(f->data->exposures, 1, f->from, &moments);
    return percl_mean(&moments);
}

/* Fits a target to the column at hand. */
static percl_target fit_target(fitting *f, percl_target_scale scale) {
    const percl_moments moments = measure(f);
    const bool by_mean = scale == PERCL_TARGETS_BY_MEAN;
    const float mean = (float)percl_mean(&moments);
    const float spread = (float)(by_mean ? mean / mean_exposure(f) : percl_deviation(&moments));
    percl_target fitted = {by_mean ? 0 : mean, .spread = spread > 0 ? spread : 1};
    /* The median, and the spread of the middle 80%, which for a normal target is its deviation. */
    if (scale == PERCL_TARGETS_ROBUST) {
        percl_column_sample *s = &f->sample;
        percl_sample_rows(s, SIZE_MAX);
        percl_sample_column(s, f->values, 1, 0);
        const double tenth = floor(s->places / 10), high = percl_value_at(s, s->places - 1 - tenth);
        const float middle = (float)((high - percl_value_at(s, tenth)) / 2.563);
        fitted.center = percl_value_at(s, floor(s->places / 2));
        fitted.spread = middle > 0 ? middle : fitted.spread;
    }
    return fitted;
}

static void fit_targets(fitting *f, percl_encoding encoding) {
    percl_encoder *encoder = f->encoder;
    const percl_schema *given = &f->data->schema;
    encoder->encoding.scale_targets = encoding.scale_targets;
    const bool scaled = encoding.scale_targets && given->task == PERCL_TASK_REGRESSION;
    const bool centred =
        scaled && encoding.target_scale != PERCL_TARGETS_BY_MEAN && !encoding.first_release;
    for (size_t i = 0; i < given->names.count; i++) {
        if (given->columns[i].role != PERCL_ROLE_TARGET) {
            continue;
        }
        const size_t t = given->columns[i].slot;
        const bool shifted =
            load_shifted(f, i, centred, &encoder->schema.columns[encoder->target_columns[t]]);
        for (size_t row = 0; scaled && !shifted && row < f->data->info.rows; row++) {
            f->values[row] = f->data->targets[row * given->targets + t];
        }
        if (scaled) {
            encoder->targets[t] = fit_target(f, encoding.target_scale);
        }
    }
}

/* Fits each column of text, and then its scores as numbers. */
static percl_status fit_texts(fitting *f, percl_error *error) {
    percl_encoder *encoder = f->encoder;
    const percl_schema *schema = &encoder->schema;
    percl_encoder_place(encoder); /* which gives the targets their origins */
    PERCL_TRY_ALLOCATE(&encoder->memory, encoder->held_out.scores,
                       percl_times(f->data->info.rows, schema->parts), error);
    encoder->held_out.data = f->data;
    for (size_t c = 0; c < schema->names.count; c++) {
        const percl_column *column = &schema->columns[c];
        if (column->role != PERCL_ROLE_TEXT) {
            continue;
        }
        PERCL_TRY(percl_fit_vocabulary(encoder, f->data, f->from.rows, c, error));
        for (size_t score = 0; score < column->scores; score++) {
            const size_t part = column->slot + score;
            percl_feature *feature = &encoder->features[schema->features + part];
            for (size_t row = 0; row < f->data->info.rows; row++) {
                f->values[row] = encoder->held_out.scores[row * schema->parts + part];
            }
            PERCL_TRY(fit_number(f, feature, encoder->encoding.bins) ? PERCL_OK
                                                                     : PERCL_OUT_OF_MEMORY(error));
            feature->indicator &= score == 0; /* which serves them all */
        }
    }
    return PERCL_OK;
}

percl_status percl_encoder_fit(const percl_data *data, percl_rows rows, percl_encoding encoding,
                               percl_encoder **encoder, percl_error *error) {
    *encoder = NULL;
    if (rows.count == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "no rows are left to train on; add more rows");
    }
    const bool has_text = percl_has_role(&data->schema, PERCL_ROLE_TEXT);
    if (data->info.features == 0 && !has_text && !(encoding.dates && data->schema.parts)) {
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
    fitting f = {.encoder = percl_allocate(1, sizeof *f.encoder)};
    const bool ok = f.encoder && start(&f, data, rows, encoding) &&
                    percl_schema_join(&data->schema, &data->schema, &f.encoder->schema) &&
                    fit_columns(&f, features, encoding);
    if (ok) {
        fit_targets(&f, encoding);
    }
    const percl_status status = ok && has_text ? fit_texts(&f, error) : PERCL_OK;
    if (status != PERCL_OK) {
        percl_arena_clear(&f.scratch);
        percl_encoder_free(f.encoder);
        return status;
    }
    return finish(ok, &f, PERCL_CHOOSE_TABLES, encoder, error);
}

percl_status percl_encoder_retarget(const percl_encoder *encoder, const percl_data *data,
                                    percl_rows rows, percl_encoding targets, percl_encoder **fitted,
                                    percl_error *error) {
    fitting f = {0};
    const bool ok =
        percl_encoder_join(encoder, &data->schema, &f.encoder) && start(&f, data, rows, targets);
    if (ok) {
        fit_targets(&f, targets);
    }
    return finish(ok, &f, PERCL_REFIT_TABLES, fitted, error);
}

/* ---- Extending ---- */

/* Adds knots below and above the old ones, from those that were fitted to the new rows in `fresh`.
 * If only a few rows lie beyond the old knots, they are the tails of the same distribution, and add
 * none. */
static bool extend_ranks(percl_arena *arena, percl_feature *feature, const percl_feature *fresh) {
    const size_t had = feature->knots, all = fresh->knots;
    const float *knots = feature->ranks, *ranks = knots + had, *fresh_ranks = fresh->ranks + all;
    size_t below = 0, above = 0;
    for (size_t i = 0; i < all; i++) {
        below += fresh->ranks[i] < knots[0];
        above += fresh->ranks[i] > knots[had - 1];
    }
    /* The ranks span about 2.4, so a rise of 0.24 is a tenth of the rows. `gap` is the usual rise
     * from one knot to the next. */
    const float least_rise = 0.24F, gap = 2.4F / (float)all;
    const float foot = below < all ? fresh_ranks[below] : fresh_ranks[all - 1] + gap;
    const float head = above < all ? fresh_ranks[all - above - 1] : fresh_ranks[0] - gap;
    below = foot - fresh_ranks[0] > least_rise ? below : 0;
    above = fresh_ranks[all - 1] - head > least_rise ? above : 0;
    const size_t count = below + had + above;
    float *joined = percl_arena_allocate(arena, 2 * count, sizeof *joined);
    if (!joined) {
        return false;
    }
    memcpy(joined + below, knots, had * sizeof *knots);
    memcpy(joined + count + below, ranks, had * sizeof *ranks);
    for (size_t i = 0; i < below; i++) {
        joined[i] = fresh->ranks[i];
        joined[count + i] = ranks[0] + fresh_ranks[i] - foot;
    }
    for (size_t i = 1; i <= above; i++) {
        joined[count - i] = fresh->ranks[all - i];
        joined[2 * count - i] = ranks[had - 1] + fresh_ranks[all - i] - head;
    }
    feature->ranks = joined;
    feature->knots = count;
    return true;
}

static bool extend_number(fitting *f, percl_feature *feature) {
    percl_feature fresh = {
        .scale = 1, .limit = FLT_MAX, .part = feature->part, .is_date = feature->is_date};
    if (!fit_number(f, &fresh, 0)) {
        return false;
    }
    feature->indicator |= fresh.indicator;
    if (feature->linear.scale > 0) {
        const percl_moments moments = measure(f);
        widen_linear(&feature->linear, &moments);
    } else {
        feature->linear = fresh.linear;
    }
    if (feature->knots) {
        return !fresh.knots || extend_ranks(&f->encoder->memory, feature, &fresh);
    }
    /* The old scale is replaced if it would give most of the new rows the same input, because the
     * column was constant or because they lie beyond its clip. */
    const float bound = feature->smooth ? PERCL_SMOOTH_BOUND : feature->limit;
    const bool unusable =
        feature->scale == 0 || fabsf(fresh.fill - feature->center) * feature->scale > bound;
    if (unusable && fresh.scale > 0) {
        feature->fill = fresh.fill;
        feature->center = fresh.center;
        feature->scale = fresh.scale;
        feature->limit = fresh.limit;
    }
    return true;
}

/* The time is counted from the earliest date. When that moves back, all that was fitted moves up.
 */
static void start_earlier(percl_feature *time, float by) {
    time->fill += by;
    time->center += by;
    time->linear.center += by;
    for (size_t i = 0; time->bins && i <= time->bins; i++) {
        time->edges[i] =
            fmaxf(time->edges[i] + by, i ? nextafterf(time->edges[i - 1], FLT_MAX) : 0);
    }
    for (size_t i = 0; i < time->knots; i++) {
        time->ranks[i] =
            fmaxf(time->ranks[i] + by, i ? nextafterf(time->ranks[i - 1], FLT_MAX) : 0);
    }
}

/* Ids are read as categories by a run that does not know that the model takes them as numbers. */
static void load_categories_as_numbers(const fitting *f, size_t column, double origin) {
    char *const *words = f->data->schema.columns[column].categories.items;
    for (size_t row = 0; row < f->data->info.rows; row++) {
        const double index = cell_at(f, column, row);
        const double number =
            isnan(index) ? index
                         : percl_number_of_category(&f->encoder->schema, words[(size_t)index]);
        f->values[row] = percl_less_origin(number, origin);
    }
}

/* A column that the data lacks, or has of another kind, stays as it is. Encoding will report it.
 * Text stays too, since other weights for its words would change what its scores mean. */
static bool extend_feature(fitting *f, percl_feature *feature, size_t *cursor) {
    percl_schema *fitted = &f->encoder->schema;
    const size_t found = percl_find_column(fitted, feature->column, &f->data->schema, cursor);
    if (found == PERCL_NOWHERE || fitted->columns[feature->column].role == PERCL_ROLE_TEXT) {
        return true;
    }
    if (feature->is_category) {
        return fit_categories(f, feature, found);
    }
    if (feature->is_date) {
        const double start = feature->earliest;
        load_dates(f, feature, found);
        if (feature->part == PERCL_DATE_TIME && feature->earliest < start) {
            start_earlier(feature, (float)(start - feature->earliest));
        }
        fitted->columns[feature->column].stray_text |= f->data->schema.columns[found].stray_text;
    } else if (f->data->schema.columns[found].role == PERCL_ROLE_CATEGORY) {
        load_categories_as_numbers(f, found, feature->origin);
    } else {
        load_column(f, found, feature->origin);
    }
    return extend_number(f, feature);
}

/* A network is slow to reach a level that lies several spreads away, so the target's centre moves
 * there. A target that is only divided by its mean has no centre. */
static void follow_target(const fitting *f, size_t index, size_t *cursor) {
    const percl_schema *fitted = &f->encoder->schema, *given = &f->data->schema;
    const size_t found =
        percl_find_column(fitted, f->encoder->target_columns[index], given, cursor);
    percl_target *target = &f->encoder->targets[index];
    if (found == PERCL_NOWHERE || given->task != PERCL_TASK_REGRESSION || target->center == 0) {
        return;
    }
    load_column(f, found, target->origin);
    const percl_moments moments = measure(f);
    if (fabs(percl_mean(&moments) - target->center) >
        3 * fmax(target->spread, percl_deviation(&moments))) {
        target->center = (float)percl_mean(&moments);
    }
}

percl_status percl_encoder_extend(const percl_encoder *encoder, const percl_data *data,
                                  bool blurred, percl_encoder **extended, percl_error *error) {
    fitting f = {0};
    PERCL_TRY(percl_encoder_copy(encoder, &f.encoder, error));
    bool ok = start(&f, data, (percl_rows){.count = data->info.rows},
                    (percl_encoding){.blurred = blurred});
    for (size_t i = 0, cursor = 0; ok && !data->sparse.entries && i < percl_feature_count(encoder);
         i++) {
        ok = extend_feature(&f, &f.encoder->features[i], &cursor);
    }
    for (size_t t = 0, cursor = 0; ok && t < encoder->schema.targets; t++) {
        follow_target(&f, t, &cursor);
    }
    return finish(ok, &f, PERCL_EXTEND_TABLES, extended, error);
}
