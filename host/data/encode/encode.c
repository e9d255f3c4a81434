/* Applying an encoder to a data set, which need not be the one that it was fitted to. */
#include "base/text.h"
#include "data/encode/encoder.h"
#include "data/table/cell.h"
#include "data/table/read_cell.h"
#include "data/table/same_value.h"

#include <math.h>
#include <string.h>

/* Where the values of a fitted feature are in the data. */
typedef struct {
    size_t slot;         /* among the data's features */
    const double *exact; /* its numbers in float64 or its dates' seconds, or NULL */
    double *categories;  /* the fitted index or number of each of the data's categories, or NULL */
    size_t texts;        /* the data's column of text, or PERCL_NOWHERE if it lacks that */
} source;

static bool can_serve_as(const percl_column *given, percl_role role) {
    return role == PERCL_ROLE_DATE                                ? given->parts != 0
           : role == PERCL_ROLE_TARGET || role == PERCL_ROLE_TEXT ? given->role == role
                                                                  : percl_is_feature(given);
}

size_t percl_find_column(const percl_schema *fitted, size_t column, const percl_schema *given,
                         size_t *cursor) {
    const percl_role role = fitted->columns[column].role;
    if (fitted->named && given->named) {
        const size_t found = percl_names_match(&given->names, fitted->names.items[column]);
        return found != PERCL_NOWHERE && can_serve_as(&given->columns[found], role) ? found
                                                                                    : PERCL_NOWHERE;
    }
    /* Each part looks for the same column again, so such columns are counted from the start. */
    size_t before = 0;
    if (percl_has_parts(&fitted->columns[column])) {
        *cursor = 0;
        for (size_t i = 0; i < column; i++) {
            before += fitted->columns[i].role == role;
        }
    }
    for (; *cursor < given->names.count; ++*cursor) {
        if (can_serve_as(&given->columns[*cursor], role) && before-- == 0) {
            return (*cursor)++;
        }
    }
    return PERCL_NOWHERE;
}

/* Whether a column of numbers could hold one of these categories. */
static bool has_number(const percl_names *names) {
    double value = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (percl_parse_double(names->items[i], &value) || percl_truth(names->items[i]) >= 0) {
            return true;
        }
    }
    return names->count == 0;
}

static bool has_only_numbers(const percl_names *names) {
    double value = 0;
    size_t count = 0;
    while (count < names->count && percl_parse_double(names->items[count], &value)) {
        count++;
    }
    return count == names->count;
}

double percl_number_of_category(const percl_schema *fitted, const char *category) {
    double value = 0;
    return percl_parse_double(category, &value) && !percl_is_marker(fitted, value) ? value : NAN;
}

/* `found` is the data's column for the fitted one. */
static percl_status match_feature(const percl_schema *fitted, size_t column, const percl_data *data,
                                  size_t found, source *from, percl_arena *arena,
                                  percl_error *error) {
    const char *name = fitted->names.items[column];
    const percl_column *want = &fitted->columns[column];
    from->texts = found;
    /* The data may lack a column of dates or text, whose values then count as missing. */
    if (found == PERCL_NOWHERE || want->role == PERCL_ROLE_TEXT) {
        return percl_has_parts(want)
                   ? PERCL_OK
                   : PERCL_FAIL(error, PERCL_ERROR_DATA,
                                "the model needs column \"%s\", which the data lacks or leaves out",
                                name);
    }
    const percl_column *have = &data->schema.columns[found];
    if (want->role == PERCL_ROLE_DATE) {
        percl_error cause;
        from->exact = data->exact[found];
        return !from->exact || percl_check_zone(want, have->zone, &cause) == PERCL_OK
                   ? PERCL_OK
                   : PERCL_FAIL(error, PERCL_ERROR_DATA, "column \"%s\": %s", name, cause.message);
    }
    from->slot = have->slot;
    from->exact = have->wide ? data->exact[found] : NULL;
    /* A reader that does not know the model may take codes such as 17 for either kind. */
    const bool wants_categories = want->role == PERCL_ROLE_CATEGORY;
    if (want->role != have->role &&
        !(wants_categories ? has_number(&want->categories) : has_only_numbers(&have->categories))) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "column \"%s\" was a %s when the model was trained, and is a %s here; "
                          "give it the same kind of values",
                          name, percl_role_names[want->role], percl_role_names[have->role]);
    }
    if (want->unit[0] ? strcmp(want->unit, have->unit) != 0 && (have->unit[0] || have->magnitudes)
                      : want->magnitudes && have->unit[0]) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "column \"%s\" had the unit \"%s\" when the model was trained, and has "
                          "\"%s\" here; convert it",
                          name, want->unit, have->unit);
    }
    if (have->role == PERCL_ROLE_CATEGORY) {
        PERCL_TRY_ALLOCATE(arena, from->categories, have->categories.count, error);
        for (size_t i = 0; i < have->categories.count; i++) {
            const char *word = have->categories.items[i];
            from->categories[i] = wants_categories ? percl_category_of(want, word)
                                                   : percl_number_of_category(fitted, word);
        }
    }
    return PERCL_OK;
}

