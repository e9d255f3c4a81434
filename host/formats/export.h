/* What the exports share: a model's preprocessing as one formula for every network input. */
#ifndef PERCL_FORMATS_EXPORT_H
#define PERCL_FORMATS_EXPORT_H

#include "model/head.h"
#include "model/model.h"

/* Input i is z / sqrt(1 + (z * bend)²), where z = clamp((x - center) * scale, low, high). With
 * source[i] below `features`, x is that feature, or its fill where it is missing. Otherwise x is 1
 * where feature source[i] - features is missing, and else 0. */
typedef struct {
    const percl_model *model;
    percl_head head;
    size_t features, inputs;
    size_t outputs; /* of the export: a probability a class or label, or a value a target */
    float *fill;    /* [features] */
    int64_t *source;
    float *center, *scale, *low, *high, *bend;
    float *target_center, *target_spread; /* [targets] */
    bool marks_missing, clamps, bends;    /* whether any input needs that part of the formula */
} percl_export;

/* The name of an output: its class or target. */
static inline const char *percl_export_output(const percl_model *model, size_t index) {
    return model->info.task == PERCL_TASK_CLASSIFICATION ? percl_model_class(model, index)
                                                         : percl_model_target(model, index);
}

/* The caller frees the bytes. The header's identifiers start with the name of `path`'s file. */
percl_status percl_write_c_header(const percl_export *from, const char *path, void **bytes,
                                  size_t *size, percl_error *error);
percl_status percl_write_onnx(const percl_export *from, void **bytes, size_t *size,
                              percl_error *error);

#endif
