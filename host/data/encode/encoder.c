/* Making, copying and freeing an encoder, and placing its features among a network's inputs. */
#include "data/encode/encoder.h"

bool percl_encoder_prepare(percl_encoder *encoder) {
    const percl_schema *schema = &encoder->schema;
    percl_arena *memory = &encoder->memory;
    encoder->features =
        percl_arena_allocate(memory, percl_feature_count(encoder), sizeof *encoder->features);
    encoder->targets = percl_arena_allocate(memory, schema->targets, sizeof *encoder->targets);
    encoder->target_columns =
        percl_arena_allocate(memory, schema->targets, sizeof *encoder->target_columns);
    encoder->vocabularies =
        percl_arena_allocate(memory, schema->parts, sizeof *encoder->vocabularies);
    if (!encoder->features || !encoder->vocabularies || !encoder->targets ||
        !encoder->target_columns) {
        return false;
    }
    for (size_t i = 0; i < schema->names.count; i++) {
        const percl_column *column = &schema->columns[i];
        percl_feature feature = {.column = i, .scale = 1, .limit = FLT_MAX};
        feature.is_category = column->role == PERCL_ROLE_CATEGORY;
        feature.is_date = column->role == PERCL_ROLE_DATE;
        for (size_t k = 0; !feature.is_date && k < percl_count_features(column); k++) {
            encoder->features[percl_first_feature(schema, column) + k] = feature;
        }
        if (column->role == PERCL_ROLE_TARGET) {
            encoder->target_columns[column->slot] = i;
            encoder->targets[column->slot].spread = 1;
        }
        for (size_t at = schema->features + column->slot;
             feature.is_date && feature.part < PERCL_DATE_PARTS; feature.part++) {
            if (column->parts >> feature.part & 1) {
                encoder->features[at++] = feature;
            }
        }
    }
    return true;
}

/* The STATISTICS section starts at the inputs that are placed so far. */
static void place_statistics(percl_encoder *encoder) {
    const percl_statistics *statistics = &encoder->statistics;
    for (size_t i = 0; i < statistics->count; i++) {
        statistics->items[i].table.place = encoder->inputs;
        encoder->inputs += statistics->means + 1;
    }
    encoder->sections[PERCL_SECTION_STATISTICS] = statistics->count * (statistics->means + 1);
}

/* So does the LINEAR section. */
static void place_linear(percl_encoder *encoder) {
    for (size_t i = 0; i < percl_feature_count(encoder); i++) {
        percl_feature *feature = &encoder->features[i];
        const bool has_input = encoder->encoding.linear && !feature->is_category;
        feature->linear.place = has_input ? encoder->inputs++ : 0;
    }
    encoder->sections[PERCL_SECTION_LINEAR] = encoder->encoding.linear ? encoder->numbers : 0;
}

void percl_encoder_place(percl_encoder *encoder) {
    const percl_schema *schema = &encoder->schema;
    for (size_t t = 0; t < schema->targets; t++) {
        encoder->targets[t].origin = schema->columns[encoder->target_columns[t]].origin;
    }
    encoder->numbers = schema->parts;
    for (size_t i = 0; i < schema->names.count; i++) {
        encoder->numbers += schema->columns[i].role == PERCL_ROLE_NUMBER;
    }
    encoder->lookups = 0;
    for (size_t i = 0; i < schema->features; i++) {
        encoder->lookups += encoder->features[i].looked_up;
    }
    encoder->entries = encoder->lookups > 0;
    encoder->inputs =
        encoder->encoding.numbers_first ? encoder->numbers + encoder->lookups : schema->unlisted;
    place_statistics(encoder);
    for (size_t i = 0, leading = 0, index = encoder->numbers; i < percl_feature_count(encoder);
         i++) {
        percl_feature *feature = &encoder->features[i];
        const percl_column *column = &schema->columns[feature->column];
        feature->smooth = percl_is_robust(encoder->encoding.scale);
        feature->origin = column->origin;
        feature->categories = column->categories.count + feature->pooled;
        if (!feature->is_category) {
            feature->number = encoder->encoding.numbers_first ? leading++ : encoder->inputs++;
        }
        feature->first = encoder->inputs;
        feature->width = feature->bins + feature->categories + feature->indicator;
        if (feature->looked_up) {
            feature->number = index++;
            feature->entry = encoder->entries;
            encoder->entries += feature->width;
            feature->width = 0;
        }
        encoder->inputs += feature->width;
    }
    size_t *sections = encoder->sections;
    sections[PERCL_SECTION_NUMBERS] = encoder->encoding.numbers_first ? encoder->numbers : 0;
    sections[PERCL_SECTION_LOOKUPS] = encoder->lookups;
    sections[PERCL_SECTION_OTHERS] = encoder->inputs - sections[PERCL_SECTION_NUMBERS] -
                                     sections[PERCL_SECTION_LOOKUPS] -
                                     sections[PERCL_SECTION_STATISTICS];
    place_linear(encoder);
}

void percl_encoder_drop(percl_encoder *encoder, percl_view unused) {
    if (!percl_view_has(unused, PERCL_SECTION_STATISTICS)) {
        encoder->encoding.statistics = false;
        encoder->statistics = (percl_statistics){0};
    }
    encoder->encoding.linear &= percl_view_has(unused, PERCL_SECTION_LINEAR);
    percl_encoder_place(encoder);
}

size_t percl_view_width(const percl_encoder *encoder, percl_view view) {
    size_t width = 0;
    for (percl_section section = 0; section < PERCL_SECTIONS; section++) {
        width += percl_view_has(view, section) ? encoder->sections[section] : 0;
    }
    return width;
}

