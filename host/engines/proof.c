/* The known-answer test. Before a program's first use on an open device, it trains a small network
 * for a few steps, and must end where the reference does. A faulty driver then gives an error and
 * not a wrong model. It also makes drivers that compile at the first launch do so now. */
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "engines/device_engine.h"
#include "reference/reference.h"

#include <math.h>

enum { ROWS = 70, MOST_INPUTS = 8, MOST_OUTPUTS = 4, MOST_PARAMETERS = 512 };

typedef struct {
    percl_plan plan;
    percl_recipe recipe;
    percl_network *network;
    float features[ROWS * MOST_INPUTS], targets[ROWS * MOST_OUTPUTS], start[MOST_PARAMETERS];
} Problem;

typedef struct {
    float change[MOST_PARAMETERS], outputs[ROWS * MOST_OUTPUTS];
    percl_tally tally;
} Answer;

/* A program of the rows form fixes most of the network, so the problem follows `model`. Features
 * are eighths, which keeps a perceptron's sums exact. */
static percl_status pose(const percl_device_engine *engine, size_t model, Problem *p,
                         percl_error *error) {
    const percl_form form = engine->forms[model];
    const bool perceptron = form == PERCL_FORM_PERCEPTRON;
    percl_architecture network = {
        3, {5, 18, 7, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    bool classes = true;
    if (form == PERCL_FORM_ROWS) {
        network = engine->base.plan->models[model].network->architecture;
        network.width[1] = 5;
        classes = engine->base.plan->data.class_indices;
    } else if (perceptron) {
        network = (percl_architecture){1, {5, 3}, PERCL_STEP, PERCL_STEP, .loss = PERCL_SQUARED};
    } else if (form == PERCL_FORM_GROUP && engine->device->info.local_memory < 4096) {
        network =
            (percl_architecture){2, {2, 2, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    }
    const uint32_t outputs = network.width[network.layers];
    PERCL_TRY(percl_network_create(&network, &p->network, error));
    p->recipe =
        (percl_recipe){.network = p->network, .train = {0, ROWS}, .lr = 0.125, .momentum = 0.5};
    p->plan = (percl_plan){.data = {ROWS, network.width[0], classes ? 1 : outputs, classes,
                                    .features = p->features, .targets = p->targets},
                           .models = &p->recipe,
                           .model_count = 1,
                           .algorithm = perceptron ? PERCL_PERCEPTRON : PERCL_BACKPROP,
                           .batch = perceptron ? 1 : 67,
                           .epochs = 1,
                           .shuffle = true};
    for (uint32_t i = 0; i < ROWS * MOST_INPUTS; i++) {
        p->features[i] = (float)(percl_random_bits(1, i) % 17) / 8 - 1;
    }
    for (uint32_t i = 0; i < ROWS * MOST_OUTPUTS; i++) {
        p->targets[i] = (float)(percl_random_bits(2, i) % (classes ? outputs : 2));
    }
    if (!perceptron) {
        /* These use the driver's own functions. A large epsilon keeps the gradient's size in view.
         */
        p->recipe.optimizer = PERCL_ADAM;
        p->recipe.schedule = PERCL_COSINE;
        p->recipe.beta2 = 0.9;
        p->recipe.epsilon = 1;
        p->recipe.dropout = 0.125;
        percl_initialise(p->network, 1, p->start);
    }
    return PERCL_OK;
}

static percl_status solve(percl_engine *engine, const Problem *p, Answer *answer,
                          percl_error *error) {
    const percl_engine_ops *ops = engine->ops;
    const bool active = true;
    PERCL_TRY(ops->write(engine, percl_one(0), PERCL_STATE_WEIGHTS, p->start, error));
    PERCL_TRY(ops->run(engine, 0, percl_plan_batches(&p->plan), &active, 0, &answer->tally, error));
    PERCL_TRY(ops->read(engine, percl_one(0), PERCL_STATE_WEIGHTS, answer->change, error));
    for (size_t i = 0; i < MOST_PARAMETERS; i++) {
        answer->change[i] -= p->start[i];
    }
    return ops->outputs(
        engine, &(percl_query){0, p->recipe.train, p->network->layer_count, answer->outputs}, 1,
        error);
}

static bool agree(const float *values, const float *expected, size_t count) {
    double miss = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        miss += pow((double)values[i] - expected[i], 2);
        size += pow(expected[i], 2);
    }
    return sqrt(miss) <= 1e-3 * sqrt(size);
}

static percl_status examine(const percl_device_engine *engine, size_t model, const Problem *problem,
                            percl_error *error) {
    Answer found = {0}, expected = {0};
    percl_engine *reference = NULL;
    percl_device_engine *probe = NULL;

    PERCL_TRY(percl_reference_open(&problem->plan, &reference, error));
    percl_status status = solve(reference, problem, &expected, error);
    reference->ops->close(reference);
    PERCL_TRY(status);

    PERCL_TRY(percl_device_engine_open(engine->device, &problem->plan, &engine->forms[model],
                                       &probe, error));
    status = solve(&probe->base, problem, &found, error);
    percl_device_engine_close(&probe->base);
    PERCL_TRY(status);

    if (!agree(found.change, expected.change, MOST_PARAMETERS) ||
        !agree(found.outputs, expected.outputs, (size_t)ROWS * MOST_OUTPUTS) ||
        !agree(&found.tally.loss, &expected.tally.loss, 1)) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                          "%s (driver %s) gave wrong answers in a test of the %s engine's %s "
                          "kernels; update the driver, or use another --device or --kernels",
                          engine->device->info.name, engine->device->info.driver,
                          engine->base.ops->name(&engine->base, model),
                          engine->device->info.kernels);
    }
    return PERCL_OK;
}

/* `tile` counts from 1, and is 0 for a program that is not a matmul. */
static percl_status prove_program(const percl_device_engine *engine, size_t model,
                                  const percl_kernel_set *set, size_t tile, percl_error *error) {
    const uint32_t bit = 1U << engine->forms[model];
    if (!set->program || (set->program->proven & bit)) {
        return PERCL_OK;
    }
    percl_device *device = engine->device;
    const size_t forced_tile = device->forced_tile, limit = device->memory_limit;
    device->forced_tile = tile;
    device->memory_limit = SIZE_MAX; /* the user's cap is for the plan */
    Problem problem = {0};
    percl_status status = pose(engine, model, &problem, error);
    if (status == PERCL_OK) {
        status = examine(engine, model, &problem, error);
    }
    free(problem.network);
    device->forced_tile = forced_tile;
    device->memory_limit = limit;
    set->program->proven |= status == PERCL_OK ? bit : 0;
    return status;
}

percl_status percl_prove(const percl_device_engine *engine, percl_error *error) {
    for (size_t m = 0; m < engine->base.plan->model_count; m++) {
        if (engine->forms[m] != PERCL_FORM_LAYERED) {
            PERCL_TRY(prove_program(engine, m, &engine->fused[engine->forms[m]], 0, error));
        } else if (!engine->device->gpu_kernels) {
            PERCL_TRY(prove_program(engine, m, &engine->launcher.main, 0, error));
        } else {
            for (size_t t = 0; t < PERCL_TILES; t++) {
                PERCL_TRY(prove_program(engine, m, &engine->launcher.matmuls[t], t + 1, error));
            }
        }
    }
    return PERCL_OK;
}
