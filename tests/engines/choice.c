/* Which engine a model gets, and the test that a driver must pass first. */
#include "engines/problem.h"
#include "engines/spy.h"

#include <string.h>

Test(choice, one_plan_fuses_its_small_models_and_layers_its_large_one) {
    const percl_network network = {3, {9, 4, 4, 3}, PERCL_TANH, PERCL_LINEAR, PERCL_SOFTMAX};
    Problem *problem = make_problem(network, 80, 64);
    problem->plan.model_count = 3;
    problem->recipes[2] = problem->recipes[1] = problem->recipes[0];
    problem->recipes[1].network.width[1] = problem->recipes[1].network.width[2] = 400;
    problem->recipes[2].network.width[1] = 7;
    percl_device *device = open_device("cpu", "auto");
    device->info.compute_units = 4;
    percl_engine *engine = start(device, problem);
    cr_expect_str_eq(engine->ops->name(engine, 0), "fused");
    cr_expect_str_eq(engine->ops->name(engine, 1), "layered");
    cr_expect_str_eq(engine->ops->name(engine, 2), "fused");
    cr_expect(spy.programs == 1);
    engine->ops->close(engine);
    conform(device, problem);
    percl_device_close(device);
    free_problem(problem);
}

static void expect_caught(const char *right, const char *wrong, const char *message) {
    const percl_network network = {2, {2, 3, 2}, PERCL_TANH, PERCL_LINEAR, PERCL_SOFTMAX};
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

Test(proof, a_driver_that_cuts_loops_short_is_refused) {
    expect_caught("i < iterations", "i < 0x0000FFFF", "ends long loops early");
}

Test(proof, a_kernel_that_stops_early_is_reported) {
    expect_caught("job.done < run.steps", "job.done < 0x0000001", "after 1 of 2 steps");
}

Test(proof, a_failed_build_shows_its_log) {
    expect_caught("uint iterations", "oops iterations", "oops");
}
