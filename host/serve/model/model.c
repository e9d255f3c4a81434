#include "serve/model/model.h"

#include "base/arena.h"
#include "base/text.h"
#include "data/table/same_value.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The loop has no early exit, so that compilers vectorise it. */
bool percl_all_finite(const float *values, size_t count) {
    int finite = 1;
    for (size_t i = 0; i < count; i++) {
        finite &= fabsf(values[i]) <= FLT_MAX;
    }
    return finite;
}

static void list_switch(char *text, bool present, const char *name) {
    const size_t used = strlen(text);
    if (present) {
        percl_format(text + used, PERCL_STRUCTURE_TEXT - used, "%s%s", used ? "," : "", name);
    }
}

void percl_spell_structure(const percl_network *network, char text[PERCL_STRUCTURE_TEXT]) {
    *text = 0;
#define LIST_SWITCH(type, field, name) list_switch(text, network->architecture.field, name);
    PERCL_NETWORK_SWITCHES(LIST_SWITCH)
}

size_t percl_widest_view(const percl_model *model) {
    size_t widest = 0;
    for (size_t m = 0; m < model->member_count; m++) {
        const percl_member *member = &model->members[m];
        if (!percl_takes_whole_rows(model, member)) {
            widest = percl_max(widest, member->network->inputs);
        }
    }
    return widest;
}

bool percl_is_first_of_view(const percl_model *model, size_t member) {
    size_t first = 0;
    while (model->members[first].view != model->members[member].view) {
        first++;
    }
    return first == member;
}

static bool same_operation(const percl_operation *a, const percl_operation *b) {
    return a->kind == b->kind && a->activation == b->activation && a->input[0] == b->input[0] &&
           a->input[1] == b->input[1] && a->inputs == b->inputs && a->outputs == b->outputs &&
           a->numbers == b->numbers && a->lookups == b->lookups && a->entries == b->entries &&
           a->level_count == b->level_count &&
           (!a->levels || memcmp(a->levels, b->levels, a->level_count * sizeof *a->levels) == 0);
}

bool percl_members_alike(const percl_member *a, const percl_member *b) {
    bool alike = a->view == b->view && a->network->operation_count == b->network->operation_count &&
                 a->network->architecture.embedding == b->network->architecture.embedding;
    for (size_t o = 0; alike && o < a->network->operation_count; o++) {
        alike = same_operation(&a->network->operations[o], &b->network->operations[o]);
    }
    return alike;
}

/* As `kinds` in percl_model_info, for the model's first `networks` members. */
static size_t count_kinds(const percl_model *model, size_t networks) {
    size_t kinds = 0;
    for (size_t m = 0; m < networks; m++) {
        size_t first = 0;
        while (first < m && !percl_members_alike(&model->members[first], &model->members[m])) {
            first++;
        }
        kinds += first == m;
    }
    /* Outside a blend, the numbers are moved to the front of a row only for an embedding. */
    const percl_encoder *encoder = model->encoder;
    const percl_operation *first = model->members->network->operations;
    const bool rearranged = encoder->encoding.numbers_first && encoder->numbers < encoder->inputs &&
                            first->numbers + first->lookups == 0;
    return kinds > 1 || model->weights || percl_widest_view(model) || rearranged ? kinds : 0;
}

