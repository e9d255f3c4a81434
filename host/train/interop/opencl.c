/* Training and predicting on the caller's OpenCL buffers. */
#include <percl/opencl.h>

#include "backend/engines/proof.h"
#include "base/arena.h"
#include "train/interop/opencl.h"
#include "train/job.h"

percl_status percl_check_buffer(const percl_device *device, cl_mem buffer, size_t rows,
                                size_t columns, const char *name, percl_error *error) {
    cl_context context = NULL;
    size_t bytes = 0;
    if (!buffer || !device->id ||
        percl_cl.clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL) ||
        percl_cl.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL) ||
        context != device->context) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "`%s` is not a buffer of the device's context; open the device with "
                          "percl_device_open_queue",
                          name);
    }
    if (bytes / sizeof(float) < percl_times(rows, columns)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "`%s` has %zu bytes, too few for %zu rows of %zu floats", name, bytes,
                          rows, columns);
    }
    return PERCL_OK;
}

static Scale scale_of(const percl_feature *feature) {
    const float origin = (float)feature->origin;
    return (Scale){origin,
                   (float)(feature->origin - origin),
                   feature->center,
                   feature->scale,
                   feature->limit,
                   feature->smooth ? 1 / PERCL_SMOOTH_BOUND : 0,
                   .fill = feature->fill,
                   .input = (uint32_t)feature->number,
                   .indicator =
                       feature->indicator ? (uint32_t)(feature->first + feature->width - 1) : 0,
                   .knots = (uint32_t)feature->knots};
}

percl_status percl_scaling_of(percl_arena *arena, const percl_model *model, bool rescales,
                              percl_scaling *scaling, percl_error *error) {
    const percl_encoder *encoder = model->encoder;
    const size_t features = percl_feature_count(encoder), unlisted = encoder->schema.unlisted;
    size_t knot_floats = 0;
    for (const percl_feature *f = encoder->features; f < encoder->features + features; f++) {
        if (f->is_category || f->is_date || f->bins) {
            return PERCL_FAIL(
                error, PERCL_ERROR_ARGUMENT,
                "a device can only scale numbers, and the model's column \"%s\" has %s; "
                "train it on numbers alone and without \"bins\", or use percl_predict",
                encoder->schema.names.items[f->column],
                f->is_category ? "categories"
                : f->is_date   ? "dates"
                               : "bins");
        }
        knot_floats += 2 * f->knots;
    }
    PERCL_TRY(percl_plain_scaling(arena, model->members->network, unlisted + features,
                                  model->member_count, knot_floats, scaling, error));
    float *const start = (float *)scaling->scales;
    float *knots = (float *)(scaling->scales + scaling->columns + scaling->outputs);
    for (size_t i = 0; i < features; i++) {
        const percl_feature *feature = &encoder->features[i];
        scaling->scales[unlisted + i] = scale_of(feature);
        scaling->scales[unlisted + i].first_knot = (uint32_t)(knots - start);
        for (size_t k = 0; k < 2 * feature->knots; k++) {
            *knots++ = feature->ranks[k];
        }
    }
    const percl_head head = percl_model_head(model);
    for (size_t o = 0; rescales && head.rescaled && o < head.outputs; o++) {
        const percl_target *target = &encoder->targets[head.sorted ? 0 : o];
        percl_scale_output(scaling, o, target->spread, target->origin + target->center);
    }
    return PERCL_OK;
}

static percl_status describe(const percl_device *device, const percl_buffers *data,
                             percl_facts *facts, percl_error *error) {
    if (data->size < offsetof(percl_buffers, targets) + sizeof(cl_mem)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "set the size of the percl_buffers");
    }
    if (data->rows == 0 || percl_min(data->columns, data->outputs) == 0 ||
        percl_max(data->columns, data->outputs) > PERCL_MAX_WIDTH) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the buffers need a row, and 1 to %d columns and outputs",
                          PERCL_MAX_WIDTH);
    }
    *facts = percl_facts_of_numbers(data->rows, data->columns, data->task, data->outputs);
    facts->on_device = true;
    PERCL_TRY(
        percl_check_buffer(device, data->features, data->rows, data->columns, "features", error));
    return percl_check_buffer(device, data->targets, data->rows, facts->targets, "targets", error);
}

percl_status percl_train_buffers(percl_device *device, const percl_buffers *data,
                                 const percl_options *options, percl_model **model,
                                 percl_error *error) {
    if (!device || !data || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_train_buffers was given NULL");
    }
    percl_facts facts;
    *model = NULL;
    PERCL_TRY(describe(device, data, &facts, error));
    percl_job *job = NULL;
    PERCL_TRY(percl_job_without_rows(device, options, &job, error));
    job->facts = facts;
    job->device_features = data->features;
    job->device_targets = data->targets;
    return percl_train_job(job, model, error);
}

static percl_status predict_scaled(percl_device *device, const percl_model *model,
                                   const percl_scaling *scaling, cl_mem features, size_t rows,
                                   cl_mem outputs, cl_mem classes, percl_error *error) {
    PERCL_CLEARED_BY(percl_scaler_close) percl_scaler scaler = {.device = device};
    PERCL_TRY(percl_scaler_open(device, scaling, rows, false, &scaler, error));
    PERCL_TRY(percl_scale_rows(&scaler, rows, &features, error));
    PERCL_SCRATCH(scratch);
    percl_recipe *recipes = NULL;
    PERCL_TRY_ALLOCATE(&scratch, recipes, model->member_count, error);
    for (size_t m = 0; m < model->member_count; m++) {
        recipes[m].network = model->members[m].network;
    }
    const percl_plan plan = {.data = {rows, scaling->inputs, .device_features = features},
                             .models = recipes,
                             .model_count = model->member_count,
                             .batch = 1};
    const percl_head head = percl_model_head(model);
    PERCL_TRY(percl_load_tuning(device, error));
    const percl_setup setup = {percl_device_tuning(device), .scales = scaler.rows.handle != NULL,
                               .head = &head};
    percl_device_engine *engine = NULL;
    PERCL_TRY(percl_checked_engine_open(device, &plan, setup, &engine, error));
    PERCL_TRY(percl_arena_keep(&scratch, engine, percl_release_engine, error));
    for (size_t m = 0; m < model->member_count; m++) {
        PERCL_TRY(engine->base.ops->write(&engine->base, percl_one(m), PERCL_STATE_WEIGHTS,
                                          model->members[m].parameters, error));
    }
    return percl_predict_on_device(&scaler, engine, &head, outputs, classes, error);
}

percl_status percl_predict_buffers(percl_device *device, const percl_model *model, cl_mem features,
                                   size_t rows, cl_mem outputs, cl_mem classes,
                                   percl_error *error) {
    if (!device || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_predict_buffers was given NULL");
    }
    const percl_network *network = model->members->network;
    PERCL_SCRATCH(memory);
    percl_scaling scaling;
    PERCL_TRY(percl_scaling_of(&memory, model, true, &scaling, error));
    if (classes && model->encoder->schema.task != PERCL_TASK_CLASSIFICATION) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "only a classifier has classes; pass NULL");
    }
    PERCL_TRY(percl_check_buffer(device, features, rows, scaling.columns, "features", error));
    if (outputs) {
        PERCL_TRY(percl_check_buffer(device, outputs, rows, network->outputs, "outputs", error));
    }
    if (classes) {
        PERCL_TRY(percl_check_buffer(device, classes, rows, 1, "classes", error));
    }
    return rows ? predict_scaled(device, model, &scaling, features, rows, outputs, classes, error)
                : PERCL_OK;
}
