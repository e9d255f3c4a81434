#include "train/curves.h"

#include "base/error.h"
#include "base/sizes.h"

/* Checkpoints hold the curves without their epochs, so they depend on this rule. */
static uint64_t next_point(bool every_epoch, uint64_t epoch, uint64_t epochs) {
    uint64_t gap = percl_max(epoch / 4, 1);
    if (every_epoch) {
        gap = epoch < 10000 ? 1 : epoch / 100;
    }
    return percl_min(epoch + gap, epochs);
}

percl_status percl_curves_create(const percl_settings *settings, size_t candidates,
                                 percl_curves *curves, percl_error *error) {
    const uint64_t epochs = settings->epochs;
    /* Measuring ends a launch, which would dominate a long run of short epochs. So such a run
     * measures only its points, unless a decision depends on every epoch. */
    const bool every_epoch = epochs <= 1000 || settings->validation > 0 || settings->patience > 0 ||
                             settings->algorithm != PERCL_BACKPROP;
    size_t points = 0;
    for (uint64_t epoch = 0; epoch < epochs; epoch = next_point(every_epoch, epoch, epochs)) {
        points++;
    }
    *curves =
        (percl_curves){every_epoch, points, percl_allocate(points, sizeof *curves->epochs),
                       percl_allocate(candidates * PERCL_CURVES * points, sizeof *curves->values)};
    if (!curves->epochs || !curves->values) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t p = 0; p < points; p++) {
        curves->epochs[p] = next_point(every_epoch, p > 0 ? curves->epochs[p - 1] : 0, epochs);
    }
    return PERCL_OK;
}

void percl_curves_free(percl_curves *curves) {
    free(curves->epochs);
    free(curves->values);
}

size_t percl_find_point(const percl_curves *curves, uint64_t epoch) {
    size_t low = 0;
    for (size_t high = curves->points - 1; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (curves->epochs[middle] < epoch) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

uint64_t percl_next_measured(const percl_curves *curves, uint64_t epoch) {
    return curves->every_epoch ? epoch + 1 : curves->epochs[percl_find_point(curves, epoch + 1)];
}
