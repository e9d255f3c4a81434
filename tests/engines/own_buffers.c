/* percl on a caller's queue and buffers, against the same work from host arrays. */
#include "engines/problem.h"
#include "engines/spy.h"
#include "harness/blend.h"

#include <math.h>
#include <percl/opencl.h>
#include <percl/train.h>
#include <string.h>

enum { ROWS = 3000, COLUMNS = 40, OUTPUTS = 3 };

typedef struct {
    percl_device *owner; /* stands for the caller's context and queue */
    percl_device *device;
    percl_options *options;
    Problem *problem;
    percl_buffers buffers;
    cl_mem outputs, classes, scratch;
} Caller;

static cl_mem upload(const Caller *caller, float *values, size_t count) {
    cl_int code = CL_SUCCESS;
    cl_mem buffer =
        percl_cl.clCreateBuffer(caller->owner->context, values ? CL_MEM_COPY_HOST_PTR : 0,
                                count * sizeof(float), values, &code);
    cr_assert(code == CL_SUCCESS);
    return buffer;
}

static Caller begin(percl_task task) {
    const bool classes = task == PERCL_TASK_CLASSIFICATION;
    const percl_architecture network = {
        1, {COLUMNS, OUTPUTS}, .loss = classes ? PERCL_SOFTMAX : PERCL_SQUARED};
    Caller c = {.owner = open_device("auto", "auto"), .problem = make_problem(network, ROWS, 1)};
    MUST(percl_device_open_queue(c.owner->queue, NULL, &c.device, &failure));
    MUST(percl_options_create(&c.options, &failure));
    MUST(percl_options_set(c.options, "hidden", "5", &failure));
    MUST(percl_options_set(c.options, "epochs", "2", &failure));
    MUST(percl_options_set(c.options, "ensemble", "1", &failure));
    c.buffers =
        (percl_buffers){sizeof c.buffers,
                        ROWS,
                        COLUMNS,
                        upload(&c, c.problem->features, (size_t)ROWS * COLUMNS),
                        task,
                        OUTPUTS,
                        upload(&c, c.problem->targets, ROWS * c.problem->plan.data.target_width)};
    c.outputs = upload(&c, NULL, (size_t)ROWS * OUTPUTS);
    c.classes = upload(&c, NULL, ROWS);
    c.scratch = upload(&c, NULL, (size_t)ROWS * COLUMNS);
    return c;
}

static void end(Caller *c) {
    percl_device_close(c->device);
    const cl_mem owned[] = {c->buffers.features, c->buffers.targets, c->outputs, c->classes,
                            c->scratch};
    for (size_t i = 0; i < sizeof owned / sizeof(cl_mem); i++) {
        cr_expect(percl_cl.clReleaseMemObject(owned[i]) == CL_SUCCESS);
    }
    cr_expect(spy.broken_guards == 0);
    percl_device_close(c->owner);
    percl_options_free(c->options);
    free_problem(c->problem);
}

static percl_data *on_the_host(const Caller *c) {
    percl_data *data = NULL;
    int32_t labels[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        labels[i] = (int32_t)c->problem->targets[i];
    }
    MUST(percl_data_from_array(c->problem->features, ROWS, COLUMNS, &data, &failure));
    MUST(c->buffers.task == PERCL_TASK_CLASSIFICATION
             ? percl_data_set_labels(data, labels, OUTPUTS, &failure)
             : percl_data_set_targets(data, c->buffers.task, c->problem->targets, OUTPUTS,
                                      &failure));
    return data;
}

/* Trains and predicts on the first `rows`, and gives the bytes that went to or from the host. */
static size_t on_the_device(const Caller *c, size_t rows, percl_model **model) {
    percl_buffers buffers = c->buffers;
    buffers.rows = rows;
    spy.bytes_moved = 0;
    percl_model_free(*model);
    MUST(percl_train_buffers(c->device, &buffers, c->options, model, &failure));
    MUST(percl_predict_buffers(c->device, *model, buffers.features, rows, c->outputs,
                               buffers.task == PERCL_TASK_CLASSIFICATION ? c->classes : NULL,
                               &failure));
    return spy.bytes_moved;
}