static void describe(percl_model *model) {
    const percl_schema *schema = &model->encoder->schema;
    const percl_architecture *architecture = &model->members->network->architecture;
    for (size_t l = 0; l < architecture->layers; l++) {
        model->widths[l] = (uint32_t)percl_dense_layer(model->members->network, l)->inputs;
    }
    model->widths[architecture->layers] = (uint32_t)model->members->network->outputs;
    percl_spell_structure(model->members->network, model->structure);
    const bool trend = model->members[model->member_count - 1].trend;
    const size_t networks = model->member_count - trend;
    model->info = (percl_model_info){
        .size = sizeof model->info,
        .task = schema->task,
        .features = schema->features + schema->unlisted,
        .classes = schema->classes.count,
        .targets = schema->targets,
        .layers = architecture->layers,
        .widths = model->widths,
        .members = networks,
        .activation = percl_activation_names[architecture->activation],
        .output_activation = percl_activation_names[architecture->output],
        .loss = percl_loss_names[architecture->loss],
        .label_type = model->label_type,
        .embedding = percl_embedding_names[architecture->embedding],
        .quantiles = architecture->quantiles.count,
        .quantile_levels = architecture->quantiles.levels,
        .positive = 1,
        .structure = model->structure,
        .kinds = count_kinds(model, networks),
        .trend = trend,
        .power = percl_power_of(architecture),
    };
    for (size_t i = 0; i < schema->names.count; i++) {
        if (schema->columns[i].role == PERCL_ROLE_EXPOSURE) {
            model->exposure = model->info.columns;
            model->info.exposure = schema->names.items[i];
        }
        if (percl_is_input(&schema->columns[i])) {
            model->columns[model->info.columns++] = i;
        }
    }
}

static percl_status make_plain_encoder(const percl_network *network, percl_encoder **encoder,
                                       percl_error *error) {
    const percl_head head = percl_head_of(network, PERCL_TASK_REGRESSION);
    if (percl_losses[head.loss].regression && head.link != PERCL_STEP) {
        return percl_encoder_plain(network->inputs, PERCL_TASK_REGRESSION,
                                   head.sorted ? 1 : head.outputs, encoder, error);
    }
    return percl_encoder_plain(network->inputs, PERCL_TASK_CLASSIFICATION,
                               percl_max(head.outputs, 2), encoder, error);
}

static percl_status add_member(percl_model *model, const percl_member_design *design,
                               percl_error *error) {
    percl_member *member = &model->members[model->member_count++];
    *member =
        (percl_member){.view = design->view, .weight = design->weight, .trend = design->trend};
    PERCL_TRY(percl_network_create(&design->architecture, &member->network, error));
    member->parameters = percl_allocate(member->network->parameters, sizeof(float));
    return member->parameters ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

static percl_status list_weights(percl_model *model, percl_error *error) {
    bool equal = true;
    for (size_t m = 0; m < model->member_count; m++) {
        equal &= !model->members[m].trend && model->members[m].weight == model->members->weight;
    }
    if (equal) {
        return PERCL_OK;
    }
    model->weights = percl_allocate(model->member_count, sizeof *model->weights);
    for (size_t m = 0; model->weights && m < model->member_count; m++) {
        model->weights[m] = model->members[m].weight;
    }
    return model->weights ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

percl_status percl_model_assemble(const percl_member_design *designs, size_t count,
                                  const percl_encoder *encoder, percl_model **model,
                                  percl_error *error) {
    *model = NULL;
    PERCL_CLEARED_BY(percl_discard_model) percl_model *made = percl_allocate(1, sizeof *made);
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    made->members = percl_allocate(count, sizeof *made->members);
    if (!made->members) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyser does not see the clean-up */
        return PERCL_OUT_OF_MEMORY(error);
    }
    do {
        PERCL_TRY(add_member(made, &designs[made->member_count], error));
    } while (made->member_count < count);
    PERCL_TRY(list_weights(made, error));
    PERCL_TRY(encoder ? percl_encoder_copy(encoder, &made->encoder, error)
                      : make_plain_encoder(made->members->network, &made->encoder, error));
    made->columns = percl_allocate(made->encoder->schema.names.count, sizeof(size_t));
    if (!made->columns) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    describe(made);
    *model = made;
    made = NULL;
    return PERCL_OK;
}

percl_status percl_model_assemble_alike(const percl_architecture *architecture,
                                        const percl_encoder *encoder, size_t count,
                                        percl_model **model, percl_error *error) {
    *model = NULL;
    PERCL_SCRATCH(scratch);
    percl_member_design *designs = NULL;
    PERCL_TRY_ALLOCATE(&scratch, designs, count, error);
    for (size_t m = 0; m < count; m++) {
        designs[m] = (percl_member_design){*architecture, .weight = 1 / (double)count};
    }
    return percl_model_assemble(designs, count, encoder, model, error);
}

static percl_status unknown_activation(const char *activation, percl_error *error) {
    char known[256] = "";
    for (size_t i = 0, used = 0; percl_activation_names[i] && used < sizeof known; i++) {
        const char *separator = i == 0 ? "" : percl_activation_names[i + 1] ? ", " : " or ";
        used += (size_t)percl_format(known + used, sizeof known - used, "%s%s", separator,
                                     percl_activation_names[i]);
    }
    return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "\"%s\" is not an activation; use %s",
                      activation, known);
}

