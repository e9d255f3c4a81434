/* --precision tf32. Its tiles run here with an emulation of the matrix instruction. */
#include "engines/problem.h"
#include "engines/spy.h"

#include <math.h>
#include <percl/percl.h>
#include <string.h>

/* As the option leaves a device that has tensor cores. */
static percl_device *open_twin(void) {
    percl_device *device = open_device("gpu", "layered");
    device->tf32 = true;
    forced.variant = &percl_layered_wide;
    forced.emulate_mma = true;
    return device;
}

static void check(percl_device *device, Problem *problem) {
    conform(device, problem);
    free_problem(problem);
}

/* Sets `forced.tile` to the next that fits, and gives whether there was one. */
static bool next_tile(const percl_device *device) {
    while (forced.tile < PERCL_TILES) {
        if (percl_tile_fits(device, forced.tile++)) {
            cr_assert(percl_tiles[forced.tile - 1].tf32);
            return true;
        }
    }
    return false;
}

/* Inputs, two hidden widths, outputs and the batch: on either side of an instruction, a warp and a
 * tile, and with K split in the last layer and in the gradients. */
Test(conformance, tf32_tiles) {
    const uint32_t shapes[][5] = {{1, 2, 3, 2, 1},        {7, 9, 8, 5, 17},
                                  {33, 31, 32, 15, 33},   {65, 129, 63, 33, 127},
                                  {130, 64, 65, 70, 129}, {5, 17, 401, 3, 70}};
    percl_device *device = open_twin();
    device->info.compute_units = 24;
    while (next_tile(device)) {
        for (size_t i = 0; i < COUNT(shapes); i++) {
            const uint32_t *n = shapes[i];
            const percl_architecture network = {
                3, {n[0], n[1], n[2], n[3]}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
            Problem *problem = make_problem(network, n[4] + n[4] / 3, n[4]);
            if (i == 2) {
                const percl_architecture embedded = {2,
                                                     {33, 40, 15},
                                                     PERCL_GELU,
                                                     PERCL_LINEAR,
                                                     PERCL_SOFTMAX,
                                                     PERCL_PERIODIC,
                                                     .numbers = 9};
                set_network(problem, 1, embedded);
                use_every_regulariser(&problem->recipes[1]);
            }
            check(device, problem);
        }
    }
    cr_expect(spy.programs > 0);
    percl_device_close(device);
}

/* Through a layer whose one weight is given. The NaN is the one that NVIDIA's arithmetic makes. */
Test(tf32, both_operands_are_rounded_to_the_nearest_and_a_nan_stays) {
    const percl_architecture network = {1, {1, 1}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SQUARED};
    const float last = 0x1p-10F, weight[] = {2 - 0.25F * last, 0};
    const float x[] = {1 + 0.49F * last, 1 + 0.5F * last, -1 - 0.5F * last, 1 + last};
    const uint32_t nan = 0x7FFFFFFF;
    float y[COUNT(x) + 1];
    Problem *problem = make_problem(network, COUNT(y), 1);
    memcpy(problem->features, x, sizeof x);
    memcpy(problem->features + COUNT(x), &nan, sizeof nan);
    percl_device *device = open_twin();
    percl_engine *engine = start(device, problem);
    MUST(engine->ops->write(engine, percl_one(0), PERCL_STATE_WEIGHTS, weight, &failure));
    MUST(engine->ops->outputs(engine, &(percl_query){0, {0, COUNT(y)}, 1, y}, 1, &failure));
    cr_expect(y[0] == 2 && y[1] == 2 + 2 * last && y[2] == -y[1] && y[3] == y[1] && isnan(y[4]));
    engine->ops->close(engine);
    percl_device_close(device);
    free_problem(problem);
}

/* The variant's bits ask for a last layer whose K is split, regularisers, and an embedding. */
static percl_status prove(percl_device *device, percl_activation activation, int variant) {
    const uint32_t width = variant & 1 ? 300 : 3;
    const percl_architecture network = {2,
                                        {4, width, 2},
                                        activation,
                                        PERCL_LINEAR,
                                        PERCL_SOFTMAX,
                                        variant & 4 ? PERCL_PERIODIC : 0,
                                        .numbers = 2};
    Problem *problem = make_problem(network, 20, 20);
    if (variant & 2) {
        problem->recipes[0].optimizer = PERCL_ADAM;
        use_every_regulariser(&problem->recipes[0]);
    }
    const percl_setup setup = {percl_device_tuning(device), .variant = forced.variant,
                               .emulate_mma = forced.emulate_mma};
    percl_device_engine *engine = NULL;
    const percl_status status =
        percl_checked_engine_open(device, &problem->plan, setup, &engine, &failure);
    if (status == PERCL_OK) {
        percl_device_engine_close(engine);
    }
    free_problem(problem);
    return status;
}

Test(tf32, the_proof_allows_for_its_rounding) {
    percl_device *device = open_twin();
    for (percl_activation f = 0; f < PERCL_STEP; f++) {
        for (int variant = 0; variant < 8; variant++) {
            MUST(prove(device, f, variant));
        }
    }
    percl_device_close(device);
}

static void expect_refused(const char *right, const char *wrong, const char *cause) {
    percl_device *device = open_twin();
    spy.victim = "-DTF32=1";
    spy.sabotage[0] = right;
    spy.sabotage[1] = wrong;
    cr_expect(prove(device, PERCL_RELU, 0) == PERCL_ERROR_DEVICE);
    cr_expect(strstr(failure.message, "--precision tf32 does not work here") &&
                  strstr(failure.message, cause),
              "%s", failure.message);
    percl_device_close(device);
}

/* In lane 31 alone, one register of a fragment takes another's value. */
Test(tf32, the_proof_catches_one_wrong_lane) {
    expect_refused("all_b[g * 8 + t] = b.x; /* transposed */",
                   "all_b[g * 8 + t] = lane < 31 ? b.x: b.y;", "gave wrong answers");
}

Test(tf32, a_driver_that_cannot_build_the_instruction_is_refused) {
    expect_refused("const uint lane", "const oops lane", "oops");
}

Test(tf32, the_gradient_check_refuses_it) {
    percl_device *device = open_twin();
    percl_gradcheck *check = NULL;
    cr_expect(percl_gradcheck_layers(device, "3,4,2", NULL, &check, &failure) ==
              PERCL_ERROR_ARGUMENT);
    cr_expect(!check && strstr(failure.message, "--precision float32"), "%s", failure.message);
    percl_device_close(device);
}

Test(tf32, other_devices_refuse_it) {
    const char *const kinds[] = {"cpu", "reference"};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        percl_options *options = NULL;
        percl_device *device = NULL;
        MUST(percl_options_create(&options, &failure));
        MUST(percl_options_set(options, "device", kinds[i], &failure));
        MUST(percl_options_set(options, "precision", "tf32", &failure));
        cr_expect(percl_device_open(options, &device, &failure) == PERCL_ERROR_DEVICE && !device);
        cr_expect(strstr(failure.message, "needs an NVIDIA GPU"), "%s", failure.message);
        percl_options_free(options);
    }
}

