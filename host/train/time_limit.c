#include "train/time_limit.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

/* Doubles the steps until a call is long enough to time. Drivers finish building a kernel at its
 * first launch, so the first call does not count. */
static percl_status time_step(percl_engine *engine, double enough, const bool *active,
                              percl_tally *tallies, double *seconds, percl_error *error) {
    const uint64_t steps = percl_plan_batches(engine->plan) * engine->plan->epochs;
    PERCL_TRY(engine->ops->run(engine, 0, 1, active, steps, tallies, error));
    for (uint64_t count = 1;; count *= 2) {
        const double start = percl_now();
        PERCL_TRY(engine->ops->run(engine, 0, count, active, steps, tallies, error));
        const double taken = percl_now() - start;
        *seconds = taken / (double)count;
        if (taken > enough || 2 * count > steps) {
            return PERCL_OK;
        }
    }
}

percl_status percl_time_epoch(percl_engine *engine, double limit, double *seconds,
                              percl_error *error) {
    const size_t models = engine->plan->model_count;
    bool *active = percl_allocate(models, sizeof *active);
    percl_tally *tallies = percl_allocate(models, sizeof *tallies);
    const percl_status status =
        active && tallies ? time_step(engine, fmin(limit / 100, 0.1), memset(active, true, models),
                                      tallies, seconds, error)
                          : PERCL_OUT_OF_MEMORY(error);
    *seconds *= (double)percl_plan_batches(engine->plan);
    free(active);
    free(tallies);
    return status;
}

percl_plan_size percl_fit_plan(const percl_settings *settings, const percl_setting_flags *fixed,
                               double affordable) {
    /* Validation slows every epoch, and scoring at the end takes about as long as one. */
    double epochs = fmax(0.85 * affordable, 0);
    uint64_t ensemble = settings->ensemble;
    /* Networks and epochs share the cut. Two networks stay, since they use two cores. */
    const double share = epochs / (double)settings->epochs;
    if (!fixed->ensemble && ensemble > 2 && share < 1) {
        const double networks = (double)ensemble * (fixed->epochs ? share : sqrt(share));
        ensemble = percl_min(2 * (size_t)fmax(round(networks / 2), 1), ensemble);
        epochs *= (double)settings->ensemble / (double)ensemble;
    }
    return (percl_plan_size){fixed->epochs
                                 ? settings->epochs
                                 : (uint64_t)fmin(fmax(epochs - 1, 1), (double)settings->epochs),
                             ensemble};
}