static percl_status choose_head(const char *output, size_t outputs, percl_architecture *network,
                                percl_error *error) {
    const int loss = percl_name_index(percl_loss_names, output);
    const int activation = percl_name_index(percl_activation_names, output);
    if (loss == PERCL_SOFTMAX && outputs < 2) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "softmax needs one output a class; for one output use logistic");
    }
    if (loss == PERCL_SOFTMAX || loss == PERCL_LOGISTIC) {
        network->loss = (percl_loss)loss;
        network->output = PERCL_LINEAR;
    } else if (activation >= 0 && percl_is_output_activation((percl_activation)activation)) {
        network->loss = PERCL_SQUARED;
        network->output = (percl_activation)activation;
    } else {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "\"%s\" is not an output; use softmax, logistic, step, linear, sigmoid "
                          "or tanh",
                          output);
    }
    return PERCL_OK;
}

percl_status percl_model_create(const uint32_t *widths, size_t layers, const char *activation,
                                const char *output, percl_model **model, percl_error *error) {
    if (!widths || !activation || !output || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_model_create was given NULL");
    }
    *model = NULL;
    if (layers < 1 || layers > PERCL_MAX_LAYERS) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "a network has 1 to %d layers, not %zu",
                          PERCL_MAX_LAYERS, layers);
    }
    percl_architecture network = {.layers = layers};
    for (size_t l = 0; l <= layers; l++) {
        if (widths[l] < 1 || widths[l] > PERCL_MAX_WIDTH) {
            return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "a layer has 1 to %d units, not %u",
                              PERCL_MAX_WIDTH, widths[l]);
        }
        network.width[l] = widths[l];
    }
    const int hidden = percl_name_index(percl_activation_names, activation);
    if (hidden < 0) {
        return unknown_activation(activation, error);
    }
    network.activation = (percl_activation)hidden;
    PERCL_TRY(choose_head(output, widths[layers], &network, error));
    return percl_model_assemble_alike(&network, NULL, 1, model, error);
}

/* NULL if the model has no such member or dense layer, or if that has another shape than `info`
 * gives, by which the caller would size its arrays. */
static float *dense_values(const percl_model *model, size_t member, size_t layer, size_t tensor) {
    if (!model || member >= model->info.members || layer >= model->info.layers ||
        layer >= model->members[member].network->architecture.layers) {
        return NULL;
    }
    const percl_operation *dense = percl_dense_layer(model->members[member].network, layer);
    return dense->inputs == model->widths[layer] && dense->outputs == model->widths[layer + 1]
               ? percl_model_values(model, member, &dense->tensors[tensor])
               : NULL;
}

