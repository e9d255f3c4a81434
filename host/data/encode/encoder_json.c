/* An encoder as JSON. docs/data.md lists the keys, and a key at its default value is left out.
 *
 * The same functions write and read, so each key is named once. A checkpoint recognises its
 * preprocessing by this text, so the order of the keys must not change. */
#include "base/json.h"
#include "data/encode/encoder.h"

#include <math.h>
#include <string.h>

static const char *const task_names[] = {"none", "classification", "regression", "multilabel"};
static const char *const scale_names[] = {"none", "standard", "robust",
                                          "rank", "unit",     "symmetric"};
static const char *const part_names[PERCL_DATE_PARTS] = {"time", "hour", "weekday", "day_of_year"};

/* It remembers the first failure, so the calls below need no checks. */
typedef struct {
    bool writing;
    percl_status status;
    percl_error *error;
    percl_arena *memory; /* of the encoder that is read */
} codec;

static bool allocated(codec *io, bool ok) {
    if (!ok && io->status == PERCL_OK) {
        io->status = PERCL_OUT_OF_MEMORY(io->error);
    }
    return ok;
}

/* Refuses the value that was read for a key, unless it is `valid`. */
static void require(codec *io, bool valid, const char *key) {
    if (!valid && !io->writing && io->status == PERCL_OK) {
        io->status = PERCL_FAIL(
            io->error, PERCL_ERROR_DATA,
            "the preprocessing has a missing or invalid \"%s\"; save the model again", key);
    }
}

/* Gives the value back, which the object then owns, or NULL. */
static json_t *put(codec *io, json_t *object, const char *key, json_t *value) {
    return allocated(io, json_object_set_new(object, key, value) == 0) ? value : NULL;
}

/* Each of the next functions writes or reads one key, of one type. */

static void flag(codec *io, json_t *object, const char *key, bool *value) {
    if (!io->writing) {
        *value = json_is_true(json_object_get(object, key));
    } else if (*value) {
        put(io, object, key, json_true());
    }
}

static bool is_finite_float(const json_t *item) {
    return json_is_number(item) && isfinite((float)json_number_value(item));
}

/* Returns the value. A key whose `usual` value is NaN must be there. */
static double real(codec *io, json_t *object, const char *key, double value, double usual) {
    if (io->writing) {
        if (value != usual) {
            put(io, object, key, json_real(value));
        }
        return value;
    }
    const json_t *item = json_object_get(object, key);
    require(io, item ? is_finite_float(item) : !isnan(usual), key);
    return item ? json_number_value(item) : usual;
}

/* Returns the value, which lies from 0 to `most`. A key whose `usual` value is -1 is always
 * written, and is 0 if it is absent. */
static size_t integer(codec *io, json_t *object, const char *key, size_t value, json_int_t usual,
                      json_int_t most) {
    if (io->writing) {
        if ((json_int_t)value != usual) {
            put(io, object, key, json_integer((json_int_t)value));
        }
        return value;
    }
    const json_t *item = json_object_get(object, key);
    const json_int_t found = item || usual < 0 ? json_integer_value(item) : usual;
    require(io, found >= 0 && found <= most, key);
    return io->status == PERCL_OK ? (size_t)found : 0;
}

/* Returns the word's place among `count` words. If it is `optional`, the first is the default. */
static size_t word(codec *io, json_t *object, const char *key, size_t place,
                   const char *const *words, size_t count, bool optional) {
    if (io->writing) {
        if (place > 0 || !optional) {
            put(io, object, key, json_string(words[place]));
        }
        return place;
    }
    const json_t *item = json_object_get(object, key);
    for (place = 0; json_is_string(item) && place < count; place++) {
        if (strcmp(json_string_value(item), words[place]) == 0) {
            return place;
        }
    }
    require(io, optional && !item, key);
    return 0;
}

