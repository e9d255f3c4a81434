/* What both exports need beside the model itself. */
#ifndef PERCL_SERVE_EXPORT_H
#define PERCL_SERVE_EXPORT_H

#include "serve/model/model.h"

/* An export cannot match a text as percl does, by its case, its accents or its value. So it gets a
 * list of the spellings that training saw and of other likely ones, each with the meaning that
 * percl gives it. */
typedef struct {
    percl_names texts; /* sorted by their bytes */
    float *values;     /* of each: NaN if it means a missing value, and else a category's index */
} percl_spellings;

typedef struct {
    const percl_model *model;
    percl_head head;
    size_t
        outputs; /* a probability for each class or label, or a value for each target or quantile */
    percl_names output_names;
    percl_spellings *spellings; /* [the model's columns], or NULL if all of them are numbers */
    double *markers;            /* the numbers that mean "missing" */
    size_t marker_count;
    bool double_inputs, double_outputs; /* float32 is too coarse for some column, or some target */
} percl_export;

/* NULL for a model of numbers whose columns had no names. */
static inline const char *percl_export_input_name(const percl_export *from, size_t index) {
    return from->spellings ? percl_input_name(from->model, index)
                           : percl_model_feature(from->model, index);
}

static inline const char *percl_export_output_name(const percl_export *from, size_t index) {
    return from->output_names.items[index];
}

/* The caller frees the bytes, also after a failure. The header's identifiers start with the name of
 * `path`'s file. */
percl_status percl_write_c_header(const percl_export *from, const char *path, void **bytes,
                                  size_t *size, percl_error *error);
percl_status percl_write_onnx(const percl_export *from, void **bytes, size_t *size,
                              percl_error *error);

#endif