percl_status percl_model_set_layer(percl_model *model, size_t member, size_t layer,
                                   const float *weights, const float *biases, percl_error *error) {
    if (!model || !weights || !biases) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_model_set_layer was given NULL");
    }
    float *to = dense_values(model, member, layer, DENSE_WEIGHT);
    if (!to && member < model->info.members && layer < model->info.layers) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "member %zu of this blend has no layer %zu of the shape that the model's "
                          "widths give; those are the first member's",
                          member, layer);
    }
    if (!to) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "there is no layer %zu in member %zu; the model has %zu layers and %zu "
                          "members, both counted from 0",
                          layer, member, model->info.layers, model->info.members);
    }
    const size_t outputs = model->widths[layer + 1], count = outputs * model->widths[layer];
    if (!percl_all_finite(weights, count) || !percl_all_finite(biases, outputs)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a weight or bias of layer %zu is infinite or NaN", layer);
    }
    memmove(to, weights, count * sizeof *to);
    memmove(dense_values(model, member, layer, DENSE_BIAS), biases, outputs * sizeof *to);
    return PERCL_OK;
}

percl_status percl_find_positive(const percl_encoder *encoder, const char *label, size_t *positive,
                                 percl_error *error) {
    const percl_names *classes = &encoder->schema.classes;
    if (classes->count != 2) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "--positive needs exactly two classes; leave it out");
    }
    *positive = percl_match_value(classes, label);
    if (*positive == PERCL_NOWHERE) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "--positive: there is no class \"%.100s\"; give \"%.100s\" or \"%.100s\"",
                          label, classes->items[0], classes->items[1]);
    }
    return PERCL_OK;
}

percl_status percl_model_set_positive(percl_model *model, const char *label, percl_error *error) {
    if (!model || !label) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_model_set_positive was given NULL");
    }
    size_t positive = 0;
    PERCL_TRY(percl_find_positive(model->encoder, label, &positive, error));
    if (model->info.threshold > 0 && positive != model->info.positive) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model's threshold is for the class \"%.100s\"; leave out "
                          "--positive, or train with it",
                          percl_model_class(model, model->info.positive));
    }
    model->info.positive = positive;
    model->chose_positive = true;
    return PERCL_OK;
}

percl_status percl_model_set_label_type(percl_model *model, const char *type, percl_error *error) {
    size_t length = 0;
    while (type && type[length] >= ' ' && type[length] <= '~') {
        length++;
    }
    if (!model || !type || type[length] || length >= sizeof model->label_type) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a label type needs a model, and at most 31 ASCII characters");
    }
    memmove(model->label_type, type, length + 1);
    return PERCL_OK;
}

void percl_model_free(percl_model *model) {
    if (model) {
        percl_encoder_free(model->encoder);
        for (size_t m = 0; m < model->member_count; m++) {
            free(model->members[m].network);
            free(model->members[m].parameters);
            free(model->members[m].moments);
        }
        free(model->members);
        free(model->weights);
        free(model->columns);
        free(model);
    }
}

const percl_model_info *percl_model_about(const percl_model *model) {
    return model ? &model->info : NULL;
}

const char *percl_model_class(const percl_model *model, size_t index) {
    return model && index < model->info.classes ? model->encoder->schema.classes.items[index]
                                                : NULL;
}

const char *percl_model_target(const percl_model *model, size_t index) {
    return model ? percl_schema_target(&model->encoder->schema, index) : NULL;
}

const char *percl_model_feature(const percl_model *model, size_t index) {
    if (!model || index >= model->info.features || !model->encoder->schema.named) {
        return NULL;
    }
    return model->encoder->schema.names.items[model->encoder->features[index].column];
}

const char *percl_model_column(const percl_model *model, size_t index) {
    if (!model || index >= model->info.columns || !model->encoder->schema.named) {
        return NULL;
    }
    return model->encoder->schema.names.items[model->columns[index]];
}

const float *percl_model_weights(const percl_model *model, size_t member, size_t layer) {
    return dense_values(model, member, layer, DENSE_WEIGHT);
}

const float *percl_model_biases(const percl_model *model, size_t member, size_t layer) {
    return dense_values(model, member, layer, DENSE_BIAS);
}