/* A marker is a number, such as -999, that means a missing value. In data that was read for the
 * model, the markers are NaN already. */
static bool may_hold_markers(const percl_encoder *encoder, const percl_data *data) {
    return data->schema.missing.count < encoder->schema.missing.count;
}

/* Gives a feature's value in a row, as percl_encode_value takes it. */
static inline percl_status read_value(const percl_encoder *encoder, const percl_feature *feature,
                                      const source *from, const percl_data *data, size_t row,
                                      double *value, percl_error *error) {
    const percl_schema *fitted = &encoder->schema;
    double x = from->exact ? from->exact[row] : (double)NAN;
    if (!feature->is_date) {
        x = from->exact ? x : data->features[row * data->schema.features + from->slot];
        if (!from->categories && may_hold_markers(encoder, data) && percl_is_marker(fitted, x)) {
            x = NAN;
        }
    }
    *value = from->categories && !isnan(x) ? from->categories[(size_t)x] : x;
    return feature->is_category && !from->categories
               ? percl_category_of_number(&fitted->columns[feature->column], x, value, error)
               : PERCL_OK;
}

static void read_scores(const percl_encoder *encoder, const percl_column *column,
                        const source *from, const percl_data *data, size_t row, double *scores) {
    if (data == encoder->held_out.data) {
        for (size_t i = 0; i < column->scores; i++) {
            scores[i] = encoder->held_out.scores[row * encoder->schema.parts + column->slot + i];
        }
        return;
    }
    const percl_lexicon lexicon = percl_lexicon_of(encoder, column);
    const bool absent = from->texts == PERCL_NOWHERE;
    percl_score_text(&lexicon, absent ? NULL : percl_data_text(data, from->texts, row), scores);
}

/* Writes a row's value of every feature. */
static inline percl_status read_row(const percl_encoder *encoder, const source *sources,
                                    const percl_data *data, size_t row, double *values,
                                    percl_error *error) {
    for (size_t i = 0; i < percl_feature_count(encoder); i++) {
        const percl_column *column = &encoder->schema.columns[encoder->features[i].column];
        if (i >= encoder->schema.features && column->role == PERCL_ROLE_TEXT) {
            read_scores(encoder, column, &sources[i], data, row, values + i);
            i += column->scores - 1;
        } else {
            PERCL_TRY(read_value(encoder, &encoder->features[i], &sources[i], data, row, values + i,
                                 error));
        }
    }
    return PERCL_OK;
}

static percl_status check_sparse(const percl_encoder *encoder, const percl_data *data,
                                 percl_error *error) {
    if (!data->sparse.entries && !data->schema.from_arrays) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model takes sparse rows or an array, and no table");
    }
    if (encoder->numbers != encoder->schema.features || encoder->schema.parts) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "the model takes categories, dates or text, and sparse rows hold only numbers; "
            "give it a table");
    }
    return PERCL_OK;
}

