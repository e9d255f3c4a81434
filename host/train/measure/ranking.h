/* Ranking rows by their scores, and the areas and curves that follow from cutting the ranking at
 * each score in turn. */
#ifndef PERCL_MEASURE_RANKING_H
#define PERCL_MEASURE_RANKING_H

#include <stdbool.h>
#include <stddef.h>

/* Among scores, a negative row's weight has the minus sign. */
typedef struct {
    float value, weight;
} percl_weighed;

/* Sorts the first `count` items by rising value, in linear time. The array must have room for as
 * many again. */
void percl_sort_weighed(percl_weighed *items, size_t count);

/* Of sorted items: the least value at which their weight reaches the share `level` of the whole. */
float percl_weighed_quantile(const percl_weighed *items, size_t count, double level);

/* The weights of the rows, by truth and by decision. */
typedef struct {
    double true_positive, false_positive, false_negative, true_negative;
} percl_confusion;

/* A place in sorted scores. The rows from `below` on are called positive. */
typedef struct {
    const percl_weighed *items;
    size_t below;
    double positives, negatives; /* the weights of all rows */
    percl_confusion counts;
} percl_cut;

/* Starts above the highest score. */
percl_cut percl_first_cut(const percl_weighed *items, size_t count);
/* Moves down past one score and its ties. Returns false if none was left. */
bool percl_next_cut(percl_cut *cut);

/* Each is NaN where it is not defined: AUC needs both kinds of row, and the other a positive. */
typedef struct {
    double auc, average_precision;
} percl_areas;
percl_areas percl_areas_of(percl_cut first);

/* The curves that percl_evaluation_curve describes. */
typedef enum { PERCL_ROC, PERCL_PRECISION_RECALL, PERCL_CALIBRATION } percl_curve_kind;
extern const char *const percl_curve_names[]; /* up to a NULL */

/* Writes at most `most` points, which is 2 or more, with x rising. Returns how many. */
size_t percl_trace_curve(percl_curve_kind kind, percl_cut first, double *x, double *y, size_t most);

#endif
