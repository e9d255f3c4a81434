/* The step API: its options, its checks, and host arrays on their way to and from the device. */
#include <percl/opencl.h>
#include <percl/step.h>

#include "backend/engines/device_stepper.h"
#include "backend/engines/proof.h"
#include "train/interop/opencl.h"
#include "train/job.h"

#include <float.h>
#include <string.h>

struct percl_stepper {
    percl_device *device;
    percl_model *model; /* for its network and encoder; the weights are on the device */
    percl_optimizer optimizer;
    size_t batch;
    percl_device_stepper *on_device;
};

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
    const percl_encoder encoded = {.inputs = from->network->inputs};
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
    PERCL_TRY(percl_model_assemble(&architecture, NULL, 1, model, error));
    percl_initialise((*model)->network, values->seed, (*model)->parameters);
    return PERCL_OK;
}

static void discard(percl_stepper **stepper) {
    percl_stepper_close(*stepper);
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
    if (!percl_takes_plain_rows(from)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a stepper cannot take an ensemble, or a model that scales or encodes "
                          "its columns; train it with --preset plain, on numbers alone");
    }
    percl_recipe recipe;
    PERCL_TRY(choose_recipe(&request, from, &recipe, error));
    PERCL_CLEARED_BY(discard) percl_stepper *made = percl_allocate(1, sizeof *made);
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *made = (percl_stepper){device, .optimizer = recipe.optimizer, .batch = request.values.batch};
    PERCL_TRY(
        percl_model_assemble(&from->network->architecture, from->encoder, 1, &made->model, error));
    recipe.network = made->model->network;
    PERCL_TRY(percl_load_tuning(device, error));
    PERCL_TRY(percl_device_stepper_open(device, &recipe, made->batch,
                                        (percl_setup){.tuning = percl_device_tuning(device)},
                                        percl_checked_engine_open, &made->on_device, error));
    PERCL_TRY(percl_write_first_state(&made->on_device->engine->base, from, false,
                                      &(percl_settings){.ensemble = 1}, error));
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
        free(stepper);
    }
}

static percl_status check_call(const percl_stepper *self, bool given, size_t rows, const char *call,
                               percl_error *error) {
    if (!self || !given) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "%s was given NULL", call);
    }
    return rows >= 1 && rows <= self->batch
               ? PERCL_OK
               : PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                            "this stepper takes 1 to %zu rows, not %zu; the option \"batch\" sets "
                            "the most",
                            self->batch, rows);
}

static size_t width_of(const percl_stepper *self, size_t matrix) {
    return matrix == PERCL_OUTPUTS ? self->model->network->outputs : self->model->network->inputs;
}

static percl_status upload(const percl_stepper *self, size_t matrix, const float *values,
                           size_t rows, const char *name, percl_error *error) {
    const size_t count = rows * width_of(self, matrix);
    if (!percl_all_finite(values, count)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "`%s` has a value that is NaN or infinite",
                          name);
    }
    return percl_buffer_write(self->device, self->on_device->buffers[matrix], 0,
                              count * sizeof *values, values, error);
}

static percl_status download(const percl_stepper *self, size_t matrix, float *values, size_t rows,
                             percl_error *error) {
    return percl_buffer_read(self->device, self->on_device->buffers[matrix], 0,
                             rows * width_of(self, matrix) * sizeof *values, values, error);
}

percl_status percl_stepper_forward(percl_stepper *stepper, const float *inputs, size_t rows,
                                   float *outputs, percl_error *error) {
    PERCL_TRY(check_call(stepper, inputs && outputs, rows, __func__, error));
    const percl_buffer *own = stepper->on_device->buffers;
    PERCL_TRY(upload(stepper, PERCL_INPUTS, inputs, rows, "inputs", error));
    PERCL_TRY(percl_device_stepper_forward(stepper->on_device, own[PERCL_INPUTS].handle, rows,
                                           own[PERCL_OUTPUTS].handle, error));
    return download(stepper, PERCL_OUTPUTS, outputs, rows, error);
}

