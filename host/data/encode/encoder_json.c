/* An encoder as JSON. docs/data.md lists the keys; one at its default is left out. */
#include "base/error.h"
#include "base/json.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/encode/fitted.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const char *const task_names[] = {"none", "classification", "regression", "multilabel"};
static const char *const scale_names[] = {"none", "standard", "robust", "rank"};
static const char *const part_names[PERCL_DATE_PARTS] = {"time", "hour", "weekday", "day_of_year"};

/* Each of these returns false when out of memory. */

static bool put(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0;
}

static bool put_flag(json_t *object, const char *key, bool value) {
    return !value || put(object, key, json_true());
}

static bool put_number(json_t *object, const char *key, float value, float usual) {
    return value == usual || put(object, key, json_real(value));
}

static bool put_names(json_t *object, const char *key, const percl_names *names) {
    bool ok = names->count == 0 || put(object, key, json_array());
    json_t *list = json_object_get(object, key);
    for (size_t i = 0; ok && i < names->count; i++) {
        ok = json_array_append_new(list, json_string(names->items[i])) == 0;
    }
    return ok;
}

static bool put_floats(json_t *object, const char *key, const float *values, size_t count) {
    bool ok = put(object, key, json_array());
    json_t *list = json_object_get(object, key);
    for (size_t i = 0; ok && i < count; i++) {
        ok = json_array_append_new(list, json_real(values[i])) == 0;
    }
    return ok;
}

static bool put_feature(json_t *object, const percl_feature *feature) {
    return put_number(object, "fill", feature->fill, 0) &&
           put_number(object, "center", feature->center, 0) &&
           put_number(object, "scale", feature->scale, 1) &&
           put_number(object, "limit", feature->limit, FLT_MAX) &&
           put_flag(object, "pooled", feature->pooled) &&
           put_flag(object, "looked_up", feature->looked_up) &&
           put_flag(object, "indicator", feature->indicator) &&
           (!feature->edges || put_floats(object, "edges", feature->edges, feature->bins + 1)) &&
           (!feature->knots ||
            (put_floats(object, "knots", feature->ranks, feature->knots) &&
             put_floats(object, "ranks", feature->ranks + feature->knots, feature->knots)));
}

static bool put_dates(json_t *object, const percl_column *column, const percl_feature *feature) {
    bool ok = (!column->date_order ||
               put(object, "order", json_string(percl_date_order_names[column->date_order]))) &&
              (!column->zone || put(object, "zone", json_string(percl_zone_names[column->zone]))) &&
              (column->last_year == PERCL_USUAL_LAST_YEAR ||
               put(object, "last_year", json_integer(column->last_year))) &&
              put_flag(object, "stray_text", column->zone && column->stray_text) &&
              put(object, "earliest", json_real(feature->earliest)) &&
              put(object, "latest", json_real(feature->latest));
    for (size_t part = 0; ok && part < PERCL_DATE_PARTS; part++) {
        ok = !(column->parts >> part & 1) ||
             (put(object, part_names[part], json_object()) &&
              put_feature(json_object_get(object, part_names[part]), feature++));
    }
    return ok;
}

static bool put_writing(json_t *root, const percl_writing *writing) {
    return (!writing->separator || put(root, "separator", json_stringn(&writing->separator, 1))) &&
           (!writing->decimal_mark ||
            put(root, "decimal", json_stringn(&writing->decimal_mark, 1))) &&
           (!writing->skipped_lines ||
            (put(root, "skip_rows", json_integer((json_int_t)writing->skipped_lines)) &&
             put(root, "skipped_shape", json_string(writing->skipped_shape))));
}

