/* Which engine a model gets. */
#include "engines/problem.h"
#include "engines/spy.h"

Test(choice, one_plan_fuses_its_small_models_and_layers_its_large_one) {
    percl_architecture network = {3, {9, 4, 4, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    Problem *problem = make_problem(network, 80, 64);
    network.width[1] = network.width[2] = 400;
    set_network(problem, 1, network);
    network.width[1] = 7, network.width[2] = 4;
    set_network(problem, 2, network);
    percl_device *device = open_device("cpu", "auto");
    pose_cores(device, 4);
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

Test(choice, a_gpu_takes_heavy_models_in_several_launches) {
    const percl_architecture network = {
        2, {250, 1, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    Problem *problem = make_problem(network, 256, 256);
    problem->plan.epochs = 1000;
    problem->plan.model_count = 3;
    problem->recipes[2] = problem->recipes[1] = problem->recipes[0];
    percl_device *device = open_device("gpu", "fused");
    device->info.compute_units = 1;
    percl_engine *sliced = start(device, problem), *whole = start(device, problem);
    percl_tally tallies[MOST_MODELS] = {0};
    percl_profile profile = {0};
    MUST(percl_device_profile(device, &profile, &failure));
    run_steps(sliced, 0, 250, tallies);
    MUST(percl_device_profile(device, NULL, &failure));
    cr_expect_eq(profile.kernels[0].launches, 2);
    run_steps(whole, 0, 125, tallies);
    run_steps(whole, 125, 125, tallies);
    for (size_t m = 0; m < 3; m++) {
        cr_expect(same_weights(sliced, m, whole, m));
    }
    sliced->ops->close(sliced);
    whole->ops->close(whole);
    percl_device_close(device);
    free_problem(problem);
}