/* A text of up to `room` bytes, which is read into zeroed memory. */
static void text(codec *io, json_t *object, const char *key, char *value, size_t room) {
    const json_t *item = json_object_get(object, key);
    if (io->writing && *value) {
        put(io, object, key, json_stringn(value, strnlen(value, room)));
    } else if (json_is_string(item) && json_string_length(item) <= room) {
        memcpy(value, json_string_value(item), json_string_length(item));
    } else {
        require(io, !item, key);
    }
}

static void read_name(codec *io, const json_t *item, const char *key, percl_names *names) {
    const char *name = json_string_value(item);
    require(io, name && percl_names_find(names, name) == PERCL_NOWHERE, key);
    allocated(io, io->status != PERCL_OK || percl_names_add(names, name) != PERCL_NOWHERE);
}

static void names(codec *io, json_t *object, const char *key, percl_names *values) {
    if (io->writing) {
        json_t *list = values->count ? put(io, object, key, json_array()) : NULL;
        for (size_t i = 0; list && i < values->count; i++) {
            allocated(io, json_array_append_new(list, json_string(values->items[i])) == 0);
        }
        return;
    }
    const json_t *list = json_object_get(object, key);
    require(io, !list || (json_is_array(list) && json_array_size(list) <= PERCL_MOST_CATEGORIES),
            key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        read_name(io, json_array_get(list, i), key, values);
    }
}

/* Writes or reads the object under a key. */
static json_t *child(codec *io, json_t *object, const char *key) {
    json_t *found =
        io->writing ? put(io, object, key, json_object()) : json_object_get(object, key);
    require(io, json_is_object(found), key);
    return found;
}

/* The same for a list, which must have `count` items. */
static json_t *list_of(codec *io, json_t *object, const char *key, size_t count) {
    json_t *list = io->writing ? put(io, object, key, json_array()) : json_object_get(object, key);
    require(io, json_is_array(list) && json_array_size(list) == count, key);
    return list;
}

/* Writes or reads a list's next item, which is a whole number from `least` to `most`. */
static json_int_t whole_item(codec *io, json_t *list, const char *key, size_t index,
                             json_int_t value, json_int_t least, json_int_t most) {
    if (io->writing) {
        allocated(io, json_array_append_new(list, json_integer(value)) == 0);
        return value;
    }
    const json_t *item = json_array_get(list, index);
    value = json_integer_value(item);
    require(io, json_is_integer(item) && value >= least && value <= most, key);
    return io->status == PERCL_OK ? value : 0;
}

static void floats(codec *io, json_t *object, const char *key, float *values, size_t count) {
    json_t *list = list_of(io, object, key, count);
    for (size_t i = 0; io->status == PERCL_OK && i < count; i++) {
        if (io->writing) {
            allocated(io, json_array_append_new(list, json_real(values[i])) == 0);
        } else {
            values[i] = (float)json_number_value(json_array_get(list, i));
            require(io, is_finite_float(json_array_get(list, i)), key);
        }
    }
}

/* A list of `count` rising numbers, which are at least two. */
static void rising(codec *io, json_t *object, const char *key, float *values, size_t count) {
    floats(io, object, key, values, count);
    require(io, count >= 2, key);
    for (size_t i = 1; io->status == PERCL_OK && i < count; i++) {
        require(io, values[i] > values[i - 1], key);
    }
}

/* The rest describes the objects. Each function assigns to the struct that it is given, so for
 * writing it gets a copy. */

static void code_linear(codec *io, json_t *object, percl_linear_input *linear) {
    linear->center = (float)real(io, object, "center", linear->center, 0);
    linear->scale = (float)real(io, object, "scale", linear->scale, 0);
    linear->least = (float)real(io, object, "least", linear->least, 0);
    linear->most = (float)real(io, object, "most", linear->most, 0);
    require(io, linear->scale >= 0 && linear->least <= linear->most, "linear");
}

