#include "backend/engines/scaling.h"

#include <float.h>

enum { SCALE_ROWS, PREDICT };

static Scale plain_scale(size_t input) {
    return (Scale){.scale = 1, .least = -FLT_MAX, .most = FLT_MAX, .input = (uint32_t)input};
}

percl_status percl_plain_scaling(percl_arena *arena, size_t knot_floats, percl_scaling *scaling,
                                 percl_error *error) {
    const size_t columns = scaling->columns, second = columns + scaling->outputs;
    scaling->bytes =
        (second + (scaling->twice ? columns : 0)) * sizeof(Scale) + knot_floats * sizeof(float);
    PERCL_TRY_ALLOCATE(arena, scaling->scales, percl_divide_up(scaling->bytes, sizeof(Scale)),
                       error);
    for (size_t column = 0; column < columns; column++) {
        scaling->scales[column] = plain_scale(column);
        if (scaling->twice) {
            scaling->scales[second + column] = plain_scale(column);
        }
    }
    for (size_t output = 0; output < scaling->outputs; output++) {
        percl_scale_output(scaling, output, 1, 0);
    }
    return PERCL_OK;
}

void percl_scale_output(percl_scaling *scaling, size_t output, double spread, double center) {
    Scale *scale = &scaling->scales[scaling->columns + output];
    *scale = plain_scale(output);
    scale->scale = (float)(spread / (double)scaling->members);
    scale->shift = (float)center;
}

static bool changes_values(const Scale *scales, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const Scale s = scales[i];
        if (s.origin != 0 || s.center != 0 || s.scale != 1 || s.least > -FLT_MAX ||
            s.most < FLT_MAX || s.smoothing > 0 || s.knots || s.input != i) {
            return true;
        }
    }
    return false;
}

percl_status percl_scaler_open(percl_device *device, const percl_scaling *scaling, size_t rows,
                               bool trains, percl_scaler *scaler, percl_error *error) {
    static const char *const names[] = {"scale_rows", "predict", NULL};
    *scaler = (percl_scaler){device,
                             scaling->columns,
                             scaling->inputs,
                             scaling->outputs,
                             .members = scaling->members,
                             .twice = scaling->twice};
    PERCL_TRY(percl_kernel_set_fit(device, percl_predict_source, "", names, PERCL_USUAL_GROUP,
                                   &scaler->kernels, error));
    PERCL_TRY(
        percl_buffer_create(device, scaling->bytes, "the columns' scales", &scaler->scales, error));
    PERCL_TRY(
        percl_buffer_write(device, scaler->scales, 0, scaling->bytes, scaling->scales, error));
    if (scaling->columns != scaling->inputs || changes_values(scaling->scales, scaling->columns)) {
        PERCL_TRY(percl_buffer_create(device, percl_times(rows, scaling->inputs * sizeof(float)),
                                      "the scaled rows", &scaler->rows, error));
        PERCL_TRY(percl_buffer_zero(device, scaler->rows, error));
    }
    if (trains && changes_values(scaling->scales + scaling->columns, scaling->outputs)) {
        PERCL_TRY(percl_buffer_create(device, percl_times(rows, scaling->outputs * sizeof(float)),
                                      "the outputs' gradient", &scaler->gradient, error));
    }
    return PERCL_OK;
}

void percl_scaler_close(percl_scaler *scaler) {
    percl_kernel_set_close(&scaler->kernels);
    percl_buffer_release(scaler->device, &scaler->scales);
    percl_buffer_release(scaler->device, &scaler->rows);
    percl_buffer_release(scaler->device, &scaler->gradient);
}

/* Gives each of `items` things a work-item. */
static percl_status queue(const percl_scaler *scaler, size_t kernel, percl_launch launch,
                          size_t items, percl_error *error) {
    launch.group_size = scaler->kernels.group_size;
    launch.groups = percl_divide_up(items, launch.group_size);
    return percl_enqueue(scaler->device, &scaler->kernels.kernels[kernel], &launch, error);
}

