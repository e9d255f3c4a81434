#include "train/init.h"

#include "base/error.h"
#include "base/sizes.h"
#include "train/first_weights.h"
#include "train/state.h"

#include <string.h>

/* Whether a model of `old` already predicts all that `fresh` asks for. */
static bool covers_targets(const percl_encoder *old, const percl_encoder *fresh) {
    const percl_encoder_shape had = percl_encoder_about(old);
    const percl_encoder_shape needs = percl_encoder_about(fresh);
    bool covers = had.task == needs.task && had.targets == needs.targets;
    for (size_t t = 0; covers && needs.classes == 0 && t < needs.targets; t++) {
        covers = strcmp(percl_encoder_target(old, t), percl_encoder_target(fresh, t)) == 0;
    }
    /* Both lists are sorted, so each search usually ends where it starts. */
    for (size_t c = 0, at = 0; covers && c < needs.classes; c++) {
        covers = false;
        for (size_t tries = 0; !covers && tries < had.classes; tries++, at++) {
            covers =
                !strcmp(percl_encoder_class(old, at % had.classes), percl_encoder_class(fresh, c));
        }
    }
    return covers;
}

static percl_status check_kept_options(const percl_model *init, const percl_setting_flags *given,
                                       const percl_settings *settings, percl_error *error) {
    const percl_architecture *had = &init->network->architecture;
    const percl_encoding encoding = percl_encoder_about(init->encoder).encoding;
    const bool bare = init->info.bare;
    const percl_setting_flags differs = {
        .scale = !bare && settings->scale != encoding.scale,
        .bins = !bare && percl_max(settings->bins, 1) != percl_max(encoding.bins, 1),
        .activation = !bare && had->layers > 1 && settings->activation != had->activation,
        .embedding = settings->embedding != had->embedding};
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        if (differs.at[s] && given->at[s]) {
            return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                              "--%s differs from that of the model to start from; leave it out",
                              percl_setting_name(s));
        }
    }
    return PERCL_OK;
}

percl_status percl_adopt_init(const percl_training_request *request, const percl_facts *facts,
                              const percl_data *data, percl_training_setup *setup, bool *new_head,
                              percl_encoder **encoder, percl_error *error) {
    const percl_model *init = facts->init;
    const percl_settings *settings = &setup->settings;
    *encoder = NULL;
    *new_head = false;
    PERCL_TRY(init ? check_kept_options(init, &request->given, settings, error) : PERCL_OK);
    if (!init || init->info.bare) {
        return PERCL_OK;
    }
    const percl_encoder_shape had = percl_encoder_about(init->encoder);
    const bool other_link =
        (settings->loss == PERCL_POISSON) != (init->network->architecture.loss == PERCL_POISSON);
    if (!facts->incremental) {
        const percl_rows all = {.count = percl_data_about(data)->rows};
        percl_encoding targets = setup->encoding;
        targets.scale_targets = had.encoding.scale != PERCL_SCALE_NONE &&
                                percl_output_activation(settings) == PERCL_LINEAR;
        PERCL_TRY(percl_encoder_retarget(init->encoder, data, all, targets, encoder, error));
        *new_head = !covers_targets(init->encoder, *encoder) || other_link;
    } else if (other_link) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a model cannot go on with --loss %s from the %s loss, whose outputs "
                          "mean something else; leave --loss out",
                          percl_loss_names[settings->loss], init->info.loss);
    }
    if (*new_head) {
        return PERCL_OK;
    }
    percl_encoder_free(*encoder);
    *encoder = NULL;
    /* The model may know classes that these rows lack. */
    if (had.classes > (percl_losses[settings->loss].output_for_each_class ? 0U : 2U)) {
        setup->outputs = had.classes;
    }
    *new_head = !facts->incremental && setup->outputs != init->network->outputs;
    return percl_encoder_copy(init->encoder, encoder, error);
}