static bool put_column(json_t *list, const percl_encoder *encoder, size_t index) {
    const percl_column *column = &encoder->schema.columns[index];
    json_t *object = json_object();
    if (json_array_append_new(list, object) != 0 ||
        !put(object, "name", json_string(encoder->schema.names.items[index])) ||
        !put(object, "role", json_string(percl_role_names[column->role])) ||
        (column->unit[0] && !put(object, "unit", json_string(column->unit))) ||
        (column->origin != 0 && !put(object, "origin", json_real(column->origin))) ||
        !put_flag(object, "binary", column->binary) ||
        !put_flag(object, "magnitudes", column->magnitudes) ||
        !put_names(object, "categories", &column->categories) ||
        !put_names(object, "spellings", &column->spellings)) {
        return false;
    }
    if (column->role == PERCL_ROLE_TARGET) {
        return put_number(object, "center", encoder->targets[column->slot].center, 0) &&
               put_number(object, "spread", encoder->targets[column->slot].spread, 1);
    }
    if (column->role == PERCL_ROLE_DATE) {
        return put_dates(object, column,
                         &encoder->features[encoder->schema.features + column->slot]);
    }
    return !percl_is_feature(column) || put_feature(object, &encoder->features[column->slot]);
}

percl_status percl_encoder_to_json(const percl_encoder *encoder, char **json, percl_error *error) {
    const percl_schema *schema = &encoder->schema;
    json_t *root = json_object();
    bool ok =
        put(root, "task", json_string(task_names[schema->task])) &&
        put_names(root, "classes", &schema->classes) &&
        put_names(root, "missing", &schema->missing) &&
        put_names(root, "not_missing", &schema->not_missing) &&
        put_writing(root, &schema->writing) && put_flag(root, "named", schema->named) &&
        put_flag(root, "from_arrays", schema->from_arrays) &&
        (!schema->unlisted || put(root, "unlisted", json_integer((json_int_t)schema->unlisted))) &&
        put_flag(root, "zero_based", schema->zero_based) &&
        put_flag(root, "numbered_classes", schema->numbered_classes) &&
        put(root, "scale", json_string(scale_names[encoder->encoding.scale])) &&
        put_flag(root, "scale_targets", encoder->encoding.scale_targets) &&
        put_flag(root, "numbers_first", encoder->encoding.numbers_first) &&
        put(root, "bins", json_integer((json_int_t)encoder->encoding.bins)) &&
        put(root, "columns", json_array());
    bool doubles = schema->date_parts > 0;
    for (size_t i = 0; ok && i < schema->names.count; i++) {
        doubles |= schema->columns[i].origin != 0;
        ok = put_column(json_object_get(root, "columns"), encoder, i);
    }
    /* Into a buffer of our own: json_dumps can drop a key when its buffer fails to grow. */
    const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(doubles ? 17U : 9U);
    locale_t previous = percl_locale_enter();
    const size_t size = ok ? json_dumpb(root, NULL, 0, flags) : 0;
    *json = size ? percl_allocate(size + 1, 1) : NULL;
    ok = *json && json_dumpb(root, *json, size, flags) == size;
    percl_locale_leave(previous);
    json_decref(root);
    if (!ok) {
        free(*json);
        *json = NULL;
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_OK;
}

static percl_status malformed(const char *key, percl_error *error) {
    return PERCL_FAIL(error, PERCL_ERROR_DATA,
                      "the preprocessing has a missing or invalid \"%s\"; save the model again",
                      key);
}

static percl_status get_word(const json_t *object, const char *key, const char *const *words,
                             size_t count, size_t *index, percl_error *error) {
    const char *word = json_string_value(json_object_get(object, key));
    for (*index = 0; word && *index < count; ++*index) {
        if (strcmp(word, words[*index]) == 0) {
            return PERCL_OK;
        }
    }
    return malformed(key, error);
}

static bool get_flag(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static bool to_float(const json_t *item, float *value) {
    *value = (float)json_number_value(item);
    return json_is_number(item) && isfinite(*value);
}

static percl_status get_number(const json_t *object, const char *key, float least, float *value,
                               percl_error *error) {
    const json_t *item = json_object_get(object, key);
    return !item || (to_float(item, value) && *value >= least) ? PERCL_OK : malformed(key, error);
}

static percl_status add_name(const json_t *item, const char *key, percl_names *names,
                             percl_error *error) {
    const char *name = json_string_value(item);
    if (!name || percl_names_find(names, name) != PERCL_NOWHERE) {
        return malformed(key, error);
    }
    return percl_names_add(names, name) == PERCL_NOWHERE ? PERCL_OUT_OF_MEMORY(error) : PERCL_OK;
}

static percl_status get_names(const json_t *object, const char *key, percl_names *names,
                              percl_error *error) {
    const json_t *list = json_object_get(object, key);
    if (list && (!json_is_array(list) || json_array_size(list) > PERCL_MOST_CATEGORIES)) {
        return malformed(key, error);
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        PERCL_TRY(add_name(json_array_get(list, i), key, names, error));
    }
    return PERCL_OK;
}

/* `text` is zeroed. The key's string may fill `room` bytes of it. */
static percl_status get_text(const json_t *object, const char *key, char *text, size_t room,
                             percl_error *error) {
    const json_t *item = json_object_get(object, key);
    if (item && (!json_is_string(item) || json_string_length(item) > room)) {
        return malformed(key, error);
    }
    memcpy(text, item ? json_string_value(item) : "", json_string_length(item));
    return PERCL_OK;
}

static percl_status get_writing(const json_t *root, percl_writing *writing, percl_error *error) {
    PERCL_TRY(get_text(root, "separator", &writing->separator, 1, error));
    PERCL_TRY(get_text(root, "decimal", &writing->decimal_mark, 1, error));
    if (!strchr(".,", writing->decimal_mark)) {
        return malformed("decimal", error);
    }
    const json_int_t lines = json_integer_value(json_object_get(root, "skip_rows"));
    writing->skipped_lines = lines > 0 ? (size_t)lines : 0;
    return get_text(root, "skipped_shape", writing->skipped_shape,
                    sizeof writing->skipped_shape - 1, error);
}

static percl_status get_date_column(const json_t *object, percl_column *column,
                                    percl_error *error) {
    for (size_t part = 0; part < PERCL_DATE_PARTS; part++) {
        column->parts |= (unsigned)json_is_object(json_object_get(object, part_names[part]))
                         << part;
    }
    if (!(column->parts >> PERCL_DATE_TIME & 1)) {
        return malformed("time", error);
    }
    size_t order = 0, zone = 0;
    if (json_object_get(object, "order")) {
        PERCL_TRY(
            get_word(object, "order", percl_date_order_names, PERCL_DATE_ORDERS, &order, error));
    }
    if (json_object_get(object, "zone")) {
        PERCL_TRY(get_word(object, "zone", percl_zone_names, PERCL_ZONES, &zone, error));
    }
    const json_t *given = json_object_get(object, "last_year");
    const json_int_t last_year = given ? json_integer_value(given) : PERCL_USUAL_LAST_YEAR;
    if (last_year < PERCL_LEAST_LAST_YEAR || last_year > PERCL_MOST_LAST_YEAR) {
        return malformed("last_year", error);
    }
    column->date_order = (percl_date_order)order;
    column->zone = (percl_zone)zone;
    column->last_year = (int)last_year;
    /* A file without "zone" is too old to say, but such text gave its time an indicator. */
    column->stray_text = zone ? get_flag(object, "stray_text")
                              : get_flag(json_object_get(object, "time"), "indicator");
    return PERCL_OK;
}

static percl_status get_column(const json_t *object, percl_schema *schema, percl_error *error) {
    percl_column *column = &schema->columns[schema->names.count];
    size_t role = 0;
    PERCL_TRY(add_name(json_object_get(object, "name"), "name", &schema->names, error));
    PERCL_TRY(get_word(object, "role", percl_role_names, PERCL_ROLES, &role, error));
    column->role = (percl_role)role;
    const json_t *origin = json_object_get(object, "origin");
    float rounded = 0;
    if (origin &&
        (!to_float(origin, &rounded) || (role != PERCL_ROLE_NUMBER && role != PERCL_ROLE_TARGET))) {
        return malformed("origin", error);
    }
    column->origin = json_number_value(origin);
    column->wide = column->origin != 0;
    column->binary = get_flag(object, "binary");
    PERCL_TRY(get_text(object, "unit", column->unit, sizeof column->unit - 1, error));
    column->magnitudes = get_flag(object, "magnitudes");
    if (column->role == PERCL_ROLE_CATEGORY) {
        PERCL_TRY(get_names(object, "categories", &column->categories, error));
        return get_names(object, "spellings", &column->spellings, error);
    }
    return column->role == PERCL_ROLE_DATE ? get_date_column(object, column, error) : PERCL_OK;
}

static percl_status get_schema(const json_t *root, percl_schema *schema, percl_error *error) {
    size_t task = 0;
    PERCL_TRY(get_word(root, "task", task_names, 4, &task, error));
    schema->task = (percl_task)task;
    schema->named = get_flag(root, "named");
    schema->from_arrays = get_flag(root, "from_arrays");
    schema->numbered_classes = get_flag(root, "numbered_classes");
    schema->zero_based = get_flag(root, "zero_based");
    PERCL_TRY(get_names(root, "classes", &schema->classes, error));
    PERCL_TRY(get_names(root, "missing", &schema->missing, error));
    PERCL_TRY(get_names(root, "not_missing", &schema->not_missing, error));
    PERCL_TRY(get_writing(root, &schema->writing, error));
    const json_t *columns = json_object_get(root, "columns");
    const size_t count = json_array_size(columns);
    if (count > PERCL_MOST_COLUMNS + PERCL_MOST_CATEGORIES) {
        return malformed("columns", error);
    }
    schema->columns = percl_allocate(count, sizeof *schema->columns);
    if (!schema->columns) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        PERCL_TRY(get_column(json_array_get(columns, i), schema, error));
    }
    percl_schema_count(schema);
    const bool classifies = schema->task == PERCL_TASK_CLASSIFICATION;
    const json_int_t unlisted = json_integer_value(json_object_get(root, "unlisted"));
    if (unlisted < 0 || unlisted > PERCL_MOST_SPARSE_COLUMNS ||
        (unlisted && (schema->named || get_flag(root, "numbers_first")))) {
        return malformed("unlisted", error);
    }
    schema->unlisted = (size_t)unlisted;
    if ((schema->features + schema->date_parts == 0) != (unlisted > 0) ||
        (schema->targets == 0) != (schema->task == PERCL_TASK_NONE) ||
        (classifies && schema->targets != 1)) {
        return malformed("columns", error);
    }
    return classifies == (schema->classes.count > 0) ? PERCL_OK : malformed("classes", error);
}

/* Reads a list of `count` rising numbers, which are at least two. */
static percl_status get_rising(const json_t *object, const char *key, size_t count, float *values,
                               percl_error *error) {
    const json_t *list = json_object_get(object, key);
    bool ok = count >= 2 && json_array_size(list) == count;
    for (size_t i = 0; ok && i < count; i++) {
        ok = to_float(json_array_get(list, i), &values[i]) && (i == 0 || values[i] > values[i - 1]);
    }
    return ok ? PERCL_OK : malformed(key, error);
}

static percl_status get_edges(const json_t *object, percl_feature *feature, percl_error *error) {
    const size_t count = json_array_size(json_object_get(object, "edges"));
    feature->edges = percl_allocate(count, sizeof *feature->edges);
    if (!feature->edges) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    feature->bins = count - 1;
    return get_rising(object, "edges", count, feature->edges, error);
}

static percl_status get_ranks(const json_t *object, percl_feature *feature, percl_error *error) {
    const size_t count = feature->knots = json_array_size(json_object_get(object, "knots"));
    feature->ranks = percl_allocate(count, 2 * sizeof *feature->ranks);
    if (!feature->ranks) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    PERCL_TRY(get_rising(object, "knots", count, feature->ranks, error));
    return get_rising(object, "ranks", count, feature->ranks + count, error);
}

static percl_status get_feature(const json_t *object, const percl_column *column,
                                percl_feature *feature, percl_error *error) {
    feature->indicator = get_flag(object, "indicator");
    if (column->role == PERCL_ROLE_CATEGORY) {
        feature->pooled = get_flag(object, "pooled");
        feature->looked_up = get_flag(object, "looked_up");
        return PERCL_OK;
    }
    PERCL_TRY(get_number(object, "fill", -FLT_MAX, &feature->fill, error));
    PERCL_TRY(get_number(object, "center", -FLT_MAX, &feature->center, error));
    PERCL_TRY(get_number(object, "scale", 0, &feature->scale, error));
    PERCL_TRY(get_number(object, "limit", 0, &feature->limit, error));
    PERCL_TRY(json_object_get(object, "knots") ? get_ranks(object, feature, error) : PERCL_OK);
    return json_object_get(object, "edges") ? get_edges(object, feature, error) : PERCL_OK;
}

static percl_status get_dates(const json_t *object, const percl_column *column,
                              percl_encoder *encoder, percl_error *error) {
    const json_t *earliest = json_object_get(object, "earliest"),
                 *latest = json_object_get(object, "latest");
    float ends[2];
    if (!to_float(earliest, &ends[0]) || !to_float(latest, &ends[1]) || ends[0] > ends[1]) {
        return malformed("earliest", error);
    }
    percl_feature *feature = &encoder->features[encoder->schema.features + column->slot];
    for (int left = __builtin_popcount(column->parts); left > 0; left--, feature++) {
        feature->earliest = json_number_value(earliest);
        feature->latest = json_number_value(latest);
        PERCL_TRY(get_feature(json_object_get(object, part_names[feature->part]), column, feature,
                              error));
    }
    return PERCL_OK;
}

static percl_status get_fitted(const json_t *object, const percl_column *column,
                               percl_encoder *encoder, percl_error *error) {
    if (column->role == PERCL_ROLE_TARGET) {
        percl_target *target = &encoder->targets[column->slot];
        PERCL_TRY(get_number(object, "center", -FLT_MAX, &target->center, error));
        return get_number(object, "spread", FLT_TRUE_MIN, &target->spread, error);
    }
    if (column->role == PERCL_ROLE_DATE) {
        return get_dates(object, column, encoder, error);
    }
    return percl_is_feature(column)
               ? get_feature(object, column, &encoder->features[column->slot], error)
               : PERCL_OK;
}

static percl_status get_encoder(const json_t *root, percl_encoder *encoder, percl_error *error) {
    PERCL_TRY(get_schema(root, &encoder->schema, error));
    if (!percl_encoder_prepare(encoder)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    size_t scale = 0;
    PERCL_TRY(get_word(root, "scale", scale_names, 4, &scale, error));
    const json_int_t bins = json_integer_value(json_object_get(root, "bins"));
    if (bins < 0 || bins > PERCL_MOST_CATEGORIES) {
        return malformed("bins", error);
    }
    encoder->encoding =
        (percl_encoding){(percl_scale)scale, get_flag(root, "scale_targets"), (size_t)bins,
                         get_flag(root, "numbers_first"), .dates = encoder->schema.date_parts > 0};
    const json_t *columns = json_object_get(root, "columns");
    for (size_t i = 0; i < encoder->schema.names.count; i++) {
        PERCL_TRY(
            get_fitted(json_array_get(columns, i), &encoder->schema.columns[i], encoder, error));
    }
    percl_encoder_place(encoder);
    encoder->encoding.lookups = encoder->lookups > 0;
    return encoder->lookups && !encoder->encoding.numbers_first ? malformed("numbers_first", error)
                                                                : PERCL_OK;
}

percl_status percl_encoder_from_json(const char *json, percl_encoder **encoder,
                                     percl_error *error) {
    *encoder = NULL;
    json_t *root = NULL;
    percl_error cause;
    const percl_status parsed = percl_parse_json(json, strlen(json), &root, &cause);
    if (parsed == PERCL_ERROR_MEMORY) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    if (parsed != PERCL_OK) {
        return PERCL_FAIL(error, parsed, "the preprocessing is not JSON (%s); save the model again",
                          cause.message);
    }
    percl_encoder *made = percl_allocate(1, sizeof *made);
    const percl_status status =
        made ? get_encoder(root, made, error) : (percl_status)PERCL_OUT_OF_MEMORY(error);
    json_decref(root);
    if (status != PERCL_OK) {
        percl_encoder_free(made);
        return status;
    }
    *encoder = made;
    return PERCL_OK;
}
