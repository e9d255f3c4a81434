/* Predicting rows with ensembles of an engine's models, in few calls of the engine and in bounded
 * memory. A lone model is an ensemble of one. */
#ifndef PERCL_MEASURE_ENSEMBLES_H
#define PERCL_MEASURE_ENSEMBLES_H

#include "backend/graph/engine.h"
#include "serve/model/prediction.h"

typedef struct {
    percl_range members; /* of the plan's models, at their WEIGHTS */
    percl_range rows;    /* of the plan's matrix; may be empty */
    percl_task task;
    void *context; /* for the visitor */
} percl_ensemble;

/* Visits rows whose last z are at hand, as [members, rows.count, outputs]. */
percl_status percl_visit_outputs(percl_head head, size_t members, percl_range rows, const float *z,
                                 percl_visitor visit, void *context, percl_error *error);

/* Visits the ensembles in order, and the rows of each in order. Stops at the first failure. */
percl_status percl_visit_predictions(percl_engine *engine, const percl_ensemble *ensembles,
                                     size_t count, percl_visitor visit, percl_error *error);

#endif
