/* Models: weights, with all that is needed to predict from raw rows. A model lives on the host
 * and runs on any device. */
#ifndef PERCL_MODEL_H
#define PERCL_MODEL_H

#include <percl/data.h>

/* The networks of a blend may differ. Its layers, widths, activation, embedding and structure are
 * those of its first network, which is the weightiest that has hidden layers, if any has. */
typedef struct percl_model_info {
    size_t size;
    percl_task task;
    size_t features; /* columns before encoding */
    size_t classes;  /* 0 unless the task is classification */
    size_t targets;
    size_t layers; /* the dense ones, which are all that the functions here count */
    /* layers + 1 of them: the first dense layer's inputs, then each one's outputs. The first is
     * the encoded inputs, or the outputs of an embedding if there is one. */
    const uint32_t *widths;
    size_t members; /* networks in the ensemble or the blend */
    const char *activation;
    const char *output_activation;
    const char *loss;
    int bare; /* from a file with only tensors, so the activations and loss are percl's defaults */
    const char *embedding;         /* "none", "periodic", "grid" or "fourier" */
    size_t quantiles;              /* that it predicts; 0 unless the loss is "pinball" */
    const double *quantile_levels; /* rising, with 0.5 among them */
    /* Of two classes, the positive one is predicted from this probability on. 0 for the likelier.
     */
    double threshold;
    const char *label_type; /* from percl_model_set_label_type; "" if there is none */
    size_t columns;         /* of a raw row: the features, dates, texts and any exposure */
    size_t positive;        /* of two classes: the index of the one that the measures describe */
    /* The options that gave the network more than its dense layers, with commas between them, as in
     * "residual,linear-path"; "" if there are none. */
    const char *structure;
    /* How many kinds of network a blend has, by their layers, activations and inputs. It is 0 for
     * one network or a plain ensemble, whose members are alike and have the same weight. */
    size_t kinds;
    int trend; /* whether a blend adds a linear model to its networks' weighted mean */
    /* The column that predictions are in proportion to, or NULL. It is among `columns`. */
    const char *exposure;
    double power; /* 1 under the poisson loss, 2 under gamma, in between under tweedie; else 0 */
} percl_model_info;

/* Opens a safetensors model file, or a file with only the layers' tensors. */
PERCL_API percl_status percl_model_load(const char *path, percl_model **model, percl_error *error);

/* Replaces `path` atomically: on failure, a file that was there is unchanged. */
PERCL_API percl_status percl_model_save(const percl_model *model, const char *path,
                                        percl_error *error);

/* The same file in memory. Unlike a saved file, these bytes keep the optimiser's state, so the
 * copy trains on exactly as the original would. The caller releases them with percl_free. */
PERCL_API percl_status percl_model_to_bytes(const percl_model *model, void **bytes, size_t *size,
                                            percl_error *error);
PERCL_API percl_status percl_model_from_bytes(const void *bytes, size_t size, percl_model **model,
                                              percl_error *error);

/* Makes a network whose weights are 0 until they are set. `widths` has layers + 1 entries, from the
 * inputs to the outputs. `activation` is "step" or a word of the option "activation". `output`
 * is "softmax" or "logistic" for a classifier, "step" for one made of perceptrons, or "linear",
 * "sigmoid" or "tanh" for regression. A classifier with one output has two classes. */
PERCL_API percl_status percl_model_create(const uint32_t *widths, size_t layers,
                                          const char *activation, const char *output,
                                          percl_model **model, percl_error *error);

/* Copies one layer's weights [outputs, inputs] and biases [outputs], which must be finite. It
 * fails for a layer of which percl_model_weights gives NULL. */
PERCL_API percl_status percl_model_set_layer(percl_model *model, size_t member, size_t layer,
                                             const float *weights, const float *biases,
                                             percl_error *error);

/* Classes are kept as text. This notes, for the model's file, what type the caller's labels had: a
 * NumPy name such as "bool" or "int32", of up to 31 ASCII characters. percl only keeps it. */
PERCL_API percl_status percl_model_set_label_type(percl_model *model, const char *type,
                                                  percl_error *error);

/* Makes one of two classes the positive one. It fails if the model has a threshold for the other.
 */
PERCL_API percl_status percl_model_set_positive(percl_model *model, const char *label,
                                                percl_error *error);

/* Writes the model, with its preprocessing, for use without percl. `format` is "onnx", or "c" for
 * one header with no dependencies. */
PERCL_API percl_status percl_model_export(const percl_model *model, const char *format,
                                          const char *path, percl_error *error);

PERCL_API void percl_model_free(percl_model *model);

/* These results belong to the model. An index past the end gives NULL. */
PERCL_API const percl_model_info *percl_model_about(const percl_model *model);
PERCL_API const char *percl_model_class(const percl_model *model, size_t index);
PERCL_API const char *percl_model_target(const percl_model *model, size_t index);
/* NULL too if the columns had no names. */
PERCL_API const char *percl_model_feature(const percl_model *model, size_t index);
/* The same for a raw row, whose columns are in the order of the training data. */
PERCL_API const char *percl_model_column(const percl_model *model, size_t index);
/* [outputs, inputs] and [outputs] of one layer. They are NULL if a member of a blend has no such
 * layer, or one of another shape than the model's `widths` give. */
PERCL_API const float *percl_model_weights(const percl_model *model, size_t member, size_t layer);
PERCL_API const float *percl_model_biases(const percl_model *model, size_t member, size_t layer);

#endif
