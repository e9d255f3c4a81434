#include "backend/bench/steps.h"

#include "backend/bench/timing.h"
#include "backend/engines/proof.h"
#include "backend/engines/proven.h"
#include "backend/engines/steps.h"
#include "base/error.h"
#include "base/random.h"

enum { BATCHES = 8 };

typedef struct {
    percl_network *network;
    percl_recipe recipe;
    percl_plan plan;
    float *values; /* the features, the labels and the first weights */
    percl_engine *engine;
    uint64_t step;
} Classifier;

static percl_status pose(percl_step_shape shape, Classifier *c, percl_error *error) {
    const percl_architecture architecture = {
        3,
        {shape.inputs, shape.width, shape.width, PERCL_STEP_CLASSES},
        PERCL_TANH,
        PERCL_LINEAR,
        .loss = PERCL_SOFTMAX};
    PERCL_TRY(percl_network_create(&architecture, &c->network, error));
    const size_t rows = (size_t)BATCHES * shape.batch, features = rows * shape.inputs;
    c->values = percl_allocate(features + rows + c->network->parameters, sizeof(float));
    if (!c->values) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (uint32_t i = 0; i < features + rows; i++) {
        c->values[i] = i < features ? (float)(2 * percl_random_uniform(1, i) - 1)
                                    : (float)(percl_random_bits(1, i) % PERCL_STEP_CLASSES);
    }
    percl_initialise(c->network, 0, c->values + features + rows);
    c->recipe = (percl_recipe){.network = c->network,
                               .train = {0, rows},
                               .optimizer = PERCL_ADAM,
                               .lr = 1e-4,
                               .momentum = 0.9,
                               .beta2 = 0.999,
                               .epsilon = 1e-8};
    c->plan = (percl_plan){.data = {rows, shape.inputs, 1, true, .features = c->values,
                                    .targets = c->values + features},
                           .models = &c->recipe,
                           .model_count = 1,
                           .batch = shape.batch,
                           .epochs = UINT32_MAX,
                           .shuffle = true};
    return PERCL_OK;
}

static percl_status make_steps(void *context, uint64_t times, percl_error *error) {
    Classifier *c = context;
    const bool active = true;
    percl_tally tally = {0};
    c->step += times;
    return c->engine->ops->run(c->engine, c->step - times, times, &active, 0, &tally, error);
}

percl_status percl_time_step(percl_device *device, percl_setup setup, percl_step_shape shape,
                             percl_step_time *time, percl_error *error) {
    Classifier c = {0};
    percl_device_engine *engine = NULL;
    percl_status status = pose(shape, &c, error);
    if (status == PERCL_OK) {
        status = percl_proven_engine_open(device, &c.plan, setup, &engine, error);
    }
    if (status == PERCL_OK) {
        c.engine = &engine->base;
        time->work = percl_step_work(&engine->store, 0);
        time->slice_rows = engine->store.models[0].slice_rows;
        status = c.engine->ops->write(c.engine, percl_one(0), PERCL_STATE_WEIGHTS,
                                      c.plan.data.targets + c.plan.data.rows, error);
    }
    if (status == PERCL_OK) {
        status = percl_time_work(make_steps, &c, PERCL_TUNING_SPAN, &time->seconds, error);
    }
    if (engine) {
        percl_device_engine_close(engine);
    }
    free(c.values);
    free(c.network);
    return status;
}

percl_status percl_check_tile(percl_device *device, size_t tile, percl_error *error) {
    const percl_setup setup = {percl_default_tuning(device), .form = &percl_layered_wide};
    Classifier c = {0};
    percl_device_engine *engine = NULL;
    percl_status status = pose((percl_step_shape){8, 8, 8}, &c, error);
    if (status == PERCL_OK) {
        status = percl_device_engine_plan(device, &c.plan, &setup, &engine, error);
    }
    if (status == PERCL_OK) {
        status = percl_prove(engine->runners[0], tile, error);
        percl_device_engine_close(engine);
    }
    if (status == PERCL_ERROR_DEVICE && tile < PERCL_TILES - 1) {
        device->failed_tiles |= 1U << tile;
    }
    free(c.values);
    free(c.network);
    return status;
}