static void code_feature(codec *io, json_t *object, percl_feature *feature, bool linear) {
    if (feature->is_category) {
        flag(io, object, "pooled", &feature->pooled);
        flag(io, object, "looked_up", &feature->looked_up);
        flag(io, object, "indicator", &feature->indicator);
        return;
    }
    feature->fill = (float)real(io, object, "fill", feature->fill, 0);
    feature->center = (float)real(io, object, "center", feature->center, 0);
    feature->scale = (float)real(io, object, "scale", feature->scale, 1);
    require(io, feature->scale >= 0, "scale");
    feature->limit = (float)real(io, object, "limit", feature->limit, FLT_MAX);
    require(io, feature->limit >= 0, "limit");
    flag(io, object, "indicator", &feature->indicator);
    const json_t *edges = json_object_get(object, "edges"),
                 *knots = json_object_get(object, "knots");
    if (edges) {
        feature->bins = json_array_size(edges) - 1;
        feature->edges = percl_arena_allocate(io->memory, feature->bins + 1, sizeof(float));
        allocated(io, feature->edges);
    }
    if (knots) {
        feature->knots = json_array_size(knots);
        feature->ranks = percl_arena_allocate(io->memory, feature->knots, 2 * sizeof(float));
        allocated(io, feature->ranks);
    }
    if (feature->edges) {
        rising(io, object, "edges", feature->edges, feature->bins + 1);
    }
    if (feature->ranks) {
        rising(io, object, "knots", feature->ranks, feature->knots);
        rising(io, object, "ranks", feature->ranks + feature->knots, feature->knots);
    }
    if (linear) {
        code_linear(io, child(io, object, "linear"), &feature->linear);
    }
}

static void code_date_column(codec *io, json_t *object, percl_column *column) {
    for (size_t part = 0; part < PERCL_DATE_PARTS; part++) {
        column->parts |= (unsigned)json_is_object(json_object_get(object, part_names[part]))
                         << part;
    }
    require(io, column->parts >> PERCL_DATE_TIME & 1, "time");
    column->date_order = (percl_date_order)word(io, object, "order", column->date_order,
                                                percl_date_order_names, PERCL_DATE_ORDERS, true);
    column->zone =
        (percl_zone)word(io, object, "zone", column->zone, percl_zone_names, PERCL_ZONES, true);
    column->last_year = (int)integer(io, object, "last_year", (size_t)column->last_year,
                                     PERCL_USUAL_LAST_YEAR, PERCL_MOST_LAST_YEAR);
    require(io, column->last_year >= PERCL_LEAST_LAST_YEAR, "last_year");
    if (column->zone) {
        flag(io, object, "stray_text", &column->stray_text);
    } else if (!io->writing) {
        /* A file without "zone" is too old to say, but such text gave its time an indicator. */
        flag(io, json_object_get(object, "time"), "indicator", &column->stray_text);
    }
}

/* What the schema knows of a column, after its name. */
static void code_column(codec *io, json_t *object, percl_column *column) {
    column->role =
        (percl_role)word(io, object, "role", column->role, percl_role_names, PERCL_ROLES, false);
    text(io, object, "unit", column->unit, sizeof column->unit - 1);
    column->origin = real(io, object, "origin", column->origin, 0);
    column->wide = column->origin != 0;
    require(io,
            !column->wide || column->role == PERCL_ROLE_NUMBER || column->role == PERCL_ROLE_TARGET,
            "origin");
    flag(io, object, "binary", &column->binary);
    flag(io, object, "magnitudes", &column->magnitudes);
    if (column->role == PERCL_ROLE_CATEGORY) {
        names(io, object, "categories", &column->categories);
        names(io, object, "spellings", &column->spellings);
    } else if (column->role == PERCL_ROLE_DATE) {
        code_date_column(io, object, column);
    } else if (column->role == PERCL_ROLE_TEXT) {
        column->scores =
            io->writing ? column->scores : json_array_size(json_object_get(object, "scores"));
        require(io, column->scores > 0 && column->scores <= PERCL_MOST_SCORES, "scores");
    }
}

