/* The hash grid and Fourier features in every variant that runs them, and the grid's lazy update.
 */
#include "backend/engines/device_stepper.h"
#include "engines/problem.h"
#include "engines/spy.h"
#include "train/interop/stepper.h"

#include <math.h>
#include <percl/percl.h>

static percl_architecture on_grid(uint32_t inputs, uint32_t others, percl_grid grid) {
    return (percl_architecture){2,
                                {inputs + others, 9, 2},
                                PERCL_TANH,
                                PERCL_LINEAR,
                                PERCL_SQUARED,
                                PERCL_HASH_GRID,
                                .numbers = inputs,
                                .grid = grid};
}

/* The points lie off the cells' edges, where rounding would decide which entries have a gradient.
 * About a third of the coordinates are outside the unit cube. */
static Problem *grid_problem(percl_architecture network, size_t rows, size_t batch, bool adam) {
    Problem *problem = make_problem(network, rows, batch);
    for (size_t i = 0; i < rows * network.width[0]; i++) {
        problem->features[i] = (floorf(1024 * problem->features[i]) + 0.5F) / 1024;
    }
    if (adam) {
        problem->recipes[0].optimizer = PERCL_ADAM;
        problem->recipes[0].momentum = 0.8;
        use_every_regulariser(&problem->recipes[0]);
        weigh_rows(problem);
    }
    return problem;
}

static void check(percl_device *device, Problem *problem) {
    conform(device, problem);
    free_problem(problem);
}

/* The levels are dense and hashed, with lists and without, and fill less and more than a panel. The
 * long batch takes several passes on a CPU, and several chunks on a GPU. */
static void check_grids(percl_device *device) {
    for (uint32_t inputs = 1; inputs <= GRID_MOST_INPUTS; inputs++) {
        check(device,
              grid_problem(on_grid(inputs, 0, (percl_grid){3, 4096, 1000}), 45, 20, inputs % 2));
        check(device,
              grid_problem(on_grid(inputs, 3, (percl_grid){17, 8, 20}), 45, 20, inputs % 2 == 0));
    }
    check(device, grid_problem(on_grid(2, 0, (percl_grid){2, 131072, 500}), 4300, 4200, true));
    percl_architecture graph = on_grid(2, 1, (percl_grid){4, 512, 40});
    graph.residual = graph.layer_norm = graph.linear_path = true;
    Problem *mixed = grid_problem(graph, 45, 20, true);
    set_network(mixed, 1, on_grid(3, 0, (percl_grid){1, 8192, 3}));
    graph.embedding = PERCL_FOURIER;
    graph.fourier = (percl_fourier){9, 0.5};
    set_network(mixed, 2, graph);
    check(device, mixed);
    percl_device_close(device);
}

static percl_device *open_gpu(const percl_variant *variant) {
    forced.variant = variant;
    return open_device("gpu", "layered");
}

Test(conformance, grids_cpu) {
    check_grids(open_device("cpu", "layered"));
    check_grids(open_device("cpu", "fused"));
}

Test(conformance, grids_gpu) {
    check_grids(open_gpu(&percl_layered_sliced));
    check_grids(open_gpu(&percl_layered_wide));
}

Test(grid, teams_change_no_bit) {
    Problem *problem = grid_problem(on_grid(2, 0, (percl_grid){16, 16384, 256}), 3000, 1000, true);
    percl_device *device = open_device("cpu", "layered");
    percl_engine *engines[2];
    for (size_t i = 0; i < 2; i++) {
        pose_cores(device, 3);
        device->cores.for_teams = device->cores.usable = i ? 3 : 1;
        engines[i] = start(device, problem);
        run_steps(engines[i], 0, 4, &(percl_tally){0});
        cr_expect_eq(spy.items, i ? 3 : 1);
    }
    cr_expect(same_weights(engines[0], 0, engines[1], 0));
    engines[0]->ops->close(engines[0]);
    engines[1]->ops->close(engines[1]);
    percl_device_close(device);
    free_problem(problem);
}

/* One dense level of that many cells on one input, trained by plain SGD at the rate 1. */
static percl_stepper *open_line(percl_device *device, const char *cells) {
    const char *const settings[][2] = {
        {"embedding", "grid"},      {"grid-levels", "1"}, {"grid-size", "65536"},
        {"grid-resolution", cells}, {"hidden", "none"},   {"batch", "16"},
        {"optimizer", "sgd"},       {"momentum", "0"},    {"lr", "1"}};
    percl_options *options = NULL;
    percl_stepper *stepper = NULL;
    MUST(percl_options_create(&options, &failure));
    for (size_t i = 0; i < COUNT(settings); i++) {
        MUST(percl_options_set(options, settings[i][0], settings[i][1], &failure));
    }
    MUST(percl_stepper_create(device, 1, 1, options, &stepper, &failure));
    percl_options_free(options);
    return stepper;
}

/* Goes backward on `calls` batches of points that all lie in different cells below 1/2. */
static void touch(percl_stepper *stepper, size_t calls, float cells) {
    for (size_t call = 0; call < calls; call++) {
        float x[16], ones[16];
        for (size_t i = 0; i < 16; i++) {
            x[i] = (2 * (float)(16 * call + i) + 0.5F) / cells;
            ones[i] = 1;
        }
        MUST(percl_stepper_backward(stepper, x, 16, ones, NULL, &failure));
    }
}

enum { CELLS = 4096, LINE_VALUES = 2 * (CELLS + 8) + 3 };

/* A gradient is planted in an entry that no row touches. An update that went through the whole
 * table would apply it. That happens only once the rows have overflowed a list. */
Test(grid, an_update_visits_only_the_entries_that_rows_touched) {
    static float before[LINE_VALUES], after[LINE_VALUES];
    const size_t planted = 2 * (size_t)(CELLS - 512);
    for (int gpu = 0; gpu < 2; gpu++) {
        percl_device *device = open_device(gpu ? "gpu" : "cpu", "auto");
        for (size_t calls = 2; calls <= 64; calls *= 32) {
            percl_stepper *stepper = open_line(device, "4096");
            const percl_store *store = &stepper->on_device->engine->store;
            MUST(percl_stepper_get_parameters(stepper, before, &failure));
            touch(stepper, calls, CELLS);
            MUST(percl_buffer_write(device, store->buffers[BUFFER_GRADIENT],
                                    planted * sizeof(float), sizeof(float), &(float){1}, &failure));
            MUST(percl_stepper_update(stepper, 1, &failure));
            MUST(percl_stepper_get_parameters(stepper, after, &failure));
            size_t changed = 0;
            for (size_t i = 0; i < CELLS; i++) {
                changed += after[i] != before[i];
            }
            cr_expect_eq(changed, calls * 16 * 2 * GRID_VALUES);
            cr_expect_eq(after[planted] != before[planted], calls == 64);
            percl_stepper_close(stepper);
        }
        percl_device_close(device);
    }
}

/* Small enough for scripts/oclgrind.sh. */
Test(simulator, grid) {
    spy.simulated = true;
    percl_device *device = open_gpu(&percl_layered_sliced);
    for (int wide = 0; wide < 2; wide++) {
        forced.variant = wide ? &percl_layered_wide : &percl_layered_sliced;
        Problem *problem = grid_problem(on_grid(2, 1, (percl_grid){2, 512, 30}), 7, 7, true);
        problem->plan.epochs = 1;
        check(device, problem);
    }
    end_simulation();
    percl_device_close(device);
}
