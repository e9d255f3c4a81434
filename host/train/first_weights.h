/* Fitting a network's random first weights to the rows that it will train on. */
#ifndef PERCL_TRAIN_FIRST_WEIGHTS_H
#define PERCL_TRAIN_FIRST_WEIGHTS_H

#include "backend/graph/plan.h"

/* Gives each hidden unit a spread of 1 over a sample of the rows, and a bias that puts its kink
 * among them. The outputs start near the best constant guess. Returns false when out of memory. */
bool percl_fit_first_weights(const percl_matrix *data, const percl_recipe *recipe,
                             float *parameters);

#endif