/* For sparse data that does not stay so, and for an encoder whose features are `unlisted`. */
static percl_status encode_sparse(const percl_encoder *encoder, const percl_data *data,
                                  percl_rows rows, float *inputs, percl_error *error) {
    const size_t width = data->info.features;
    PERCL_SCRATCH(scratch);
    float *values = NULL;
    PERCL_TRY_ALLOCATE(&scratch, values, width, error);
    for (size_t i = 0; i < rows.count; i++, inputs += encoder->inputs) {
        const size_t row = percl_row_at(rows, i);
        if (data->sparse.entries) {
            percl_scatter(data->sparse.entries, percl_span_at(data->sparse.spans, row), values);
        } else {
            memcpy(values, data->features + row * width, width * sizeof *values);
        }
        for (size_t f = 0; f < width; f++) {
            if (encoder->schema.unlisted) {
                inputs[f] = isnan(values[f]) ? 0 : values[f];
            } else {
                percl_encode_value(&encoder->features[f], values[f], inputs);
            }
            values[f] = 0;
        }
    }
    return PERCL_OK;
}

/* Finds every feature in the data. Sparse rows go by position, and leave `sources` NULL. */
static percl_status match_features(const percl_encoder *encoder, const percl_data *data,
                                   source **sources, percl_arena *arena, percl_error *error) {
    const percl_schema *fitted = &encoder->schema, *given = &data->schema;
    const bool sparse = data->sparse.entries || fitted->unlisted;
    const size_t taken = fitted->features + fitted->unlisted;
    const size_t offered = sparse ? data->info.features : given->features;
    if ((sparse || !(fitted->named && given->named)) && taken != offered) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model takes %zu features, but the data has %zu; give it the "
                          "columns that it was trained on",
                          taken, offered);
    }
    if (sparse) {
        return check_sparse(encoder, data, error);
    }
    PERCL_TRY_ALLOCATE(arena, *sources, percl_feature_count(encoder), error);
    for (size_t i = 0, cursor = 0; i < percl_feature_count(encoder); i++) {
        const size_t column = encoder->features[i].column;
        const size_t found = percl_find_column(fitted, column, given, &cursor);
        PERCL_TRY(match_feature(fitted, column, data, found, &(*sources)[i], arena, error));
    }
    return PERCL_OK;
}

percl_status percl_encode_codes(const percl_encoder *encoder, const percl_data *data,
                                percl_rows rows, uint16_t *const *codes, percl_error *error) {
    PERCL_SCRATCH(scratch);
    source *sources = NULL;
    PERCL_TRY(match_features(encoder, data, &sources, &scratch, error));
    for (size_t f = 0; sources && f < encoder->schema.features; f++) {
        const percl_feature *feature = &encoder->features[f];
        for (size_t i = 0; codes[f] && i < rows.count; i++) {
            double x = 0;
            PERCL_TRY(
                read_value(encoder, feature, &sources[f], data, percl_row_at(rows, i), &x, error));
            codes[f][i] = (uint16_t)percl_code_of(feature, x);
        }
    }
    return PERCL_OK;
}

percl_status percl_encode_features(const percl_encoder *encoder, const percl_data *data,
                                   percl_rows rows, float *inputs, percl_error *error) {
    PERCL_SCRATCH(scratch);
    source *sources = NULL;
    PERCL_TRY(match_features(encoder, data, &sources, &scratch, error));
    if (!sources) {
        return encode_sparse(encoder, data, rows, inputs, error);
    }
    double *values = NULL;
    PERCL_TRY_ALLOCATE(&scratch, values, percl_feature_count(encoder), error);
    for (size_t i = 0; i < rows.count; i++, inputs += encoder->inputs) {
        PERCL_TRY(read_row(encoder, sources, data, percl_row_at(rows, i), values, error));
        for (size_t f = 0; f < percl_feature_count(encoder); f++) {
            percl_encode_value(&encoder->features[f], values[f], inputs);
        }
        percl_encode_statistics(encoder, inputs);
    }
    return PERCL_OK;
}

