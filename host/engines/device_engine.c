/* Opening and closing the engine on an OpenCL device: forms, layout, buffers, kernels. */
#include "engines/device_engine.h"

#include "base/error.h"
#include "base/sizes.h"
#include "os/pages.h"

typedef struct {
    double work;
    size_t model;
} Cost;

static int costlier_first(const void *left, const void *right) {
    const Cost *a = left, *b = right;
    if (a->work != b->work) {
        return a->work < b->work ? 1 : -1;
    }
    return (a->model > b->model) - (a->model < b->model);
}

static percl_status allocate_tables(percl_device_engine *engine, percl_error *error) {
    const percl_plan *plan = engine->base.plan;
    const size_t count = plan->model_count;
    for (size_t m = 0; m < count; m++) {
        engine->layer_count += plan->models[m].network->architecture.layers;
    }
    const size_t jobs_a_model =
        plan->algorithm == PERCL_BACKPROP ? 1 : plan->models[0].network->architecture.width[1];
    engine->job_capacity = count * jobs_a_model + 1;
    engine->forms = percl_allocate(count, sizeof *engine->forms);
    engine->models = percl_allocate(count, sizeof *engine->models);
    engine->layers = percl_allocate(engine->layer_count, sizeof *engine->layers);
    engine->jobs = percl_allocate(engine->job_capacity, sizeof *engine->jobs);
    engine->order = percl_allocate(count, sizeof *engine->order);
    Cost *costs = percl_allocate(count, sizeof *costs);
    const bool allocated =
        engine->forms && engine->models && engine->layers && engine->jobs && engine->order && costs;
    if (allocated) {
        for (size_t m = 0; m < count; m++) {
            costs[m] = (Cost){(double)plan->models[m].network->parameters, m};
        }
        qsort(costs, count, sizeof *costs, costlier_first);
        for (size_t m = 0; m < count; m++) {
            engine->order[m] = costs[m].model;
        }
    }
    free(costs);
    return allocated ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

/* Whether the rows fit beside everything else that the plan may come to need. */
static bool rows_fit(const percl_device_engine *engine) {
    const percl_matrix *data = &engine->base.plan->data;
    const percl_device *device = engine->device;
    const size_t copies = engine->models[0].rows ? PERCL_STATE_PARTS + 1 : 1;
    const size_t rest = copies * engine->parameters + engine->mirrors + engine->work_size;
    const size_t tables = engine->base.plan->model_count * sizeof(Model) +
                          engine->layer_count * sizeof(Layer) + engine->job_capacity * sizeof(Job);
    const size_t rows = data->rows * (data->inputs + data->target_width + 1);
    const size_t widest = data->rows * percl_max(data->inputs, data->target_width);
    return widest * sizeof(float) <= device->info.largest_buffer &&
           (rows + rest) * sizeof(float) + tables <= device->memory_limit - device->memory_used;
}

static percl_status arrange(percl_device_engine *engine, const percl_form *form,
                            percl_error *error) {
    if (form) {
        for (size_t m = 0; m < engine->base.plan->model_count; m++) {
            engine->forms[m] = *form;
        }
    } else {
        PERCL_TRY(percl_choose_forms(engine, error));
    }
    return percl_lay_out(engine, error);
}

static percl_status create_state(percl_device_engine *engine, percl_error *error) {
    const percl_plan *plan = engine->base.plan;
    percl_buffer *buffers = engine->buffers;
    size_t largest = 0;
    PERCL_TRY(percl_state_need(engine, &buffers[BUFFER_WEIGHTS], error));
    for (size_t m = 0; m < plan->model_count; m++) {
        const Model *model = &engine->models[m];
        const bool learns = model->rows > 0 && plan->algorithm == PERCL_BACKPROP;
        const size_t capacity =
            engine->forms[m] == PERCL_FORM_LAYERED ? engine->pass_rows : model->capacity / 16 * 16;
        const bool stores = model->batch > capacity || engine->forms[m] == PERCL_FORM_GROUP;
        if (model->pocket_interval || (learns && (model->adam || model->momentum > 0))) {
            PERCL_TRY(percl_state_need(engine, &buffers[BUFFER_MOMENT1], error));
        }
        if (model->pocket_interval || (learns && model->adam)) {
            PERCL_TRY(percl_state_need(engine, &buffers[BUFFER_MOMENT2], error));
        }
        if (model->pocket_interval || (learns && stores)) {
            PERCL_TRY(percl_state_need(engine, &buffers[BUFFER_GRADIENT], error));
        }
        largest = percl_max(largest, model->parameters);
    }
    engine->staging = percl_allocate(largest, sizeof(float));
    return engine->staging ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

static percl_status create_buffers(percl_device_engine *engine, percl_error *error) {
    percl_device *device = engine->device;
    const percl_plan *plan = engine->base.plan;
    const percl_matrix *data = &plan->data;
    percl_buffer *buffers = engine->buffers;
    PERCL_TRY(create_state(engine, error));
    PERCL_TRY(percl_buffer_create(device, engine->work_size * sizeof(float),
                                  "the network's activations", &buffers[BUFFER_WORK], error));
    PERCL_TRY(percl_buffer_create(device, engine->job_capacity * sizeof(Job), "the models' sums",
                                  &buffers[BUFFER_JOBS], error));
    PERCL_TRY(percl_buffer_share(device, engine->models, plan->model_count * sizeof(Model),
                                 "the models' settings", &buffers[BUFFER_MODELS], error));
    PERCL_TRY(percl_buffer_share(device, engine->layers, engine->layer_count * sizeof(Layer),
                                 "the models' shapes", &buffers[BUFFER_LAYERS], error));
    if (data->device_features) {
        buffers[BUFFER_FEATURES] = percl_buffer_borrow(data->device_features);
        buffers[BUFFER_TARGETS] = percl_buffer_borrow(data->device_targets);
        return PERCL_OK;
    }
    const size_t column = data->rows * sizeof(float);
    if (engine->models[0].shuffled && plan->epochs > 1 && device->is_cpu) {
        percl_expect_random_reads(data->features, column * data->inputs);
    }
    if (engine->streams) {
        return percl_feed_open(engine, error);
    }
    PERCL_TRY(percl_buffer_share(device, data->features, column * data->inputs, "the features",
                                 &buffers[BUFFER_FEATURES], error));
    PERCL_TRY(percl_buffer_share(device, data->targets, column * data->target_width, "the targets",
                                 &buffers[BUFFER_TARGETS], error));
    return percl_buffer_share(device, data->weights, data->weights ? column : 0,
                              "the rows' weights", &buffers[BUFFER_ROW_WEIGHTS], error);
}

static percl_status build_kernels(percl_device_engine *engine, percl_error *error) {
    for (size_t m = 0; m < engine->base.plan->model_count; m++) {
        const Model *model = &engine->models[m];
        const Layer *layers = engine->layers + model->first_layer;
        if (engine->forms[m] != PERCL_FORM_LAYERED) {
            PERCL_TRY(percl_fused_prepare(engine, m, error));
            continue;
        }
        PERCL_TRY(
            engine->family->prepare(&engine->launcher, model, layers, engine->pass_rows, error));
        if (model->rows > 0 && model->batch < engine->pass_rows) {
            PERCL_TRY(
                engine->family->prepare(&engine->launcher, model, layers, model->batch, error));
        }
    }
    return PERCL_OK;
}

static percl_status set_up(percl_device_engine *engine, const percl_form *form,
                           percl_error *error) {
    if (engine->base.plan->data.rows > INT32_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "the kernels take at most %d rows; use fewer",
                          INT32_MAX);
    }
    PERCL_TRY(allocate_tables(engine, error));
    PERCL_TRY(arrange(engine, form, error));
    if (!engine->streams && !form && !engine->base.plan->data.device_features &&
        !rows_fit(engine)) {
        engine->streams = true;
        PERCL_TRY(arrange(engine, form, error));
    }
    PERCL_TRY(create_buffers(engine, error));
    return build_kernels(engine, error);
}

percl_status percl_device_engine_open(percl_device *device, const percl_plan *plan,
                                      const percl_form *form, percl_device_engine **engine,
                                      percl_error *error) {
    percl_device_engine *fresh = percl_allocate(1, sizeof *fresh);
    if (!fresh) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    fresh->base = (percl_engine){&percl_device_engine_ops, plan};
    fresh->device = device;
    fresh->streams = plan->ranks > 1;
    fresh->family = device->gpu_kernels ? &percl_gpu_family : &percl_cpu_family;
    fresh->launcher = (percl_launcher){.device = device, .buffers = fresh->buffers};
    const percl_status status = set_up(fresh, form, error);
    if (status != PERCL_OK) {
        percl_device_engine_close(&fresh->base);
        return status;
    }
    *engine = fresh;
    return PERCL_OK;
}

void percl_device_engine_close(percl_engine *base) {
    percl_device_engine *engine = (percl_device_engine *)base;
    /* After a failure, kernels may still be reading the caller's memory. */
    percl_finish(engine->device, NULL);
    percl_feed_close(engine);
    percl_launcher_close(&engine->launcher);
    for (size_t form = 0; form < PERCL_FORMS; form++) {
        percl_kernel_set_close(&engine->fused[form]);
    }
    for (size_t b = 0; b < BUFFER_COUNT; b++) {
        percl_buffer_release(engine->device, &engine->buffers[b]);
    }
    percl_buffer_release(engine->device, &engine->best);
    free(engine->forms);
    free(engine->models);
    free(engine->layers);
    free(engine->jobs);
    free(engine->order);
    free(engine->staging);
    free(engine);
}
