/* Choosing between two sizes of a CPU's teams by timing both during training. */
#include "backend/engines/variant.h"
#include "base/error.h"
#include "base/os/clock.h"

#include <math.h>

/* Whether the race would be between teams of different sizes. */
static bool can_double_teams(percl_runner runner, const Assignment *assignments, size_t count) {
    if (runner.variant != &percl_layered_cpu && runner.variant != &percl_fused_cpu) {
        return false;
    }
    const size_t teams = runner.variant == &percl_fused_cpu ? count : 1;
    runner.race.doubles = false;
    const uint32_t usual = percl_team_for(&runner, PASS_TRAIN, assignments, teams).tasks;
    runner.race.doubles = true;
    return percl_team_for(&runner, PASS_TRAIN, assignments, teams).tasks > usual;
}

/* A shorter run than LEAST_SECONDS shows only how long the system takes to wake a core. A slow run
 * may be chance, so it raises an estimate by no more than MOST_RISE. */
static const double LEAST_SECONDS = 1e-3, TRIAL_SECONDS = 8e-3, MOST_RISE = 1.05;
static const double FIRST_PAUSE = 0.05, LONGEST_PAUSE = 4;

static percl_status run_timed(percl_runner *runner, percl_request request, Assignment *assignments,
                              size_t count, percl_error *error) {
    const double start = percl_now();
    PERCL_TRY(runner->variant->run(runner, request, assignments, count, error));
    const double seconds = percl_now() - start, each = seconds / (double)(request.count * count);
    double *estimate = &runner->race.step_seconds[runner->race.doubles];
    if (seconds >= LEAST_SECONDS) {
        *estimate = *estimate > 0 ? fmin(each, MOST_RISE * *estimate) : each;
    }
    return PERCL_OK;
}

percl_status percl_train_racing(percl_runner *runner, percl_request request,
                                Assignment *assignments, size_t count, percl_error *error) {
    if (!can_double_teams(*runner, assignments, count)) {
        return runner->variant->run(runner, request, assignments, count, error);
    }
    percl_team_race *race = &runner->race;
    const double known = race->step_seconds[race->doubles] * (double)count;
    if (known > 0 && percl_now() >= race->next_trial) {
        percl_request trial = request;
        trial.count = (uint64_t)fmin(1 + TRIAL_SECONDS / known, (double)request.count);
        race->doubles = !race->doubles;
        race->step_seconds[race->doubles] = 0;
        PERCL_TRY(run_timed(runner, trial, assignments, count, error));
        race->pause = fmin(fmax(2 * race->pause, FIRST_PAUSE), LONGEST_PAUSE);
        race->next_trial = percl_now() + race->pause;
        request.first += trial.count;
        request.count -= trial.count;
    }
    /* More cores must gain more than noise would. */
    race->doubles =
        race->step_seconds[1] > 0 && race->step_seconds[1] < 0.92 * race->step_seconds[0];
    return request.count ? run_timed(runner, request, assignments, count, error) : PERCL_OK;
}
