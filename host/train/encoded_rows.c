#include "train/encoded_rows.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/encode/sparse.h"
#include "train/row_weights.h"
#include "train/split.h"

#include <string.h>

/* `list` names the data set's row behind each row of the matrix. */
static percl_rows source(const size_t *list, percl_range range) {
    return (percl_rows){list, range.first, range.count};
}

static percl_status deal_bags(const percl_data *data, const percl_settings *settings, size_t *list,
                              percl_part *part, percl_error *error) {
    part->bags = percl_allocate(settings->ensemble, sizeof *part->bags);
    if (!part->bags) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    PERCL_TRY(percl_deal_bags(data, settings->validation, settings->ensemble,
                              list + part->train.first, part->train.count, part->bags, error));
    part->validation = (percl_range){part->train.first, part->bags[settings->ensemble - 1]};
    if (percl_validation_of(part, settings->ensemble - 1).count == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "too few rows share a class to hold some out for each network; add rows, "
                          "or use --validation 0");
    }
    return PERCL_OK;
}

static percl_status fit_part(const percl_data *data, const percl_training_setup *setup,
                             const percl_encoder *fixed, size_t fold, size_t *list, size_t first,
                             percl_part *part, percl_error *error) {
    percl_split split;
    const percl_settings *settings = &setup->settings;
    const percl_split_wish wish = {settings->bagging ? 0 : settings->validation, fold,
                                   settings->folds};
    PERCL_TRY(percl_split_rows(data, wish, list + first, &split, error));
    part->train = (percl_range){first, split.train};
    part->validation = (percl_range){first + split.train, split.validation};
    part->held_out = (percl_range){first + split.train + split.validation, split.held_out};
    PERCL_TRY(settings->bagging ? deal_bags(data, settings, list, part, error) : PERCL_OK);
    return fixed ? percl_encoder_copy(fixed, &part->encoder, error)
                 : percl_encoder_fit(data, source(list, part->train), setup->encoding,
                                     &part->encoder, error);
}

static percl_status allocate_matrix(const percl_data *data, percl_class_weights classes,
                                    size_t outputs, percl_encoded_rows *encoded,
                                    percl_error *error) {
    percl_matrix *matrix = &encoded->matrix;
    const percl_encoder_shape shape = percl_encoder_about(encoded->parts[0].encoder);
    for (size_t p = 0; p < encoded->part_count; p++) {
        const percl_encoder_shape own = percl_encoder_about(encoded->parts[p].encoder);
        matrix->inputs = percl_max(matrix->inputs, own.inputs);
        encoded->entries = percl_max(encoded->entries, own.entries);
    }
    if (percl_max(matrix->inputs, encoded->entries) > PERCL_MAX_WIDTH ||
        outputs > PERCL_MAX_WIDTH) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the data needs a layer of more than %d units; leave out some columns",
                          PERCL_MAX_WIDTH);
    }
    matrix->class_indices = shape.task == PERCL_TASK_CLASSIFICATION && outputs > 1;
    matrix->target_width = shape.targets;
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
        matrix->features = encoded->features =
            percl_allocate(percl_times(matrix->rows, percl_row_floats(matrix)), sizeof(float));
    }
    matrix->targets = encoded->targets =
        percl_allocate(percl_times(matrix->rows, shape.targets), sizeof(float));
    if (shape.task == PERCL_TASK_REGRESSION) {
        encoded->truths = percl_allocate(matrix->rows, shape.targets * sizeof(double));
        PERCL_TRY(encoded->truths ? PERCL_OK : PERCL_OUT_OF_MEMORY(error));
    }
    const bool weighted = percl_data_weights(data) || classes.count > 0;
    if (weighted) {
        matrix->weights = encoded->weights = percl_allocate(matrix->rows, sizeof(float));
    }
    if (percl_data_weights(data)) {
        encoded->own_weights = percl_allocate(matrix->rows, sizeof(float));
    }
    if (!matrix->features || !matrix->targets || (weighted && !matrix->weights) ||
        (percl_data_weights(data) && !encoded->own_weights)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_OK;
}

static void widen_rows(float *values, size_t rows, size_t narrow, size_t wide) {
    for (size_t row = rows; narrow < wide && row-- > 0;) {
        memmove(values + row * wide, values + row * narrow, narrow * sizeof *values);
        memset(values + row * wide + narrow, 0, (wide - narrow) * sizeof *values);
    }
}