void percl_copy_view(const percl_encoder *encoder, percl_view view, const float *rows, size_t count,
                     float *to, size_t stride) {
    for (size_t row = 0; row < count; row++) {
        float *next = to + row * stride;
        for (percl_section section = 0; section < PERCL_SECTIONS; section++) {
            const size_t width = encoder->sections[section];
            if (percl_view_has(view, section)) {
                memcpy(next, rows, width * sizeof *next);
                next += width;
            }
            rows += width;
        }
    }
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
    /* The sections before the statistics keep their widths, so these keep their places. */
    const size_t statistics = extended->numbers + extended->lookups;
    for (size_t i = 0; i < extended->sections[PERCL_SECTION_STATISTICS]; i++) {
        inputs[statistics + i] = statistics + i;
    }
    for (size_t index = 0; index < percl_feature_count(extended); index++) {
        const percl_feature *was = &old->features[index], *is = &extended->features[index];
        if (is->looked_up || !is->is_category) {
            inputs[is->number] = was->number;
        }
        if (is->linear.place) {
            inputs[is->linear.place] = was->linear.place;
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

percl_status percl_encoder_finish(bool ok, percl_encoder *made, percl_encoder **encoder,
                                  percl_error *error) {
    if (!ok) {
        *encoder = NULL;
        percl_encoder_free(made);
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_encoder_place(made);
    *encoder = made;
    return PERCL_OK;
}

percl_status percl_encoder_plain(size_t inputs, percl_task task, size_t targets,
                                 percl_encoder **encoder, percl_error *error) {
    if (inputs > PERCL_MOST_COLUMNS || targets > PERCL_MOST_CATEGORIES) {
        *encoder = NULL;
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%zu inputs and %zu outputs are too many; the limits are %d and %d",
                          inputs, targets, PERCL_MOST_COLUMNS, PERCL_MOST_CATEGORIES);
    }
    percl_encoder *made = percl_allocate(1, sizeof *made);
    const bool ok = made && percl_schema_of_arrays(&made->schema, inputs, task, targets) &&
                    percl_encoder_prepare(made);
    return percl_encoder_finish(ok, made, encoder, error);
}

static void *copy_into(percl_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = percl_arena_allocate(arena, count, size);
    return copy ? memcpy(copy, items, count * size) : NULL;
}

/* Points `array`, unless it is NULL, at a copy that the encoder owns. False if there is no memory.
 */
#define OWN(encoder, array, count)                                                                 \
    (!(array) || ((array) = copy_into(&(encoder)->memory, array, count, sizeof *(array))) != NULL)

static bool own_statistics(percl_encoder *encoder) {
    percl_statistics *statistics = &encoder->statistics;
    bool ok = OWN(encoder, statistics->items, statistics->count);
    for (size_t i = 0; ok && statistics->items && i < statistics->count; i++) {
        percl_value_table *table = &statistics->items[i].table;
        ok = OWN(encoder, table->keys, table->count) &&
             OWN(encoder, table->values, table->count * table->width);
    }
    return ok;
}

static bool copy_vocabularies(const percl_encoder *from, percl_encoder *to) {
    bool ok = true;
    for (size_t i = 0; ok && i < from->schema.names.count; i++) {
        const percl_column *column = &from->schema.columns[i];
        if (column->role == PERCL_ROLE_TEXT) {
            const percl_vocabulary *known = &from->vocabularies[column->slot];
            percl_vocabulary *copy = &to->vocabularies[column->slot];
            *copy = *known;
            copy->spellings = (percl_names){0};
            ok = percl_names_copy(&known->spellings, &copy->spellings) &&
                 OWN(to, copy->word_of, known->spellings.count) &&
                 OWN(to, copy->values, known->words * (1 + column->scores));
        }
    }
    return ok;
}

bool percl_encoder_join(const percl_encoder *encoder, const percl_schema *targets,
                        percl_encoder **joined) {
    percl_encoder *made = *joined = percl_allocate(1, sizeof *made);
    if (!made || !percl_schema_join(&encoder->schema, targets, &made->schema)) {
        return false;
    }
    made->encoding = encoder->encoding;
    made->statistics = encoder->statistics;
    made->background = encoder->background;
    bool ok = percl_encoder_prepare(made) && own_statistics(made) &&
              copy_vocabularies(encoder, made) &&
              OWN(made, made->background, percl_feature_count(encoder) * PERCL_BACKGROUND_ROWS);
    for (size_t i = 0; ok && i < percl_feature_count(encoder); i++) {
        percl_feature *to = &made->features[i];
        const size_t column = to->column;
        *to = encoder->features[i];
        const percl_column *words = &encoder->schema.columns[to->column];
        to->column = column;
        ok = OWN(made, to->edges, to->bins + 1) && OWN(made, to->ranks, 2 * to->knots) &&
             percl_names_copy(&words->categories, &made->schema.columns[column].categories) &&
             percl_names_copy(&words->spellings, &made->schema.columns[column].spellings);
    }
    return ok;
}

percl_status percl_encoder_copy(const percl_encoder *encoder, percl_encoder **copy,
                                percl_error *error) {
    percl_encoder *made = NULL;
    const bool ok = percl_encoder_join(encoder, &encoder->schema, &made);
    if (ok) {
        memcpy(made->targets, encoder->targets, encoder->schema.targets * sizeof *made->targets);
    }
    return percl_encoder_finish(ok, made, copy, error);
}

void percl_encoder_free(percl_encoder *encoder) {
    if (encoder) {
        for (size_t i = 0; encoder->vocabularies && i < encoder->schema.parts; i++) {
            percl_names_clear(&encoder->vocabularies[i].spellings);
        }
        percl_arena_clear(&encoder->memory);
        percl_schema_clear(&encoder->schema);
        free(encoder);
    }
}
