#include "train/encoded_rows.h"

#include "data/encode/encoder.h"

#include <string.h>

static percl_status weigh_label(const percl_data *data, percl_class_weight given, double *by_class,
                                percl_error *error) {
    if (!given.label) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "--class-weights takes either \"balanced\" or labels, not both");
    }
    for (size_t c = 0; c < percl_data_about(data)->classes; c++) {
        const char *label = percl_data_class(data, c);
        if (strlen(label) == given.length && strncmp(label, given.label, given.length) == 0) {
            by_class[c] = given.weight;
            return PERCL_OK;
        }
    }
    return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                      "--class-weights: the data has no class \"%.*s\"; give each label its own "
                      "flag, as in --class-weights \"%s=2\"",
                      (int)given.length, given.label, percl_data_class(data, 0));
}

static percl_status weigh_classes(const percl_data *data, percl_option_values given,
                                  percl_rows rows, float *weights, percl_error *error) {
    const size_t classes = percl_data_about(data)->classes;
    const float *labels = percl_data_targets(data);
    const bool balanced = given.count == 1 && !percl_class_weight_of(given.values[0]).label;
    PERCL_SCRATCH(scratch);
    double *by_class = NULL;
    PERCL_TRY_ALLOCATE(&scratch, by_class, classes, error);
    for (size_t i = 0; balanced && i < rows.count; i++) {
        by_class[(size_t)labels[percl_row_at(rows, i)]] += weights[i];
    }
    for (size_t c = 0; c < classes; c++) {
        by_class[c] = by_class[c] > 0 ? 1 / by_class[c] : 1;
    }
    for (size_t s = 0; !balanced && s < given.count; s++) {
        PERCL_TRY(weigh_label(data, percl_class_weight_of(given.values[s]), by_class, error));
    }
    for (size_t i = 0; i < rows.count; i++) {
        weights[i] = (float)(weights[i] * by_class[(size_t)labels[percl_row_at(rows, i)]]);
    }
    return PERCL_OK;
}

/* A row's weight in the loss is its own times its class's, scaled so that these rows have a mean of
 * 1. "balanced" balances the classes among these rows. */
static percl_status weigh_rows(const percl_data *data, percl_option_values classes, percl_rows rows,
                               float *weights, percl_error *error) {
    const float *own = data->weights;
    for (size_t i = 0; i < rows.count; i++) {
        weights[i] = own ? own[percl_row_at(rows, i)] : 1;
    }
    if (classes.count > 0) {
        PERCL_TRY(weigh_classes(data, classes, rows, weights, error));
    }
    double sum = 0;
    for (size_t i = 0; i < rows.count; i++) {
        sum += weights[i];
    }
    if (rows.count > 0 && sum == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "all %zu rows of a split have the weight zero; give some a positive one",
                          rows.count);
    }
    for (size_t i = 0; i < rows.count; i++) {
        weights[i] = (float)(weights[i] * (double)rows.count / sum);
    }
    return PERCL_OK;
}

static percl_status allocate_matrix(percl_arena *arena, const percl_data *data,
                                    percl_option_values classes, size_t outputs,
                                    percl_encoded_rows *encoded, percl_error *error) {
    percl_matrix *matrix = &encoded->matrix;
    const percl_encoder *first = encoded->parts[0].encoder;
    for (size_t p = 0; p < encoded->part_count; p++) {
        const percl_encoder *own = encoded->parts[p].encoder;
        matrix->inputs = percl_max(matrix->inputs, own->inputs);
        encoded->entries = percl_max(encoded->entries, own->entries);
    }
    if (percl_max(matrix->inputs, encoded->entries) > PERCL_MAX_WIDTH ||
        outputs > PERCL_MAX_WIDTH) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the data needs a layer of more than %d units; leave out some columns",
                          PERCL_MAX_WIDTH);
    }
    matrix->class_indices = first->schema.task == PERCL_TASK_CLASSIFICATION && outputs > 1;
    matrix->target_width = first->schema.targets;
    if (encoded->part_count == 1 && !encoded->parts[0].bags &&
        encoded->parts[0].train.count == percl_data_about(data)->rows) {
        matrix->features = percl_encode_in_place(encoded->parts[0].encoder, data);
    }
    if (percl_stays_sparse(encoded->parts[0].encoder, data)) {
        matrix->entries = data->sparse.entries;
        matrix->entry_count = data->sparse.entry_count;
        matrix->mean_entries = (double)matrix->entry_count / (double)data->info.rows;
    }
    if (!matrix->features) {
        PERCL_TRY_ALLOCATE(arena, encoded->features,
                           percl_times(matrix->rows, percl_row_elements(matrix)), error);
        matrix->features = encoded->features;
    }
    if (data->weights || classes.count > 0) {
        PERCL_TRY_ALLOCATE(arena, encoded->known.weights, matrix->rows, error);
    }
    matrix->targets = encoded->known.targets;
    matrix->weights = encoded->known.weights;
    return PERCL_OK;
}