percl_status percl_stepper_backward(percl_stepper *stepper, const float *inputs, size_t rows,
                                    const float *output_gradient, float *input_gradient,
                                    percl_error *error) {
    PERCL_TRY(check_call(stepper, inputs && output_gradient, rows, __func__, error));
    const percl_buffer *own = stepper->on_device->buffers;
    PERCL_TRY(upload(stepper, PERCL_INPUTS, inputs, rows, "inputs", error));
    PERCL_TRY(upload(stepper, PERCL_OUTPUTS, output_gradient, rows, "output_gradient", error));
    PERCL_TRY(percl_device_stepper_backward(
        stepper->on_device, own[PERCL_INPUTS].handle, rows, own[PERCL_OUTPUTS].handle,
        input_gradient ? own[PERCL_INPUT_GRADIENT].handle : NULL, error));
    return input_gradient ? download(stepper, PERCL_INPUT_GRADIENT, input_gradient, rows, error)
                          : PERCL_OK;
}

static percl_status check_matrix(const percl_stepper *self, size_t matrix, cl_mem buffer,
                                 size_t rows, const char *name, percl_error *error) {
    return percl_check_buffer(self->device, buffer, rows, width_of(self, matrix), name, error);
}

percl_status percl_stepper_forward_buffers(percl_stepper *stepper, cl_mem inputs, size_t rows,
                                           cl_mem outputs, percl_error *error) {
    PERCL_TRY(check_call(stepper, inputs && outputs, rows, __func__, error));
    PERCL_TRY(check_matrix(stepper, PERCL_INPUTS, inputs, rows, "inputs", error));
    PERCL_TRY(check_matrix(stepper, PERCL_OUTPUTS, outputs, rows, "outputs", error));
    return percl_device_stepper_forward(stepper->on_device, inputs, rows, outputs, error);
}

percl_status percl_stepper_backward_buffers(percl_stepper *stepper, cl_mem inputs, size_t rows,
                                            cl_mem output_gradient, cl_mem input_gradient,
                                            percl_error *error) {
    PERCL_TRY(check_call(stepper, inputs && output_gradient, rows, __func__, error));
    PERCL_TRY(check_matrix(stepper, PERCL_INPUTS, inputs, rows, "inputs", error));
    PERCL_TRY(
        check_matrix(stepper, PERCL_OUTPUTS, output_gradient, rows, "output_gradient", error));
    if (input_gradient) {
        PERCL_TRY(check_matrix(stepper, PERCL_INPUT_GRADIENT, input_gradient, rows,
                               "input_gradient", error));
    }
    return percl_device_stepper_backward(stepper->on_device, inputs, rows, output_gradient,
                                         input_gradient, error);
}

percl_status percl_stepper_update(percl_stepper *stepper, double rate_factor, percl_error *error) {
    if (!stepper || !(rate_factor >= 0 && rate_factor <= FLT_MAX)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "percl_stepper_update needs a stepper, and a factor of 0 or more");
    }
    return percl_device_stepper_update(stepper->on_device, (float)rate_factor, error);
}

percl_status percl_stepper_model(percl_stepper *stepper, percl_model **model, percl_error *error) {
    if (!stepper || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_stepper_model was given NULL");
    }
    const percl_model *own = stepper->model;
    *model = NULL;
    PERCL_CLEARED_BY(percl_discard_model) percl_model *made = NULL;
    PERCL_TRY(percl_model_assemble(&own->network->architecture, own->encoder, 1, &made, error));
    percl_engine *engine = &stepper->on_device->engine->base;
    const size_t count = made->network->parameters;
    made->optimizer = stepper->optimizer;
    made->steps = stepper->on_device->steps;
    made->moments = percl_allocate(2 * count, sizeof *made->moments);
    if (!made->moments) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    float *const parts[] = {made->parameters, made->moments, made->moments + count};
    for (percl_state_part part = 0; part <= PERCL_STATE_MOMENT2; part++) {
        PERCL_TRY(engine->ops->read(engine, percl_one(0), part, parts[part], error));
        if (!percl_all_finite(parts[part], count)) {
            return PERCL_FAIL(error, PERCL_ERROR_DIVERGED,
                              "the weights are no longer finite; check the gradients that were "
                              "given, or lower \"lr\"");
        }
    }
    *model = made;
    made = NULL;
    return PERCL_OK;
}
