#include "train/measure/ranking.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

/* A digit of an unsigned number that has the order of the float. */
static size_t digit_of(float value, int shift) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits >> 31 ? ~bits : bits | 0x80000000U) >> shift & (DIGITS - 1);
}

/* A radix sort. Its four passes leave the result where the items began. */
void percl_sort_weighed(percl_weighed *items, size_t count) {
    percl_weighed *from = items, *to = items + count;
    for (int shift = 0; shift < 32; shift += DIGIT_BITS) {
        size_t next[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++) {
            next[digit_of(from[i].value, shift) + 1]++;
        }
        for (size_t digit = 1; digit < DIGITS; digit++) {
            next[digit] += next[digit - 1];
        }
        for (size_t i = 0; i < count; i++) {
            to[next[digit_of(from[i].value, shift)]++] = from[i];
        }
        percl_weighed *const emptied = from;
        from = to;
        to = emptied;
    }
}

float percl_weighed_quantile(const percl_weighed *items, size_t count, double level) {
    double wanted = 0;
    for (size_t i = 0; i < count; i++) {
        wanted += level * items[i].weight;
    }
    size_t i = 0;
    for (double sum = items[0].weight; sum < wanted && i + 1 < count;) {
        sum += items[++i].weight;
    }
    return items[i].value;
}

percl_cut percl_first_cut(const percl_weighed *items, size_t count) {
    percl_cut cut = {.items = items, .below = count};
    /* In the order of percl_next_cut, whose sums then end exactly at these. */
    for (size_t i = count; i-- > 0;) {
        cut.positives += fmaxf(items[i].weight, 0);
        cut.negatives += fmaxf(-items[i].weight, 0);
    }
    cut.counts = (percl_confusion){.false_negative = cut.positives, .true_negative = cut.negatives};
    return cut;
}

bool percl_next_cut(percl_cut *cut) {
    if (cut->below == 0) {
        return false;
    }
    const float score = cut->items[cut->below - 1].value;
    do {
        const float weight = cut->items[--cut->below].weight;
        cut->counts.true_positive += weight > 0 ? weight : 0;
        cut->counts.false_positive -= weight < 0 ? weight : 0;
    } while (cut->below > 0 && cut->items[cut->below - 1].value == score);
    cut->counts.false_negative = cut->positives - cut->counts.true_positive;
    cut->counts.true_negative = cut->negatives - cut->counts.false_positive;
    return true;
}

/* AUC joins the cuts by straight lines, so a tie counts half. Average precision takes steps. */
percl_areas percl_areas_of(percl_cut cut) {
    double pairs = 0, precisions = 0;
    for (percl_confusion last = cut.counts; percl_next_cut(&cut); last = cut.counts) {
        const double hits = cut.counts.true_positive, misses = cut.counts.false_positive;
        pairs += (misses - last.false_positive) * (hits + last.true_positive) / 2;
        if (hits > last.true_positive) {
            precisions += (hits - last.true_positive) * hits / (hits + misses);
        }
    }
    const double all_pairs = cut.positives * cut.negatives;
    return (percl_areas){all_pairs > 0 ? pairs / all_pairs : NAN,
                         cut.positives > 0 ? precisions / cut.positives : NAN};
}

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
