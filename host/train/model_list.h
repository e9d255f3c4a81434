/* The networks that this process trains, as the models of one plan. They are ordered by candidate,
 * then by part of the rows, then by member of the ensemble. */
#ifndef PERCL_TRAIN_MODEL_LIST_H
#define PERCL_TRAIN_MODEL_LIST_H

#include "train/candidates.h"
#include "train/encoded_rows.h"

#include <percl/train.h>

typedef struct {
    percl_plan plan;
    percl_recipe *recipes; /* the plan's */
    size_t *owned;         /* the candidates that this rank trains; there may be none */
    size_t owned_count;
    const percl_part *parts;
    size_t part_count, members;
    size_t each; /* models of a candidate: parts times members */
} percl_model_list;

/* `ranks` is NULL for one process. The list borrows the rows and the candidates' networks. Free it
 * also after a failure. */
percl_status percl_list_models(const percl_settings *settings, const percl_candidates *candidates,
                               const percl_encoded_rows *rows, const percl_ranks *ranks,
                               percl_model_list *list, percl_error *error);
void percl_model_list_free(percl_model_list *list);

static inline const percl_part *percl_part_of(const percl_model_list *list, size_t model) {
    return &list->parts[model % list->each / list->members];
}

#endif