/* `inputs` and `entries` are from percl_trace_extension. */
static void copy_extended(const percl_model *init, const size_t *inputs, const size_t *entries,
                          size_t member, percl_model *extended) {
    const percl_network *network = extended->network;
    const percl_layer *dense = percl_dense_layer(network, 0);
    const percl_tensor *table = network->layers->lookups
                                    ? &network->layers->tensors[network->layers->tensor_count - 1]
                                    : NULL;
    /* An embedding's own values come before the inputs that it passes on. */
    const size_t embedded = dense->inputs - network->inputs;
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t], *old = &init->network->tensors[t];
        const float *from = percl_model_values(init, member, old);
        float *to = percl_model_values(extended, member, tensor);
        const size_t width = tensor->shape[1], old_width = old->shape[1];
        if (tensor == table) {
            for (size_t row = 0; row < tensor->shape[0]; row++) {
                memcpy(to + row * width, from + entries[row] * width, width * sizeof *to);
            }
        } else if (tensor == &dense->tensors[DENSE_WEIGHT]) {
            for (size_t unit = 0; unit < dense->outputs; unit++, to += width, from += old_width) {
                memcpy(to, from, embedded * sizeof *to);
                for (size_t i = 0; i < network->inputs; i++) {
                    to[embedded + i] = inputs[i] == PERCL_NOWHERE ? 0 : from[embedded + inputs[i]];
                }
            }
        } else {
            memcpy(to, from, tensor->count * sizeof *to);
        }
    }
}

static percl_status widen_model(const percl_model *init, const percl_encoder *encoder,
                                percl_model **extended, percl_error *error) {
    const percl_encoder_shape shape = percl_encoder_about(encoder);
    percl_architecture architecture = init->network->architecture;
    architecture.width[0] = (uint32_t)shape.inputs;
    architecture.entries = (uint32_t)shape.entries;
    PERCL_TRY(percl_model_assemble(&architecture, encoder, init->members, extended, error));
    size_t *inputs = percl_allocate(shape.inputs + shape.entries, sizeof *inputs);
    if (!inputs) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_trace_extension(init->encoder, encoder, inputs, inputs + shape.inputs);
    for (size_t member = 0; member < init->members; member++) {
        copy_extended(init, inputs, inputs + shape.inputs, member, *extended);
    }
    free(inputs);
    return PERCL_OK;
}

percl_status percl_extend_init(const percl_model *init, const percl_data *data, bool blurred,
                               percl_model **extended, percl_error *error) {
    percl_encoder *encoder = NULL;
    PERCL_TRY(percl_encoder_extend(init->encoder, data, blurred, &encoder, error));
    const percl_status status = widen_model(init, encoder, extended, error);
    percl_encoder_free(encoder);
    return status;
}

/* All the tensors but the last layer's. */
static size_t body_tensors(const percl_network *network) {
    return network->tensor_count - network->layers[network->layer_count - 1].tensor_count;
}

static percl_status check_tensors(const percl_network *had, const percl_network *network,
                                  bool new_head, percl_algorithm algorithm, percl_error *error) {
    bool same = had->tensor_count == network->tensor_count;
    for (size_t t = 0; same && t < body_tensors(network); t++) {
        const percl_tensor *found = percl_matching_tensor(had, &network->tensors[t]);
        same = found && memcmp(found->shape, network->tensors[t].shape, sizeof found->shape) == 0;
    }
    if (!same) {
        return PERCL_FAIL(
            error, PERCL_ERROR_ARGUMENT, "the model to start from has other hidden layers than %s",
            algorithm == PERCL_BACKPROP ? "--hidden gives; leave --hidden out"
                                        : "a perceptron, which has none; use --algorithm backprop");
    }
    if (!new_head && had->outputs != network->outputs) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model to start from has %zu outputs, but these targets and this "
                          "loss need %zu; check --target and --loss",
                          had->outputs, network->outputs);
    }
    return PERCL_OK;
}