static void widen_rows(float *values, size_t rows, size_t narrow, size_t wide) {
    for (size_t row = rows; narrow < wide && row-- > 0;) {
        memmove(values + row * wide, values + row * narrow, narrow * sizeof *values);
        memset(values + row * wide + narrow, 0, (wide - narrow) * sizeof *values);
    }
}

static percl_status encode_range(const percl_data *data, percl_option_values classes,
                                 const percl_encoder *encoder, percl_range range,
                                 percl_encoded_rows *encoded, percl_error *error) {
    const percl_matrix *matrix = &encoded->matrix;
    const percl_known_rows *known = &encoded->known;
    const percl_rows rows = {known->list, range.first, range.count};
    if (rows.count == 0) {
        return PERCL_OK;
    }
    if (matrix->entries) {
        percl_encode_spans(data, rows, encoded->features + rows.first * percl_row_elements(matrix));
    } else if (encoded->features) {
        float *features = encoded->features + rows.first * matrix->inputs;
        PERCL_TRY(percl_encode_features(encoder, data, rows, features, error));
        widen_rows(features, rows.count, encoder->inputs, matrix->inputs);
    }
    PERCL_TRY(percl_known_rows_encode(known, range, encoder, error));
    return known->weights ? weigh_rows(data, classes, rows, known->weights + rows.first, error)
                          : PERCL_OK;
}

percl_status percl_encode_rows(percl_arena *arena, const percl_data *data,
                               percl_option_values classes, const percl_training_setup *setup,
                               const percl_encoder *fixed, percl_encoded_rows *encoded,
                               percl_error *error) {
    const size_t parts = setup->settings.folds + 1, rows = percl_rows_with_targets(data);
    *encoded = (percl_encoded_rows){.matrix.rows = percl_times(rows, parts), .part_count = parts};
    if (encoded->matrix.rows > UINT32_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the rows of all folds come to more than 2^32; use fewer rows or folds");
    }
    PERCL_TRY_ALLOCATE(arena, encoded->parts, parts, error);
    PERCL_TRY(percl_known_rows_create(arena, data, encoded->matrix.rows, &encoded->known, error));
    for (size_t p = 0; p < parts; p++) {
        percl_part *part = &encoded->parts[p];
        PERCL_TRY(percl_split_rows(arena, data, &setup->settings, p, encoded->known.list, p * rows,
                                   part, error));
        const percl_rows train = {encoded->known.list, part->train.first, part->train.count};
        PERCL_TRY(fixed ? percl_encoder_copy(fixed, &part->encoder, error)
                        : percl_encoder_fit(data, train, setup->encoding, &part->encoder, error));
        PERCL_TRY(percl_arena_keep(arena, part->encoder, percl_release_encoder, error));
    }
    PERCL_TRY(allocate_matrix(arena, data, classes, setup->outputs, encoded, error));
    for (size_t p = 0; p < parts; p++) {
        /* Bags lie among the training rows, so they are encoded with those. */
        const percl_part *part = &encoded->parts[p];
        const percl_range ranges[] = {part->train, part->held_out, part->validation};
        for (size_t r = 0; r < (part->bags ? 2U : 3U); r++) {
            PERCL_TRY(encode_range(data, classes, part->encoder, ranges[r], encoded, error));
        }
    }
    return PERCL_OK;
}

percl_status percl_borrow_device_rows(percl_arena *arena, const percl_facts *facts, size_t outputs,
                                      void *features, void *targets, percl_encoded_rows *encoded,
                                      percl_error *error) {
    percl_part *part = NULL;
    PERCL_TRY_ALLOCATE(arena, part, 1, error);
    *encoded = (percl_encoded_rows){.matrix = {.rows = facts->rows,
                                               .inputs = facts->features,
                                               .target_width = facts->targets,
                                               .class_indices = facts->classes && outputs > 1,
                                               .device_features = features,
                                               .device_targets = targets},
                                    .parts = part,
                                    .part_count = 1};
    part->train.count = facts->rows;
    PERCL_TRY(percl_encoder_plain(facts->features, facts->task,
                                  percl_max(facts->classes, facts->targets), &part->encoder,
                                  error));
    return percl_arena_keep(arena, part->encoder, percl_release_encoder, error);
}