static percl_status scale_into(const percl_scaler *scaler, Scaling constants, percl_buffer to,
                               cl_mem *buffer, percl_error *error) {
    if (!to.handle) {
        return PERCL_OK;
    }
    const percl_buffer buffers[] = {scaler->scales, percl_buffer_borrow(*buffer), to};
    *buffer = to.handle;
    return queue(scaler, SCALE_ROWS,
                 (percl_launch){buffers, 3, &constants, .constant_bytes = sizeof constants},
                 (size_t)constants.rows * constants.columns, error);
}

percl_status percl_scale_rows(const percl_scaler *scaler, size_t rows, cl_mem *buffer,
                              percl_error *error) {
    Scaling constants = {(uint32_t)rows, (uint32_t)scaler->columns, (uint32_t)scaler->inputs, 0};
    cl_mem given = *buffer;
    PERCL_TRY(scale_into(scaler, constants, scaler->rows, buffer, error));
    constants.first_scale = (uint32_t)(scaler->columns + scaler->outputs);
    return scaler->twice ? scale_into(scaler, constants, scaler->rows, &given, error) : PERCL_OK;
}

percl_status percl_scale_gradient(const percl_scaler *scaler, size_t rows, cl_mem *buffer,
                                  percl_error *error) {
    const uint32_t outputs = (uint32_t)scaler->outputs;
    const Scaling constants = {(uint32_t)rows, outputs, outputs, (uint32_t)scaler->columns};
    return scale_into(scaler, constants, scaler->gradient, buffer, error);
}

percl_status percl_queue_predictions(const percl_scaler *scaler, const percl_store *store,
                                     const percl_head *head, size_t member, percl_range rows,
                                     cl_mem outputs, cl_mem classes, percl_error *error) {
    static const percl_head plain = {.link = PERCL_LINEAR};
    head = head ? head : &plain;
    const double weight = scaler->weights ? scaler->weights[member] * (double)scaler->members : 1;
    const Prediction p = {.results = (uint32_t)store->results.first,
                          .first_row = (uint32_t)rows.first,
                          .rows = (uint32_t)rows.count,
                          .outputs = (uint32_t)scaler->outputs,
                          .member = (uint32_t)(scaler->earlier_members + member),
                          .members = (uint32_t)scaler->members,
                          .first_scale = (uint32_t)scaler->columns,
                          .softmax = head->distribution == PERCL_SHARES_OF_EXP,
                          .activation = head->link,
                          .exponential = head->exponential,
                          .sorted = head->sorted,
                          .weight = (float)weight,
                          .threshold = head->threshold,
                          .positive = (uint32_t)head->positive,
                          .writes_classes = classes != NULL};
    const percl_buffer buffers[] = {scaler->scales, store->buffers[BUFFER_WORK],
                                    percl_buffer_borrow(outputs), percl_buffer_borrow(classes)};
    return queue(scaler, PREDICT, (percl_launch){buffers, 4, &p, .constant_bytes = sizeof p},
                 rows.count, error);
}

percl_status percl_predict_on_device(const percl_scaler *scaler, percl_device_engine *engine,
                                     const percl_head *head, cl_mem outputs, cl_mem classes,
                                     percl_error *error) {
    const percl_plan *plan = engine->base.plan;
    for (size_t m = 0; m < plan->model_count; m++) {
        percl_query query = {m, .operations = plan->models[m].network->operation_count};
        for (size_t done = 0; done < plan->data.rows; done += query.rows.count) {
            query.rows = (percl_range){done, plan->data.rows - done};
            PERCL_TRY(percl_device_engine_results(engine, &query, error));
            PERCL_TRY(percl_queue_predictions(scaler, &engine->store, head, m, query.rows, outputs,
                                              classes, error));
        }
    }
    return percl_finish(scaler->device, error);
}
