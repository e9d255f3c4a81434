#include "engines/problem.h"

#include "backend/reference/reference.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "engines/spy.h"
#include "serve/predict/packed.h"

#include <math.h>
#include <string.h>

percl_error failure;
struct forced forced;
struct comparisons comparisons;

static float *floats(size_t count) {
    float *values = percl_allocate(count, sizeof *values);
    if (!values) {
        abort();
    }
    return values;
}

percl_device *open_device(const char *kernels, const char *engine) {
    percl_options *options = NULL;
    percl_device *device = NULL;
    MUST(percl_options_create(&options, &failure));
    MUST(percl_options_set(options, "kernels", kernels, &failure));
    MUST(percl_options_set(options, "engine", engine, &failure));
    MUST(percl_options_set(options, "device", getenv("PERCL_TEST_DEVICE"), &failure));
    MUST(percl_device_open(options, &device, &failure));
    percl_options_free(options);
    return device;
}

void pose_cores(percl_device *device, uint32_t cores) {
    device->info.compute_units = cores;
    device->cores = (percl_cores){.usable = cores, .for_teams = cores, .fixed = true};
}

/* Features are off centre and most targets are alike, so that a tensor of one element is not a sum
 * that cancels, whose relative error would say nothing. Every second number of an embedding takes
 * only a few values, since the cpu family treats repeated ones together. */
Problem *make_problem(percl_architecture network, size_t rows, size_t batch) {
    const size_t inputs = network.width[0], outputs = network.width[network.layers];
    const bool classes = network.loss == PERCL_SOFTMAX;
    const size_t width = classes || network.loss == PERCL_PINBALL ? 1 : outputs;
    Problem *p = percl_allocate(1, sizeof *p);
    if (!p) {
        abort();
    }
    p->features = floats(rows * inputs);
    p->targets = floats(rows * width);
    for (uint32_t i = 0; i < rows * inputs; i++) {
        const double value = 0.25 + 0.5 * percl_random_normal(1, i);
        const bool repeats = i % inputs < network.numbers && i % inputs % 2;
        p->features[i] = (float)(repeats ? round(4 * value) / 4 : value);
    }
    for (uint32_t i = 0; i < rows * network.lookups; i++) {
        p->features[i / network.lookups * inputs + network.numbers + i % network.lookups] =
            (float)(percl_random_bits(3, i) % network.entries);
    }
    for (uint32_t i = 0; i < rows * width; i++) {
        const double u = pow(percl_random_uniform(2, i), 4);
        p->targets[i] = (float)(classes                          ? floor(u * (double)outputs)
                                : network.loss == PERCL_LOGISTIC ? u < 0.5
                                : network.loss == PERCL_GAMMA    ? 0.1 + 3 * u
                                : percl_power_of(&network) > 0   ? floor(4 - 4 * u)
                                                                 : 2 - 3 * u);
    }
    p->recipes[0] = (percl_recipe){
        .train = {0, rows}, .lr = 0.02, .beta2 = 0.95, .epsilon = 1e-3, .seed = 0x500000007};
    p->plan = (percl_plan){
        .data = {rows, inputs, width, classes, .features = p->features, .targets = p->targets},
        .models = p->recipes,
        .model_count = 1,
        .batch = batch,
        .epochs = 2,
        .shuffle = true};
    set_network(p, 0, network);
    return p;
}

void set_network(Problem *problem, size_t model, percl_architecture architecture) {
    if (model == problem->plan.model_count) {
        problem->recipes[problem->plan.model_count++] = problem->recipes[0];
    }
    free(problem->networks[model]);
    MUST(percl_network_create(&architecture, &problem->networks[model], &failure));
    problem->recipes[model].network = problem->networks[model];
}

void thin_rows(Problem *problem, uint32_t one_in) {
    percl_matrix *data = &problem->plan.data;
    for (uint32_t i = 0; i < data->rows * data->inputs; i++) {
        const size_t row = i / data->inputs;
        if (row == 1 || (row != 2 && percl_random_bits(4, i) % one_in)) {
            problem->features[i] = 0;
        }
    }
    problem->entries = percl_allocate(data->rows * data->inputs, sizeof *problem->entries);
    cr_assert(problem->entries);
    percl_make_sparse(data, problem->features, problem->entries);
}

void weigh_rows(Problem *problem) {
    problem->plan.data.weights = problem->weights = floats(problem->plan.data.rows);
    for (uint32_t i = 0; i < problem->plan.data.rows; i++) {
        problem->weights[i] = (float)((i + 1) % 5) / 2;
    }
}

void use_every_regulariser(percl_recipe *recipe) {
    recipe->l2 = 0.01;
    recipe->l1 = 0.02;
    recipe->weight_elimination = 0.03;
    recipe->weight_decay = 0.04;
    recipe->dropout = 0.25;
    recipe->label_smoothing = recipe->network->architecture.loss >= PERCL_SQUARED ? 0 : 0.1;
    recipe->schedule = PERCL_COSINE;
    recipe->warmup = 0.3;
    recipe->fading = true;
    recipe->prior_steps = 3;
}