/* A list of values that are whole steps of 1 / PERCL_STEPS_IN_A_UNIT. Reading allocates them. */
static void in_steps(codec *io, json_t *object, const char *key, float **values, size_t count) {
    json_t *list = list_of(io, object, key, count);
    if (!io->writing && io->status == PERCL_OK) {
        *values = percl_arena_allocate(io->memory, count, sizeof **values);
        allocated(io, *values);
    }
    for (size_t i = 0; io->status == PERCL_OK && i < count; i++) {
        json_int_t steps = (json_int_t)((*values)[i] * PERCL_STEPS_IN_A_UNIT);
        steps = whole_item(io, list, key, i, steps, -(1 << 24), 1 << 24);
        if (!io->writing) {
            (*values)[i] = (float)steps / PERCL_STEPS_IN_A_UNIT;
        }
    }
}

static void code_vocabulary(codec *io, json_t *object, percl_vocabulary *known, size_t scores) {
    const percl_names *spellings = &known->spellings;
    known->words = integer(io, object, "words", known->words, -1, PERCL_MOST_WORDS);
    names(io, object, "spellings", &known->spellings);
    require(io, spellings->count > 0 && !*spellings->items[0], "spellings");
    json_t *words = list_of(io, object, "word_of", spellings->count);
    if (!io->writing) {
        known->word_of = percl_arena_allocate(io->memory, spellings->count, sizeof *known->word_of);
        allocated(io, known->word_of);
    }
    for (size_t i = 0; io->status == PERCL_OK && i < spellings->count; i++) {
        require(io, i == 0 || strcmp(spellings->items[i - 1], spellings->items[i]) < 0,
                "spellings");
        const json_int_t word = whole_item(io, words, "word_of", i, known->word_of[i], 0,
                                           i > 0 ? (json_int_t)known->words - 1 : 0);
        if (!io->writing) {
            known->word_of[i] = (uint32_t)word;
        }
    }
    in_steps(io, object, "values", &known->values, known->words * (1 + scores));
    for (size_t word = 0; io->status == PERCL_OK && word < known->words; word++) {
        require(io, known->values[word * (1 + scores)] > 0, "values");
    }
}

static void code_text(codec *io, json_t *object, const percl_column *column,
                      const percl_encoder *encoder) {
    json_t *scores = list_of(io, object, "scores", column->scores);
    percl_feature *stored = &encoder->features[encoder->schema.features + column->slot];
    for (size_t i = 0; io->status == PERCL_OK && i < column->scores; i++, stored++) {
        percl_feature copy = *stored;
        allocated(io, !io->writing || json_array_append_new(scores, json_object()) == 0);
        code_feature(io, json_array_get(scores, i), io->writing ? &copy : stored,
                     encoder->encoding.linear);
    }
    percl_vocabulary *known = &encoder->vocabularies[column->slot], copy = *known;
    code_vocabulary(io, object, io->writing ? &copy : known, column->scores);
}

/* A missing value is null. */
static void code_background(codec *io, json_t *root, percl_encoder *encoder) {
    const size_t count = percl_feature_count(encoder) * PERCL_BACKGROUND_ROWS;
    json_t *list = list_of(io, root, "background", count);
    if (!io->writing && io->status == PERCL_OK) {
        encoder->background = percl_arena_allocate(io->memory, count, sizeof(double));
        allocated(io, encoder->background);
    }
    for (size_t i = 0; io->status == PERCL_OK && i < count; i++) {
        double *value = &encoder->background[i];
        if (io->writing) {
            allocated(io, json_array_append_new(list, isnan(*value) ? json_null()
                                                                    : json_real(*value)) == 0);
            continue;
        }
        const json_t *item = json_array_get(list, i);
        *value = json_is_null(item) ? NAN : json_number_value(item);
        require(io, json_is_null(item) || is_finite_float(item), "background");
        const percl_feature *feature = &encoder->features[i / PERCL_BACKGROUND_ROWS];
        require(io, !feature->is_category || !(*value < 0 || *value > PERCL_MOST_CATEGORIES),
                "background");
        /* Nine digits give a float back, but not the double that it was. */
        *value = feature->is_date || feature->origin != 0 ? *value : (float)*value;
    }
}

