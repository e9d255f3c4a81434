/* Models: weights, with all that is needed to predict from raw rows. A model lives on the host
 * and runs on any device. */
#ifndef PERCL_MODEL_H
#define PERCL_MODEL_H

#include <percl/data.h>

typedef struct percl_model_info {
    size_t size;
    percl_task task;
    size_t features; /* columns before encoding */
    size_t classes;  /* 0 unless the task is classification */
    size_t targets;
    size_t layers;
    const uint32_t *widths; /* layers + 1 of them: the encoded inputs first, the outputs last */
    size_t members;         /* networks in the ensemble */
    const char *activation;
    const char *output_activation;
    const char *loss;
} percl_model_info;

/* Opens a safetensors model file, or a file with only the layers' tensors. */
PERCL_API percl_status percl_model_load(const char *path, percl_model **model, percl_error *error);

/* Replaces `path` atomically: on failure, a file that was there is unchanged. */
PERCL_API percl_status percl_model_save(const percl_model *model, const char *path,
                                        percl_error *error);

PERCL_API void percl_model_free(percl_model *model);

/* These results belong to the model. An index past the end gives NULL. */
PERCL_API const percl_model_info *percl_model_about(const percl_model *model);
PERCL_API const char *percl_model_class(const percl_model *model, size_t index);
PERCL_API const char *percl_model_target(const percl_model *model, size_t index);
/* [outputs, inputs] and [outputs] of one layer. */
PERCL_API const float *percl_model_weights(const percl_model *model, size_t member, size_t layer);
PERCL_API const float *percl_model_biases(const percl_model *model, size_t member, size_t layer);

#endif