percl_status percl_check_init(const percl_facts *facts, const percl_training_setup *setup,
                              bool new_head, const percl_encoded_rows *rows,
                              const percl_candidates *candidates, percl_error *error) {
    const percl_model *init = facts->init;
    if (!init) {
        return PERCL_OK;
    }
    for (size_t p = 0; p < rows->part_count; p++) {
        const size_t inputs = percl_encoder_about(rows->parts[p].encoder).inputs;
        if (inputs != init->network->inputs) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "the model to start from takes %zu inputs, but the data gives %zu",
                              init->network->inputs, inputs);
        }
    }
    const size_t numbers = init->network->architecture.numbers;
    if (setup->settings.algorithm == PERCL_BACKPROP && setup->numbers != numbers) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model to start from embeds %zu numbers, but the data gives %zu",
                          numbers, setup->numbers);
    }
    if (setup->settings.ensemble != init->members && (init->members > 1 || facts->incremental)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model to start from has %zu members; leave --ensemble out",
                          init->members);
    }
    for (size_t n = 0; n < candidates->network_count; n++) {
        PERCL_TRY(check_tensors(init->network, candidates->networks[n].network, new_head,
                                setup->settings.algorithm, error));
    }
    return PERCL_OK;
}

typedef struct {
    const percl_plan *plan;
    const percl_model *init;
    bool new_head;
    const percl_settings *settings;
    size_t moment; /* 0 or 1: the one being written */
    bool out_of_memory;
} first_state;

static size_t init_member(const first_state *start, size_t model) {
    return model % start->settings->ensemble % start->init->members;
}

static void fill_weights(void *context, size_t model, float *values) {
    first_state *start = context;
    const percl_recipe *recipe = &start->plan->models[model];
    const percl_network *network = recipe->network;
    const percl_model *init = start->init;
    if (start->plan->algorithm == PERCL_BACKPROP) {
        percl_initialise(network, recipe->seed, values);
    } else {
        memset(values, 0, network->parameters * sizeof *values);
    }
    if (start->settings->fitted_start) {
        start->out_of_memory |= !percl_fit_first_weights(&start->plan->data, recipe, values);
    }
    if (init) {
        percl_copy_tensors(
            init->network, init->parameters + init_member(start, model) * init->network->parameters,
            network, start->new_head ? body_tensors(network) : network->tensor_count, values);
    }
}

static void fill_moment(void *context, size_t model, float *values) {
    const first_state *start = context;
    const percl_network *network = start->plan->models[model].network;
    const percl_model *init = start->init;
    const size_t index = 2 * init_member(start, model) + start->moment;
    percl_copy_tensors(init->network, init->moments + index * init->network->parameters, network,
                       network->tensor_count, values);
}

percl_status percl_write_first_state(percl_engine *engine, const percl_model *init, bool new_head,
                                     const percl_settings *settings, percl_error *error) {
    const percl_plan *plan = engine->plan;
    first_state start = {plan, init, new_head, .settings = settings};
    PERCL_TRY(percl_write_state(engine, PERCL_STATE_WEIGHTS, fill_weights, &start, error));
    PERCL_TRY(start.out_of_memory ? PERCL_OUT_OF_MEMORY(error) : PERCL_OK);
    if (plan->algorithm == PERCL_POCKET) {
        return percl_write_state(engine, PERCL_STATE_BEST, fill_weights, &start, error);
    }
    if (plan->algorithm != PERCL_BACKPROP || plan->models[0].prior_steps == 0) {
        return PERCL_OK;
    }
    for (; start.moment < percl_optimizers[plan->models[0].optimizer].moments; start.moment++) {
        const percl_state_part part = start.moment ? PERCL_STATE_MOMENT2 : PERCL_STATE_MOMENT1;
        PERCL_TRY(percl_write_state(engine, part, fill_moment, &start, error));
    }
    return PERCL_OK;
}