percl_status percl_read_values(const percl_encoder *encoder, const percl_data *data,
                               percl_rows rows, double *values, percl_error *error) {
    PERCL_SCRATCH(scratch);
    source *sources = NULL;
    PERCL_TRY(match_features(encoder, data, &sources, &scratch, error));
    for (size_t i = 0; sources && i < rows.count; i++, values += percl_feature_count(encoder)) {
        PERCL_TRY(read_row(encoder, sources, data, percl_row_at(rows, i), values, error));
    }
    return PERCL_OK;
}

/* Whether the inputs are just the features, in a row with no missing value. */
static bool changes_nothing(const percl_encoder *encoder) {
    const percl_schema *schema = &encoder->schema;
    bool same =
        !percl_is_robust(encoder->encoding.scale) && !schema->parts && !encoder->encoding.linear;
    for (size_t i = 0; same && i < schema->features; i++) {
        const percl_feature *feature = &encoder->features[i];
        same = !feature->is_category && feature->width == 0 && feature->center == 0 &&
               feature->scale == 1 && feature->limit == FLT_MAX && feature->knots == 0 &&
               feature->origin == 0;
    }
    return same;
}

bool percl_stays_sparse(const percl_encoder *encoder, const percl_data *data) {
    /* A span takes the place of two inputs. */
    return data && data->sparse.entries && data->complete && encoder->inputs >= 2 &&
           encoder->inputs == data->info.features && !encoder->encoding.numbers_first &&
           changes_nothing(encoder);
}

void percl_encode_spans(const percl_data *data, percl_rows rows, float *spans) {
    for (size_t i = 0; i < rows.count; i++) {
        percl_set_span(spans, i, percl_span_at(data->sparse.spans, percl_row_at(rows, i)));
    }
}

const float *percl_encode_in_place(const percl_encoder *encoder, const percl_data *data) {
    const percl_schema *fitted = &encoder->schema, *given = &data->schema;
    if (!data->features || !data->complete || fitted->unlisted || may_hold_markers(encoder, data) ||
        fitted->features != given->features || !changes_nothing(encoder)) {
        return NULL;
    }
    size_t cursor = 0;
    for (size_t i = 0; i < fitted->features; i++) {
        const percl_feature *feature = &encoder->features[i];
        const size_t found = percl_find_column(fitted, feature->column, given, &cursor);
        if (found == PERCL_NOWHERE || given->columns[found].role != PERCL_ROLE_NUMBER ||
            given->columns[found].slot != i) {
            return NULL;
        }
    }
    return data->features;
}

/* Quotes up to 8 names for a message: all, or with `places` those that have none. */
static void list_names(const percl_names *names, const size_t *places, char *text, size_t size) {
    size_t used = 0, listed = 0;
    text[0] = '\0';
    for (size_t i = 0; i < names->count && listed <= 8; i++) {
        if (!places || places[i] == PERCL_NOWHERE) {
            const char *comma = listed ? ", " : "";
            used += (size_t)(listed++ < 8 ? percl_format(text + used, size - used, "%s\"%.60s\"",
                                                         comma, names->items[i])
                                          : percl_format(text + used, size - used, " and more"));
        }
    }
}

/* By name, or else by value: +1, 1.0 and 1 are one label. */
static size_t find_class(const percl_names *classes, const char *label) {
    size_t found = percl_match_value(classes, label);
    double value = 0, other = 0;
    const bool number = found == PERCL_NOWHERE && percl_parse_double(label, &value);
    for (size_t i = 0; number && found == PERCL_NOWHERE && i < classes->count; i++) {
        if (percl_parse_double(classes->items[i], &other) && other == value) {
            found = i;
        }
    }
    return found;
}

/* Finds each of the data's classes among the encoder's. They are matched by their order if the
 * data's have no names, or if the encoder's have none and the data's labels are not its numbers. */
