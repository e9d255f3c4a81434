#include "train/interop/stepper.h"

#include "backend/engines/proof.h"
#include "train/interop/opencl.h"
#include "train/job.h"
#include "train/state.h"

#include <string.h>

static percl_status read_options(const percl_options *options, bool creates,
                                 percl_training_request *request, percl_error *error) {
    static const char of_steps[] = "batch|optimizer|lr|momentum|nesterov|beta1|beta2|epsilon|l2|l1|"
                                   "weight-elimination|weight-decay|dropout|seed";
#define BAR_AND_NAME(type, field, name) "|" name
    static const char of_network[] =
        "hidden|activation|embedding|loss" PERCL_NETWORK_SWITCHES(BAR_AND_NAME)
            PERCL_EMBEDDING_SETTINGS(BAR_AND_NAME);
    PERCL_TRY(percl_request_parse(options, NULL, request, error));
    for (size_t row = 0; row < percl_option_count; row++) {
        const percl_option *option = &percl_option_table[row];
        const char *name = option->info.name;
        const bool applies = !percl_is_training_option(option) ||
                             percl_word_position(of_steps, name) >= 0 ||
                             (creates && percl_word_position(of_network, name) >= 0) ||
                             (strcmp(name, "preset") == 0 && request->preset == PERCL_PRESET_PLAIN);
        if (!applies && percl_options_count(options, name) > 0) {
            return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                              "the option \"%s\" does not apply to a stepper%s; leave it out", name,
                              creates ? "" : " that goes on from a model");
        }
    }
    if (percl_grid_size(request) > 1 || request->values.batch > INT32_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a stepper takes one value of each option, and a number as \"batch\"");
    }
    return PERCL_OK;
}

/* Chooses the recipe that percl_train_more would use for the model. */
static percl_status choose_recipe(const percl_training_request *request, const percl_model *from,
                                  percl_recipe *recipe, percl_error *error) {
    percl_facts facts =
        percl_facts_of_numbers(request->values.batch, from->info.features, from->info.task,
                               percl_max(from->info.classes, from->info.targets));
    facts.on_device = facts.incremental = true;
    facts.init = from;
    const percl_preset *plain = percl_named_preset(PERCL_PRESET_PLAIN);
    percl_training_setup setup = {0};
    percl_candidates candidates = {0};
    PERCL_TRY(percl_set_up(request, &facts, plain, &setup, error));
    if (setup.settings.algorithm != PERCL_BACKPROP) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a perceptron has no gradient; start from another model");
    }
    PERCL_SCRATCH(scratch);
    const percl_encoder encoded = {.inputs = from->members->network->inputs};
    PERCL_TRY(
        percl_list_candidates(&scratch, request, &setup, plain, &encoded, &candidates, error));
    *recipe = candidates.recipes[0];
    return PERCL_OK;
}

static percl_status random_model(const percl_training_request *request, size_t inputs,
                                 size_t outputs, percl_model **model, percl_error *error) {
    const percl_settings *values = &request->values;
    if (percl_min(inputs, outputs) == 0 || percl_max(inputs, outputs) > PERCL_MAX_WIDTH) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "a network has 1 to %d inputs and outputs",
                          PERCL_MAX_WIDTH);
    }
    PERCL_TRY(percl_check_embedding(request, values, inputs, error));
    percl_architecture architecture = percl_architecture_of(values);
    architecture.loss = request->given.loss ? values->loss : PERCL_SQUARED;
    architecture.numbers = percl_takes_numbers(values->embedding) ? (uint32_t)inputs : 0;
    if (architecture.loss == PERCL_SOFTMAX && outputs < 2) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "softmax needs one output a class; for one output use logistic");
    }
    if (architecture.loss == PERCL_PINBALL) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a stepper's quantiles are plain outputs; leave out \"loss\"");
    }
    percl_set_widths(&architecture, inputs, &values->hidden, outputs);
    PERCL_TRY(percl_model_assemble_alike(&architecture, NULL, 1, model, error));
    percl_initialise((*model)->members->network, values->seed, (*model)->members->parameters);
    return PERCL_OK;
}

static void discard(percl_stepper **stepper) {
    percl_stepper_close(*stepper);
}

/* The model's optimiser goes on only if the recipe continues its steps. */
static percl_status write_state(percl_stepper *self, const percl_model *from, bool continues,
                                percl_error *error) {
    const size_t count = from->members->network->parameters;
    const size_t moments = continues ? percl_optimizers[self->optimizer].moments : 0;
    for (size_t m = 0; m < from->member_count; m++) {
        const percl_member *member = &from->members[m];
        for (size_t i = 0; i < moments; i++) {
            PERCL_TRY(percl_device_stepper_write(self->on_device, percl_one(m),
                                                 percl_moment_part(i), member->moments + i * count,
                                                 error));
        }
        PERCL_TRY(percl_device_stepper_write(self->on_device, percl_one(m), PERCL_STATE_WEIGHTS,
                                             member->parameters, error));
    }
    return PERCL_OK;
}

