/* Extending a fitted encoder to later rows, so that a model can go on to learn from them. */
#include "base/error.h"
#include "base/sizes.h"
#include "data/encode/fitted.h"
#include "data/table/cell.h"

#include <math.h>
#include <string.h>

typedef struct {
    percl_encoder *encoder;
    const percl_data *data;
    percl_weighted_rows from;
    float *values; /* [rows]: the feature at hand */
} extension;

static double number_at(const extension *e, size_t column, size_t row) {
    const double value = percl_data_value(e->data, column, row);
    return percl_is_marker(&e->encoder->schema, value) ? (double)NAN : value;
}

/* Codes such as 17 are read as numbers by a run that does not know the model. */
static bool name_codes(const extension *e, size_t column, percl_names *words) {
    for (size_t row = 0; row < e->data->info.rows; row++) {
        const double code = number_at(e, column, row);
        const size_t index = isnan(code) ? 0 : percl_names_add(words, percl_name_value(code).text);
        if (index == PERCL_NOWHERE) {
            return false;
        }
        e->values[row] = isnan(code) ? NAN : (float)index;
    }
    return true;
}

static bool extend_categories(const extension *e, size_t index, size_t column) {
    const percl_schema *schema = &e->data->schema;
    percl_feature *feature = &e->encoder->features[index];
    percl_names codes = {0};
    const bool words = schema->columns[column].role == PERCL_ROLE_CATEGORY;
    for (size_t row = 0; words && row < e->data->info.rows; row++) {
        e->values[row] = (float)percl_data_value(e->data, column, row);
    }
    const bool ok =
        (words || name_codes(e, column, &codes)) &&
        percl_add_categories(e->encoder, index,
                             words ? &schema->columns[column].categories : &codes, e->values, 1,
                             e->from) &&
        percl_keep_spellings(schema, column, &e->encoder->schema.columns[feature->column]);
    for (size_t row = 0; ok && row < e->data->info.rows; row++) {
        feature->indicator |= isnan(e->values[row]);
    }
    percl_names_clear(&codes);
    return ok;
}

/* Adds knots below and above the old ones, from those that were fitted to the new rows in `fresh`.
 * If only a few rows lie beyond the old knots, they are the tails of the same distribution, and add
 * none. */
static bool extend_ranks(percl_feature *feature, const percl_feature *fresh) {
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
    float *joined = percl_allocate(2 * count, sizeof *joined);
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
    free(feature->ranks);
    feature->ranks = joined;
    feature->knots = count;
    return true;
}

static bool extend_number(const extension *e, size_t index, bool is_date) {
    percl_feature *feature = &e->encoder->features[index];
    percl_encoding encoding = e->encoder->encoding;
    encoding.bins = 0;
    encoding.scale = is_date && !encoding.scale ? PERCL_SCALE_STANDARD : encoding.scale;
    percl_feature fresh = {.scale = 1, .limit = FLT_MAX};
    bool ok = percl_fit_number(&fresh, e->values, e->from, encoding);
    /* The old scale is replaced if it would give most of the new rows the same input, because the
     * column was constant or because they lie beyond its clip. */
    const float bound = feature->smooth ? PERCL_SMOOTH_BOUND : feature->limit;
    const bool unusable =
        feature->scale == 0 || fabsf(fresh.fill - feature->center) * feature->scale > bound;
    if (ok && feature->knots && fresh.knots) {
        ok = extend_ranks(feature, &fresh);
    } else if (ok && !feature->knots && unusable && fresh.scale > 0) {
        feature->fill = fresh.fill;
        feature->center = fresh.center;
        feature->scale = fresh.scale;
        feature->limit = fresh.limit;
    }
    feature->indicator |= fresh.indicator && (!is_date || feature->part == PERCL_DATE_TIME);
    free(fresh.ranks);
    return ok;
}

/* The time is counted from the earliest date. When that moves back, all that was fitted moves up.
 */
static void start_earlier(percl_feature *time, float by) {
    time->fill += by;
    time->center += by;
    for (size_t i = 0; time->bins && i <= time->bins; i++) {
        time->edges[i] =
            fmaxf(time->edges[i] + by, i ? nextafterf(time->edges[i - 1], FLT_MAX) : 0);
    }
    for (size_t i = 0; i < time->knots; i++) {
        time->ranks[i] =
            fmaxf(time->ranks[i] + by, i ? nextafterf(time->ranks[i - 1], FLT_MAX) : 0);
    }
}

static bool extend_date_part(const extension *e, size_t index, size_t column) {
    percl_feature *feature = &e->encoder->features[index];
    const double *seconds = e->data->exact[column];
    double first = feature->earliest, last = feature->latest;
    for (size_t i = 0; i < e->from.rows.count; i++) {
        first = fmin(first, seconds[percl_row_at(e->from.rows, i)]);
        last = fmax(last, seconds[percl_row_at(e->from.rows, i)]);
    }
    const bool earlier = first < feature->earliest;
    const bool later = last > feature->latest;
    if (e->from.blurred) {
        percl_blur_span(&first, &last);
    }
    if (earlier && feature->part == PERCL_DATE_TIME) {
        start_earlier(feature, (float)(feature->earliest - first));
    }
    feature->earliest = earlier ? first : feature->earliest;
    feature->latest = later ? last : feature->latest;
    e->encoder->schema.columns[feature->column].stray_text |=
        e->data->schema.columns[column].stray_text;
    for (size_t row = 0; row < e->data->info.rows; row++) {
        e->values[row] =
            percl_date_part(seconds[row], feature->part, feature->earliest, feature->latest);
    }
    return extend_number(e, index, true);
}

