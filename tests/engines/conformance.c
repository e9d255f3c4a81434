/* One suite for every engine and family, each against the float64 reference. */
#include "engines/problem.h"
#include "engines/spy.h"
#include "serve/model/model.h"

#include <math.h>
#include <percl/step.h>
#include <string.h>

/* 1, primes, and each vector, panel, strip and tile size with its neighbours. */
static const uint32_t sizes[] = {1,  2,  3,  4,  5,  7,  8,  9,  13, 15,  16,  17,
                                 31, 32, 33, 47, 48, 49, 63, 64, 65, 127, 128, 129};

static void check(percl_device *device, Problem *problem) {
    conform(device, problem);
    free_problem(problem);
}

/* Halves the widest layer until the network fits in the forced variant's local memory. */
static Problem *problem_that_fits(percl_device *device, percl_architecture network, size_t rows,
                                  size_t batch) {
    const percl_setup setup = {percl_device_tuning(device), .variant = forced.variant};
    for (;;) {
        Problem *problem = make_problem(network, rows, batch);
        percl_device_engine *engine = NULL;
        if (percl_device_engine_plan(device, &problem->plan, &setup, &engine, &failure) ==
            PERCL_OK) {
            percl_device_engine_close(engine);
            return problem;
        }
        cr_assert(strstr(failure.message, "local memory"), "%s", failure.message);
        free_problem(problem);
        uint32_t *widest = network.width;
        for (size_t l = 1; l <= network.layers; l++) {
            widest = network.width[l] > *widest ? &network.width[l] : widest;
        }
        *widest = (*widest + 1) / 2;
    }
}

/* Every size takes every place once in each round, and the activations take turns. */
static void check_sizes(percl_device *device, int rounds) {
    const size_t n = COUNT(sizes);
    for (size_t i = 0; i < n * (size_t)rounds; i++) {
        const size_t shift = i / n;
        const percl_architecture network = {3,
                                            {sizes[i % n], sizes[(5 * i + 3 + shift) % n],
                                             sizes[(7 * i + 11 + shift) % n],
                                             sizes[(11 * i + 17 + shift) % n]},
                                            (percl_activation)((i + shift) % PERCL_STEP),
                                            PERCL_LINEAR,
                                            .loss = PERCL_SOFTMAX};
        const size_t batch = sizes[(13 * i + 7 + shift) % n];
        check(device, problem_that_fits(device, network, batch + batch / 3, batch));
    }
}

static void check_options(percl_device *device, percl_architecture network, size_t rows,
                          size_t batch) {
    for (int variant = 0; variant < 2 * PERCL_OPTIMIZER_KINDS; variant++) {
        Problem *problem = make_problem(network, rows, batch);
        problem->recipes[0].momentum = 0.8;
        problem->recipes[0].optimizer = (percl_optimizer)(variant % PERCL_OPTIMIZER_KINDS);
        problem->recipes[0].nesterov = variant == PERCL_OPTIMIZER_KINDS;
        problem->plan.shuffle = variant > 0;
        if (variant >= PERCL_OPTIMIZER_KINDS) {
            use_every_regulariser(&problem->recipes[0]);
            weigh_rows(problem);
            problem->recipes[0].gap = (percl_range){rows / 3, 2};
            problem->recipes[0].train.count -= 2;
        }
        check(device, problem);
    }
}

