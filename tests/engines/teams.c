/* Teams have no more members than the process has cores, and fewer if their members are stalled. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): affinity is not in POSIX */
#define _GNU_SOURCE

#include "engines/problem.h"
#include "engines/spy.h"
#include "harness/scratch.h"

#include <math.h>
#include <string.h>

static const percl_architecture network = {
    3, {24, 161, 150, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
static const percl_architecture tiny = {
    2, {2, 3, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};

static Problem *several(percl_architecture architecture, size_t models) {
    Problem *problem = make_problem(architecture, 600, 150);
    problem->plan.epochs = 100;
    for (size_t m = 1; m < models; m++) {
        set_network(problem, m, architecture);
    }
    return problem;
}

#ifdef _WIN32
#include <windows.h>

static void keep_to_one_core(void) {
    cr_assert(SetProcessAffinityMask(GetCurrentProcess(), 1));
}
#else
#include <sched.h>

/* The test runner's own threads count too. */
static void keep_to_one_core(void) {
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    for (size_t t = count_entries("/proc/self/task"); t-- > 0;) {
        const percl_path path = entry_in("/proc/self/task", t);
        const pid_t thread = (pid_t)strtol(percl_file_name(path.text), NULL, 10);
        cr_assert(sched_setaffinity(thread, sizeof one, &one) == 0);
    }
}
#endif

Test(teams, a_process_on_one_core_launches_one_work_item) {
    keep_to_one_core();
    set_variable("POCL_MAX_PTHREAD_COUNT", "16");
    for (size_t i = 0; i < 4; i++) {
        Problem *problem = several(i < 3 ? network : tiny, i < 2 ? 1 : 3);
        percl_device *device = open_device("cpu", i ? "fused" : "layered");
        percl_engine *engine = start(device, problem);
        percl_tally tallies[MOST_MODELS] = {0};
        run_steps(engine, 0, 2, tallies);
        cr_expect_eq(spy.items, 1);
        engine->ops->close(engine);
        percl_device_close(device);
        free_problem(problem);
    }
}

Test(teams, a_rare_stall_is_forgiven_but_frequent_ones_halve_them_for_a_while) {
    percl_cores cores = {.usable = 16, .for_teams = 16};
    const double stall = 15.0 * LONGEST_STALL;
    for (int launch = 0; launch < 100; launch++) {
        percl_cores_review(&cores, 16, stall, launch % 10 ? 0 : stall, 0);
    }
    cr_expect_eq(percl_cores_for_teams(&cores, 0), 16);
    for (int launch = 0; launch < 3; launch++) {
        percl_cores_review(&cores, 12, stall, stall * 11 / 15, 100);
    }
    const size_t grown[] = {6, 6, 9, 9, 14, 14, 16, 16, 16};
    for (size_t i = 0; i < COUNT(grown); i++) {
        cr_expect_eq(percl_cores_for_teams(&cores, 100 + 0.5 * (double)i), grown[i]);
    }
}

/* The sabotage has every member report a stall in each round, whatever the machine does. */
Test(teams, stalled_ones_shrink_and_give_the_same_bits) {
    Problem *problem = several(network, 1);
    for (int fused = 0; fused < 2; fused++) {
        percl_engine *engines[2];
        percl_device *devices[2];
        percl_tally tallies[2] = {{0}};
        for (size_t stalled = 0; stalled < 2; stalled++) {
            spy.sabotage[0] = "sub_sat(spins, team->usual_spins)";
            spy.sabotage[1] = "LONGEST_STALL                    ";
            devices[stalled] = open_device("cpu", fused ? "fused" : "layered");
            devices[stalled]->keeps_programs = false; /* a kept one would lack the sabotage */
            pose_cores(devices[stalled], 4);
            engines[stalled] = start(devices[stalled], problem);
            devices[stalled]->cores.fixed = !stalled;
            for (uint64_t call = 0; call < 3; call++) {
                devices[stalled]->cores.changed_at = INFINITY; /* so that it never grows back */
                run_steps(engines[stalled], 8 * call, 8, &tallies[stalled]);
                cr_expect_eq(spy.items, stalled ? 4U >> call : 4);
            }
        }
        cr_expect(same_weights(engines[0], 0, engines[1], 0) && tallies[0].loss == tallies[1].loss);
        for (size_t i = 0; i < 2; i++) {
            engines[i]->ops->close(engines[i]);
            percl_device_close(devices[i]);
        }
    }
    free_problem(problem);
}

/* This step is too small for the usual rule to give it a team. */
Test(teams, a_larger_one_is_tried_and_gives_the_same_bits) {
    const percl_architecture small = {
        3, {32, 64, 64, 10}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    Problem *problem = make_problem(small, 640, 32);
    problem->plan.epochs = 100;
    percl_engine *engines[2];
    percl_device *devices[2];
    percl_tally tallies[2] = {{0}};
    for (size_t i = 0; i < 2; i++) {
        devices[i] = open_device("cpu", "fused");
        pose_cores(devices[i], 1 + (uint32_t)i);
        engines[i] = start(devices[i], problem);
        run_steps(engines[i], 0, 1000, &tallies[i]);
        cr_expect_eq(spy.items, 1);
        run_steps(engines[i], 1000, 1, &tallies[i]);
        cr_expect_eq(spy.items, 1 + i);
        /* This call is cut into a trial and the rest. */
        ((percl_device_engine *)engines[i])->runners[0]->race.next_trial = 0;
        run_steps(engines[i], 1001, 999, &tallies[i]);
    }
    cr_expect(same_weights(engines[0], 0, engines[1], 0) && tallies[0].loss == tallies[1].loss);
    for (size_t i = 0; i < 2; i++) {
        engines[i]->ops->close(engines[i]);
        percl_device_close(devices[i]);
    }
    free_problem(problem);
}
