/* What both exports need beside the model itself. */
#ifndef PERCL_SERVE_EXPORT_H
#define PERCL_SERVE_EXPORT_H

#include "serve/model/model.h"

#include <stdio.h>

/* An export cannot match a text as percl does, by its case, its accents or its value. So it gets a
 * list of the spellings that training saw and of other likely ones, each with the meaning that
 * percl gives it. */
typedef struct {
    percl_names texts; /* sorted by their bytes */
    float *values;     /* of each: NaN if it means a missing value, and else a category's index */
} percl_spellings;

typedef struct {
    const percl_model *model;
    percl_arena *memory; /* lasts until the file is written */
    percl_head head;
    const char **input_names; /* NULL each, for a model of numbers whose columns had no names */
    size_t outputs;           /* one for each class, label, target or quantile */
    percl_names output_names;
    /* [the model's columns], or NULL if all of them are numeric features */
    percl_spellings *spellings;
    double *markers; /* the numbers that mean "missing" */
    size_t marker_count;
    bool double_inputs, double_outputs; /* float32 is too coarse for some column, or some target */
} percl_export;

/* The header's identifiers start with the name of `path`'s file. */
percl_status percl_write_c_header(const percl_export *from, const char *path, percl_error *error);
percl_status percl_write_onnx(const percl_export *from, const char *path, percl_error *error);

/* The predictor's source as text, which cmake/Header.cmake embeds. A model's tables go between. */
extern const char percl_source_before_tables[], percl_source_after_tables[];

/* What the names of one header start with: in lower case or as given, and in capitals. */
typedef struct {
    char name[64], capitals[64];
} percl_c_prefix;

/* Writes those definitions of `source` that the `wanted` names need, with the prefix on all their
 * names. `wanted` ends with NULL. False if there is no memory. */
bool percl_write_needed_source(const char *source, const char *const *wanted,
                               const percl_c_prefix *prefix, FILE *out);

#endif
