#include "train/layout.h"

#include "base/error.h"
#include "base/sizes.h"
#include "train/split.h"
#include "train/weights.h"

#include <string.h>

/* `list` names the data set's row behind each row of the matrix. */
static percl_rows source(const size_t *list, percl_range range) {
    return (percl_rows){list, range.first, range.count};
}

static percl_status fit_part(const percl_data *data, const percl_settings *settings,
                             const percl_encoder *fixed, size_t fold, size_t *list, size_t first,
                             percl_part *part, percl_error *error) {
    percl_split split;
    PERCL_TRY(percl_split_rows(data, settings->validation, fold, settings->folds, list + first,
                               &split, error));
    part->train = (percl_range){first, split.train};
    part->validation = (percl_range){first + split.train, split.validation};
    part->held_out = (percl_range){first + split.train + split.validation, split.held_out};
    return fixed ? percl_encoder_copy(fixed, &part->encoder, error)
                 : percl_encoder_fit(data, source(list, part->train), settings->encoding,
                                     &part->encoder, error);
}

static percl_status allocate_matrix(const percl_data *data, const percl_options *options,
                                    size_t outputs, percl_layout *layout, percl_error *error) {
    percl_matrix *matrix = &layout->matrix;
    const percl_encoder_shape shape = percl_encoder_about(layout->parts[0].encoder);
    for (size_t p = 0; p < layout->part_count; p++) {
        matrix->inputs =
            percl_max(matrix->inputs, percl_encoder_about(layout->parts[p].encoder).inputs);
    }
    if (matrix->inputs > PERCL_MAX_WIDTH || outputs > PERCL_MAX_WIDTH) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the data needs a layer of more than %d units; leave out some columns",
                          PERCL_MAX_WIDTH);
    }
    matrix->class_indices = shape.task == PERCL_TASK_CLASSIFICATION && outputs > 1;
    matrix->target_width = shape.targets;
    if (layout->part_count == 1 && layout->parts[0].train.count == percl_data_about(data)->rows) {
        matrix->features = percl_encode_in_place(layout->parts[0].encoder, data);
    }
    if (!matrix->features) {
        matrix->features = layout->features =
            percl_allocate(percl_times(matrix->rows, matrix->inputs), sizeof(float));
    }
    matrix->targets = layout->targets =
        percl_allocate(percl_times(matrix->rows, shape.targets), sizeof(float));
    const bool weighted = percl_rows_are_weighted(data, options);
    if (weighted) {
        matrix->weights = layout->weights = percl_allocate(matrix->rows, sizeof(float));
    }
    if (!matrix->features || !matrix->targets || (weighted && !matrix->weights)) {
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

static percl_status encode_range(const percl_data *data, const percl_options *options,
                                 const percl_encoder *encoder, percl_rows rows,
                                 percl_layout *layout, percl_error *error) {
    const percl_matrix *matrix = &layout->matrix;
    if (rows.count == 0) {
        return PERCL_OK;
    }
    if (layout->features) {
        float *features = layout->features + rows.first * matrix->inputs;
        PERCL_TRY(percl_encode_features(encoder, data, rows, features, error));
        widen_rows(features, rows.count, percl_encoder_about(encoder).inputs, matrix->inputs);
    }
    PERCL_TRY(percl_encode_targets(encoder, data, rows,
                                   layout->targets + rows.first * matrix->target_width, error));
    return layout->weights
               ? percl_weigh_rows(data, options, rows, layout->weights + rows.first, error)
               : PERCL_OK;
}

static percl_status fill_layout(const percl_data *data, const percl_options *options,
                                const percl_settings *settings, const percl_encoder *fixed,
                                size_t *list, percl_layout *layout, percl_error *error) {
    const size_t rows = percl_rows_with_targets(data);
    for (size_t p = 0; p < layout->part_count; p++) {
        PERCL_TRY(fit_part(data, settings, fixed, p, list, p * rows, &layout->parts[p], error));
    }
    PERCL_TRY(allocate_matrix(data, options, settings->outputs, layout, error));
    for (size_t p = 0; p < layout->part_count; p++) {
        const percl_part *part = &layout->parts[p];
        const percl_range ranges[] = {part->train, part->validation, part->held_out};
        for (size_t r = 0; r < sizeof ranges / sizeof *ranges; r++) {
            PERCL_TRY(
                encode_range(data, options, part->encoder, source(list, ranges[r]), layout, error));
        }
    }
    return PERCL_OK;
}

percl_status percl_layout_build(const percl_data *data, const percl_options *options,
                                const percl_settings *settings, const percl_encoder *fixed,
                                percl_layout *layout, percl_error *error) {
    const size_t parts = settings->folds + 1;
    *layout = (percl_layout){.matrix.rows = percl_times(percl_rows_with_targets(data), parts)};
    if (layout->matrix.rows > UINT32_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the rows of all folds come to more than 2^32; use fewer rows or folds");
    }
    layout->parts = percl_allocate(parts, sizeof *layout->parts);
    if (!layout->parts) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    layout->part_count = parts;
    size_t *list = percl_allocate(layout->matrix.rows, sizeof *list);
    if (!list) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const percl_status status = fill_layout(data, options, settings, fixed, list, layout, error);
    free(list);
    return status;
}

void percl_layout_free(percl_layout *layout) {
    for (size_t p = 0; p < layout->part_count; p++) {
        percl_encoder_free(layout->parts[p].encoder);
    }
    free(layout->parts);
    free(layout->features);
    free(layout->targets);
    free(layout->weights);
    *layout = (percl_layout){0};
}
