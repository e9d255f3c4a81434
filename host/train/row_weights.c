#include "train/row_weights.h"

#include "base/error.h"
#include "base/sizes.h"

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

static percl_status weigh_classes(const percl_data *data, percl_class_weights given,
                                  percl_rows rows, float *weights, percl_error *error) {
    const size_t classes = percl_data_about(data)->classes;
    const float *labels = percl_data_targets(data);
    const bool balanced = given.count == 1 && !given.list[0].label;
    double *by_class = percl_allocate(classes, sizeof *by_class);
    if (!by_class) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; balanced && i < rows.count; i++) {
        by_class[(size_t)labels[percl_row_at(rows, i)]] += weights[i];
    }
    for (size_t c = 0; c < classes; c++) {
        by_class[c] = by_class[c] > 0 ? 1 / by_class[c] : 1;
    }
    percl_status status = PERCL_OK;
    for (size_t s = 0; status == PERCL_OK && !balanced && s < given.count; s++) {
        status = weigh_label(data, given.list[s], by_class, error);
    }
    for (size_t i = 0; i < rows.count; i++) {
        weights[i] = (float)(weights[i] * by_class[(size_t)labels[percl_row_at(rows, i)]]);
    }
    free(by_class);
    return status;
}

percl_status percl_weigh_rows(const percl_data *data, percl_class_weights classes, percl_rows rows,
                              float *weights, percl_error *error) {
    const float *own = percl_data_weights(data);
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
