#include "backend/engines/device_stepper.h"

#include "backend/engines/layered.h"
#include "base/error.h"

/* Drivers hold memory for every queued launch. */
enum { MOST_QUEUED_PASSES = 512 };

percl_status percl_device_stepper_open(percl_device *device, const percl_recipe *recipe,
                                       size_t batch, percl_setup setup,
                                       percl_engine_opener *open_engine,
                                       percl_device_stepper **stepper, percl_error *error) {
    percl_device_stepper *self = *stepper = percl_allocate(1, sizeof *self);
    if (!self) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *self =
        (percl_device_stepper){.device = device, .recipe = *recipe, .steps = recipe->prior_steps};
    const percl_network *network = recipe->network;
    for (size_t m = 0; m < PERCL_MATRICES; m++) {
        const size_t width = m == PERCL_OUTPUTS ? network->outputs : network->inputs;
        PERCL_TRY(percl_buffer_create(device, percl_times(batch, width * sizeof(float)),
                                      "the batch's rows", &self->buffers[m], error));
    }
    /* The gradient of the outputs takes the place of the targets. */
    self->recipe.train = (percl_range){0, batch};
    self->plan = (percl_plan){.data = {batch, network->inputs, network->outputs,
                                       .device_features = self->buffers[PERCL_INPUTS].handle},
                              .models = &self->recipe,
                              .model_count = 1,
                              .batch = batch,
                              .epochs = 1};
    setup.for_stepper = true;
    setup.engine = PERCL_ENGINE_LAYERED;
    setup.pass_rows = batch;
    PERCL_TRY(open_engine(device, &self->plan, setup, &self->engine, error));
    static const char *const names[] = {"input_gradient", NULL};
    PERCL_TRY(percl_kernel_set_fit(device, percl_input_gradient_source, "", names,
                                   PERCL_USUAL_GROUP, &self->input_gradient, error));
    percl_store *store = &self->engine->store;
    PERCL_TRY(percl_store_need(store, BUFFER_GRADIENT, error));
    /* Zeros make one assignment, for model 0. */
    return percl_buffer_zero(device, store->buffers[BUFFER_ASSIGNMENTS], error);
}

void percl_device_stepper_close(percl_device_stepper *stepper) {
    if (!stepper) {
        return;
    }
    if (stepper->engine) {
        percl_device_engine_close(stepper->engine);
    }
    percl_kernel_set_close(&stepper->input_gradient);
    for (size_t m = 0; m < PERCL_MATRICES; m++) {
        percl_buffer_release(stepper->device, &stepper->buffers[m]);
    }
    free(stepper);
}

static percl_status queue_pass(percl_device_stepper *self, Pass pass, cl_mem inputs,
                               cl_mem output_gradient, percl_error *error) {
    percl_store *store = &self->engine->store;
    store->buffers[BUFFER_FEATURES] = percl_buffer_borrow(inputs);
    store->buffers[BUFFER_TARGETS] = percl_buffer_borrow(output_gradient);
    pass.number = self->steps;
    pass.operations = store->models[0].operations;
    pass.results = (uint32_t)store->results.first;
    if (++self->passes % MOST_QUEUED_PASSES == 0) {
        PERCL_TRY(percl_finish(self->device, error));
    }
    return percl_layered_queue(self->engine->runners[0], pass, error);
}

percl_status percl_device_stepper_forward(percl_device_stepper *stepper, cl_mem inputs, size_t rows,
                                          cl_mem outputs, percl_error *error) {
    const percl_store *store = &stepper->engine->store;
    const Pass pass = {.flags = PASS_RESULTS | PASS_DROPOUT, .rows = (uint32_t)rows};
    /* The cpu family prefetches targets in every pass, so it gets a buffer. */
    PERCL_TRY(queue_pass(stepper, pass, inputs, outputs, error));
    return percl_buffer_copy(stepper->device, store->buffers[BUFFER_WORK],
                             store->results.first * sizeof(float),
                             rows * stepper->recipe.network->outputs * sizeof(float),
                             percl_buffer_borrow(outputs), error);
}

static percl_status queue_input_gradient(percl_device_stepper *self, uint32_t rows, cl_mem result,
                                         percl_error *error) {
    const percl_kernel_set *set = &self->input_gradient;
    const percl_buffer *all = self->engine->store.buffers;
    const percl_buffer buffers[] = {all[BUFFER_MODELS], all[BUFFER_OPERATIONS], all[BUFFER_WEIGHTS],
                                    all[BUFFER_WORK], percl_buffer_borrow(result)};
    const size_t items = rows * percl_divide_up(self->recipe.network->inputs, 4);
    const percl_launch launch = {buffers,        5, &rows,
                                 sizeof rows,    0, percl_divide_up(items, set->group_size),
                                 set->group_size};
    return percl_enqueue(self->device, set->kernels, &launch, error);
}

percl_status percl_device_stepper_backward(percl_device_stepper *stepper, cl_mem inputs,
                                           size_t rows, cl_mem output_gradient,
                                           cl_mem input_gradient, percl_error *error) {
    const Pass pass = {.flags = PASS_TRAIN | PASS_GIVEN | (stepper->has_gradient ? PASS_ADD : 0U),
                       .rows = (uint32_t)rows};
    PERCL_TRY(queue_pass(stepper, pass, inputs, output_gradient, error));
    stepper->has_gradient = true;
    return input_gradient ? queue_input_gradient(stepper, pass.rows, input_gradient, error)
                          : PERCL_OK;
}

percl_status percl_device_stepper_update(percl_device_stepper *stepper, float rate,
                                         percl_error *error) {
    if (!stepper->has_gradient) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "there is no gradient to apply; go backward before each update");
    }
    const Pass pass = {.flags = PASS_TRAIN | PASS_GIVEN | PASS_ADD | PASS_APPLY, .scale = rate};
    PERCL_TRY(queue_pass(stepper, pass, NULL, NULL, error));
    stepper->has_gradient = false;
    stepper->steps++;
    return PERCL_OK;
}