/* Outputs that have yet to go through a link are in no target's units. */
static percl_status open_on_device(percl_stepper *self, const percl_model *from,
                                   percl_recipe recipe, percl_error *error) {
    const percl_head head = percl_model_head(from);
    const bool plain_outputs = percl_has_plain_outputs(&head);
    if (from->member_count > 1 && !plain_outputs) {
        return PERCL_FAIL(
            error, PERCL_ERROR_ARGUMENT,
            "this ensemble averages its members after a softmax, a sigmoid or an exponential, "
            "so it has no last layer to give a stepper; train it with \"ensemble\" 1");
    }
    PERCL_SCRATCH(scratch);
    percl_scaling scaling;
    percl_recipe *recipes = NULL;
    PERCL_TRY(percl_scaling_of(&scratch, from, plain_outputs, &scaling, error));
    PERCL_TRY_ALLOCATE(&scratch, recipes, from->member_count, error);
    for (size_t m = 0; m < from->member_count; m++) {
        recipes[m] = recipe;
        recipes[m].network = self->model->members->network;
        recipes[m].seed += m;
    }
    PERCL_TRY(percl_load_tuning(self->device, error));
    PERCL_TRY(percl_device_stepper_open(self->device, recipes, &scaling, self->batch,
                                        (percl_setup){.tuning = percl_device_tuning(self->device)},
                                        percl_checked_engine_open, &self->on_device, error));
    return write_state(self, from, recipe.prior_steps > 0, error);
}

static percl_status list_tensors(percl_stepper *self, percl_error *error) {
    const percl_network *network = self->model->members->network;
    self->tensors = percl_allocate(network->tensor_count, sizeof *self->tensors);
    for (size_t t = 0; self->tensors && t < network->tensor_count; t++) {
        const percl_tensor *own = &network->tensors[t];
        self->tensors[t] = (percl_tensor_info){
            sizeof *self->tensors, own->name, own->rank, own->shape, own->offset, own->count};
    }
    return self->tensors ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

/* Without a model to start from, it makes a random one with these inputs and outputs. */
static percl_status make(percl_device *device, const percl_model *from, size_t inputs,
                         size_t outputs, const percl_options *options, percl_stepper **stepper,
                         percl_error *error) {
    *stepper = NULL;
    PERCL_CLEARED_BY(percl_discard_model) percl_model *random = NULL;
    PERCL_CLEARED_BY(percl_request_clear) percl_training_request request = {0};
    PERCL_TRY(read_options(options, !from, &request, error));
    if (!from) {
        PERCL_TRY(random_model(&request, inputs, outputs, &random, error));
        from = random;
    }
    if (!device->id) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a stepper needs an OpenCL device; choose another than the reference");
    }
    if (percl_is_blend(from) || from->encoder->sections[PERCL_SECTION_LINEAR] > 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "this model is a blend, whose networks may differ in shape, inputs and "
                          "weight, and a stepper takes only networks that are alike; train it with "
                          "\"ensemble\" 1, or for a regression with any \"ensemble\"");
    }
    percl_recipe recipe;
    PERCL_TRY(choose_recipe(&request, from, &recipe, error));
    PERCL_CLEARED_BY(discard) percl_stepper *made = percl_allocate(1, sizeof *made);
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *made = (percl_stepper){device, .optimizer = recipe.optimizer, .batch = request.values.batch};
    PERCL_TRY(percl_model_assemble_alike(&from->members->network->architecture, from->encoder, 1,
                                         &made->model, error));
    PERCL_TRY(list_tensors(made, error));
    PERCL_TRY(open_on_device(made, from, recipe, error));
    *stepper = made;
    made = NULL;
    return PERCL_OK;
}

percl_status percl_stepper_open(percl_device *device, const percl_model *model,
                                const percl_options *options, percl_stepper **stepper,
                                percl_error *error) {
    if (!device || !model || !stepper) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_stepper_open was given NULL");
    }
    return make(device, model, 0, 0, options, stepper, error);
}

percl_status percl_stepper_create(percl_device *device, size_t inputs, size_t outputs,
                                  const percl_options *options, percl_stepper **stepper,
                                  percl_error *error) {
    if (!device || !stepper) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_stepper_create was given NULL");
    }
    return make(device, NULL, inputs, outputs, options, stepper, error);
}

void percl_stepper_close(percl_stepper *stepper) {
    if (stepper) {
        percl_device_stepper_close(stepper->on_device);
        percl_model_free(stepper->model);
        free(stepper->tensors);
        free(stepper);
    }
}

percl_status percl_stepper_model(percl_stepper *stepper, percl_model **model, percl_error *error) {
    if (!stepper || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_stepper_model was given NULL");
    }
    const percl_model *own = stepper->model;
    const size_t members = stepper->on_device->plan.model_count;
    *model = NULL;
    PERCL_CLEARED_BY(percl_discard_model) percl_model *made = NULL;
    PERCL_TRY(percl_model_assemble_alike(&own->members->network->architecture, own->encoder,
                                         members, &made, error));
    percl_engine *engine = &stepper->on_device->engine->base;
    const size_t count = made->members->network->parameters;
    made->optimizer = stepper->optimizer;
    made->steps = stepper->on_device->steps;
    for (size_t m = 0; m < members; m++) {
        float *moments = made->members[m].moments = percl_allocate(2 * count, sizeof *moments);
        if (!moments) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        float *const parts[] = {made->members[m].parameters, moments, moments + count};
        for (percl_state_part part = 0; part <= PERCL_STATE_MOMENT2; part++) {
            PERCL_TRY(engine->ops->read(engine, percl_one(m), part, parts[part], error));
            if (!percl_all_finite(parts[part], count)) {
                return PERCL_FAIL(error, PERCL_ERROR_DIVERGED,
                                  "the weights are no longer finite; check the gradients that were "
                                  "given, or lower \"lr\"");
            }
        }
    }
    *model = made;
    made = NULL;
    return PERCL_OK;
}

const percl_tensor_info *percl_stepper_tensor(const percl_stepper *stepper, size_t index) {
    return stepper && index < stepper->model->members->network->tensor_count
               ? &stepper->tensors[index]
               : NULL;
}