/* What was fitted to a column. These keys are in the same object. */
static void code_fitted(codec *io, json_t *object, const percl_column *column,
                        const percl_encoder *encoder) {
    if (column->role == PERCL_ROLE_TARGET) {
        percl_target copy = encoder->targets[column->slot];
        percl_target *target = io->writing ? &copy : &encoder->targets[column->slot];
        target->center = (float)real(io, object, "center", target->center, 0);
        target->spread = (float)real(io, object, "spread", target->spread, 1);
        require(io, target->spread > 0, "spread");
    } else if (percl_is_feature(column)) {
        percl_feature *stored = &encoder->features[column->slot], copy = *stored;
        code_feature(io, object, io->writing ? &copy : stored, encoder->encoding.linear);
    } else if (column->role == PERCL_ROLE_TEXT) {
        code_text(io, object, column, encoder);
    } else if (column->role == PERCL_ROLE_DATE) {
        percl_feature *stored = &encoder->features[encoder->schema.features + column->slot];
        const double earliest = real(io, object, "earliest", stored->earliest, NAN);
        const double latest = real(io, object, "latest", stored->latest, NAN);
        require(io, (float)earliest <= (float)latest, "earliest");
        for (int left = __builtin_popcount(column->parts); left > 0; left--, stored++) {
            percl_feature copy = *stored, *feature = io->writing ? &copy : stored;
            const char *key = part_names[feature->part];
            feature->earliest = earliest;
            feature->latest = latest;
            code_feature(io, child(io, object, key), feature, encoder->encoding.linear);
        }
    }
}

static void code_entries(codec *io, json_t *object, percl_value_table *table) {
    if (!io->writing) {
        table->count = json_array_size(json_object_get(object, "keys"));
    }
    const size_t count = table->count;
    json_t *keys = list_of(io, object, "keys", count);
    if (!io->writing && io->status == PERCL_OK) {
        table->keys = percl_arena_allocate(io->memory, count, sizeof *table->keys);
        allocated(io, table->keys);
    }
    for (size_t i = 0; io->status == PERCL_OK && i < count; i++) {
        const json_int_t least = i ? (json_int_t)table->keys[i - 1] + 1 : 0;
        const json_int_t key = whole_item(io, keys, "keys", i, table->keys[i], least, UINT32_MAX);
        if (!io->writing) {
            table->keys[i] = (uint32_t)key;
        }
    }
    in_steps(io, object, "values", &table->values, count * table->width);
}

static void code_statistic(codec *io, json_t *object, percl_statistic *statistic,
                           const percl_encoder *encoder) {
    percl_value_table *table = &statistic->table;
    const size_t means = encoder->statistics.means;
    const json_int_t last = (json_int_t)encoder->schema.features - 1;
    table->first = integer(io, object, "first", table->first, -1, last);
    table->second = integer(io, object, "second", table->second, (json_int_t)table->first, last);
    require(io, io->status == PERCL_OK && encoder->features[table->first].is_category, "first");
    require(io, io->status == PERCL_OK && encoder->features[table->second].is_category, "second");
    statistic->least_rows = integer(io, object, "least_rows", statistic->least_rows, -1, INT32_MAX);
    require(io, statistic->least_rows >= PERCL_LEAST_SHARING_ROWS, "least_rows");
    statistic->share = (float)real(io, object, "share", statistic->share, 0);
    floats(io, object, "priors", statistic->priors, means);
    floats(io, object, "scales", statistic->scales, means);
    for (size_t k = 0; k < means; k++) {
        require(io, statistic->priors[k] > 0, "priors");
    }
    table->width = means + 1;
    code_entries(io, object, table);
}