/* A column that the data lacks, or has of another kind, stays as it is. Encoding will report it. */
static bool extend_feature(const extension *e, size_t index, size_t *cursor) {
    const percl_schema *fitted = &e->encoder->schema, *given = &e->data->schema;
    const size_t own = e->encoder->features[index].column;
    const percl_column *column = &fitted->columns[own];
    if (column->role == PERCL_ROLE_DATE) {
        const size_t found = percl_find_dates(fitted, own, given);
        return found == PERCL_NOWHERE || extend_date_part(e, index, found);
    }
    const size_t found = percl_find_column(fitted, own, given, cursor);
    if (found == PERCL_NOWHERE || !percl_is_feature(&given->columns[found])) {
        return true;
    }
    if (column->role == PERCL_ROLE_CATEGORY) {
        return extend_categories(e, index, found);
    }
    for (size_t row = 0; row < e->data->info.rows; row++) {
        e->values[row] = percl_less_origin(number_at(e, found, row), column->origin);
    }
    return extend_number(e, index, false);
}

/* A network is slow to reach a level that lies several spreads away, so the target's centre moves
 * there. A target that is only divided by its mean has no centre. */
static bool follow_target(const extension *e, size_t target, size_t *cursor) {
    const percl_schema *fitted = &e->encoder->schema, *given = &e->data->schema;
    const size_t own = e->encoder->target_columns[target];
    const size_t found = percl_find_column(fitted, own, given, cursor);
    percl_target *scale = &e->encoder->targets[target];
    if (found == PERCL_NOWHERE || given->columns[found].role != PERCL_ROLE_TARGET ||
        given->task != PERCL_TASK_REGRESSION || scale->center == 0) {
        return true;
    }
    for (size_t row = 0; row < e->data->info.rows; row++) {
        e->values[row] = percl_less_origin(percl_data_value(e->data, found, row), scale->origin);
    }
    percl_moments *moments = percl_measure_columns(e->values, 1, e->from);
    if (moments && fabs(percl_mean(moments) - scale->center) >
                       3 * fmax(scale->spread, percl_deviation(moments))) {
        scale->center = (float)percl_mean(moments);
    }
    const bool ok = moments != NULL;
    free(moments);
    return ok;
}

percl_status percl_encoder_extend(const percl_encoder *encoder, const percl_data *data,
                                  bool blurred, percl_encoder **extended, percl_error *error) {
    percl_encoder *made = NULL;
    PERCL_TRY(percl_encoder_copy(encoder, &made, error));
    const size_t rows = data->info.rows;
    const extension e = {made,
                         data,
                         {{.count = rows}, data->weights, blurred},
                         percl_allocate(rows, sizeof *e.values)};
    bool ok = e.values != NULL;
    for (size_t i = 0, cursor = 0; ok && !data->sparse.entries && i < percl_feature_count(made);
         i++) {
        ok = extend_feature(&e, i, &cursor);
    }
    for (size_t t = 0, cursor = 0; ok && t < made->schema.targets; t++) {
        ok = follow_target(&e, t, &cursor);
    }
    free(e.values);
    return percl_encoder_finish(ok, made, extended, error);
}

/* A feature has its bins or categories, then the pooled category, and then the indicator. This
 * gives the old place of what is now at `place`. New categories come after the old ones, and their
 * rows used to be pooled or to set nothing. */
static size_t old_place(const percl_feature *was, const percl_feature *is, size_t place) {
    const size_t had = was->bins + was->categories - was->pooled;
    if (place < had) {
        return place;
    }
    if (place < is->bins + is->categories) {
        return was->pooled ? had : PERCL_NOWHERE;
    }
    return was->indicator ? had + was->pooled : PERCL_NOWHERE;
}

void percl_trace_extension(const percl_encoder *old, const percl_encoder *extended, size_t *inputs,
                           size_t *entries) {
    for (size_t i = 0; i < extended->schema.unlisted; i++) {
        inputs[i] = i;
    }
    if (extended->entries) {
        entries[0] = 0;
    }
    for (size_t index = 0; index < percl_feature_count(extended); index++) {
        const percl_feature *was = &old->features[index], *is = &extended->features[index];
        if (is->looked_up || !is->is_category) {
            inputs[is->number] = was->number;
        }
        const size_t places = is->bins + is->categories + is->indicator;
        for (size_t place = 0; place < places; place++) {
            const size_t before = old_place(was, is, place);
            if (is->looked_up) {
                entries[is->entry + place] = before == PERCL_NOWHERE ? 0 : was->entry + before;
            } else {
                inputs[is->first + place] = before == PERCL_NOWHERE ? before : was->first + before;
            }
        }
    }
}
