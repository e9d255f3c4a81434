/* Predicting rows in which some columns come from other rows, their donors. Permutation importance,
 * contributions and the report's effects are all made of such predictions.
 *
 * On a named device, every mixed row takes a whole forward pass. The host needs far less. A
 * network's first layer is a sum over the columns, so changing one column only adds a difference to
 * that sum, and just the later layers run again. The cost of a mixed row then does not grow with
 * the number of columns. */
#ifndef PERCL_SERVE_MIXING_H
#define PERCL_SERVE_MIXING_H

#include "serve/predict/predictor.h"

/* Refuses sparse rows of so many columns that mixing each would take too long. */
percl_status percl_check_mixing(const percl_model *model, const percl_data *data,
                                percl_error *error);

/* A model that is ready for this. It never changes, so threads can share it. */
typedef struct percl_mixer percl_mixer;

/* It borrows the model, and whatever the predictor points to. */
percl_status percl_mixer_create(percl_arena *arena, const percl_predictor *predictor,
                                percl_mixer **mixer, percl_error *error);

/* How many threads may use it at once. */
size_t percl_mixer_threads(const percl_mixer *mixer);

/* Lists the columns that there is any point in mixing, which are all but an exposure. `columns` has
 * room for all the model's. Returns their number. */
size_t percl_list_encoded_columns(const percl_model *model, size_t *columns);

/* The donors of some rows, and the columns to take from them, one in each step. */
typedef struct {
    const float *donors;   /* encoded rows */
    bool one_donor;        /* all rows share it; otherwise each has its own */
    const size_t *columns; /* [steps], as percl_model_column counts them */
    size_t steps;
    bool cumulative; /* a step keeps the columns that the earlier ones took */
} percl_walk;

/* Gets one mixed row's averaged prediction, which lasts only for the call. In each step of each
 * walk the rows come in order, and for each row the walks and their steps come in order. */
typedef percl_status (*percl_mixed_visitor)(void *context, size_t walk, size_t step, size_t row,
                                            percl_prediction *prediction, percl_error *error);

/* Takes `rows` encoded rows through each of the walks, each of which starts from their own values.
 */
percl_status percl_mix(const percl_mixer *mixer, const float *inputs, size_t rows,
                       const percl_walk *walks, size_t walk_count, percl_mixed_visitor visit,
                       void *context, percl_error *error);

#endif