static void compare_with_host(percl_task task, const char *embedding) {
    static float found[2][ROWS * OUTPUTS], expected[2][ROWS * OUTPUTS];
    const bool classes = task == PERCL_TASK_CLASSIFICATION;
    Caller c = begin(task);
    percl_model *resident = NULL, *hosted = NULL;
    MUST(percl_options_set(c.options, "preset", "plain", &failure));
    MUST(percl_options_set(c.options, "embedding", embedding, &failure));
    on_the_device(&c, ROWS, &resident); /* which also moves the driver proof's data */
    const size_t few = on_the_device(&c, ROWS / 2, &resident);
    const size_t all = on_the_device(&c, ROWS, &resident);
    cr_expect(all < few + ROWS / 2, "%zu bytes, and %zu for half the rows", all, few);
    percl_cl.clEnqueueReadBuffer(c.owner->queue, c.outputs, CL_TRUE, 0, sizeof found[0], found[0],
                                 0, NULL, NULL);
    percl_cl.clEnqueueReadBuffer(c.owner->queue, c.classes, CL_TRUE, 0, ROWS * sizeof(float),
                                 found[1], 0, NULL, NULL);

    percl_data *data = on_the_host(&c);
    MUST(percl_options_set(c.options, "scale", "none", &failure));
    MUST(percl_train(c.device, data, c.options, &hosted, &failure));
    MUST(percl_predict(c.device, hosted, data, expected[classes], classes ? expected[0] : NULL,
                       &failure));
    cr_expect(relative_error(found[0], expected[0], COUNT(found[0])) < 1e-6);
    cr_expect(!classes || relative_error(found[1], expected[1], ROWS) == 0);
    percl_data_free(data);
    percl_model_free(resident);
    percl_model_free(hosted);
    end(&c);
}

Test(own_buffers, give_the_results_of_host_arrays) {
    compare_with_host(PERCL_TASK_CLASSIFICATION, "none");
    compare_with_host(PERCL_TASK_REGRESSION, "periodic");
}

static void download(const Caller *c, cl_mem buffer, float *values, size_t count) {
    cr_assert(percl_cl.clEnqueueReadBuffer(c->owner->queue, buffer, CL_TRUE, 0,
                                           count * sizeof *values, values, 0, NULL,
                                           NULL) == CL_SUCCESS);
}

Test(own_buffers, a_threshold_is_for_the_positive_class) {
    static float outputs[2 * ROWS], classes[ROWS], weights[2 * COLUMNS] = {1, -1};
    Caller c = begin(PERCL_TASK_CLASSIFICATION);
    for (uint32_t width = 1; width <= 2; width++) {
        percl_model *model = NULL;
        MUST(percl_model_create((uint32_t[]){COLUMNS, width}, 1, "tanh",
                                width == 1 ? "logistic" : "softmax", &model, &failure));
        MUST(percl_model_set_layer(model, 0, 0, weights, (float[2]){0}, &failure));
        MUST(percl_model_set_positive(model, "0", &failure));
        model->info.threshold = 0.375;
        MUST(percl_predict_buffers(c.device, model, c.buffers.features, ROWS, c.outputs, c.classes,
                                   &failure));
        download(&c, c.outputs, outputs, (size_t)width * ROWS);
        download(&c, c.classes, classes, ROWS);
        for (size_t row = 0; row < ROWS; row++) {
            const float first = width == 1 ? 1 - outputs[row] : outputs[2 * row];
            cr_assert_eq(classes[row], first >= 0.375F ? 0 : 1);
        }
        percl_model_free(model);
    }
    end(&c);
}

