#include "backend/engines/device_stepper.h"

#include "backend/engines/layered.h"

#include <string.h>

/* Drivers hold memory for every queued launch. */
enum { MOST_QUEUED_CALLS = 128 };

percl_status percl_device_stepper_open(percl_device *device, const percl_recipe *recipes,
                                       const percl_scaling *scaling, size_t batch,
                                       percl_setup setup, percl_engine_opener *open_engine,
                                       percl_device_stepper **stepper, percl_error *error) {
    PERCL_SCRATCH(arena);
    percl_recipe *own = NULL;
    *stepper = NULL;
    PERCL_TRY_ALLOCATE(&arena, own, scaling->members, error);
    PERCL_TRY_ALLOCATE(&arena, *stepper, 1, error);
    percl_device_stepper *self = *stepper;
    self->arena = percl_arena_move(&arena);
    self->steps = recipes->prior_steps;
    for (size_t m = 0; m < scaling->members; m++) {
        own[m] = recipes[m];
        own[m].train = (percl_range){0, batch};
    }
    PERCL_TRY_ALLOCATE(&self->arena, self->inputs, percl_times(batch, scaling->columns), error);
    PERCL_TRY(percl_scaler_open(device, scaling, batch, true, &self->scaler, error));
    for (percl_stepper_matrix m = 0; m < PERCL_MATRICES; m++) {
        PERCL_TRY(percl_buffer_create(
            device, percl_times(batch, percl_stepper_width(self, m) * sizeof(float)),
            "the batch's rows", &self->buffers[m], error));
    }
    /* Each call brings its own rows, and the gradient of the outputs takes the targets' place. */
    self->plan = (percl_plan){.data = {batch, scaling->inputs, scaling->outputs,
                                       .device_features = self->buffers[PERCL_INPUTS].handle},
                              .models = own,
                              .model_count = scaling->members,
                              .batch = batch,
                              .epochs = 1};
    setup.for_stepper = true;
    setup.scales = self->scaler.rows.handle || self->scaler.gradient.handle;
    setup.engine = PERCL_ENGINE_LAYERED;
    setup.pass_rows = batch;
    setup.largest_wave = 1;
    PERCL_TRY(open_engine(device, &self->plan, setup, &self->engine, error));
    PERCL_TRY(percl_store_need(&self->engine->store, BUFFER_GRADIENT, error));
    return percl_derivatives_open(&self->scaler, &self->engine->store, &self->derivatives, error);
}

void percl_device_stepper_close(percl_device_stepper *stepper) {
    if (!stepper) {
        return;
    }
    percl_derivatives_close(&stepper->derivatives);
    if (stepper->engine) {
        percl_device_engine_close(stepper->engine);
    }
    for (size_t m = 0; m < PERCL_MATRICES; m++) {
        percl_buffer_release(stepper->scaler.device, &stepper->buffers[m]);
    }
    percl_scaler_close(&stepper->scaler);
    percl_arena_clear(&stepper->arena);
}

percl_status percl_stepper_upload(percl_device_stepper *stepper, percl_stepper_matrix matrix,
                                  const float *values, size_t rows, percl_error *error) {
    const size_t bytes = rows * percl_stepper_width(stepper, matrix) * sizeof *values;
    if (matrix != PERCL_INPUTS) {
        return percl_buffer_write(stepper->scaler.device, stepper->buffers[matrix], 0, bytes,
                                  values, error);
    }
    if (rows != stepper->input_rows ||
        memcmp((const void *)values, (void *)stepper->inputs, bytes) != 0) {
        stepper->input_rows = 0;
        stepper->forwarded = false;
        PERCL_TRY(percl_buffer_write(stepper->scaler.device, stepper->buffers[matrix], 0, bytes,
                                     values, error));
        memcpy(stepper->inputs, values, bytes);
        stepper->input_rows = rows;
    }
    return PERCL_OK;
}

percl_status percl_stepper_download(percl_device_stepper *stepper, percl_stepper_matrix matrix,
                                    float *values, size_t rows, percl_error *error) {
    return percl_buffer_read(stepper->scaler.device, stepper->buffers[matrix], 0,
                             rows * percl_stepper_width(stepper, matrix) * sizeof *values, values,
                             error);
}

/* Each member then gets an assignment, which tells the kernels only its model. They come last,
 * because writing weights uses the same buffer. */
percl_status percl_device_stepper_write(percl_device_stepper *stepper, percl_range members,
                                        percl_state_part part, const float *values,
                                        percl_error *error) {
    percl_device_engine *engine = stepper->engine;
    stepper->forwarded = false;
    PERCL_TRY(engine->base.ops->write(&engine->base, members, part, values, error));
    for (size_t m = 0; m < stepper->plan.model_count; m++) {
        engine->assignments[m] = (Assignment){.model = (uint32_t)m};
    }
    return percl_buffer_write(engine->store.device, engine->store.buffers[BUFFER_ASSIGNMENTS], 0,
                              stepper->plan.model_count * sizeof(Assignment), engine->assignments,
                              error);
}

