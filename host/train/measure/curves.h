/* Curves of a ranking of rows, as percl_evaluation_curve describes them. */
#ifndef PERCL_MEASURE_CURVES_H
#define PERCL_MEASURE_CURVES_H

#include "train/measure/ranking.h"

typedef enum { PERCL_ROC, PERCL_PRECISION_RECALL, PERCL_CALIBRATION } percl_curve_kind;
extern const char *const percl_curve_names[]; /* up to a NULL */

/* Writes at most `most` points, which is 2 or more, with x rising. Returns how many. */
size_t percl_trace_curve(percl_curve_kind kind, percl_cut first, double *x, double *y, size_t most);

#endif