static percl_status encode_range(const percl_data *data, percl_class_weights classes,
                                 const percl_encoder *encoder, percl_rows rows,
                                 percl_encoded_rows *encoded, percl_error *error) {
    const percl_matrix *matrix = &encoded->matrix;
    if (rows.count == 0) {
        return PERCL_OK;
    }
    if (matrix->entries) {
        percl_encode_spans(data, rows, encoded->features + rows.first * percl_row_floats(matrix));
    } else if (encoded->features) {
        float *features = encoded->features + rows.first * matrix->inputs;
        PERCL_TRY(percl_encode_features(encoder, data, rows, features, error));
        widen_rows(features, rows.count, percl_encoder_about(encoder).inputs, matrix->inputs);
    }
    const size_t at = rows.first * matrix->target_width;
    PERCL_TRY(percl_encode_targets(encoder, data, rows, encoded->targets + at,
                                   encoded->truths ? encoded->truths + at : NULL, error));
    for (size_t i = 0; encoded->own_weights && i < rows.count; i++) {
        encoded->own_weights[rows.first + i] = percl_data_weights(data)[percl_row_at(rows, i)];
    }
    return encoded->weights
               ? percl_weigh_rows(data, classes, rows, encoded->weights + rows.first, error)
               : PERCL_OK;
}

static percl_status fill_matrix(const percl_data *data, percl_class_weights classes,
                                const percl_training_setup *setup, const percl_encoder *fixed,
                                size_t *list, percl_encoded_rows *encoded, percl_error *error) {
    const size_t rows = percl_rows_with_targets(data);
    for (size_t p = 0; p < encoded->part_count; p++) {
        PERCL_TRY(fit_part(data, setup, fixed, p, list, p * rows, &encoded->parts[p], error));
    }
    PERCL_TRY(allocate_matrix(data, classes, setup->outputs, encoded, error));
    for (size_t p = 0; p < encoded->part_count; p++) {
        const percl_part *part = &encoded->parts[p];
        const percl_range ranges[] = {part->train, part->held_out, part->validation};
        for (size_t r = 0; r < (part->bags ? 2U : 3U); r++) {
            PERCL_TRY(encode_range(data, classes, part->encoder, source(list, ranges[r]), encoded,
                                   error));
        }
    }
    return PERCL_OK;
}

percl_status percl_encode_rows(const percl_data *data, percl_class_weights classes,
                               const percl_training_setup *setup, const percl_encoder *fixed,
                               percl_encoded_rows *encoded, percl_error *error) {
    const size_t parts = setup->settings.folds + 1;
    *encoded =
        (percl_encoded_rows){.matrix.rows = percl_times(percl_rows_with_targets(data), parts)};
    if (encoded->matrix.rows > UINT32_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the rows of all folds come to more than 2^32; use fewer rows or folds");
    }
    encoded->parts = percl_allocate(parts, sizeof *encoded->parts);
    if (!encoded->parts) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    encoded->part_count = parts;
    encoded->list = percl_allocate(encoded->matrix.rows, sizeof *encoded->list);
    return encoded->list ? fill_matrix(data, classes, setup, fixed, encoded->list, encoded, error)
                         : PERCL_OUT_OF_MEMORY(error);
}

percl_status percl_borrow_device_rows(const percl_facts *facts, size_t outputs, void *features,
                                      void *targets, percl_encoded_rows *encoded,
                                      percl_error *error) {
    percl_part *part = percl_allocate(1, sizeof *part);
    if (!part) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *encoded = (percl_encoded_rows){.matrix = {.rows = facts->rows,
                                               .inputs = facts->features,
                                               .target_width = facts->targets,
                                               .class_indices = facts->classes && outputs > 1,
                                               .device_features = features,
                                               .device_targets = targets},
                                    .parts = part,
                                    .part_count = 1};
    part->train.count = facts->rows;
    return percl_encoder_plain(facts->features, facts->task,
                               percl_max(facts->classes, facts->targets), &part->encoder, error);
}

void percl_encoded_rows_free(percl_encoded_rows *encoded) {
    for (size_t p = 0; p < encoded->part_count; p++) {
        percl_encoder_free(encoded->parts[p].encoder);
        free(encoded->parts[p].bags);
    }
    free(encoded->parts);
    free(encoded->list);
    free(encoded->features);
    free(encoded->targets);
    free(encoded->truths);
    free(encoded->weights);
    free(encoded->own_weights);
    *encoded = (percl_encoded_rows){0};
}
