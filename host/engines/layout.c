/* Where each model's parameters and workspace lie on the device, and the tables that tell the
 * kernels. Offsets are 32-bit, so each buffer's total is checked at the end. */
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "engines/device_engine.h"

#include <math.h>

_Static_assert(offsetof(Model, panel) % 8 == 4 && offsetof(Stage, unused) % 8 == 4 &&
                   offsetof(Pass, progress) % 8 == 4 && offsetof(Run, work_size) % 8 == 4,
               "no struct ends in padding, which a 32-bit host would leave out");

enum {
    ALIGNMENT = 32,   /* floats: a whole number of vectors and of cache lines */
    FUSED_ROWS = 256, /* of a fused pass */
    FUSED_RESULT_ROWS = 2048,
    GPU_PASS_ROWS = 8192,
    WORKSPACE_BYTES = 1 << 28
};

static uint32_t take(size_t *used, size_t count) {
    const size_t offset = *used;
    *used = percl_plus(offset, percl_round_up(count, ALIGNMENT));
    return (uint32_t)offset;
}

/* A beta of 0 has no logarithm, and needs no correction. */
static float log_of(double beta) {
    return beta > 0 ? (float)log(beta) : -100.0F;
}

static Model describe(const percl_plan *plan, const percl_recipe *recipe) {
    const size_t batch = percl_max(percl_min(plan->batch, recipe->train.count), 1);
    const size_t batches = percl_divide_up(recipe->train.count, batch);
    const bool pocket = plan->algorithm == PERCL_POCKET;
    return (Model){
        .prior_steps = recipe->prior_steps,
        .layers = (uint32_t)recipe->network->architecture.layers,
        .activation = recipe->network->architecture.activation,
        .output = recipe->network->architecture.output,
        .loss = recipe->network->architecture.loss,
        .target_width = (uint32_t)plan->data.target_width,
        .class_indices = plan->data.class_indices,
        .weighted = plan->data.weights != NULL,
        .first_row = (uint32_t)recipe->train.first,
        .rows = (uint32_t)recipe->train.count,
        .batch = (uint32_t)batch,
        .batches = (uint32_t)batches,
        .shuffled = plan->shuffle && batches > 1,
        .seed_key = percl_random_seed_key(recipe->seed),
        .drop_below = (uint32_t)(recipe->dropout * 0x1p32),
        .adam = recipe->optimizer == PERCL_ADAM,
        .nesterov = recipe->nesterov,
        .cosine = recipe->schedule == PERCL_COSINE,
        .pocket_interval = pocket ? (uint32_t)percl_pocket_interval(recipe->train.count) : 0,
        .planned_steps = (float)((double)plan->epochs * (double)batches),
        .lr = (float)recipe->lr,
        .momentum = (float)recipe->momentum,
        .epsilon = (float)recipe->epsilon,
        .rest1 = (float)(1 - recipe->momentum),
        .rest2 = (float)(1 - recipe->beta2),
        .log_beta1 = log_of(recipe->momentum),
        .log_beta2 = log_of(recipe->beta2),
        .l2 = (float)recipe->l2,
        .l1 = (float)recipe->l1,
        .elimination = (float)recipe->weight_elimination,
        .decay = (float)recipe->weight_decay,
        .keep = (float)(1 - recipe->dropout),
        .smoothing = (float)recipe->label_smoothing,
    };
}

/* The flat layout is that of panels one column wide, without padding. */
static void place_parameters(percl_device_engine *engine, const percl_network *network,
                             size_t panel, Model *model, Layer *layers) {
    size_t next = engine->parameters;
    model->first_parameter = (uint32_t)next;
    for (size_t l = 0; l < network->architecture.layers; l++) {
        const size_t outputs = percl_round_up(network->architecture.width[l + 1], panel);
        layers[l] = (Layer){.inputs = network->architecture.width[l],
                            .outputs = network->architecture.width[l + 1]};
        layers[l].weights = (uint32_t)next;
        next += percl_round_up(network->architecture.width[l], panel) * outputs;
        layers[l].biases = (uint32_t)next;
        next += outputs;
    }
    take(&engine->parameters, next - engine->parameters);
    model->parameters = (uint32_t)engine->parameters - model->first_parameter;
}