/* tests/peers/pytorch_steps.py holds the steps on host arrays to PyTorch. */
Test(own_buffers, steps_move_nothing_and_match_those_on_host_arrays) {
    enum { BATCH = 21, STEPS = 3 };
    float found[2][BATCH * COLUMNS], expected[2][BATCH * COLUMNS];
    Caller c = begin(PERCL_TASK_REGRESSION);
    percl_options *options = NULL;
    percl_stepper *resident = NULL, *hosted = NULL;
    MUST(percl_options_create(&options, &failure));
    MUST(percl_options_set(options, "dropout", "0.2", &failure));
    MUST(percl_stepper_create(c.device, COLUMNS, OUTPUTS, options, &resident, &failure));
    MUST(percl_stepper_create(c.device, COLUMNS, OUTPUTS, options, &hosted, &failure));
    cl_mem inputs = c.buffers.features, gradient = upload(&c, NULL, COUNT(found[1]));
    spy.bytes_moved = 0;
    /* The outputs are their own gradient under the loss |z|² / 2. */
    for (size_t step = 0; step < STEPS; step++) {
        MUST(percl_stepper_forward_buffers(resident, inputs, BATCH, c.outputs, &failure));
        MUST(
            percl_stepper_backward_buffers(resident, inputs, BATCH, c.outputs, gradient, &failure));
        MUST(percl_stepper_update(resident, 1, &failure));
    }
    cr_expect(spy.bytes_moved == 0);
    const float *rows = c.problem->features;
    for (size_t step = 0; step < STEPS; step++) {
        MUST(percl_stepper_forward(hosted, rows, BATCH, expected[0], &failure));
        MUST(percl_stepper_backward(hosted, rows, BATCH, expected[0], expected[1], &failure));
        MUST(percl_stepper_update(hosted, 1, &failure));
    }
    cr_expect(spy.bytes_moved > 0);
    download(&c, c.outputs, found[0], (size_t)BATCH * OUTPUTS);
    download(&c, gradient, found[1], COUNT(found[1]));
    cr_expect(relative_error(found[0], expected[0], (size_t)BATCH * OUTPUTS) == 0);
    cr_expect(relative_error(found[1], expected[1], COUNT(found[1])) == 0);
    percl_stepper_close(resident);
    percl_stepper_close(hosted);
    percl_options_free(options);
    percl_cl.clReleaseMemObject(gradient);
    end(&c);
}

/* Moves the last column, and compares the first and second derivatives with central differences.
 * The scaling has kinks at the training rows' own values, so it starts beside those. A step may
 * still cross one, which spoils a few rows. */
static void check_derivatives(percl_stepper *stepper, const float *rows) {
    enum { BATCH = 32, LAST = COLUMNS - 1 };
    const float step = 2e-5F;
    float x[3][BATCH][COLUMNS], z[3][BATCH][OUTPUTS], by_x[3][BATCH][COLUMNS];
    float first[BATCH][OUTPUTS] = {{0}}, direction[BATCH][COLUMNS] = {{0}}, second[BATCH][COLUMNS];
    for (size_t k = 0; k < 3; k++) {
        memcpy(x[k], rows, sizeof x[k]);
        for (size_t row = 0; row < BATCH; row++) {
            x[k][row][LAST] += (11 + (float)k) * step;
            first[row][0] = direction[row][LAST] = 1;
        }
        MUST(percl_stepper_forward(stepper, x[k][0], BATCH, z[k][0], &failure));
        MUST(percl_stepper_input_gradient(stepper, x[k][0], BATCH, first[0], by_x[k][0], &failure));
    }
    const percl_second_order wanted = {sizeof wanted, direction[0], .by_inputs = second[0]};
    MUST(percl_stepper_second_backward(stepper, x[1][0], BATCH, first[0], &wanted, &failure));
    size_t close[2] = {0};
    for (size_t row = 0; row < BATCH; row++) {
        const float slope = (z[2][row][0] - z[0][row][0]) / (2 * step);
        const float bend = (by_x[2][row][LAST] - by_x[0][row][LAST]) / (2 * step);
        close[0] += relative_error(&by_x[1][row][LAST], &slope, 1) < 0.02;
        close[1] += relative_error(&second[row][LAST], &bend, 1) < 0.02;
    }
    cr_expect(close[0] >= 24 && close[1] >= 24, "%zu and %zu of the rows agree", close[0],
              close[1]);
}

/* Columns in very different units, one far from 0 and one with a gap in training, and targets in
 * thousands. */
