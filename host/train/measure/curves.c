#include "train/measure/curves.h"

#include <math.h>

const char *const percl_curve_names[] = {"roc", "precision_recall", "calibration", NULL};

/* The points lie at even steps along the ROC curve, so that rare positives get half of them. */
static size_t trace_cuts(percl_curve_kind kind, percl_cut cut, double *x, double *y, size_t most) {
    if (!(cut.positives > 0 && cut.negatives > 0)) {
        return 0;
    }
    x[0] = y[0] = 0;
    size_t count = 1;
    for (double next = 0; percl_next_cut(&cut);) {
        const double hits = cut.counts.true_positive, misses = cut.counts.false_positive;
        const double recall = hits / cut.positives, false_rate = misses / cut.negatives;
        if (cut.below > 0 && (recall + false_rate <= next || count + 1 == most)) {
            continue;
        }
        x[count] = kind == PERCL_ROC ? false_rate : recall;
        y[count++] = kind == PERCL_ROC ? recall : hits / (hits + misses);
        next = recall + false_rate + 2 / (double)(most - 1);
    }
    y[0] = kind == PERCL_ROC ? 0 : y[1];
    return count;
}

/* Equal probabilities stay in one bin. */
static size_t trace_bins(percl_cut cut, double *x, double *y, size_t most) {
    const double bin = (cut.positives + cut.negatives) / (double)most;
    size_t count = 0;
    double passed = 0, weight = 0, expected = 0, positives = 0;
    for (const percl_weighed *item = cut.items, *end = item + cut.below; item < end; item++) {
        const double own = fabsf(item->weight);
        weight += own;
        expected += own * item->value;
        positives += fmaxf(item->weight, 0);
        const bool full = count + 1 < most && passed + weight >= bin * (double)(count + 1);
        if (weight > 0 && (item + 1 == end || (full && item[1].value != item->value))) {
            x[count] = expected / weight;
            y[count++] = positives / weight;
            passed += weight;
            weight = expected = positives = 0;
        }
    }
    return count;
}

size_t percl_trace_curve(percl_curve_kind kind, percl_cut first, double *x, double *y,
                         size_t most) {
    return kind == PERCL_CALIBRATION ? trace_bins(first, x, y, most)
                                     : trace_cuts(kind, first, x, y, most);
}
