/* The calls of a step: their checks, and host arrays on their way to and from the device. */
#include "train/interop/opencl.h"
#include "train/interop/stepper.h"

#include <float.h>
#include <percl/opencl.h>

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

static percl_range all_members(const percl_stepper *self) {
    return (percl_range){0, self->on_device->plan.model_count};
}

/* ---- On a caller's buffers ---- */

/* A buffer that was not given passes. */
static percl_status check_matrix(const percl_stepper *self, percl_stepper_matrix matrix,
                                 cl_mem buffer, size_t rows, const char *name, percl_error *error) {
    return buffer ? percl_check_buffer(self->device, buffer, rows,
                                       percl_stepper_width(self->on_device, matrix), name, error)
                  : PERCL_OK;
}

percl_status percl_stepper_forward_buffers(percl_stepper *stepper, cl_mem inputs, size_t rows,
                                           cl_mem outputs, percl_error *error) {
    PERCL_TRY(check_call(stepper, inputs && outputs, rows, __func__, error));
    PERCL_TRY(check_matrix(stepper, PERCL_INPUTS, inputs, rows, "inputs", error));
    PERCL_TRY(check_matrix(stepper, PERCL_OUTPUTS, outputs, rows, "outputs", error));
    return percl_device_stepper_forward(stepper->on_device, inputs, rows, outputs, error);
}

static percl_status backward_on_buffers(percl_stepper *self, percl_derivative_call call,
                                        percl_error *error) {
    const size_t rows = call.rows;
    PERCL_TRY(check_matrix(self, PERCL_INPUTS, call.inputs, rows, "inputs", error));
    PERCL_TRY(
        check_matrix(self, PERCL_OUTPUTS, call.output_gradient, rows, "output_gradient", error));
    PERCL_TRY(check_matrix(self, PERCL_INPUTS, call.tangent, rows, "by_input_gradient", error));
    PERCL_TRY(check_matrix(self, PERCL_INPUTS, call.by_inputs, rows,
                           call.second_order ? "by_inputs" : "input_gradient", error));
    PERCL_TRY(check_matrix(self, PERCL_OUTPUTS, call.by_output_gradient, rows, "by_output_gradient",
                           error));
    return percl_device_stepper_backward(self->on_device, call, error);
}

percl_status percl_stepper_backward_buffers(percl_stepper *stepper, cl_mem inputs, size_t rows,
                                            cl_mem output_gradient, cl_mem input_gradient,
                                            percl_error *error) {
    PERCL_TRY(check_call(stepper, inputs && output_gradient, rows, __func__, error));
    const percl_derivative_call call = {rows, inputs, output_gradient, .by_inputs = input_gradient,
                                        .parameters = PERCL_ADD_GRADIENT};
    return backward_on_buffers(stepper, call, error);
}

percl_status percl_stepper_input_gradient_buffers(percl_stepper *stepper, cl_mem inputs,
                                                  size_t rows, cl_mem output_gradient,
                                                  cl_mem input_gradient, percl_error *error) {
    PERCL_TRY(
        check_call(stepper, inputs && output_gradient && input_gradient, rows, __func__, error));
    const percl_derivative_call call = {rows, inputs, output_gradient, .by_inputs = input_gradient};
    return backward_on_buffers(stepper, call, error);
}

percl_status percl_stepper_second_backward_buffers(percl_stepper *stepper, cl_mem inputs,
                                                   size_t rows, cl_mem output_gradient,
                                                   cl_mem by_input_gradient, cl_mem by_inputs,
                                                   cl_mem by_output_gradient, percl_error *error) {
    PERCL_TRY(
        check_call(stepper, inputs && output_gradient && by_input_gradient, rows, __func__, error));
    const percl_derivative_call call = {rows,
                                        inputs,
                                        output_gradient,
                                        .second_order = true,
                                        .tangent = by_input_gradient,
                                        .by_inputs = by_inputs,
                                        .by_output_gradient = by_output_gradient,
                                        .parameters = PERCL_ADD_GRADIENT};
    return backward_on_buffers(stepper, call, error);
}

/* ---- On host arrays ---- */

static percl_status check_finite(const float *values, size_t count, const char *name,
                                 percl_error *error) {
    return percl_all_finite(values, count)
               ? PERCL_OK
               : PERCL_FAIL(error, PERCL_ERROR_DATA, "`%s` has a value that is NaN or infinite",
                            name);
}

static percl_status upload(const percl_stepper *self, percl_stepper_matrix matrix,
                           const float *values, size_t rows, const char *name, percl_error *error) {
    PERCL_TRY(
        check_finite(values, rows * percl_stepper_width(self->on_device, matrix), name, error));
    return percl_stepper_upload(self->on_device, matrix, values, rows, error);
}

static percl_status write_parameters(const percl_stepper *self, percl_state_part part,
                                     const float *values, const char *name, percl_error *error) {
    PERCL_TRY(check_finite(
        values, all_members(self).count * self->model->members->network->parameters, name, error));
    return percl_device_stepper_write(self->on_device, all_members(self), part, values, error);
}

percl_status percl_stepper_forward(percl_stepper *stepper, const float *inputs, size_t rows,
                                   float *outputs, percl_error *error) {
    PERCL_TRY(check_call(stepper, inputs && outputs, rows, __func__, error));
    const percl_buffer *own = stepper->on_device->buffers;
    PERCL_TRY(upload(stepper, PERCL_INPUTS, inputs, rows, "inputs", error));
    PERCL_TRY(percl_device_stepper_forward(stepper->on_device, own[PERCL_INPUTS].handle, rows,
                                           own[PERCL_OUTPUTS].handle, error));
    return percl_stepper_download(stepper->on_device, PERCL_OUTPUTS, outputs, rows, error);
}