static percl_model *train_in_own_units(Caller *c, const char *preset, percl_data **data) {
    static float rows[ROWS * COLUMNS];
    for (size_t i = 0; i < COUNT(rows); i++) {
        float *x = &c->problem->features[i];
        *x = i % COLUMNS == 0 ? 1e6F + 30 * *x : i % COLUMNS == 1 ? expf(3 * *x) : *x / 100;
        rows[i] = i == 2 || i == 2 + COLUMNS ? NAN : *x;
        /* Past the rows that steppers get, some values are missing, also where training had none.
         */
        *x = i / COLUMNS > 100 && i % 97 == 0 ? NAN : *x;
    }
    for (size_t i = 0; c->buffers.task == PERCL_TASK_REGRESSION && i < (size_t)ROWS * OUTPUTS;
         i++) {
        c->problem->targets[i] = 5000 + 1000 * c->problem->targets[i];
    }
    MUST(percl_buffer_write(c->owner, percl_buffer_borrow(c->buffers.features), 0, sizeof rows,
                            c->problem->features, &failure));
    *data = on_the_host(c);
    float *complete = c->problem->features;
    c->problem->features = rows;
    percl_data *with_gaps = on_the_host(c);
    c->problem->features = complete;
    percl_options *options = NULL;
    percl_model *model = NULL;
    MUST(percl_options_create(&options, &failure));
    MUST(percl_options_set(options, "preset", preset, &failure));
    MUST(percl_options_set(options, "epochs", "3", &failure));
    if (c->buffers.task == PERCL_TASK_REGRESSION && strcmp(preset, "auto") == 0) {
        MUST(percl_options_set(options, "ensemble", "3", &failure)); /* a stepper takes no blend */
    }
    MUST(percl_options_set(options, "activation", "tanh", &failure)); /* for the differences */
    MUST(percl_train(c->device, with_gaps, options, &model, &failure));
    percl_options_free(options);
    percl_data_free(with_gaps);
    return model;
}

Test(own_buffers, take_the_models_that_training_makes_by_default) {
    static float found[2][ROWS * OUTPUTS], expected[2][ROWS * OUTPUTS];
    for (int kind = 0; kind < 4; kind++) {
        const bool classes = kind % 2;
        Caller c = begin(classes ? PERCL_TASK_CLASSIFICATION : PERCL_TASK_REGRESSION);
        percl_data *data = NULL;
        percl_model *model = train_in_own_units(&c, kind < 2 ? "auto" : "plain", &data);
        cr_assert(model->encoder->inputs > COLUMNS && (model->member_count > 1) == (kind < 2));
        MUST(percl_predict(c.device, model, data, expected[classes], classes ? expected[0] : NULL,
                           &failure));
        MUST(percl_predict_buffers(c.device, model, c.buffers.features, ROWS, c.outputs,
                                   classes ? c.classes : NULL, &failure));
        download(&c, c.outputs, found[0], COUNT(found[0]));
        download(&c, c.classes, found[1], ROWS);
        cr_expect(relative_error(found[0], expected[0], COUNT(found[0])) < 1e-5, "kind %d", kind);
        cr_expect(!classes || relative_error(found[1], expected[1], ROWS) == 0);

        percl_stepper *stepper = NULL;
        const percl_status status = percl_stepper_open(c.device, model, NULL, &stepper, &failure);
        cr_assert_eq(status == PERCL_OK, kind != 1, "%s", failure.message);
        if (!classes) {
            MUST(percl_stepper_forward(stepper, c.problem->features, 32, found[0], &failure));
            cr_expect(relative_error(found[0], expected[0], (size_t)32 * OUTPUTS) < 1e-5);
            check_derivatives(stepper, c.problem->features);
            percl_model *again = NULL;
            MUST(percl_stepper_model(stepper, &again, &failure));
            MUST(percl_predict(c.device, again, data, found[0], NULL, &failure));
            cr_expect(relative_error(found[0], expected[0], COUNT(found[0])) == 0);
            percl_model_free(again);
        }
        percl_stepper_close(stepper);
        percl_model_free(model);
        percl_data_free(data);
        end(&c);
    }
}

