/* A trained model. */
#ifndef PERCL_SERVE_MODEL_H
#define PERCL_SERVE_MODEL_H

#include "backend/graph/head.h"
#include "backend/graph/plan.h"
#include "data/encode/encoder.h"
#include "options/choices.h"

#include <percl/model.h>

enum { PERCL_STRUCTURE_TEXT = 64 };

/* One network of a model. The members have the same outputs, loss, output activation and quantiles,
 * and may differ in all else. */
typedef struct {
    percl_network *network;
    percl_view view; /* what it takes of an encoded row */
    double weight;   /* above 0; those of all members but a trend add up to 1 */
    /* A regression without a link may end in a trend: a linear model of the weight 1, whose outputs
     * are added to the others' weighted mean. */
    bool trend;
    float *parameters;
    /* The optimiser's state as [2, parameters], or NULL if further training starts that afresh. The
     * model frees it. */
    float *moments;
} percl_member;

/* A model predicts the weighted sum of its members' outputs, after the link or the distribution. It
 * is a plain ensemble if they are all alike and have the same weight, and otherwise a blend.
 *
 * A classifier has one output a class, or one output for two classes (the second class where it
 * is high). Perceptrons are networks with the squared loss and a step output. */
struct percl_model {
    percl_member *members; /* `info` describes the first */
    size_t member_count;
    double *weights; /* those that the members were assembled with, or NULL for a plain mean */
    percl_encoder *encoder;
    size_t *columns; /* [info.columns]: where a raw row's are in the encoder's schema */
    size_t exposure; /* its place among those, if `info` names one */

    percl_optimizer optimizer;
    uint64_t steps;

    bool chose_positive; /* false if the second class is positive only by default */
    char label_type[32];
    char structure[PERCL_STRUCTURE_TEXT]; /* for `info` */
    percl_model_info info;
    uint32_t widths[PERCL_MAX_LAYERS + 1]; /* for `info` */
};

/* These three describe a column of a raw row, in the order of percl_model_column. The last gives
 * the features of the encoder that it becomes. */
static inline const percl_column *percl_input_column(const percl_model *model, size_t index) {
    return &model->encoder->schema.columns[model->columns[index]];
}

static inline const char *percl_input_name(const percl_model *model, size_t index) {
    return model->encoder->schema.names.items[model->columns[index]];
}

static inline percl_range percl_input_features(const percl_model *model, size_t index) {
    const percl_column *column = percl_input_column(model, index);
    return (percl_range){percl_first_feature(&model->encoder->schema, column),
                         percl_count_features(column)};
}

/* A member's values of one of its network's tensors. */
static inline float *percl_model_values(const percl_model *model, size_t member,
                                        const percl_tensor *tensor) {
    return model->members[member].parameters + tensor->offset;
}

static inline bool percl_is_blend(const percl_model *model) {
    return model->info.kinds > 0;
}

static inline bool percl_takes_whole_rows(const percl_model *model, const percl_member *member) {
    return member->network->inputs == model->encoder->inputs;
}

/* The most inputs of a member that leaves some out, or 0 if none does. */
size_t percl_widest_view(const percl_model *model);

/* Whether no earlier member has this one's view. Members with the same view can share an engine. */
bool percl_is_first_of_view(const percl_model *model, size_t member);

/* Whether two members differ in nothing but their parameters and weights. */
bool percl_members_alike(const percl_member *a, const percl_member *b);

/* The network's switches, as `structure` in percl_model_info has them. */
void percl_spell_structure(const percl_network *network, char text[PERCL_STRUCTURE_TEXT]);

/* Those of all the members. */
static inline size_t percl_model_parameters(const percl_model *model) {
    size_t count = 0;
    for (size_t m = 0; m < model->member_count; m++) {
        count += model->members[m].network->parameters;
    }
    return count;
}

static inline percl_head percl_model_head(const percl_model *model) {
    percl_head head = percl_head_of(model->members->network, model->info.task);
    head.threshold = (float)model->info.threshold;
    head.positive = model->info.positive;
    return head;
}

/* Whether the last z are a regression's values, with no link in between. */
static inline bool percl_has_plain_outputs(const percl_head *head) {
    return head->rescaled && head->link == PERCL_LINEAR && !head->exponential;
}

/* For PERCL_CLEARED_BY. A function that hands the model on sets its own pointer to NULL. */
static inline void percl_discard_model(percl_model **model) {
    percl_model_free(*model);
}

typedef struct {
    percl_architecture architecture;
    percl_view view;
    double weight;
    bool trend;
} percl_member_design;

/* Copies the encoder. NULL gives a model of unnamed numbers, whose task is the one that the first
 * network's outputs suggest. The parameters start as zeros. */
percl_status percl_model_assemble(const percl_member_design *designs, size_t count,
                                  const percl_encoder *encoder, percl_model **model,
                                  percl_error *error);

/* The same for a plain ensemble, whose members take whole rows. */
percl_status percl_model_assemble_alike(const percl_architecture *architecture,
                                        const percl_encoder *encoder, size_t count,
                                        percl_model **model, percl_error *error);

/* The one of an encoder's two classes that the option "positive" names. */
percl_status percl_find_positive(const percl_encoder *encoder, const char *label, size_t *positive,
                                 percl_error *error);

bool percl_all_finite(const float *values, size_t count);

#endif
