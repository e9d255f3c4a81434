/* Making, copying and freeing an encoder, and placing its features among a network's inputs. */
#include "base/error.h"
#include "base/sizes.h"
#include "data/encode/fitted.h"

#include <float.h>
#include <string.h>

bool percl_encoder_prepare(percl_encoder *encoder) {
    const percl_schema *schema = &encoder->schema;
    encoder->features = percl_allocate(percl_feature_count(encoder), sizeof *encoder->features);
    encoder->targets = percl_allocate(schema->targets, sizeof *encoder->targets);
    encoder->target_columns = percl_allocate(schema->targets, sizeof *encoder->target_columns);
    if (!encoder->features || !encoder->targets || !encoder->target_columns) {
        return false;
    }
    for (size_t i = 0; i < schema->names.count; i++) {
        const percl_column *column = &schema->columns[i];
        percl_feature feature = {.column = i, .scale = 1, .limit = FLT_MAX};
        if (percl_is_feature(column)) {
            encoder->features[column->slot] = feature;
        } else if (column->role == PERCL_ROLE_TARGET) {
            encoder->target_columns[column->slot] = i;
        }
        for (size_t at = schema->features + column->slot;
             column->role == PERCL_ROLE_DATE && feature.part < PERCL_DATE_PARTS; feature.part++) {
            if (column->parts >> feature.part & 1) {
                encoder->features[at++] = feature;
            }
        }
    }
    for (size_t i = 0; i < schema->targets; i++) {
        encoder->targets[i].spread = 1;
    }
    return true;
}

void percl_encoder_place(percl_encoder *encoder) {
    const percl_schema *schema = &encoder->schema;
    for (size_t t = 0; t < schema->targets; t++) {
        encoder->targets[t].origin = schema->columns[encoder->target_columns[t]].origin;
    }
    encoder->numbers = schema->date_parts;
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
    for (size_t i = 0, leading = 0, index = encoder->numbers; i < percl_feature_count(encoder);
         i++) {
        percl_feature *feature = &encoder->features[i];
        const percl_column *column = &schema->columns[feature->column];
        feature->is_category = column->role == PERCL_ROLE_CATEGORY;
        feature->is_date = column->role == PERCL_ROLE_DATE;
        feature->smooth = encoder->encoding.scale >= PERCL_SCALE_ROBUST;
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

static float *copy_floats(const float *values, size_t count) {
    float *copy = values ? percl_allocate(count, sizeof *copy) : NULL;
    return copy ? memcpy(copy, values, count * sizeof *copy) : NULL;
}

static bool copy_feature(const percl_encoder *encoder, size_t index, percl_encoder *copy) {
    const percl_feature *from = &encoder->features[index];
    percl_feature *to = &copy->features[index];
    const size_t column = to->column;
    *to = *from;
    to->column = column;
    to->edges = copy_floats(from->edges, from->bins + 1);
    to->ranks = copy_floats(from->ranks, 2 * from->knots);
    if (!to->edges != !from->edges || !to->ranks != !from->ranks) {
        return false;
    }
    const percl_column *words = &encoder->schema.columns[from->column];
    return percl_names_copy(&words->categories, &copy->schema.columns[column].categories) &&
           percl_names_copy(&words->spellings, &copy->schema.columns[column].spellings);
}

bool percl_encoder_copy_features(const percl_encoder *encoder, percl_encoder *copy) {
    copy->encoding = encoder->encoding;
    bool ok = true;
    for (size_t i = 0; ok && i < percl_feature_count(encoder); i++) {
        ok = copy_feature(encoder, i, copy);
    }
    return ok;
}

percl_status percl_encoder_copy(const percl_encoder *encoder, percl_encoder **copy,
                                percl_error *error) {
    percl_encoder *made = percl_allocate(1, sizeof *made);
    const bool ok = made && percl_schema_copy(&encoder->schema, &made->schema) &&
                    percl_encoder_prepare(made) && percl_encoder_copy_features(encoder, made);
    if (ok) {
        memcpy(made->targets, encoder->targets, encoder->schema.targets * sizeof *made->targets);
    }
    return percl_encoder_finish(ok, made, copy, error);
}

void percl_encoder_free(percl_encoder *encoder) {
    if (!encoder) {
        return;
    }
    for (size_t i = 0; encoder->features && i < percl_feature_count(encoder); i++) {
        free(encoder->features[i].edges);
        free(encoder->features[i].ranks);
    }
    free(encoder->features);
    free(encoder->targets);
    free(encoder->target_columns);
    percl_schema_clear(&encoder->schema);
    free(encoder);
}

percl_encoder_shape percl_encoder_about(const percl_encoder *encoder) {
    return (percl_encoder_shape){.features = encoder->schema.features + encoder->schema.unlisted,
                                 .inputs = encoder->inputs,
                                 .numbers = encoder->numbers,
                                 .lookups = encoder->lookups,
                                 .entries = encoder->entries,
                                 .date_parts = encoder->schema.date_parts,
                                 .task = encoder->schema.task,
                                 .classes = encoder->schema.classes.count,
                                 .targets = encoder->schema.targets,
                                 .encoding = encoder->encoding};
}

const char *percl_encoder_class(const percl_encoder *encoder, size_t index) {
    return index < encoder->schema.classes.count ? encoder->schema.classes.items[index] : NULL;
}

const char *percl_encoder_target(const percl_encoder *encoder, size_t index) {
    return percl_schema_target(&encoder->schema, index);
}
