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
                   -feature->limit,
                   feature->limit,
                   feature->smooth ? 1 / PERCL_SMOOTH_BOUND : 0,
                   .fill = feature->fill,
                   .input = (uint32_t)feature->number,
                   .indicator =
                       feature->indicator ? (uint32_t)(feature->first + feature->width - 1) : 0,
                   .knots = (uint32_t)feature->knots};
}

static Scale linear_scale_of(const percl_feature *feature) {
    const Scale first = scale_of(feature);
    const percl_linear_input *linear = &feature->linear;
    return (Scale){
        first.origin,  first.origin_rest, linear->center,     linear->scale,
        linear->least, linear->most,      .fill = first.fill, .input = (uint32_t)linear->place};
}

percl_status percl_scaling_of(percl_arena *arena, const percl_model *model, bool rescales,
                              percl_scaling *scaling, percl_error *error) {
    const percl_encoder *encoder = model->encoder;
    const size_t features = percl_feature_count(encoder), unlisted = encoder->schema.unlisted;
    if (model->info.exposure) {
        return PERCL_FAIL(
            error, PERCL_ERROR_ARGUMENT,
            "rows on a device have no exposure, which the model needs; use percl_predict");
    }
    size_t knot_floats = 0;
    for (const percl_feature *f = encoder->features; f < encoder->features + features; f++) {
        const bool is_part = f >= encoder->features + encoder->schema.features;
        if (f->is_category || is_part || f->bins) {
            return PERCL_FAIL(
                error, PERCL_ERROR_ARGUMENT,
                "a device can only scale numbers, and the model's column \"%s\" has %s; "
                "train it on numbers alone and without \"bins\", or use percl_predict",
                encoder->schema.names.items[f->column],
                f->is_category ? "categories"
                : is_part      ? "dates or text"
                               : "bins");
        }
        knot_floats += 2 * f->knots;
    }
    *scaling =
        (percl_scaling){unlisted + features, encoder->inputs, model->members->network->outputs,
                        model->member_count, .twice = encoder->sections[PERCL_SECTION_LINEAR] > 0};
    PERCL_TRY(percl_plain_scaling(arena, knot_floats, scaling, error));
    Scale *const second = scaling->scales + scaling->columns + scaling->outputs;
    float *const start = (float *)scaling->scales;
    float *knots = (float *)(second + (scaling->twice ? scaling->columns : 0));
    for (size_t i = 0; i < features; i++) {
        const percl_feature *feature = &encoder->features[i];
        scaling->scales[unlisted + i] = scale_of(feature);
        scaling->scales[unlisted + i].first_knot = (uint32_t)(knots - start);
        if (scaling->twice) {
            second[unlisted + i] = linear_scale_of(feature);
        }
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

/* A call of percl_predict_buffers, whose rows have been encoded. */
typedef struct {
    const percl_model *model;
    percl_scaler scaler;
    size_t rows;
    cl_mem encoded, outputs, classes;
    /* The classes come from the members' mean, so that needs a buffer even if the caller has none.
     */
    percl_buffer own_outputs;
} buffer_call;

static void end_call(buffer_call *call) {
    percl_buffer_release(call->scaler.device, &call->own_outputs);
    percl_scaler_close(&call->scaler);
}

/* Opens a scaler that only copies a member's view of the encoded rows. */
static percl_status open_viewer(const buffer_call *call, const percl_member *member,
                                percl_scaler *viewer, percl_error *error) {
    const percl_encoder *encoder = call->model->encoder;
    PERCL_SCRATCH(scratch);
    percl_scaling copies = {encoder->inputs, .inputs = member->network->inputs};
    PERCL_TRY(percl_plain_scaling(&scratch, 0, &copies, error));
    Scale *scale = copies.scales;
    uint32_t next = 0;
    for (percl_section section = 0; section < PERCL_SECTIONS; section++) {
        for (size_t i = 0; i < encoder->sections[section]; i++, scale++) {
            scale->input = percl_view_has(member->view, section) ? next++ : UINT32_MAX;
        }
    }
    return percl_scaler_open(call->scaler.device, &copies, call->rows, false, viewer, error);
}

/* Adds the shares of this member, and of all the others that have its view, to the outputs. */
static percl_status predict_view(buffer_call *call, const percl_member *first, percl_error *error) {
    const percl_model *model = call->model;
    percl_device *device = call->scaler.device;
    PERCL_CLEARED_BY(percl_scaler_close) percl_scaler viewer = {.device = device};
    cl_mem inputs = call->encoded;
    if (!percl_takes_whole_rows(model, first)) {
        PERCL_TRY(open_viewer(call, first, &viewer, error));
        PERCL_TRY(percl_scale_rows(&viewer, call->rows, &inputs, error));
    }
    PERCL_SCRATCH(scratch);
    percl_recipe *recipes = NULL;
    double *weights = NULL;
    PERCL_TRY_ALLOCATE(&scratch, recipes, model->member_count, error);
    PERCL_TRY_ALLOCATE(&scratch, weights, model->member_count, error);
    percl_plan plan = {.data = {call->rows, first->network->inputs, .device_features = inputs},
                       .models = recipes,
                       .batch = 1};
    const percl_member *const end = model->members + model->member_count;
    for (const percl_member *member = first; member < end; member++) {
        if (member->view == first->view) {
            weights[plan.model_count] = member->weight;
            recipes[plan.model_count++].network = member->network;
        }
    }
    const percl_head head = percl_model_head(model);
    const percl_setup setup = {percl_device_tuning(device),
                               .scales = call->scaler.rows.handle != NULL, .head = &head};
    percl_device_engine *engine = NULL;
    PERCL_TRY(percl_checked_engine_open(device, &plan, setup, &engine, error));
    PERCL_TRY(percl_arena_keep(&scratch, engine, percl_release_engine, error));
    size_t place = 0;
    for (const percl_member *member = first; member < end; member++) {
        if (member->view == first->view) {
            PERCL_TRY(engine->base.ops->write(&engine->base, percl_one(place++),
                                              PERCL_STATE_WEIGHTS, member->parameters, error));
        }
    }
    percl_scaler turn = call->scaler;
    turn.weights = model->weights ? weights : NULL;
    call->scaler.earlier_members += plan.model_count;
    return percl_predict_on_device(&turn, engine, &head, call->outputs, call->classes, error);
}

static percl_status predict_scaled(percl_device *device, const percl_model *model,
                                   const percl_scaling *scaling, cl_mem features, size_t rows,
                                   cl_mem outputs, cl_mem classes, percl_error *error) {
    PERCL_CLEARED_BY(end_call)
    buffer_call call = {model, {.device = device}, rows, features, outputs, .classes = classes};
    PERCL_TRY(percl_scaler_open(device, scaling, rows, false, &call.scaler, error));
    PERCL_TRY(percl_scale_rows(&call.scaler, rows, &call.encoded, error));
    if (!outputs) {
        PERCL_TRY(percl_buffer_create(device, percl_times(rows, scaling->outputs * sizeof(float)),
                                      "the outputs", &call.own_outputs, error));
        call.outputs = call.own_outputs.handle;
    }
    PERCL_TRY(percl_load_tuning(device, error));
    for (size_t m = 0; m < model->member_count; m++) {
        if (percl_is_first_of_view(model, m)) {
            PERCL_TRY(predict_view(&call, &model->members[m], error));
        }
    }
    return PERCL_OK;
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