static void check_heads(percl_device *device) {
    const percl_architecture networks[] = {
        {3, {11, 19, 6, 5}, PERCL_RELU, PERCL_LINEAR, .loss = PERCL_SOFTMAX},
        {2, {11, 19, 1}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_LOGISTIC},
        {2, {11, 35, 18}, PERCL_SIGMOID, PERCL_LINEAR, .loss = PERCL_LOGISTIC},
        {1, {11, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SQUARED},
        {2, {11, 19, 3}, PERCL_LINEAR, PERCL_SIGMOID, .loss = PERCL_SQUARED},
        {6, {11, 9, 8, 7, 6, 5, 2}, PERCL_TANH, PERCL_TANH, .loss = PERCL_SQUARED},
        {2, {11, 9, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_ABSOLUTE},
        {2, {11, 9, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_HUBER},
        {2, {11, 9, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_POISSON},
        {2, {11, 9, 2}, PERCL_TANH, PERCL_LINEAR, PERCL_TWEEDIE, .tweedie_power = 1.3},
        {2, {11, 9, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_GAMMA},
        {2, {11, 9, 3}, PERCL_TANH, PERCL_LINEAR, PERCL_PINBALL, .quantiles = {3, {0.2, 0.5, 0.9}}},
    };
    for (size_t n = 0; n < COUNT(networks); n++) {
        check_options(device, networks[n], 45, 20);
    }
}

static void check_activations(percl_device *device) {
    for (percl_activation f = 0; f < PERCL_STEP; f++) {
        const percl_architecture network = {
            3, {7, 34, 9, 3}, f, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
        check_options(device, network, 45, 20);
    }
}

/* Inputs, numbers and look-ups: the embedding's outputs end on either side of a vector and a panel.
 */
static void check_embeddings(percl_device *device) {
    const bool tables = forced.variant != &percl_fused_gpu;
    const uint32_t shapes[][3] = {{1, 1},   {8, 8},   {6, 3, 1}, {17, 5, 2},
                                  {35, 11}, {23, 22}, {3, 0, 3}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const percl_architecture network = {1 + i % 3,
                                            {shapes[i][0], 9, 5, 4},
                                            PERCL_TANH,
                                            PERCL_LINEAR,
                                            PERCL_SOFTMAX,
                                            PERCL_PERIODIC,
                                            .numbers = shapes[i][1],
                                            .lookups = shapes[i][2] * tables,
                                            .entries = 37 * (shapes[i][2] * tables > 0)};
        check_options(device, network, i == 2 ? 310 : 45, i == 2 ? 300 : 20 + i);
    }
}

/* Sets the switches whose bits are set, in the order of their list. */
static percl_architecture with_switches(percl_architecture network, unsigned bits) {
#define TAKE_BIT(type, field, name) network.field = bits & 1, bits >>= 1;
    PERCL_NETWORK_SWITCHES(TAKE_BIT)
    return network;
}

#define ONE_BIT(type, field, name) *2
enum { ALL_SWITCHES = (1 PERCL_NETWORK_SWITCHES(ONE_BIT)) - 1 };

/* Every combination of the switches. The first layer's residual connection reads the rows, wider or
 * narrower rows, or an embedding, and the widths end on either side of a vector and a panel. */
static void check_graphs(percl_device *device) {
    const uint32_t lookups = forced.variant != &percl_fused_gpu;
    const uint32_t embedded = 5 + 2 * EMBEDDING_VALUES + lookups * LOOKUP_VALUES;
    const percl_architecture networks[] = {
        {4, {9, 9, 9, 9, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX},
        {4, {7, 33, 33, 5, 2}, PERCL_RELU, PERCL_LINEAR, .loss = PERCL_SQUARED},
        {3, {19, 17, 17, 1}, PERCL_GELU, PERCL_LINEAR, PERCL_LOGISTIC, .nominal_inputs = 17},
        {2, {30, 33, 2}, PERCL_TANH, PERCL_LINEAR, PERCL_SQUARED, .nominal_inputs = 33},
        {3,
         {5, embedded, embedded, 4},
         PERCL_SIGMOID,
         PERCL_LINEAR,
         PERCL_SOFTMAX,
         PERCL_PERIODIC,
         .numbers = 2,
         .lookups = lookups,
         .entries = 11 * lookups},
    };
    for (unsigned bits = 1; bits <= ALL_SWITCHES; bits++) {
        for (size_t n = 0; n < COUNT(networks); n++) {
            Problem *problem = make_problem(with_switches(networks[n], bits), 45, 20 + n);
            if ((bits + n) % 2 || bits == ALL_SWITCHES) {
                problem->recipes[0].optimizer = PERCL_ADAM;
                use_every_regulariser(&problem->recipes[0]);
                weigh_rows(problem);
            }
            check(device, problem);
        }
    }
    /* Models that run together, and whose operations differ at each place in their lists. */
    Problem *mixed = make_problem(networks[0], 45, 20);
    for (unsigned m = 1; m < MOST_MODELS; m++) {
        set_network(mixed, m, with_switches(networks[0], ALL_SWITCHES + 1 - m));
    }
    check(device, mixed);
}

/* Models of different shapes and rows, one of which sits out each epoch's last step. */
static Problem *several_models(uint32_t inputs) {
    percl_architecture network = {
        2, {inputs, 5, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    Problem *problem = make_problem(network, 100, 16);
    for (uint32_t m = 0; m < MOST_MODELS; m++) {
        network.width[1] = 5 + 12 * m;
        if (m == MOST_MODELS - 1 && inputs > 2) {
            network = (percl_architecture){3,
                                           {inputs, 6, 33, 2},
                                           PERCL_RELU,
                                           PERCL_LINEAR,
                                           PERCL_SOFTMAX,
                                           PERCL_PERIODIC,
                                           .numbers = 4};
        }
        set_network(problem, m, network);
        problem->recipes[m].train = (percl_range){7 * m, m == 1 ? 48 : 49};
        problem->recipes[m].optimizer = (percl_optimizer)(m % PERCL_OPTIMIZER_KINDS);
        problem->recipes[m].seed += m;
    }
    use_every_regulariser(&problem->recipes[1]);
    return problem;
}

/* Neither the cuts between calls nor the other models change a bit. */
static void check_repeatable(percl_device *device, uint32_t inputs) {
    Problem *together = several_models(inputs), *alone = several_models(inputs);
    alone->recipes[0] = alone->recipes[1];
    alone->plan.model_count = 1;
    percl_engine *whole = start(device, together), *cut = start(device, together);
    percl_engine *single = start(device, alone);
    percl_tally tallies[3][MOST_MODELS] = {{{0}}};
    run_steps(whole, 0, 8, tallies[0]);
    run_steps(cut, 0, 1, tallies[1]);
    run_steps(cut, 1, 5, tallies[1]);
    run_steps(cut, 6, 2, tallies[1]);
    run_steps(single, 0, 6, tallies[2]);
    for (size_t m = 0; m < MOST_MODELS; m++) {
        cr_expect(same_weights(whole, m, cut, m));
        cr_expect(tallies[0][m].loss == tallies[1][m].loss);
    }
    cr_expect(same_weights(whole, 1, single, 0));
    whole->ops->close(whole);
    cut->ops->close(cut);
    single->ops->close(single);
    free_problem(alone);
    check(device, together);
}

/* Through a layer whose one weight is 1. */
static void check_tanh(percl_device *device) {
    enum { POINTS = 4000 };
    const percl_architecture network = {
        2, {1, 1, 1}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SQUARED};
    Problem *problem = make_problem(network, POINTS, 1);
    float *x = problem->features, h[POINTS];
    for (int i = 0; i < POINTS; i++) {
        x[i] = (float)(i < 3000 ? (i - 1500) / 137.0 : pow(10, (i - POINTS) / 33.0));
    }
    x[0] = 50, x[1] = -1e30F, x[2] = NAN;
    percl_engine *engine = start(device, problem);
    const float identity[] = {1, 0, 1, 0};
    MUST(engine->ops->write(engine, percl_one(0), PERCL_STATE_WEIGHTS, identity, &failure));
    MUST(engine->ops->outputs(engine, &(percl_query){0, problem->recipes[0].train, 1, h}, 1,
                              &failure));
    cr_expect(h[0] == 1 && h[1] == -1 && isnan(h[2]));
    for (int i = 3; i < POINTS; i++) {
        const double exact = tanh((double)x[i]);
        cr_expect(fabs(h[i] - exact) <= 1e-6 * fabs(exact), "tanh(%g) is %.9g", x[i], h[i]);
    }
    engine->ops->close(engine);
    free_problem(problem);
}

/* The inputs end on either side of a work-item's share in each family. */
static void check_sparse_rows(percl_device *device) {
    const uint32_t shapes[][2] = {{2, 1}, {63, 16}, {65, 17}, {130, 70}, {1024, 9}, {2051, 33}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const percl_architecture network = {1 + (i + 1) % 3,
                                            {shapes[i][0], shapes[i][1], 5, 4},
                                            i % 2 ? PERCL_GELU : PERCL_SIGMOID,
                                            PERCL_LINEAR,
                                            .loss = PERCL_SOFTMAX};
        Problem *problem =
            i == 1 ? make_problem(network, 9001, 9001) : make_problem(network, 45, 20);
        thin_rows(problem, 1 + shapes[i][0] / 10);
        if (i >= 3) {
            problem->recipes[0].optimizer = PERCL_ADAM;
            use_every_regulariser(&problem->recipes[0]);
            weigh_rows(problem);
        }
        check(device, problem);
    }
    const percl_architecture adds_rows = {
        3, {37, 37, 37, 4}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    Problem *graph = make_problem(with_switches(adds_rows, ALL_SWITCHES), 45, 20);
    thin_rows(graph, 4);
    check(device, graph);
    Problem *several = several_models(2);
    thin_rows(several, 2);
    check(device, several);
}

static void check_all(percl_device *device) {
    const percl_architecture network = {
        2, {9, 12, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    check_sizes(device, 3);
    check_activations(device);
    check_embeddings(device);
    check_graphs(device);
    check_heads(device);
    check_repeatable(device, 9);
    check_tanh(device);
    if (!forced.variant || forced.variant == &percl_layered_wide) {
        check_sparse_rows(device);
    }
    check(device, make_problem(network, 9001, 9001)); /* a batch in several parts */
    percl_device_close(device);
}

Test(conformance, layered_cpu) {
    check_all(open_device("cpu", "layered"));
}

Test(conformance, fused_cpu) {
    check_all(open_device("cpu", "fused"));
}

/* With no more local memory than a GPU has. */
static percl_device *open_variant(const percl_variant *variant) {
    percl_device *device = open_device("gpu", "auto");
    device->info.local_memory = percl_min(device->info.local_memory, 49152);
    forced.variant = variant;
    return device;
}

Test(conformance, sliced_gpu) {
    check_all(open_variant(&percl_layered_sliced));
}

/* The larger slices go through the products in bands, and through the loss in several rounds. The
 * look-ups of a batch fill more than one chunk. */
Test(conformance, slices_change_no_bit_on_a_gpu) {
    const percl_architecture network = {3,
                                        {7, 33, 21, 11},
                                        PERCL_RELU,
                                        PERCL_LINEAR,
                                        PERCL_SOFTMAX,
                                        PERCL_PERIODIC,
                                        .numbers = 2,
                                        .lookups = 4,
                                        .entries = 301};
    percl_device *device = open_variant(&percl_layered_sliced);
    device->info.compute_units = 132;
    device->info.local_memory = 32768; /* all that many devices have */
    Problem *problem = make_problem(network, 150, 131);
    problem->recipes[0].optimizer = PERCL_ADAM;
    use_every_regulariser(&problem->recipes[0]);
    const size_t rows[] = {4, 8, 32};
    percl_engine *engines[COUNT(rows)];
    percl_tally tallies[COUNT(rows)] = {{0}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        forced.slice_rows = rows[i];
        engines[i] = start(device, problem);
        cr_assert_eq(((percl_device_engine *)engines[i])->store.models[0].slice_rows, rows[i]);
        run_steps(engines[i], 0, 4, tallies + i);
        cr_expect(same_weights(engines[0], 0, engines[i], 0) && tallies[0].loss == tallies[i].loss);
    }
    for (size_t i = 0; i < COUNT(rows); i++) {
        engines[i]->ops->close(engines[i]);
    }
    check(device, problem);
    percl_device_close(device);
}

Test(conformance, wide_gpu) {
    check_all(open_variant(&percl_layered_wide));
}

Test(conformance, fused_gpu) {
    check_all(open_variant(&percl_fused_gpu));
}

/* Each network here is a build of its own. */
static void check_rows(percl_device *device, size_t builds) {
    const percl_architecture networks[] = {
        {2, {2, 1, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX},
        {2, {8, 1, 4}, PERCL_RELU, PERCL_LINEAR, .loss = PERCL_SOFTMAX},
        {2, {1, 1, 1}, PERCL_SIGMOID, PERCL_LINEAR, .loss = PERCL_LOGISTIC},
        {2, {5, 1, 3}, PERCL_LINEAR, PERCL_TANH, .loss = PERCL_SQUARED},
    };
    const size_t batches[] = {16, 17, 31, 200, 255, 256, 257, 600};
    for (size_t i = 0; i < builds * 14; i++) {
        percl_architecture network = networks[i / 14];
        const size_t batch = batches[i % COUNT(batches)];
        network.width[1] = sizes[i % 14];
        check_options(device, network, i % 3 ? batch + 5 : batch, batch);
    }
}

Test(conformance, fused_cpu_across_rows) {
    percl_device *device = open_device("cpu", "fused");
    check_rows(device, 4);
    check_repeatable(device, 2);
    percl_device_close(device);
}

/* The tiny kernel is built for its loss, so check_heads says nothing about it. */
Test(conformance, fused_cpu_across_rows_with_every_loss) {
    percl_device *device = open_device("cpu", "fused");
    forced.variant = &percl_fused_tiny;
    for (percl_loss loss = PERCL_SQUARED; loss < PERCL_LOSS_KINDS; loss++) {
        const percl_architecture network = {2,    {3, 5, 1},           PERCL_TANH, PERCL_LINEAR,
                                            loss, .tweedie_power = 1.3};
        if (loss != PERCL_PINBALL) {
            check_options(device, network, 45, 20);
        }
    }
    percl_device_close(device);
}

Test(conformance, other_vector_widths) {
    for (size_t width = 4; width <= 16; width *= 2) {
        percl_device *device = open_device("cpu", "fused");
        if (width != device->vector_width) {
            device->vector_width = width;
            device->vector_registers = width == 16 ? 32 : 16;
            check_sizes(device, 1);
            check_sparse_rows(device);
            check_heads(device);
            check_rows(device, 1);
        }
        percl_device_close(device);
    }
}

Test(conformance, many_cores) {
    percl_device *device = open_device("cpu", "layered");
    pose_cores(device, 61);
    const percl_architecture wide = {
        3, {401, 397, 409, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    check(device, make_problem(wide, 50, 37));
    const percl_architecture deep = {
        3, {401, 401, 401, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    check(device, make_problem(with_switches(deep, ALL_SWITCHES), 50, 37));
    check_sizes(device, 1);
    percl_device_close(device);
}

/* Alone, in turns, and in teams that may have more members than the machine has cores. */
Test(conformance, cpu_teams_change_no_bit) {
    const percl_architecture network = {3,
                                        {24, 161, 150, 3},
                                        PERCL_RELU,
                                        PERCL_LINEAR,
                                        PERCL_SOFTMAX,
                                        PERCL_PERIODIC,
                                        .numbers = 19,
                                        .lookups = 2,
                                        .entries = 37};
    Problem *problem = make_problem(network, 500, 150);
    problem->recipes[0].optimizer = PERCL_ADAM;
    use_every_regulariser(&problem->recipes[0]);
    for (size_t m = 1; m < 3; m++) {
        set_network(problem, m, network);
        problem->recipes[m].seed += m;
    }
    const uint32_t cores[] = {1, 2, 6, 21};
    for (int fused = 0; fused < 2; fused++) {
        percl_device *device = open_device("cpu", fused ? "fused" : "layered");
        percl_engine *engines[COUNT(cores)];
        percl_tally tallies[COUNT(cores)][MOST_MODELS] = {{{0}}};
        for (size_t i = 0; i < COUNT(cores); i++) {
            pose_cores(device, cores[i]);
            engines[i] = start(device, problem);
            run_steps(engines[i], 0, 7, tallies[i]);
            for (size_t m = 0; m < 3; m++) {
                cr_expect(same_weights(engines[0], m, engines[i], m), "%u cores", cores[i]);
                cr_expect(tallies[0][m].loss == tallies[i][m].loss, "%u cores", cores[i]);
            }
        }
        for (size_t i = 0; i < COUNT(cores); i++) {
            engines[i]->ops->close(engines[i]);
        }
        percl_device_close(device);
    }
    free_problem(problem);
}

Test(conformance, every_gpu_tile) {
    percl_device *device = open_device("gpu", "layered");
    device->info.compute_units = 24; /* so that the weight gradients are split */
    forced.variant = &percl_layered_wide;
    const percl_architecture long_sum = {
        2, {5, 401, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    for (forced.tile = 1; forced.tile <= PERCL_TILES; forced.tile++) {
        if (percl_tile_fits(device, forced.tile - 1)) {
            check_sizes(device, 1);
            check(device, make_problem(long_sum, 40, 35));
        }
    }
    percl_device_close(device);
}

/* Eighths and a rate of a half keep every sum exact, so the engines must agree bit for bit. */
static void check_perceptrons(percl_device *device, size_t rows) {
    for (int variant = 0; variant < 4; variant++) {
        const percl_loss labels = variant / 2 ? PERCL_SOFTMAX : PERCL_LOGISTIC;
        percl_architecture network = {
            1, {19, variant / 2 ? 3 : 1}, PERCL_STEP, PERCL_STEP, .loss = labels};
        Problem *problem = make_problem(network, rows, 1);
        for (size_t i = 0; i < rows * 19; i++) {
            problem->features[i] = roundf(8 * problem->features[i]) / 8;
        }
        if (variant == 3) {
            thin_rows(problem, 3);
            weigh_rows(problem);
        }
        network.loss = PERCL_SQUARED;
        set_network(problem, 0, network);
        problem->recipes[0].lr = 0.5;
        problem->plan.algorithm = variant % 2 ? PERCL_POCKET : PERCL_PERCEPTRON;
        percl_engine *engines[2] = {start(device, problem), start(NULL, problem)};
        percl_tally tallies[2] = {{0}};
        float *pockets[2];
        for (size_t e = 0; e < 2; e++) {
            run_steps(engines[e], 0, rows / 2, &tallies[e]);
            run_steps(engines[e], rows / 2, rows, &tallies[e]);
            pockets[e] = read_state(engines[e], 0, PERCL_STATE_BEST);
        }
        cr_expect(same_weights(engines[0], 0, engines[1], 0));
        cr_expect(tallies[0].updates == tallies[1].updates && tallies[0].updates > 0);
        cr_expect(relative_error(pockets[0], pockets[1], problem->networks[0]->parameters) == 0);
        for (size_t e = 0; e < 2; e++) {
            free(pockets[e]);
            engines[e]->ops->close(engines[e]);
        }
        free_problem(problem);
    }
}

Test(conformance, perceptrons) {
    for (int gpu = 0; gpu < 2; gpu++) {
        percl_device *device = open_device(gpu ? "gpu" : "cpu", "auto");
        check_perceptrons(device, 50);
        check_perceptrons(device, 4000); /* the pocket counts at intervals */
        percl_device_close(device);
    }
}

/* Against central differences of the forward pass. tests/peers/pytorch_steps.py is the close check.
 */
static void check_input_gradient(percl_device *device, percl_architecture architecture) {
    enum { INPUTS = 6, OUTPUTS = 3, ROWS = 2 * INPUTS };
    const float step = 1.0F / 256;
    float x[ROWS][INPUTS], z[ROWS][OUTPUTS], first[OUTPUTS] = {1};
    float found[INPUTS], expected[INPUTS];
    percl_model *model = NULL;
    percl_stepper *stepper = NULL;
    MUST(percl_model_assemble_alike(&architecture, NULL, 1, &model, &failure));
    percl_initialise(model->members->network, 1, model->members->parameters);
    MUST(percl_stepper_open(device, model, NULL, &stepper, &failure));
    /* Not at 0, where a normalised layer has no variance and is too curved for differences. */
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t i = 0; i < INPUTS; i++) {
            x[row][i] = (float)i / 2 - 1;
        }
    }
    MUST(percl_stepper_backward(stepper, x[0], 1, first, found, &failure));
    for (size_t i = 0; i < INPUTS; i++) {
        x[2 * i][i] += step;
        x[2 * i + 1][i] -= step;
    }
    MUST(percl_stepper_forward(stepper, x[0], ROWS, z[0], &failure));
    MUST(percl_stepper_update(stepper, 1, &failure));
    for (size_t i = 0; i < INPUTS; i++) {
        expected[i] = (z[2 * i][0] - z[2 * i + 1][0]) / (2 * step);
    }
    cr_expect(relative_error(found, expected, INPUTS) < 1e-3);
    percl_stepper_close(stepper);
    percl_model_free(model);
}

/* ---- Every gpu kernel and tile, on problems that are small enough for scripts/oclgrind.sh. Its
 * quick pass runs the tests whose names start with "usual". ---- */

static const percl_architecture embedded_network = {
    3, {6, 17, 5, 3}, PERCL_GELU, PERCL_LINEAR, PERCL_SOFTMAX, PERCL_PERIODIC, .numbers = 2};
static const percl_architecture small_network = {
    2, {6, 5, 3}, PERCL_RELU, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
static const percl_architecture square_network = {
    3, {6, 6, 6, 3}, PERCL_SILU, PERCL_LINEAR, .loss = PERCL_SOFTMAX};

static percl_device *open_simulated(const percl_variant *variant, uint32_t compute_units) {
    spy.simulated = true;
    forced.variant = variant;
    percl_device *device = open_device("gpu", "auto");
    device->info.compute_units = compute_units;
    return device;
}

static void close_simulated(percl_device *device) {
    end_simulation();
    percl_device_close(device);
}

static void check_epoch(percl_device *device, Problem *problem) {
    problem->plan.epochs = 1;
    check(device, problem);
}

/* An ensemble of the default recipe's kind, in the two-launch step. */
Test(simulator, usual_recipe) {
    percl_device *device = open_simulated(&percl_layered_sliced, 132);
    const percl_architecture network = {3,
                                        {4, 9, 5, 3},
                                        PERCL_RELU,
                                        PERCL_LINEAR,
                                        PERCL_SOFTMAX,
                                        PERCL_PERIODIC,
                                        .numbers = 2,
                                        .lookups = 1,
                                        .entries = 5};
    Problem *problem = make_problem(network, 9, 7);
    problem->recipes[0].optimizer = PERCL_ADAM;
    use_every_regulariser(&problem->recipes[0]);
    set_network(problem, 1, network);
    problem->recipes[1].seed++;
    check_epoch(device, problem);
    close_simulated(device);
}

Test(simulator, usual_fused_and_wide_steps) {
    percl_device *device = open_simulated(&percl_fused_gpu, 2);
    check_epoch(device, make_problem(small_network, 7, 5));
    forced.variant = &percl_layered_wide;
    Problem *sparse = make_problem(small_network, 21, 19);
    thin_rows(sparse, 2);
    check_epoch(device, sparse);
    close_simulated(device);
}

Test(simulator, perceptrons) {
    percl_device *device = open_simulated(NULL, 2);
    check_perceptrons(device, 30);
    close_simulated(device);
}

Test(simulator, mixed_models) {
    const percl_variant *const variants[] = {&percl_fused_gpu, &percl_layered_sliced,
                                             &percl_layered_wide};
    percl_device *device = open_simulated(NULL, 2);
    for (size_t f = 0; f < sizeof variants / sizeof(percl_variant *); f++) {
        forced.variant = variants[f];
        percl_architecture first = embedded_network;
        first.lookups = variants[f] != &percl_fused_gpu;
        first.entries = 5 * first.lookups;
        Problem *problem = make_problem(first, 21, 19);
        set_network(problem, 1, small_network);
        set_network(problem, 2, with_switches(square_network, ALL_SWITCHES));
        problem->recipes[1].train.count = problem->recipes[2].train.count = 9;
        problem->recipes[0].optimizer = PERCL_ADAM;
        use_every_regulariser(&problem->recipes[0]);
        weigh_rows(problem);
        check_epoch(device, problem);
    }
    close_simulated(device);
}

/* This backward product fills the scratch memory through which the loss's work-items talk. */
Test(simulator, usual_step_with_full_scratch_memory) {
    const percl_architecture broad = {
        2, {3, 77, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    percl_device *device = open_simulated(&percl_layered_sliced, 2);
    check_epoch(device, make_problem(broad, 4, 4));
    close_simulated(device);
}

Test(simulator, input_gradient) {
    percl_device *device = open_simulated(&percl_layered_wide, 2);
    check_input_gradient(device, embedded_network);
    check_input_gradient(device, with_switches(square_network, ALL_SWITCHES));
    close_simulated(device);
}

Test(simulator, splits_and_tiles) {
    /* Both of the wide variant's sums are split here. */
    const percl_architecture long_sum = {
        1, {257, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    percl_device *device = open_simulated(&percl_layered_wide, 8);
    check_epoch(device, make_problem(long_sum, 64, 64));
    for (forced.tile = 1; forced.tile <= PERCL_TILES; forced.tile++) {
        if (percl_tile_fits(device, forced.tile - 1)) {
            check_epoch(device, make_problem(small_network, 5, 5));
        }
    }
    close_simulated(device);
}
