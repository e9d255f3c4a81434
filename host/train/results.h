/* The outcomes as the API shows them: ranked results, and models. */
#ifndef PERCL_TRAIN_RESULTS_H
#define PERCL_TRAIN_RESULTS_H

#include "train/outcomes.h"

typedef struct {
    percl_result result;
    size_t candidate;
    double cost; /* the measure that it is ranked by, negated if higher is better */
} percl_ranked;

typedef struct {
    percl_ranked *list; /* the best first; released with free() */
    size_t count;
    const char *ranked_on;
} percl_ranking;

/* The results borrow the candidates, the outcomes and the curves. If every candidate diverged, that
 * is an error, and the ranking is still made. A second call ranks them afresh. */
percl_status percl_rank_outcomes(const percl_settings *settings, percl_measure by, percl_task task,
                                 bool tested, const percl_candidates *candidates,
                                 percl_outcomes *outcomes, const percl_curves *curves,
                                 percl_ranking *ranking, percl_error *error);

/* A candidate that diverged has no model. */
percl_status percl_outcome_model(const percl_candidates *candidates, const percl_outcomes *outcomes,
                                 size_t candidate, size_t members, const percl_encoder *encoder,
                                 percl_model **model, percl_error *error);

#endif
