/* AUC and average precision of many classes, in memory that grows only with the rows. Both depend
 * only on where each class's other rows fall among its own. So a first pass over the rows keeps
 * each one's probability of its own class, and a second counts the others between those. */
#ifndef PERCL_MEASURE_CLASS_RANKS_H
#define PERCL_MEASURE_CLASS_RANKS_H

#include "train/measure/metrics.h"

typedef struct percl_class_ranks percl_class_ranks;

/* `own` has each row's probability of its actual class. NULL if there is no memory. */
percl_class_ranks *percl_class_ranks_create(const percl_judged_rows *rows, const float *own);
void percl_class_ranks_free(percl_class_ranks *ranks);

/* The second pass. `probabilities` has one for each class. */
void percl_class_ranks_add(percl_class_ranks *ranks, const double *probabilities, size_t actual,
                           double weight);

/* Sets both measures as means over the classes, for the model and for a constant guess. */
void percl_class_ranks_read(const percl_class_ranks *ranks, percl_metrics *metrics,
                            percl_metrics *guess);

#endif
