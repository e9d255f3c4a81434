/* What training made of each candidate: its final weights, and how it got there. */
#ifndef PERCL_TRAIN_OUTCOMES_H
#define PERCL_TRAIN_OUTCOMES_H

#include "train/history.h"

typedef enum {
    PERCL_ON_TRAIN,
    PERCL_ON_VALIDATION,
    PERCL_ON_FOLDS,
    PERCL_ON_TEST,
    PERCL_ROW_KINDS
} percl_row_kind;

/* Ranks exchange it as it lies. Its only pointers are in the metrics, and ranking sets them. */
typedef struct {
    uint64_t epochs, best_epoch, diverged_epoch; /* the greatest among its members */
    uint64_t updates, steps;
    bool converged;
    percl_metrics metrics[PERCL_ROW_KINDS], guesses[PERCL_ROW_KINDS];
    /* On the validation rows at their own best epoch. It has rows only if it ranks a sweep. */
    percl_metrics at_best_epoch;
    float threshold; /* 0 for none */
    char engine[16];
} percl_outcome;

typedef struct {
    size_t count;
    percl_outcome *list;
    size_t positive;         /* as in percl_model_info; all candidates share it */
    float **parameters;      /* for each candidate, [members, parameter count] */
    float **fold_parameters; /* likewise for its folds' networks, as padded as they trained */
    float *moments;          /* of a lone candidate, as in percl_model; or NULL */
} percl_outcomes;

/* Fills in the candidates that this rank owns, unscored, and leaves their final weights in the
 * engine. Free the outcomes also after a failure. */
percl_status percl_collect_outcomes(percl_engine *engine, const percl_settings *settings,
                                    const percl_candidates *candidates,
                                    const percl_model_list *models, const percl_history *history,
                                    percl_outcomes *outcomes, percl_error *error);

/* Every rank calls these. The first gets the other ranks' entries of the list, and the second their
 * weights, curves and validation outputs. */
percl_status percl_share_outcomes(const percl_ranks *ranks, percl_outcomes *outcomes,
                                  percl_error *error);
percl_status percl_share_weights(const percl_ranks *ranks, const percl_candidates *candidates,
                                 const percl_model_list *models, percl_outcomes *outcomes,
                                 percl_history *history, percl_error *error);

void percl_outcomes_free(percl_outcomes *outcomes);

#endif