static void place_classes(const percl_schema *fitted, const percl_schema *given, size_t *places) {
    bool all_found = true;
    for (size_t i = 0; i < given->classes.count; i++) {
        places[i] = find_class(&fitted->classes, given->classes.items[i]);
        all_found &= places[i] != PERCL_NOWHERE;
    }
    if (given->numbered_classes ||
        (fitted->numbered_classes && !all_found && given->classes.count == fitted->classes.count)) {
        for (size_t i = 0; i < given->classes.count; i++) {
            places[i] = i < fitted->classes.count ? i : PERCL_NOWHERE;
        }
    }
}

static percl_status encode_labels(const percl_schema *fitted, const percl_data *data,
                                  percl_rows rows, float *targets, percl_error *error) {
    PERCL_SCRATCH(scratch);
    size_t *places = NULL;
    PERCL_TRY_ALLOCATE(&scratch, places, data->schema.classes.count, error);
    place_classes(fitted, &data->schema, places);
    for (size_t i = 0; i < rows.count; i++) {
        const float label = data->targets[percl_row_at(rows, i)];
        if (isnan(label)) {
            targets[i] = NAN;
        } else if (places[(size_t)label] != PERCL_NOWHERE) {
            targets[i] = (float)places[(size_t)label];
        } else {
            char unseen[600], known[600];
            list_names(&data->schema.classes, places, unseen, sizeof unseen);
            list_names(&fitted->classes, NULL, known, sizeof known);
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "the data has labels that the model has never seen: %s. Its "
                              "classes are %s; spell the labels as in the training data, or "
                              "remove those rows",
                              unseen, known);
        }
    }
    return PERCL_OK;
}

static percl_status check_task(const percl_schema *fitted, const percl_schema *given,
                               percl_error *error) {
    static const char *const tasks[] = {"", "classification", "regression", "multi-label"};
    if (given->task == PERCL_TASK_NONE) {
        const char *name = percl_schema_target(fitted, 0);
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the data has no target; add the column \"%s\", or give --labels",
                          name ? name : "target");
    }
    if (percl_has_role(fitted, PERCL_ROLE_EXPOSURE) != percl_has_role(given, PERCL_ROLE_EXPOSURE)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "only one of the model and the data has an exposure; check --exposure");
    }
    if (given->task != fitted->task || given->targets != fitted->targets) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model is for %s with %zu target column(s), but the data is for %s "
                          "with %zu; check --task and --target",
                          tasks[fitted->task], fitted->targets, tasks[given->task], given->targets);
    }
    return PERCL_OK;
}

percl_status percl_encode_targets(const percl_encoder *encoder, const percl_data *data,
                                  percl_rows rows, float *targets, double *truths,
                                  percl_error *error) {
    const percl_schema *fitted = &encoder->schema, *given = &data->schema;
    PERCL_TRY(check_task(fitted, given, error));
    if (fitted->task == PERCL_TASK_CLASSIFICATION) {
        return encode_labels(fitted, data, rows, targets, error);
    }
    const size_t width = fitted->targets;
    for (size_t column = 0, cursor = 0; column < given->names.count; column++) {
        if (given->columns[column].role != PERCL_ROLE_TARGET) {
            continue;
        }
        const size_t to = given->columns[column].slot;
        const size_t found = percl_find_column(fitted, encoder->target_columns[to], given, &cursor);
        /* A target under another name, as in fine-tuning, goes by its order. */
        const size_t from = found == PERCL_NOWHERE ? column : found;
        const percl_target *target = &encoder->targets[to];
        for (size_t i = 0; i < rows.count; i++) {
            const double truth = percl_data_value(data, from, percl_row_at(rows, i));
            const double value = encoder->encoding.first_release
                                     ? (float)truth
                                     : truth / percl_exposure_of(data, percl_row_at(rows, i));
            targets[i * width + to] =
                (float)((value - target->origin - target->center) / target->spread);
            if (truths) {
                truths[i * width + to] = truth;
            }
        }
    }
    return PERCL_OK;
}
