/* The candidates of a job: one for each point of the grid, so just one outside a sweep. */
#ifndef PERCL_TRAIN_CANDIDATES_H
#define PERCL_TRAIN_CANDIDATES_H

#include "train/setup.h"

/* The network of some consecutive candidates. */
typedef struct {
    percl_hidden hidden;
    percl_network *network;
    percl_network *padded; /* takes the matrix's whole width; NULL if `network` does */
} percl_shared_network;

typedef struct {
    size_t count;
    percl_grid_point *points; /* [count] */
    percl_recipe *recipes;    /* [count], without their rows */
    size_t network_count, per_network;
    percl_shared_network *networks;
} percl_candidates;

/* Free the candidates also after a failure. */
percl_status percl_list_candidates(const percl_training_request *request,
                                   const percl_training_setup *setup, const percl_preset *preset,
                                   size_t inputs, percl_candidates *candidates, percl_error *error);

/* Folds may encode to different widths and tables. Their models then all train on the largest. */
percl_status percl_pad_candidates(percl_candidates *candidates, size_t inputs, size_t entries,
                                  percl_error *error);

void percl_candidates_free(percl_candidates *candidates);

static inline const percl_shared_network *percl_network_of(const percl_candidates *candidates,
                                                           size_t candidate) {
    return &candidates->networks[candidate / candidates->per_network];
}

#endif