/* The mirrors follow all the models' parameters. */
static void place_mirrors(percl_device_engine *engine, const Model *model, Layer *layers) {
    for (size_t l = 1; l < model->layers && model->rows > 0; l++) {
        layers[l].mirror = (uint32_t)engine->parameters +
                           take(&engine->mirrors, layers[l].biases - layers[l].weights);
    }
}

/* Each of these gives the floats of workspace that it used. */
static size_t place_panels(const percl_device *device, size_t rows, Model *model, Layer *layers) {
    const size_t panel = percl_panel(device);
    /* The spare rows keep panels from being a power of two apart, which would crowd the cache. */
    const size_t height = percl_round_up(rows, 16) + 8;
    size_t used = 0, width = 0;
    uint32_t source = take(&used, height * percl_round_up(layers[0].inputs, panel));
    for (Layer *layer = layers; layer < layers + model->layers; layer++) {
        width = percl_round_up(layer->outputs, panel);
        layer->source = source;
        layer->values = source = take(&used, height * width);
        layer->deltas = take(&used, model->rows ? height * width : 0);
        if (device->gpu_kernels && model->rows) {
            const size_t inputs = percl_round_up(layer->inputs, panel);
            const size_t splits =
                percl_splits_for(device, inputs, width, percl_min(model->batch, rows));
            layer->splits = (uint32_t)splits;
            layer->partials = take(&used, splits * (inputs + 1) * width);
        }
    }
    model->capacity = (uint32_t)height;
    model->head = take(&used, height * width);
    model->targets = take(&used, height * model->target_width);
    model->scores = take(&used, 2 * percl_round_up(height, 16));
    return used;
}

static size_t place_rows(const percl_device *device, Model *model, Layer *layers) {
    const size_t a_row = layers[0].inputs + model->target_width + 1 + layers[1].outputs;
    size_t used = 0;
    model->capacity = FUSED_ROWS;
    layers[0].source = take(&used, FUSED_ROWS * a_row);
    layers[0].values = take(&used, (size_t)FUSED_ROWS * layers[0].outputs);
    layers[0].partials = take(&used, model->parameters * device->vector_width);
    return used;
}

/* Targets take at most as much room as the outputs. */
static size_t group_floats(const percl_network *network, size_t rows) {
    size_t units = network->outputs;
    for (size_t l = 0; l <= network->architecture.layers; l++) {
        units += network->architecture.width[l];
    }
    return percl_plus(percl_round_up(network->parameters, ALIGNMENT), units * (rows + 1));
}

size_t percl_group_rows(const percl_device *device, const percl_network *network, size_t batch) {
    /* The group's reduction has an array of its own, and drivers keep a little. */
    const size_t memory = device->info.local_memory;
    const size_t room = (memory - percl_min(memory / 4, 2048) - percl_min(memory / 4, 256)) / 4;
    size_t rows = percl_round_up(percl_min(percl_max(batch, 16), FUSED_ROWS), 2);
    while (rows > 0 && group_floats(network, rows) > room) {
        rows = rows / 4 * 2;
    }
    return rows;
}

/* In local memory, after the parameters. */
static size_t place_group(size_t rows, Model *model, Layer *layers) {
    const uint32_t pitch = (uint32_t)rows + 1;
    uint32_t used = 0;
    model->capacity = (uint32_t)rows;
    for (Layer *layer = layers; layer < layers + model->layers; layer++) {
        layer->source = used;
        layer->values = used += layer->inputs * pitch;
    }
    model->targets = used + layers[model->layers - 1].outputs * pitch;
    return model->parameters + model->targets + model->target_width * pitch;
}

size_t percl_result_rows(const percl_device_engine *engine, size_t model) {
    return engine->forms[model] == PERCL_FORM_LAYERED
               ? engine->pass_rows
               : percl_min(FUSED_RESULT_ROWS, engine->base.plan->data.rows);
}

