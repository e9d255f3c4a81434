/* The candidates' learning curves, and which epochs are measured. */
#ifndef PERCL_TRAIN_CURVES_H
#define PERCL_TRAIN_CURVES_H

#include "options/settings.h"

enum { PERCL_CURVE_LOSS, PERCL_CURVE_VALIDATION_LOSS, PERCL_CURVE_ACCURACY, PERCL_CURVES };

typedef struct {
    bool every_epoch; /* is measured, even where it has no point */
    size_t points;
    uint64_t *epochs; /* [points] */
    double *values;   /* [candidates, PERCL_CURVES, points] */
} percl_curves;

/* Free the curves also after a failure. */
percl_status percl_curves_create(const percl_settings *settings, size_t candidates,
                                 percl_curves *curves, percl_error *error);
void percl_curves_free(percl_curves *curves);

static inline double *percl_curve(const percl_curves *curves, size_t candidate, size_t curve) {
    return curves->values + (candidate * PERCL_CURVES + curve) * curves->points;
}

/* The index of the first point at or after an epoch. */
size_t percl_find_point(const percl_curves *curves, uint64_t epoch);

/* The first epoch after `epoch` that is measured. */
uint64_t percl_next_measured(const percl_curves *curves, uint64_t epoch);

#endif