static void code_statistics(codec *io, json_t *object, percl_encoder *encoder) {
    percl_statistics *all = &encoder->statistics;
    if (!io->writing) {
        all->means = percl_min(json_array_size(json_object_get(object, "means")), PERCL_MOST_MEANS);
        all->count = json_array_size(json_object_get(object, "tables"));
        all->items = percl_arena_allocate(io->memory, all->count, sizeof *all->items);
        allocated(io, all->items);
        require(io, all->means > 0 && all->count > 0 && encoder->encoding.numbers_first,
                "statistics");
    }
    json_t *means = list_of(io, object, "means", all->means);
    for (size_t k = 0; k < all->means; k++) {
        all->targets[k] =
            (size_t)whole_item(io, means, "means", k, (json_int_t)all->targets[k], 0, INT32_MAX);
    }
    json_t *tables = list_of(io, object, "tables", all->count);
    for (size_t i = 0; io->status == PERCL_OK && i < all->count; i++) {
        percl_statistic copy = all->items[i];
        allocated(io, !io->writing || json_array_append_new(tables, json_object()) == 0);
        code_statistic(io, json_array_get(tables, i), io->writing ? &copy : &all->items[i],
                       encoder);
    }
}

/* All keys but the columns and the statistics. */
static void code_root(codec *io, json_t *root, percl_schema *schema, percl_encoding *encoding) {
    percl_writing *format = &schema->writing;
    schema->task = (percl_task)word(io, root, "task", schema->task, task_names, 4, false);
    names(io, root, "classes", &schema->classes);
    names(io, root, "missing", &schema->missing);
    names(io, root, "not_missing", &schema->not_missing);
    text(io, root, "separator", &format->separator, 1);
    text(io, root, "decimal", &format->decimal_mark, 1);
    require(io, strchr(".,", format->decimal_mark), "decimal");
    format->skipped_lines = integer(io, root, "skip_rows", format->skipped_lines, 0, INT64_MAX);
    if (io->writing && format->skipped_lines) {
        put(io, root, "skipped_shape", json_string(format->skipped_shape));
    } else if (!io->writing) {
        text(io, root, "skipped_shape", format->skipped_shape, sizeof format->skipped_shape - 1);
    }
    flag(io, root, "named", &schema->named);
    flag(io, root, "from_arrays", &schema->from_arrays);
    schema->unlisted =
        integer(io, root, "unlisted", schema->unlisted, 0, PERCL_MOST_SPARSE_COLUMNS);
    flag(io, root, "zero_based", &schema->zero_based);
    flag(io, root, "numbered_classes", &schema->numbered_classes);
    encoding->scale = (percl_scale)word(io, root, "scale", encoding->scale, scale_names, 6, false);
    flag(io, root, "scale_targets", &encoding->scale_targets);
    flag(io, root, "numbers_first", &encoding->numbers_first);
    encoding->bins = integer(io, root, "bins", encoding->bins, -1, PERCL_MOST_CATEGORIES);
    flag(io, root, "linear", &encoding->linear);
    require(io, !encoding->linear || encoding->numbers_first, "numbers_first");
}