static percl_status begin_call(percl_device_stepper *self, percl_error *error) {
    if (++self->calls % MOST_QUEUED_CALLS == 0) {
        PERCL_TRY(percl_finish(self->scaler.device, error));
    }
    return PERCL_OK;
}

static percl_status queue_pass(percl_device_stepper *self, size_t member, Pass pass, cl_mem inputs,
                               cl_mem output_gradient, percl_error *error) {
    percl_store *store = &self->engine->store;
    store->buffers[BUFFER_FEATURES] = percl_buffer_borrow(inputs);
    store->buffers[BUFFER_TARGETS] = percl_buffer_borrow(output_gradient);
    self->forwarded = false;
    pass.model = (uint32_t)member;
    pass.number = self->steps;
    pass.operations = store->models[member].operations;
    pass.results = (uint32_t)store->results.first;
    return percl_layered_queue(self->engine->runners[0], pass, error);
}

percl_status percl_device_stepper_forward(percl_device_stepper *stepper, cl_mem inputs, size_t rows,
                                          cl_mem outputs, percl_error *error) {
    const Pass pass = {.flags = PASS_RESULTS | PASS_DROPOUT, .rows = (uint32_t)rows};
    PERCL_TRY(begin_call(stepper, error));
    const bool own = inputs == stepper->buffers[PERCL_INPUTS].handle;
    PERCL_TRY(percl_scale_rows(&stepper->scaler, rows, &inputs, error));
    for (size_t m = 0; m < stepper->plan.model_count; m++) {
        /* The cpu family prefetches targets in every pass, so it gets a buffer. */
        PERCL_TRY(queue_pass(stepper, m, pass, inputs, outputs, error));
        PERCL_TRY(percl_queue_predictions(&stepper->scaler, &stepper->engine->store, NULL, m,
                                          (percl_range){0, rows}, outputs, NULL, error));
    }
    stepper->forwarded = own && stepper->plan.model_count == 1; /* the members share a workspace */
    return PERCL_OK;
}

/* The training kernels are the faster, but find only the parameters' own gradient. */
percl_status percl_device_stepper_backward(percl_device_stepper *stepper,
                                           percl_derivative_call call, percl_error *error) {
    PERCL_TRY(begin_call(stepper, error));
    const bool adds = stepper->has_gradient;
    call.step = stepper->steps;
    if (call.parameters != PERCL_LEAVE_GRADIENT) {
        call.parameters = adds ? PERCL_ADD_GRADIENT : PERCL_START_GRADIENT;
        stepper->has_gradient = true;
    }
    if (call.second_order || call.by_inputs) {
        return percl_queue_derivatives(&stepper->derivatives, &call, error);
    }
    const bool forwarded =
        stepper->forwarded && call.inputs == stepper->buffers[PERCL_INPUTS].handle;
    const Pass pass = {.flags = PASS_TRAIN | PASS_GIVEN | (adds ? PASS_ADD : 0U) |
                                (forwarded ? PASS_FORWARDED : 0U),
                       .rows = (uint32_t)call.rows};
    PERCL_TRY(percl_scale_rows(&stepper->scaler, call.rows, &call.inputs, error));
    PERCL_TRY(percl_scale_gradient(&stepper->scaler, call.rows, &call.output_gradient, error));
    for (size_t m = 0; m < stepper->plan.model_count; m++) {
        PERCL_TRY(queue_pass(stepper, m, pass, call.inputs, call.output_gradient, error));
    }
    return PERCL_OK;
}

percl_status percl_device_stepper_update(percl_device_stepper *stepper, float rate,
                                         percl_error *error) {
    if (!stepper->has_gradient) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "there is no gradient to apply; go backward before each update");
    }
    const Pass pass = {.flags = PASS_TRAIN | PASS_GIVEN | PASS_ADD | PASS_APPLY, .scale = rate};
    for (size_t m = 0; m < stepper->plan.model_count; m++) {
        PERCL_TRY(queue_pass(stepper, m, pass, NULL, NULL, error));
    }
    stepper->has_gradient = false;
    stepper->steps++;
    return PERCL_OK;
}

/* After an update, the buffer still has the last gradient of all but a table. A table's part must
 * be zeros between steps. */
percl_status percl_device_stepper_take_gradient(percl_device_stepper *stepper, float *values,
                                                percl_error *error) {
    const percl_store *store = &stepper->engine->store;
    const percl_buffer gradient = store->buffers[BUFFER_GRADIENT];
    PERCL_TRY(stepper->has_gradient ? PERCL_OK : percl_buffer_zero(store->device, gradient, error));
    PERCL_TRY(values ? percl_state_read(store, BUFFER_GRADIENT,
                                        (percl_range){0, stepper->plan.model_count}, values, error)
                     : PERCL_OK);
    stepper->has_gradient = false;
    return percl_buffer_zero(store->device, gradient, error);
}