void free_problem(Problem *problem) {
    for (size_t m = 0; m < MOST_MODELS; m++) {
        free(problem->networks[m]);
    }
    free(problem->features);
    free(problem->entries);
    free(problem->targets);
    free(problem->weights);
    free(problem);
}

static float *first_weights(const percl_recipe *recipe) {
    const percl_network *network = recipe->network;
    float *values = floats(network->parameters);
    percl_initialise(network, recipe->seed, values);
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t];
        for (uint32_t i = 0; percl_starts_flat(tensor) && i < tensor->count; i++) {
            values[tensor->offset + i] += (float)(0.3 * percl_random_uniform(3, i));
        }
    }
    return values;
}

percl_engine *start(percl_device *device, const Problem *problem) {
    percl_engine *engine = NULL;
    if (device) {
        percl_tuning usual = percl_device_tuning(device);
        usual.slice_rows = percl_max(usual.slice_rows, forced.slice_rows);
        const percl_setup setup = {forced.tile ? percl_only_tile(usual, forced.tile - 1) : usual,
                                   .variant = forced.variant};
        percl_device_engine *opened = NULL;
        /* The proof would only repeat the test, which is slow in a simulator. */
        MUST(spy.simulated
                 ? percl_device_engine_open(device, &problem->plan, setup, &opened, &failure)
                 : percl_checked_engine_open(device, &problem->plan, setup, &opened, &failure));
        cr_assert(!forced.tile || opened->runners[0]->tiles == 1U << (forced.tile - 1),
                  "tile %zu failed the proof", forced.tile - 1);
        engine = &opened->base;
    } else {
        MUST(percl_reference_open(&problem->plan, forced.precision, &engine, &failure));
    }
    for (size_t m = 0; m < problem->plan.model_count; m++) {
        float *values = problem->plan.algorithm == PERCL_BACKPROP
                            ? first_weights(&problem->recipes[m])
                            : floats(problem->recipes[m].network->parameters);
        MUST(engine->ops->write(engine, percl_one(m), PERCL_STATE_WEIGHTS, values, &failure));
        free(values);
    }
    return engine;
}

void run_steps(percl_engine *engine, uint64_t first, uint64_t count, percl_tally *tallies) {
    const bool active[MOST_MODELS] = {true, true, true, true};
    MUST(engine->ops->run(engine, first, count, active, 0, tallies, &failure));
}

float *read_state(percl_engine *engine, size_t model, percl_state_part part) {
    float *values = floats(engine->plan->models[model].network->parameters);
    MUST(engine->ops->read(engine, percl_one(model), part, values, &failure));
    return values;
}

bool same_weights(percl_engine *a, size_t a_model, percl_engine *b, size_t b_model) {
    float *first = read_state(a, a_model, PERCL_STATE_WEIGHTS);
    float *second = read_state(b, b_model, PERCL_STATE_WEIGHTS);
    const size_t count = a->plan->models[a_model].network->parameters;
    const bool same = memcmp((void *)first, (void *)second, count * sizeof(float)) == 0;
    free(first);
    free(second);
    return same;
}

double relative_error(const float *values, const float *expected, size_t count) {
    double miss = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        miss += pow((double)values[i] - expected[i], 2);
        size += pow(expected[i], 2);
    }
    return miss == 0 ? 0 : sqrt(miss / size);
}

static void expect_close(const percl_engine *engine, size_t model, const char *what, size_t index,
                         const float *values, const float *expected, size_t count, double limit) {
    const percl_architecture *n = &engine->plan->models[model].network->architecture;
    const double error = relative_error(values, expected, count);
    comparisons.made++;
    comparisons.tight += error <= limit;
    cr_expect(error <= (forced.precision == PERCL_FLOAT32 ? limit : 5e-3),
              "%s %zu is off by %g: widths %u,%u,%u,%u, activation %d, loss %d, batch %zu of %zu",
              what, index, error, n->width[0], n->width[1], n->width[2], n->width[3], n->activation,
              n->loss, engine->plan->batch, engine->plan->data.rows);
}

static void compare_gradients(percl_engine *const engines[2], size_t model) {
    const percl_network *network = engines[0]->plan->models[model].network;
    float *values[2];
    percl_tally tallies[2] = {{0}};
    for (size_t e = 0; e < 2; e++) {
        values[e] = floats(network->parameters);
        MUST(engines[e]->ops->gradient(engines[e], model, 0, true, values[e], &tallies[e],
                                       &failure));
    }
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t];
        expect_close(engines[0], model, "gradient of tensor", t, values[0] + tensor->offset,
                     values[1] + tensor->offset, tensor->count, 1e-5);
    }
    expect_close(engines[0], model, "batch loss", 0, &tallies[0].loss, &tallies[1].loss, 1, 1e-5);
    free(values[0]);
    free(values[1]);
}

