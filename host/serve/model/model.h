/* A trained model. */
#ifndef PERCL_SERVE_MODEL_H
#define PERCL_SERVE_MODEL_H

#include "backend/graph/head.h"
#include "backend/graph/plan.h"
#include "data/encode/encoder.h"
#include "options/choices.h"

#include <percl/model.h>

/* A classifier has one output a class, or one output for two classes (the second class where it
 * is high). Perceptrons are networks with the squared loss and a step output. */
struct percl_model {
    percl_network *network;
    percl_encoder *encoder;
    size_t *columns; /* [info.columns]: where a raw row's are in the encoder's schema */
    size_t members;
    float *parameters; /* [members, parameter count] */

    /* The optimiser's state. Without `moments`, further training starts it afresh. */
    float *moments; /* [members, 2, parameter count], or NULL */
    percl_optimizer optimizer;
    uint64_t steps;

    bool chose_positive; /* false if the second class is positive only by default */
    char label_type[32];
    char structure[64]; /* for `info` */
    percl_model_info info;
    uint32_t widths[PERCL_MAX_LAYERS + 1]; /* for `info` */
};

/* These three describe a column of a raw row, in the order of percl_model_column. */
static inline const percl_column *percl_input_column(const percl_model *model, size_t index) {
    return &model->encoder->schema.columns[model->columns[index]];
}

static inline const char *percl_input_name(const percl_model *model, size_t index) {
    return model->encoder->schema.names.items[model->columns[index]];
}

/* A column of dates becomes several of the encoder's features, and any other column one. */
static inline percl_range percl_input_features(const percl_model *model, size_t index) {
    const percl_column *column = percl_input_column(model, index);
    return column->role == PERCL_ROLE_DATE
               ? (percl_range){model->encoder->schema.features + column->slot,
                               (size_t)__builtin_popcount(column->parts)}
               : (percl_range){column->slot, 1};
}

/* A member's values of one of the network's tensors. */
static inline float *percl_model_values(const percl_model *model, size_t member,
                                        const percl_tensor *tensor) {
    return model->parameters + member * model->network->parameters + tensor->offset;
}

static inline percl_head percl_model_head(const percl_model *model) {
    percl_head head = percl_head_of(model->network, model->info.task);
    head.threshold = (float)model->info.threshold;
    head.positive = model->info.positive;
    return head;
}

/* For PERCL_CLEARED_BY. A function that hands the model on sets its own pointer to NULL. */
static inline void percl_discard_model(percl_model **model) {
    percl_model_free(*model);
}

/* Copies the encoder. NULL gives a model of unnamed numbers, whose task is the one that the
 * network's outputs suggest. The parameters start as zeros. */
percl_status percl_model_assemble(const percl_architecture *architecture,
                                  const percl_encoder *encoder, size_t members, percl_model **model,
                                  percl_error *error);

/* The one of an encoder's two classes that the option "positive" names. */
percl_status percl_find_positive(const percl_encoder *encoder, const char *label, size_t *positive,
                                 percl_error *error);

bool percl_all_finite(const float *values, size_t count);

#endif