/* `call` says what to do, and this gives it the stepper's own buffers for the arrays. */
static percl_status backward_on_arrays(percl_stepper *self, percl_derivative_call call,
                                       const float *inputs, const float *output_gradient,
                                       percl_second_order arrays, percl_error *error) {
    const percl_buffer *own = self->on_device->buffers;
    const size_t rows = call.rows;
    PERCL_TRY(upload(self, PERCL_INPUTS, inputs, rows, "inputs", error));
    PERCL_TRY(upload(self, PERCL_OUTPUT_GRADIENT, output_gradient, rows, "output_gradient", error));
    call.inputs = own[PERCL_INPUTS].handle;
    call.output_gradient = own[PERCL_OUTPUT_GRADIENT].handle;
    if (arrays.by_input_gradient) {
        PERCL_TRY(upload(self, PERCL_TANGENT, arrays.by_input_gradient, rows, "by_input_gradient",
                         error));
        call.tangent = own[PERCL_TANGENT].handle;
    }
    if (arrays.by_parameter_gradient) {
        PERCL_TRY(write_parameters(self, PERCL_STATE_BEST, arrays.by_parameter_gradient,
                                   "by_parameter_gradient", error));
        call.has_directions = true;
    }
    call.by_inputs = arrays.by_inputs ? own[PERCL_BY_INPUTS].handle : NULL;
    call.by_output_gradient = arrays.by_output_gradient ? own[PERCL_OUTPUTS].handle : NULL;
    PERCL_TRY(percl_device_stepper_backward(self->on_device, call, error));
    if (arrays.by_inputs) {
        PERCL_TRY(percl_stepper_download(self->on_device, PERCL_BY_INPUTS, arrays.by_inputs, rows,
                                         error));
    }
    return arrays.by_output_gradient
               ? percl_stepper_download(self->on_device, PERCL_OUTPUTS, arrays.by_output_gradient,
                                        rows, error)
               : PERCL_OK;
}

percl_status percl_stepper_backward(percl_stepper *stepper, const float *inputs, size_t rows,
                                    const float *output_gradient, float *input_gradient,
                                    percl_error *error) {
    PERCL_TRY(check_call(stepper, inputs && output_gradient, rows, __func__, error));
    return backward_on_arrays(
        stepper, (percl_derivative_call){rows, .parameters = PERCL_ADD_GRADIENT}, inputs,
        output_gradient, (percl_second_order){.by_inputs = input_gradient}, error);
}

percl_status percl_stepper_input_gradient(percl_stepper *stepper, const float *inputs, size_t rows,
                                          const float *output_gradient, float *input_gradient,
                                          percl_error *error) {
    PERCL_TRY(
        check_call(stepper, inputs && output_gradient && input_gradient, rows, __func__, error));
    return backward_on_arrays(
        stepper, (percl_derivative_call){rows, .parameters = PERCL_LEAVE_GRADIENT}, inputs,
        output_gradient, (percl_second_order){.by_inputs = input_gradient}, error);
}

percl_status percl_stepper_second_backward(percl_stepper *stepper, const float *inputs, size_t rows,
                                           const float *output_gradient,
                                           const percl_second_order *derivatives,
                                           percl_error *error) {
    PERCL_TRY(check_call(stepper, inputs && output_gradient && derivatives, rows, __func__, error));
    if (derivatives->size < sizeof *derivatives) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "set the size of the percl_second_order");
    }
    const percl_derivative_call call = {
        rows, .second_order = true,
        .parameters = derivatives->inputs_only ? PERCL_LEAVE_GRADIENT : PERCL_ADD_GRADIENT};
    return backward_on_arrays(stepper, call, inputs, output_gradient, *derivatives, error);
}

/* ---- The parameters ---- */

percl_status percl_stepper_update(percl_stepper *stepper, double rate_factor, percl_error *error) {
    if (!stepper || !(rate_factor >= 0 && rate_factor <= FLT_MAX)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "percl_stepper_update needs a stepper, and a factor of 0 or more");
    }
    return percl_device_stepper_update(stepper->on_device, (float)rate_factor, error);
}

percl_status percl_stepper_get_parameters(percl_stepper *stepper, float *parameters,
                                          percl_error *error) {
    PERCL_TRY(check_call(stepper, parameters != NULL, 1, __func__, error));
    percl_engine *engine = &stepper->on_device->engine->base;
    return engine->ops->read(engine, all_members(stepper), PERCL_STATE_WEIGHTS, parameters, error);
}

percl_status percl_stepper_set_parameters(percl_stepper *stepper, const float *parameters,
                                          percl_error *error) {
    PERCL_TRY(check_call(stepper, parameters != NULL, 1, __func__, error));
    return write_parameters(stepper, PERCL_STATE_WEIGHTS, parameters, "parameters", error);
}

percl_status percl_stepper_take_gradient(percl_stepper *stepper, float *gradient,
                                         percl_error *error) {
    PERCL_TRY(check_call(stepper, true, 1, __func__, error));
    return percl_device_stepper_take_gradient(stepper->on_device, gradient, error);
}
