/* Training and predicting on the caller's OpenCL buffers. */
#include <percl/opencl.h>

#include "backend/engines/device_head.h"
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

bool percl_takes_plain_rows(const percl_model *model) {
    return model->members == 1 && model->encoder->inputs == model->info.features &&
           model->encoder->encoding.scale == PERCL_SCALE_NONE;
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

percl_status percl_predict_buffers(percl_device *device, const percl_model *model, cl_mem features,
                                   size_t rows, cl_mem outputs, cl_mem classes,
                                   percl_error *error) {
    if (!device || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_predict_buffers was given NULL");
    }
    const percl_network *network = model->network;
    if (!percl_takes_plain_rows(model)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "an ensemble, or a model that scales or encodes its columns, needs the "
                          "rows on the host; use percl_predict");
    }
    if (classes && model->encoder->schema.task != PERCL_TASK_CLASSIFICATION) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "only a classifier has classes; pass NULL");
    }
    PERCL_TRY(
        percl_check_buffer(device, features, rows, model->encoder->inputs, "features", error));
    if (outputs) {
        PERCL_TRY(percl_check_buffer(device, outputs, rows, network->outputs, "outputs", error));
    }
    if (classes) {
        PERCL_TRY(percl_check_buffer(device, classes, rows, 1, "classes", error));
    }
    const percl_recipe recipe = {.network = network};
    const percl_plan plan = {.data = {rows, model->encoder->inputs, .device_features = features},
                             .models = &recipe,
                             .model_count = 1,
                             .batch = 1};
    const percl_head head = percl_model_head(model);
    PERCL_TRY(percl_load_tuning(device, error));
    const percl_setup setup = {percl_device_tuning(device), .head = &head};
    PERCL_SCRATCH(scratch);
    percl_device_engine *engine = NULL;
    PERCL_TRY(percl_checked_engine_open(device, &plan, setup, &engine, error));
    PERCL_TRY(percl_arena_keep(&scratch, engine, percl_release_engine, error));
    PERCL_TRY(engine->base.ops->write(&engine->base, percl_one(0), PERCL_STATE_WEIGHTS,
                                      model->parameters, error));
    return percl_predict_on_device(engine, &head, outputs, classes, error);
}