percl_status percl_encoder_to_json(const percl_encoder *encoder, char **json, percl_error *error) {
    codec io = {true, .error = error};
    percl_encoder copy = *encoder;
    json_auto_t *root = json_object();
    code_root(&io, root, &copy.schema, &copy.encoding);
    json_t *columns = put(&io, root, "columns", json_array());
    bool doubles = percl_has_role(&copy.schema, PERCL_ROLE_DATE);
    for (size_t i = 0; i < copy.schema.names.count; i++) {
        percl_column column = copy.schema.columns[i];
        json_t *object = json_object();
        if (!allocated(&io, json_array_append_new(columns, object) == 0)) {
            break;
        }
        put(&io, object, "name", json_string(copy.schema.names.items[i]));
        code_column(&io, object, &column);
        code_fitted(&io, object, &column, encoder);
        doubles |= column.origin != 0;
    }
    if (copy.statistics.count) {
        code_statistics(&io, child(&io, root, "statistics"), &copy);
    }
    if (copy.background) {
        code_background(&io, root, &copy);
    }
    const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(doubles ? 17U : 9U);
    *json = io.status == PERCL_OK ? percl_json_text(root, flags) : NULL;
    allocated(&io, *json);
    return io.status;
}

static void read_encoder(codec *io, json_t *root, percl_encoder *encoder) {
    percl_schema *schema = &encoder->schema;
    code_root(io, root, schema, &encoder->encoding);
    const json_t *columns = json_object_get(root, "columns");
    const size_t count = json_array_size(columns);
    require(io, count <= PERCL_MOST_COLUMNS + PERCL_MOST_CATEGORIES, "columns");
    schema->columns =
        io->status == PERCL_OK ? percl_allocate(count, sizeof *schema->columns) : NULL;
    if (!allocated(io, schema->columns)) {
        return;
    }
    for (size_t i = 0; io->status == PERCL_OK && i < count; i++) {
        read_name(io, json_object_get(json_array_get(columns, i), "name"), "name", &schema->names);
        code_column(io, json_array_get(columns, i), &schema->columns[i]);
    }
    percl_schema_count(schema);
    const bool classifies = schema->task == PERCL_TASK_CLASSIFICATION;
    require(io, !schema->unlisted || !(schema->named || encoder->encoding.numbers_first),
            "unlisted");
    require(io,
            (percl_feature_count(encoder) == 0) == (schema->unlisted > 0) &&
                (schema->targets == 0) == (schema->task == PERCL_TASK_NONE) &&
                (!classifies || schema->targets == 1),
            "columns");
    require(io, classifies == (schema->classes.count > 0), "classes");
    if (io->status != PERCL_OK || !allocated(io, percl_encoder_prepare(encoder))) {
        return;
    }
    for (size_t i = 0; io->status == PERCL_OK && i < count; i++) {
        code_fitted(io, json_array_get(columns, i), &schema->columns[i], encoder);
    }
    encoder->encoding.statistics = json_object_get(root, "statistics") != NULL;
    if (io->status == PERCL_OK && encoder->encoding.statistics) {
        code_statistics(io, child(io, root, "statistics"), encoder);
    }
    if (io->status != PERCL_OK) {
        return;
    }
    percl_encoder_place(encoder);
    if (json_object_get(root, "background")) {
        code_background(io, root, encoder);
    }
    encoder->encoding.dates = percl_has_role(schema, PERCL_ROLE_DATE);
    encoder->encoding.lookups = encoder->lookups > 0;
    require(io, !encoder->lookups || encoder->encoding.numbers_first, "numbers_first");
}

percl_status percl_encoder_from_json(const char *json, percl_encoder **encoder,
                                     percl_error *error) {
    *encoder = NULL;
    json_auto_t *root = NULL;
    percl_error cause;
    const percl_status parsed = percl_parse_json(json, strlen(json), &root, &cause);
    if (parsed == PERCL_ERROR_DATA) {
        return PERCL_FAIL(error, parsed, "the preprocessing is not JSON (%s); save the model again",
                          cause.message);
    }
    codec io = {false, .error = error};
    percl_encoder *made = percl_allocate(1, sizeof *made);
    if (allocated(&io, made && parsed == PERCL_OK)) {
        io.memory = &made->memory;
        read_encoder(&io, root, made);
    }
    if (io.status != PERCL_OK) {
        percl_encoder_free(made);
        return io.status;
    }
    *encoder = made;
    return PERCL_OK;
}
