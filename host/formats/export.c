#include "formats/export.h"

#include "base/error.h"
#include "base/sizes.h"
#include "encode/fitted.h"
#include "os/file.h"

#include <float.h>
#include <math.h>
#include <string.h>

static void describe_feature(percl_export *to, size_t index) {
    const percl_encoder *encoder = to->model->encoder;
    const percl_feature *feature = &encoder->features[index];
    size_t i = feature->number;
    to->fill[index] = feature->fill;
    to->source[i] = (int64_t)index;
    to->center[i] = feature->center;
    to->scale[i] = feature->scale;
    to->low[i] = -feature->limit;
    to->high[i] = feature->limit;
    to->bend[i] = encoder->smooth ? 1 / PERCL_SMOOTH_BOUND : 0;
    i = feature->first - 1;
    for (size_t bin = 0; bin < feature->bins; bin++) {
        to->source[++i] = (int64_t)index;
        to->center[i] = feature->edges[bin];
        to->scale[i] = fminf(1 / (feature->edges[bin + 1] - feature->edges[bin]), FLT_MAX);
        to->high[i] = 1;
    }
    if (feature->indicator) {
        to->source[++i] = (int64_t)(to->features + index);
        to->scale[i] = to->high[i] = 1;
    }
    to->marks_missing |= feature->indicator;
    to->clamps |= feature->bins > 0 || feature->limit < FLT_MAX;
    to->bends = encoder->smooth;
}

/* The caller frees `fill`, which starts one block of all the floats, and `source`. */
static percl_status describe(const percl_model *model, percl_export *to, percl_error *error) {
    const percl_model_info *info = &model->info;
    const size_t inputs = model->network->inputs;
    *to = (percl_export){
        .model = model,
        .head = percl_model_head(model),
        .features = info->features,
        .inputs = inputs,
        .outputs = percl_max(info->classes, info->targets),
        .fill = percl_allocate(info->features + 5 * inputs + 2 * info->targets, sizeof(float)),
        .source = percl_allocate(inputs, sizeof(int64_t)),
    };
    if (!to->fill || !to->source) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    to->center = to->fill + info->features;
    to->scale = to->center + inputs;
    to->low = to->scale + inputs;
    to->high = to->low + inputs;
    to->bend = to->high + inputs;
    to->target_center = to->bend + inputs;
    to->target_spread = to->target_center + info->targets;
    for (size_t i = 0; i < info->features; i++) {
        describe_feature(to, i);
    }
    for (size_t j = 0; j < info->targets; j++) {
        to->target_center[j] = model->encoder->targets[j].center;
        to->target_spread[j] = model->encoder->targets[j].spread;
    }
    return PERCL_OK;
}

static percl_status check_columns(const percl_schema *schema, percl_error *error) {
    for (size_t i = 0; i < schema->names.count; i++) {
        if (schema->columns[i].role == PERCL_ROLE_CATEGORY ||
            schema->columns[i].role == PERCL_ROLE_DATE) {
            return PERCL_FAIL(
                error, PERCL_ERROR_DATA,
                "column \"%s\" holds %s, and an exported model takes only "
                "numbers; turn it into number columns or --ignore it, and train again",
                schema->names.items[i],
                schema->columns[i].role == PERCL_ROLE_DATE ? "dates" : "categories");
        }
    }
    return PERCL_OK;
}

#ifndef PERCL_WITH_ONNX
percl_status percl_write_onnx(const percl_export *from, void **bytes, size_t *size,
                              percl_error *error) {
    (void)from;
    *bytes = NULL;
    *size = 0;
    return PERCL_FAIL(error, PERCL_ERROR_FILE,
                      "this percl was built without ONNX; install libprotobuf-c-dev, "
                      "protobuf-c-compiler and libonnx-dev, and build it again");
}
#endif

percl_status percl_model_export(const percl_model *model, const char *format, const char *path,
                                percl_error *error) {
    if (!model || !format || !path) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_model_export was given NULL");
    }
    const bool onnx = strcmp(format, "onnx") == 0;
    if (!onnx && strcmp(format, "c") != 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "cannot export to \"%s\"; choose onnx or c",
                          format);
    }
    const percl_head head = percl_model_head(model);
    if (head.exponential || head.sorted || head.threshold > 0) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "an export cannot hold quantiles, the Poisson loss or a threshold; predict with percl");
    }
    if (model->encoder->encoding.scale == PERCL_SCALE_RANK) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "an export cannot hold ranks; train with --scale robust");
    }
    PERCL_TRY(check_columns(&model->encoder->schema, error));
    percl_export described;
    void *bytes = NULL;
    size_t size = 0;
    percl_status status = describe(model, &described, error);
    if (status == PERCL_OK) {
        status = onnx ? percl_write_onnx(&described, &bytes, &size, error)
                      : percl_write_c_header(&described, path, &bytes, &size, error);
    }
    if (status == PERCL_OK) {
        status = percl_file_write(path, bytes, size, error);
    }
    free(bytes);
    free(described.fill);
    free(described.source);
    return status;
}
