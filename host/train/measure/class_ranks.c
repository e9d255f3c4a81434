#include "train/measure/class_ranks.h"

#include "base/sizes.h"

#include <math.h>

/* A probability that some of a class's own rows have. */
typedef struct {
    size_t label;
    float value;
    double own;   /* the weight of those rows, */
    double tied;  /* of other classes' rows with the same probability of this class, */
    double above; /* and of those with a higher one, below the next level */
} level;

struct percl_class_ranks {
    size_t classes;
    double weight;  /* of all rows */
    level *levels;  /* by class, and then by rising value */
    size_t first[]; /* [classes + 1]: each class's first level */
};

static int by_label_and_value(const void *left, const void *right) {
    const level *a = left, *b = right;
    return a->label != b->label ? (a->label > b->label) - (a->label < b->label)
                                : (a->value > b->value) - (a->value < b->value);
}

percl_class_ranks *percl_class_ranks_create(const percl_judged_rows *rows, const float *own) {
    percl_class_ranks *ranks =
        percl_allocate(1, sizeof *ranks + (rows->classes + 1) * sizeof(size_t));
    level *levels = percl_allocate(rows->rows, sizeof *levels);
    if (!ranks || !levels) {
        free(ranks);
        free(levels);
        return NULL;
    }
    ranks->classes = rows->classes;
    ranks->levels = levels;
    for (size_t row = 0; row < rows->rows; row++) {
        levels[row] = (level){(size_t)rows->actual[row], own[row], .own = rows->weights[row]};
        ranks->weight += rows->weights[row];
    }
    qsort(levels, rows->rows, sizeof *levels, by_label_and_value);
    for (size_t row = 0, count = 0; row < rows->rows; row++) {
        if (count > 0 && by_label_and_value(&levels[count - 1], &levels[row]) == 0) {
            levels[count - 1].own += levels[row].own;
        } else {
            ranks->first[levels[row].label + 1]++;
            levels[count++] = levels[row];
        }
    }
    for (size_t c = 0; c < rows->classes; c++) {
        ranks->first[c + 1] += ranks->first[c];
    }
    return ranks;
}

void percl_class_ranks_free(percl_class_ranks *ranks) {
    if (ranks) {
        free(ranks->levels);
        free(ranks);
    }
}

void percl_class_ranks_add(percl_class_ranks *ranks, const double *probabilities, size_t actual,
                           double weight) {
    for (size_t c = 0; c < ranks->classes; c++) {
        const float value = (float)probabilities[c];
        level *found = ranks->levels + ranks->first[c];
        size_t count = ranks->first[c + 1] - ranks->first[c];
        if (c == actual || count == 0 || value < found->value) {
            continue;
        }
        /* A binary search for the last level that is not above the value. */
        for (; count > 1; count -= count / 2) {
            found += found[count / 2].value <= value ? count / 2 : 0;
        }
        *(found->value == value ? &found->tied : &found->above) += weight;
    }
}

/* Goes down one class's levels, as percl_areas_of goes down a whole ranking. */
static percl_areas areas_of(const percl_class_ranks *ranks, size_t label, double *positives) {
    double hits = 0, misses = 0, lost_pairs = 0, precisions = 0;
    for (size_t i = ranks->first[label + 1]; i-- > ranks->first[label];) {
        const level *at = &ranks->levels[i];
        hits += at->own;
        misses += at->above + at->tied;
        lost_pairs += at->own * (misses - at->tied / 2);
        precisions += at->own > 0 ? at->own * hits / (hits + misses) : 0;
    }
    *positives = hits;
    return (percl_areas){1 - lost_pairs / (hits * (ranks->weight - hits)), precisions / hits};
}

void percl_class_ranks_read(const percl_class_ranks *ranks, percl_metrics *metrics,
                            percl_metrics *guess) {
    double auc = 0, average_precision = 0, present = 0;
    for (size_t c = 0; c < ranks->classes; c++) {
        double positives = 0;
        const percl_areas areas = areas_of(ranks, c, &positives);
        if (positives > 0) {
            auc += areas.auc;
            average_precision += areas.average_precision;
            present++;
        }
    }
    metrics->auc = present > 1 ? auc / present : NAN;
    metrics->average_precision = average_precision / present;
    /* A constant guess has each class's share as its precision, and the shares add up to 1. */
    guess->auc = present > 1 ? 0.5 : NAN;
    guess->average_precision = 1 / present;
}