/* One gradient, without the proof, which would take scripts/oclgrind.sh too long. */
Test(simulator, tf32_tiles) {
    const percl_architecture network = {
        2, {6, 5, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    spy.simulated = true;
    percl_device *device = open_twin();
    Problem *problem = make_problem(network, 5, 5);
    float weights[7 * 5 + 6 * 3], gradients[2][COUNT(weights)];
    percl_initialise(problem->networks[0], 1, weights);
    while (next_tile(device)) {
        const percl_setup setup = {percl_only_tile(percl_device_tuning(device), forced.tile - 1),
                                   .variant = forced.variant, .emulate_mma = true};
        percl_device_engine *opened = NULL;
        MUST(percl_device_engine_open(device, &problem->plan, &setup, &opened, &failure));
        percl_engine *const engines[] = {&opened->base, start(NULL, problem)};
        for (size_t e = 0; e < 2; e++) {
            const percl_engine_ops *ops = engines[e]->ops;
            percl_tally tally = {0};
            MUST(ops->write(engines[e], percl_one(0), PERCL_STATE_WEIGHTS, weights, &failure));
            MUST(ops->gradient(engines[e], 0, 0, true, gradients[e], &tally, &failure));
            ops->close(engines[e]);
        }
        cr_expect(relative_error(gradients[0], gradients[1], COUNT(weights)) < 5e-3);
    }
    cr_expect(spy.programs > 0);
    free_problem(problem);
    end_simulation();
    percl_device_close(device);
}