Test(own_buffers, predict_with_a_blend_as_the_reference_does) {
    static float found[2][ROWS * OUTPUTS], expected[2][ROWS * OUTPUTS];
    percl_device *reference = NULL;
    percl_options *options = NULL;
    MUST(percl_options_create(&options, &failure));
    MUST(percl_options_set(options, "device", "reference", &failure));
    MUST(percl_device_open(options, &reference, &failure));
    for (int classes = 0; classes < 2; classes++) {
        Caller c = begin(classes ? PERCL_TASK_CLASSIFICATION : PERCL_TASK_REGRESSION);
        /* The encoder is fitted to the first rows, and a few of the others lie far beyond those. */
        enum { FITTED = 100, PREDICTED = 200 };
        for (size_t i = 0; i < (size_t)PREDICTED * COLUMNS; i += 53) {
            c.problem->features[i] = i < (size_t)FITTED * COLUMNS ? NAN : i % 2 ? 1e4F : -1e4F;
        }
        MUST(percl_buffer_write(c.owner, percl_buffer_borrow(c.buffers.features), 0,
                                sizeof(float[PREDICTED][COLUMNS]), c.problem->features, &failure));
        percl_data *data = on_the_host(&c);
        percl_encoder *encoder = NULL;
        percl_model *model = NULL;
        const percl_encoding encoding = {PERCL_SCALE_ROBUST, true, .numbers_first = true,
                                         .linear = true};
        MUST(percl_encoder_fit(data, (percl_rows){.count = FITTED}, encoding, &encoder, &failure));
        MUST(make_blend(encoder, classes ? PERCL_SOFTMAX : PERCL_SQUARED, OUTPUTS, &model,
                        &failure));
        data->info.rows = PREDICTED;
        MUST(percl_predict(reference, model, data, expected[classes], classes ? expected[0] : NULL,
                           &failure));
        MUST(percl_predict_buffers(c.device, model, c.buffers.features, PREDICTED, c.outputs, NULL,
                                   &failure));
        download(&c, c.outputs, found[0], (size_t)PREDICTED * OUTPUTS);
        cr_expect(relative_error(found[0], expected[0], (size_t)PREDICTED * OUTPUTS) < 1e-5);
        if (classes) {
            MUST(percl_predict_buffers(c.device, model, c.buffers.features, PREDICTED, NULL,
                                       c.classes, &failure));
            download(&c, c.classes, found[1], PREDICTED);
            cr_expect(relative_error(found[1], expected[1], PREDICTED) == 0);
        }
        /* From the host's rows, with an engine for each view. */
        MUST(percl_predict(c.device, model, data, found[classes], classes ? found[0] : NULL,
                           &failure));
        cr_expect(relative_error(found[0], expected[0], (size_t)PREDICTED * OUTPUTS) < 1e-5);

        percl_stepper *stepper = NULL;
        cr_expect_eq(percl_stepper_open(c.device, model, NULL, &stepper, &failure),
                     PERCL_ERROR_ARGUMENT);
        cr_expect(strstr(failure.message, "is a blend"), "%s", failure.message);
        percl_model_free(model);
        percl_encoder_free(encoder);
        percl_data_free(data);
        end(&c);
    }
    percl_device_close(reference);
    percl_options_free(options);
}

/* Each other call in between must keep the backward pass from using a stale forward pass. */
Test(own_buffers, going_backward_does_not_depend_on_the_calls_before) {
    enum { BATCH = 21, MOST_PARAMETERS = 4096, ORDERS = 6 };
    static float gradients[ORDERS][MOST_PARAMETERS], weights[2][MOST_PARAMETERS];
    float z[BATCH * OUTPUTS];
    Caller c = begin(PERCL_TASK_REGRESSION);
    percl_stepper *stepper = NULL;
    MUST(percl_stepper_create(c.device, COLUMNS, OUTPUTS, NULL, &stepper, &failure));
    MUST(percl_stepper_get_parameters(stepper, weights[0], &failure));
    const float *x = c.problem->features, *g = c.problem->targets;
    for (size_t order = 0; order < ORDERS; order++) {
        MUST(percl_stepper_set_parameters(stepper, weights[order == 5], &failure));
        MUST(order ? percl_stepper_forward(stepper, x, BATCH - (order == 2), z, &failure)
                   : PERCL_OK);
        MUST(order == 3   ? percl_stepper_forward(stepper, x + COLUMNS, BATCH, z, &failure)
             : order == 4 ? percl_stepper_forward_buffers(stepper, c.buffers.targets, BATCH,
                                                          c.outputs, &failure)
             : order == 5 ? percl_stepper_set_parameters(stepper, weights[0], &failure)
                          : PERCL_OK);
        MUST(percl_stepper_backward(stepper, x, BATCH, g, NULL, &failure));
        MUST(percl_stepper_take_gradient(stepper, gradients[order], &failure));
        cr_expect(gradients[0][0] != 0 &&
                      relative_error(gradients[order], gradients[0], MOST_PARAMETERS) == 0,
                  "order %zu", order);
    }
    percl_stepper_close(stepper);
    end(&c);
}