/* Results come last, behind whichever form needs the most. */
static void place_workspaces(percl_device_engine *engine) {
    const percl_device *device = engine->device;
    const percl_plan *plan = engine->base.plan;
    size_t layered = 0, results = 0;
    engine->worker_size = engine->local_size = 0;
    for (size_t m = 0; m < plan->model_count; m++) {
        Model *model = &engine->models[m];
        Layer *layers = engine->layers + model->first_layer;
        if (engine->forms[m] == PERCL_FORM_LAYERED) {
            layered = percl_max(layered, place_panels(device, engine->pass_rows, model, layers));
        } else if (engine->forms[m] == PERCL_FORM_UNITS) {
            const size_t rows = percl_min(percl_max(model->batch, 64), FUSED_ROWS);
            engine->worker_size =
                percl_max(engine->worker_size, place_panels(device, rows, model, layers));
        } else if (engine->forms[m] == PERCL_FORM_ROWS) {
            engine->worker_size = percl_max(engine->worker_size, place_rows(device, model, layers));
        } else if (engine->forms[m] == PERCL_FORM_GROUP) {
            const size_t rows = percl_group_rows(device, plan->models[m].network, model->batch);
            engine->local_size = percl_max(engine->local_size, place_group(rows, model, layers));
        }
        for (size_t l = 0; l < model->layers; l++) {
            results = percl_max(results, percl_result_rows(engine, m) * layers[l].outputs);
        }
    }
    const size_t workers = percl_min(device->info.compute_units, plan->model_count);
    engine->work_size = percl_max(layered, percl_times(engine->worker_size, workers));
    const uint32_t offset = take(&engine->work_size, results);
    for (size_t m = 0; m < plan->model_count; m++) {
        engine->models[m].results = offset;
    }
}

static bool has_panels(percl_form form) {
    return form == PERCL_FORM_LAYERED || form == PERCL_FORM_UNITS;
}

percl_status percl_lay_out(percl_device_engine *engine, percl_error *error) {
    const percl_device *device = engine->device;
    const percl_plan *plan = engine->base.plan;
    engine->parameters = engine->mirrors = 0;
    for (size_t m = 0, layer = 0; m < plan->model_count; m++) {
        Model *model = &engine->models[m];
        *model = describe(plan, &plan->models[m]);
        model->first_layer = (uint32_t)layer;
        model->panel = has_panels(engine->forms[m]) ? (uint32_t)percl_panel(device) : 1;
        place_parameters(engine, plan->models[m].network, model->panel, model,
                         engine->layers + layer);
        layer += model->layers;
    }
    for (size_t m = 0; m < plan->model_count; m++) {
        if (has_panels(engine->forms[m]) && !device->gpu_kernels) {
            place_mirrors(engine, &engine->models[m],
                          engine->layers + engine->models[m].first_layer);
        }
    }

    /* A larger batch goes through in parts, so the workspace can shrink to what there is. */
    const size_t gradient = device->gpu_kernels ? engine->parameters : 0;
    const size_t room = percl_min(percl_buffer_room(device) / 4 / sizeof(float),
                                  percl_plus(WORKSPACE_BYTES / sizeof(float), gradient));
    const size_t wanted =
        device->gpu_kernels ? GPU_PASS_ROWS : percl_max(512, 128 * device->info.compute_units);
    const size_t rows = percl_max(plan->data.rows, 1);
    engine->pass_rows = percl_round_up(device->whole_passes ? rows : percl_min(wanted, rows), 16);
    place_workspaces(engine);
    while (engine->work_size > room && engine->pass_rows > 16 && !device->whole_passes) {
        engine->pass_rows = percl_round_up(engine->pass_rows / 2, 16);
        place_workspaces(engine);
    }

    const size_t floats =
        percl_max(percl_plus(engine->parameters, engine->mirrors), engine->work_size);
    if (floats > UINT32_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                          "too large for the device: the weights need %.0f GB in one buffer, and "
                          "the kernels address 17 GB; use a smaller network or fewer models",
                          4e-9 * (double)floats);
    }
    return PERCL_OK;
}