/* The host's forward pass, in each instruction set that this processor has. */
static void compare_host(percl_engine *reference, const percl_query *answered) {
    const percl_matrix *data = &reference->plan->data;
    const percl_network *network = reference->plan->models[answered->model].network;
    const size_t count =
        answered->rows.count * network->operations[answered->operations - 1].outputs;
    float *weights = read_state(reference, answered->model, PERCL_STATE_WEIGHTS);
    float *values = floats(count);
    for (size_t i = 0; percl_instructions_at(i); i++) {
        percl_packed packed;
        PERCL_SCRATCH(memory);
        MUST(percl_pack(network, weights, percl_instructions_at(i), &memory, &packed, &failure));
        float *scratch = percl_allocate_lines(&memory, packed.scratch_size);
        cr_assert(scratch);
        memset(scratch, 0xFF, packed.scratch_size * sizeof *scratch); /* NaN */
        percl_packed_forward(&packed, answered->operations,
                             data->features + answered->rows.first * percl_row_elements(data),
                             data->entries, answered->rows.count, values, scratch);
        cr_expect(relative_error(values, answered->values, count) <= 1e-5, "%s, layer %zu",
                  packed.instructions->name, answered->operations);
    }
    free(values);
    free(weights);
}

static void compare_outputs(percl_engine *const engines[2], size_t model) {
    const percl_network *network = engines[0]->plan->models[model].network;
    const percl_range rows = engines[0]->plan->models[model].train;
    for (size_t l = 1; l <= network->operation_count; l++) {
        const size_t count = rows.count * network->operations[l - 1].outputs;
        float *values = floats(2 * count);
        for (size_t e = 0; e < 2; e++) {
            MUST(engines[e]->ops->outputs(
                engines[e], &(percl_query){model, rows, l, values + e * count}, 1, &failure));
        }
        expect_close(engines[0], model, "layer", l, values, values + count, count, 1e-5);
        if (forced.precision == PERCL_FLOAT32) {
            compare_host(engines[1], &(percl_query){model, rows, l, values + count});
        }
        free(values);
    }
}

static void compare_scores(percl_engine *const engines[2]) {
    const percl_plan *plan = engines[0]->plan;
    percl_range rows[MOST_MODELS];
    percl_score scores[2][MOST_MODELS];
    for (size_t m = 0; m < plan->model_count; m++) {
        rows[m] = plan->models[m].train;
    }
    for (size_t e = 0; e < 2; e++) {
        MUST(engines[e]->ops->evaluate(engines[e], rows, scores[e], &failure));
    }
    for (size_t m = 0; m < plan->model_count; m++) {
        const float losses[2] = {(float)scores[0][m].loss, (float)scores[1][m].loss};
        expect_close(engines[0], m, "loss of model", m, losses, losses + 1, 1, 1e-5);
        /* A narrow precision may tip a near tie. */
        cr_expect(fabs(scores[0][m].correct - scores[1][m].correct) <=
                      (forced.precision != PERCL_FLOAT32),
                  "%g rows right, not %g", scores[0][m].correct, scores[1][m].correct);
    }
}

/* A weight's change is small beside its rounding, hence the wider limit. */
static void compare_training(percl_engine *const engines[2]) {
    const percl_plan *plan = engines[0]->plan;
    percl_tally tallies[2][MOST_MODELS] = {{{0}}};
    for (size_t e = 0; e < 2; e++) {
        run_steps(engines[e], 0, plan->epochs * percl_plan_batches(plan), tallies[e]);
    }
    for (size_t m = 0; m < plan->model_count; m++) {
        const size_t count = plan->models[m].network->parameters;
        float *before = first_weights(&plan->models[m]), *changes[2];
        for (size_t e = 0; e < 2; e++) {
            changes[e] = read_state(engines[e], m, PERCL_STATE_WEIGHTS);
            for (size_t i = 0; i < count; i++) {
                changes[e][i] -= before[i];
            }
        }
        expect_close(engines[0], m, "change of model", m, changes[0], changes[1], count, 2e-4);
        expect_close(engines[0], m, "tally", m, &tallies[0][m].loss, &tallies[1][m].loss, 1, 1e-5);
        free(before);
        free(changes[0]);
        free(changes[1]);
    }
}

void conform(percl_device *device, const Problem *problem) {
    percl_engine *const engines[2] = {start(device, problem), start(NULL, problem)};
    for (size_t m = 0; m < problem->plan.model_count; m++) {
        compare_gradients(engines, m);
        compare_outputs(engines, m);
    }
    compare_scores(engines);
    compare_training(engines);
    engines[0]->ops->close(engines[0]);
    engines[1]->ops->close(engines[1]);
    cr_expect(spy.broken_guards == 0, "a kernel wrote outside its buffer");
}
