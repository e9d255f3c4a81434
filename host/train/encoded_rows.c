#include "train/encoded_rows.h"

#include "data/encode/statistics.h"
#include "train/measure/metrics.h"
#include "train/trend.h"

#include <string.h>

/* Whole rows are encoded about this many values at a time, and then cut down to a view. */
enum { CHUNK_VALUES = 1 << 20 };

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

/* A row's weight in the loss is its own times its class's or its exposure's, scaled so that these
 * rows have a mean of 1. "balanced" balances the classes among these rows. */
static percl_status weigh_rows(const percl_data *data, percl_option_values classes, double power,
                               percl_rows rows, float *weights, percl_error *error) {
    for (size_t i = 0; i < rows.count; i++) {
        const size_t row = percl_row_at(rows, i);
        weights[i] = (float)(percl_weight_of(data->weights, row) *
                             percl_exposure_weight(percl_exposure_of(data, row), power));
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

size_t percl_widest_part(const percl_encoded_rows *encoded, percl_view view) {
    size_t widest = 0;
    for (size_t p = 0; p < encoded->part_count; p++) {
        widest = percl_max(widest, percl_view_width(encoded->parts[p].encoder, view));
    }
    return widest;
}

static percl_status allocate_matrix(percl_arena *arena, const percl_data *data,
                                    percl_option_values classes, size_t outputs,
                                    percl_encoded_rows *encoded, percl_error *error) {
    percl_matrix *matrix = &encoded->matrix;
    const percl_encoder *first = encoded->parts[0].encoder;
    size_t entries = 0;
    bool has_trend = false;
    for (size_t p = 0; p < encoded->part_count; p++) {
        entries = percl_max(entries, encoded->parts[p].encoder->entries);
        has_trend |= encoded->parts[p].trend != NULL;
    }
    matrix->inputs = percl_widest_part(encoded, percl_main_view());
    if (percl_max(percl_widest_part(encoded, 0), entries) > PERCL_MAX_WIDTH ||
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
    if (data->weights || data->exposures || classes.count > 0) {
        PERCL_TRY_ALLOCATE(arena, encoded->known.weights, matrix->rows, error);
    }
    if (has_trend) {
        PERCL_TRY_ALLOCATE(arena, encoded->residuals, matrix->rows * matrix->target_width, error);
    }
    matrix->targets = has_trend ? encoded->residuals : encoded->known.targets;
    matrix->weights = encoded->known.weights;
    return PERCL_OK;
}

/* Writes a view of each row to `features`, where the rows start `stride` values apart. Unless
 * `residuals` is NULL, it also takes the part's trend from those. */
static percl_status encode_view(const percl_part *part, const percl_data *data, percl_rows rows,
                                percl_view view, float *features, size_t stride, float *residuals,
                                percl_error *error) {
    const percl_encoder *encoder = part->encoder;
    if (percl_view_width(encoder, view) == encoder->inputs && stride == encoder->inputs) {
        return percl_encode_features(encoder, data, rows, features, error);
    }
    const size_t most = percl_min(percl_divide_up(CHUNK_VALUES, encoder->inputs + 1), rows.count);
    PERCL_SCRATCH(scratch);
    float *whole = NULL;
    PERCL_TRY_ALLOCATE(&scratch, whole, most * encoder->inputs, error);
    for (size_t done = 0; done < rows.count; done += most) {
        const percl_rows chunk = {rows.list, rows.first + done, percl_min(most, rows.count - done)};
        PERCL_TRY(percl_encode_features(encoder, data, chunk, whole, error));
        percl_copy_view(encoder, view, whole, chunk.count, features + done * stride, stride);
        if (residuals && part->trend) {
            percl_subtract_trend(encoder, part->trend, whole, chunk.count,
                                 residuals + done * encoder->schema.targets);
        }
    }
    return PERCL_OK;
}

static percl_status encode_range(const percl_data *data, percl_option_values classes, double power,
                                 const percl_part *part, percl_range range,
                                 percl_encoded_rows *encoded, percl_error *error) {
    const percl_matrix *matrix = &encoded->matrix;
    const percl_known_rows *known = &encoded->known;
    const percl_rows rows = {known->list, range.first, range.count};
    if (rows.count == 0) {
        return PERCL_OK;
    }
    PERCL_TRY(percl_known_rows_encode(known, range, part->encoder, error));
    float *residuals = NULL;
    if (encoded->residuals) {
        const size_t width = matrix->target_width;
        residuals = memcpy(encoded->residuals + rows.first * width,
                           known->targets + rows.first * width, rows.count * width * sizeof(float));
    }
    if (matrix->entries) {
        percl_encode_spans(data, rows, encoded->features + rows.first * percl_row_elements(matrix));
    } else if (encoded->features) {
        PERCL_TRY(encode_view(part, data, rows, percl_main_view(),
                              encoded->features + rows.first * matrix->inputs, matrix->inputs,
                              residuals, error));
    }
    return known->weights
               ? weigh_rows(data, classes, power, rows, known->weights + rows.first, error)
               : PERCL_OK;
}

static percl_status fit_part(percl_arena *arena, const percl_data *data, percl_rows train,
                             const percl_training_setup *setup, percl_part fixed, percl_part *part,
                             percl_error *error) {
    PERCL_TRY(fixed.encoder
                  ? percl_encoder_copy(fixed.encoder, &part->encoder, error)
                  : percl_encoder_fit(data, train, setup->encoding, &part->encoder, error));
    PERCL_TRY(percl_arena_keep(arena, part->encoder, percl_release_encoder, error));
    part->trend = fixed.trend;
    if (fixed.trend && setup->settings.extends_init) {
        return percl_recentre_trend(arena, data, train, part->encoder, &part->trend, error);
    }
    return setup->settings.trend && !fixed.encoder
               ? percl_fit_trend(arena, data, train, part->encoder, &part->trend, error)
               : PERCL_OK;
}

percl_status percl_encode_rows(percl_arena *arena, const percl_data *data,
                               percl_option_values classes, const percl_training_setup *setup,
                               percl_part fixed, percl_encoded_rows *encoded, percl_error *error) {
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
        PERCL_TRY(fit_part(arena, data, train, setup, fixed, part, error));
    }
    PERCL_TRY(allocate_matrix(arena, data, classes, setup->outputs, encoded, error));
    const percl_architecture network = percl_architecture_of(&setup->settings);
    for (size_t p = 0; p < parts; p++) {
        /* Bags lie among the training rows, so they are encoded with those. */
        const percl_part *part = &encoded->parts[p];
        const percl_range ranges[] = {part->train, part->held_out, part->validation};
        for (size_t r = 0; r < (part->bags ? 2U : 3U); r++) {
            PERCL_TRY(encode_range(data, classes, percl_power_of(&network), part, ranges[r],
                                   encoded, error));
        }
    }
    return PERCL_OK;
}

/* The validation rows are among the training rows, or else follow them. */
static percl_range rows_to_copy(const percl_part *part) {
    return (percl_range){part->train.first,
                         part->train.count + (part->bags ? 0 : part->validation.count)};
}

static percl_status copy_features(const percl_encoded_rows *encoded, percl_view view,
                                  const percl_row_copy *copy, const percl_row_copy *earlier,
                                  float *features, size_t stride, percl_error *error) {
    const percl_encoder *encoder = copy->part->encoder;
    const percl_data *data = encoded->known.data;
    const percl_range own = rows_to_copy(copy->part);
    const percl_rows rows = {encoded->known.list, own.first, own.count};
    float *to = features + copy->first * stride;
    if (earlier && earlier->part == copy->part) {
        memcpy(to, features + earlier->first * stride, rows.count * stride * sizeof *to);
    } else {
        PERCL_TRY(encode_view(copy->part, data, rows, view, to, stride, NULL, error));
    }
    if (copy->stored || !percl_view_has(view, PERCL_SECTION_STATISTICS) ||
        encoder->sections[PERCL_SECTION_STATISTICS] == 0) {
        return PERCL_OK;
    }
    const percl_view before = view | ~(PERCL_WITHOUT(STATISTICS) - 1);
    const size_t hidden_first = copy->hidden.count ? copy->hidden.first - own.first : 0;
    return percl_encode_out_of_fold(encoder, data, rows, hidden_first, copy->hidden.count,
                                    to + percl_view_width(encoder, before), stride, error);
}

percl_status percl_copy_rows(percl_arena *arena, const percl_encoded_rows *encoded, percl_view view,
                             percl_row_copy *copies, size_t count, percl_matrix *matrix,
                             percl_known_rows *known, percl_error *error) {
    const percl_matrix *from = &encoded->matrix;
    const size_t width = from->target_width;
    size_t rows = 0;
    for (size_t c = 0; c < count; c++) {
        copies[c].first = rows;
        rows += rows_to_copy(copies[c].part).count;
    }
    const size_t inputs = percl_widest_part(encoded, view);
    float *features = NULL;
    *known = (percl_known_rows){.data = encoded->known.data};
    PERCL_TRY_ALLOCATE(arena, features, percl_times(rows, inputs), error);
    PERCL_TRY_ALLOCATE(arena, known->list, rows, error);
    PERCL_TRY_ALLOCATE(arena, known->targets, rows * width, error);
    if (from->weights) {
        PERCL_TRY_ALLOCATE(arena, known->weights, rows, error);
    }
    *matrix = (percl_matrix){rows,
                             inputs,
                             width,
                             from->class_indices,
                             features,
                             known->targets,
                             .weights = known->weights};
    for (const percl_row_copy *copy = copies; copy < copies + count; copy++) {
        const percl_range own = rows_to_copy(copy->part);
        memcpy(known->list + copy->first, encoded->known.list + own.first,
               own.count * sizeof(size_t));
        memcpy(known->targets + copy->first * width, from->targets + own.first * width,
               own.count * width * sizeof(float));
        if (from->weights) {
            memcpy(known->weights + copy->first, from->weights + own.first,
                   own.count * sizeof(float));
        }
        PERCL_TRY(copy_features(encoded, view, copy, copy > copies ? copy - 1 : NULL, features,
                                inputs, error));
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
