/* Fitting a plan into --time-limit. A shorter plan runs its schedule to the end, and so gives a
 * much better model than a long one that is cut off. */
#ifndef PERCL_TRAIN_TIME_LIMIT_H
#define PERCL_TRAIN_TIME_LIMIT_H

#include "backend/graph/engine.h"
#include "options/settings.h"

typedef struct {
    uint64_t epochs, ensemble;
} percl_plan_size;

/* Times some steps of the engine's plan, which spoils the engine's state. */
percl_status percl_time_epoch(percl_engine *engine, double limit, double *seconds,
                              percl_error *error);

/* The plan for a time in which the settings' networks could make `affordable` epochs. It is never
 * larger than theirs, and keeps what is `fixed`. */
percl_plan_size percl_fit_plan(const percl_settings *settings, const percl_setting_flags *fixed,
                               double affordable);

#endif
