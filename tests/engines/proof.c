/* The test that a driver must pass first, and the check of every kernel. */
#include "engines/problem.h"
#include "engines/spy.h"

#include <percl/percl.h>
#include <string.h>

static void expect_caught(const char *right, const char *wrong, const char *message) {
    const percl_architecture network = {
        2, {2, 3, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    Problem *problem = make_problem(network, 20, 20);
    percl_device *device = open_device("cpu", "fused");
    percl_engine *engine = NULL;
    spy.sabotage[0] = right;
    spy.sabotage[1] = wrong;
    cr_expect(percl_engine_open(device, &problem->plan, &engine, &failure) == PERCL_ERROR_DEVICE);
    cr_expect(strstr(failure.message, message), "%s", failure.message);
    percl_device_close(device);
    free_problem(problem);
}

Test(proof, a_wrong_derivative_is_caught_before_training) {
    expect_caught("1.0f - h * h", "1.1f - h * h", "gave wrong answers");
}

Test(proof, scoring_builds_no_tile_that_has_missed_the_test) {
    const percl_architecture network = {
        2, {4, 100, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    Problem *problem = make_problem(network, 300, 32);
    percl_device *device = open_device("gpu", "layered");
    forced.variant = &percl_layered_wide;
    percl_engine *engine = start(device, problem);
    const size_t programs = spy.programs;
    for (size_t rows = 3; rows <= 300; rows *= 10) {
        percl_score score;
        MUST(engine->ops->evaluate(engine, &(percl_range){0, rows}, &score, &failure));
    }
    cr_expect_eq(spy.programs, programs);
    engine->ops->close(engine);
    percl_device_close(device);
    free_problem(problem);
}

Test(proof, a_driver_that_cuts_loops_short_is_refused) {
    expect_caught("i < iterations", "i < 0x0000FFFF", "ends long loops early");
}

Test(proof, a_kernel_that_stops_early_is_reported) {
    expect_caught("assignment.done < range.steps", "assignment.done < 0x000000001",
                  "after 1 of 2 steps");
}

Test(proof, a_failed_build_shows_its_log) {
    expect_caught("uint iterations", "oops iterations", "oops");
}

static const percl_architecture SMALL = {
    2, {4, 9, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};

/* The fault is in the programs whose defines have the text `victim`. */
static percl_device *open_faulty(const char *kernels, const char *victim, const char *right,
                                 const char *wrong) {
    spy.sabotage[0] = right;
    spy.sabotage[1] = wrong;
    spy.victim = victim;
    return open_device(kernels, "layered");
}

/* It fails the test if anything else goes wrong. */
static bool is_caught(percl_device *device, const Problem *problem, percl_setup setup) {
    percl_device_engine *engine = NULL;
    setup.tuning = percl_default_tuning(device);
    if (percl_checked_engine_open(device, &problem->plan, setup, &engine, &failure) == PERCL_OK) {
        percl_device_engine_close(engine);
        return false;
    }
    cr_expect(strstr(failure.message, "gave wrong answers"), "%s", failure.message);
    return true;
}

Test(proof, models_that_share_a_workspace_are_caught) {
    percl_device *device = open_faulty("gpu", NULL, "slot * constants.range.work_size",
                                       "   0 * constants.range.work_size");
    Problem *problem = make_problem(SMALL, 20, 20);
    cr_expect(!is_caught(device, problem, (percl_setup){0}));
    set_network(problem, 1, SMALL);
    cr_expect(is_caught(device, problem, (percl_setup){0}));
    percl_device_close(device);
    free_problem(problem);
}

Test(proof, a_lost_split_of_a_weight_gradient_is_caught) {
    percl_device *device =
        open_faulty("gpu", "-DGROUP=", "(rows ? op->splits : 0)", "(rows ? 1          : 0)");
    Problem *problem = make_problem(SMALL, 200, 200);
    cr_expect(is_caught(device, problem, (percl_setup){.variant = &percl_layered_wide}));
    percl_device_close(device);
    free_problem(problem);
}

Test(proof, a_lost_stored_gradient_is_caught_in_the_runs_that_store_one) {
    percl_device *device =
        open_faulty("cpu", "-DPARTS=", "g += state.gradient[at]", "g *= state.gradient[at]");
    Problem *problem = make_problem(SMALL, 64, 64);
    cr_expect(!is_caught(device, problem, (percl_setup){0}));
    cr_expect(is_caught(device, problem, (percl_setup){.pass_rows = 16}));
    cr_expect(is_caught(device, problem, (percl_setup){.for_stepper = true}));
    problem->plan.ranks = 2;
    cr_expect(is_caught(device, problem, (percl_setup){0}));
    percl_device_close(device);
    free_problem(problem);
}

Test(proof, the_kernels_for_a_callers_buffers_are_proven) {
    Problem *problem = make_problem(SMALL, 20, 20);
    percl_device *device =
        open_faulty("cpu", "-DGROUP=1 ", "-2.0f * h.value * h.slope", "-2.1f * h.value * h.slope");
    cr_expect(is_caught(device, problem, (percl_setup){.for_stepper = true}));
    percl_device_close(device);
    device =
        open_faulty("cpu", "-DGROUP=256", "values[o] > values[top]", "values[o] < values[top]");
    const percl_head head = percl_head_of(problem->networks[0], PERCL_TASK_CLASSIFICATION);
    cr_expect(is_caught(device, problem, (percl_setup){.head = &head}));
    percl_device_close(device);
    free_problem(problem);
}

static void note_check(const percl_kernel_check *check, void *context) {
    if (check->finished) {
        cr_expect_eq(check->failure != NULL, strcmp(check->name, "fused") == 0, "%s", check->name);
        cr_expect(!check->failure || (strstr(check->failure, "the gradient of layers.") &&
                                      check->gradient_error > check->gradient_tolerance));
        ++*(int *)context;
    }
}

/* The error is a tenth of the proof's tolerance. */
Test(proof, the_check_of_every_kernel_finds_a_slightly_wrong_derivative_and_goes_on) {
    percl_options *options = NULL;
    MUST(percl_options_create(&options, &failure));
    MUST(percl_options_set(options, "kernels", "cpu", &failure));
    MUST(percl_options_set(options, "engine", "fused", &failure));
    MUST(percl_options_set(options, "precision", "float32", &failure));
    spy.sabotage[0] = "1.0f - h * h";
    spy.sabotage[1] = "1.0001f- h*h";
    spy.victim = "-DPARTS=15";
    int checks = 0;
    MUST(percl_gradcheck_kernels(options, note_check, &checks, &failure));
    cr_expect_eq(checks, 4);
    percl_options_free(options);
}