Test(own_buffers, input_gradients_leave_the_weights_gradient_alone) {
    enum { BATCH = 21, MOST_PARAMETERS = 4096 };
    static float gradients[2][MOST_PARAMETERS];
    float by_inputs[2][BATCH * COLUMNS];
    Caller c = begin(PERCL_TASK_REGRESSION);
    percl_stepper *stepper = NULL;
    MUST(percl_stepper_create(c.device, COLUMNS, OUTPUTS, NULL, &stepper, &failure));
    const float *x = c.problem->features, *g = c.problem->targets;
    MUST(percl_stepper_input_gradient(stepper, x, BATCH, g, by_inputs[0], &failure));
    cr_expect_eq(percl_stepper_update(stepper, 1, &failure), PERCL_ERROR_ARGUMENT);
    for (size_t asks = 0; asks < 2; asks++) {
        MUST(percl_stepper_backward(stepper, x, BATCH, g, by_inputs[1], &failure));
        MUST(asks ? percl_stepper_input_gradient_buffers(stepper, c.buffers.features, BATCH,
                                                         c.buffers.targets, c.scratch, &failure)
                  : PERCL_OK);
        MUST(percl_stepper_take_gradient(stepper, gradients[asks], &failure));
    }
    cr_expect(gradients[0][0] != 0 &&
              relative_error(gradients[1], gradients[0], MOST_PARAMETERS) == 0);
    cr_expect(relative_error(by_inputs[0], by_inputs[1], COUNT(by_inputs[0])) == 0);
    download(&c, c.scratch, by_inputs[1], COUNT(by_inputs[1]));
    cr_expect(relative_error(by_inputs[0], by_inputs[1], COUNT(by_inputs[0])) == 0);
    MUST(percl_stepper_take_gradient(stepper, gradients[0], &failure));
    cr_expect(gradients[0][0] == 0);

    const percl_second_order on_host = {sizeof on_host, x, .by_inputs = by_inputs[0]};
    MUST(percl_stepper_second_backward(stepper, x, BATCH, g, &on_host, &failure));
    MUST(percl_stepper_second_backward_buffers(stepper, c.buffers.features, BATCH,
                                               c.buffers.targets, c.buffers.features, c.scratch,
                                               NULL, &failure));
    download(&c, c.scratch, by_inputs[1], COUNT(by_inputs[1]));
    cr_expect(by_inputs[0][0] != 0 &&
              relative_error(by_inputs[0], by_inputs[1], COUNT(by_inputs[0])) == 0);
    percl_stepper_close(stepper);
    end(&c);
}

static void expect_refused(percl_status status, const char *reason) {
    cr_expect(status == PERCL_ERROR_ARGUMENT && strstr(failure.message, reason), "%s",
              failure.message);
}

Test(own_buffers, what_cannot_work_is_refused) {
    Caller c = begin(PERCL_TASK_CLASSIFICATION);
    percl_model *model = NULL;
    percl_data *data = on_the_host(&c);
    percl_device *stranger = open_device("auto", "auto");
    expect_refused(percl_train_buffers(stranger, &c.buffers, NULL, &model, &failure), "context");
    MUST(percl_options_set(c.options, "scale", "standard", &failure));
    expect_refused(percl_train_buffers(c.device, &c.buffers, c.options, &model, &failure), "scale");
    c.buffers.rows++;
    expect_refused(percl_train_buffers(c.device, &c.buffers, NULL, &model, &failure), "too few");
    MUST(percl_options_set(c.options, "bins", "4", &failure));
    MUST(percl_train(c.device, data, c.options, &model, &failure));
    MUST(percl_options_set(c.options, "bins", NULL, &failure));
    expect_refused(
        percl_predict_buffers(c.device, model, c.buffers.features, ROWS, c.outputs, NULL, &failure),
        "has bins");
    percl_stepper *stepper = NULL;
    expect_refused(percl_stepper_open(c.device, model, NULL, &stepper, &failure), "has bins");
    expect_refused(percl_stepper_create(c.device, 1, 1, c.options, &stepper, &failure), "scale");
    MUST(percl_stepper_create(c.device, COLUMNS, OUTPUTS, NULL, &stepper, &failure));
    expect_refused(percl_stepper_update(stepper, 1, &failure), "no gradient");
    expect_refused(percl_stepper_forward_buffers(stepper, c.outputs, 33, c.outputs, &failure),
                   "1 to 32 rows");
    percl_stepper_close(stepper);
    percl_model_free(model);
    percl_data_free(data);
    percl_device_close(stranger);
    end(&c);
}
