/* Choosing the rows that a model trains on, validates on and never sees. The choice does not depend
 * on the seed, so all the candidates of a sweep meet the same rows. */
#ifndef PERCL_TRAIN_SPLIT_H
#define PERCL_TRAIN_SPLIT_H

#include "data/table/dataset.h"

typedef struct {
    double validation; /* the share to take of the rows that the fold leaves for training */
    size_t fold;       /* counts from 1, and 0 holds nothing out */
    size_t folds;
} percl_split_request;

typedef struct {
    size_t train, validation, held_out;
} percl_split;

size_t percl_rows_with_targets(const percl_data *data);
/* Counts the groups among those rows, in a data set that has groups. */
percl_status percl_count_groups(const percl_data *data, size_t *groups, percl_error *error);

/* Lists the training rows, then the validation rows and then the held-out rows, each in the file's
 * order. Rows without a target are left out, and a split by time may leave out more. */
percl_status percl_split_rows(const percl_data *data, percl_split_request request, size_t *list,
                              percl_split *split, percl_error *error);

/* Sorts the `count` training rows of `list` into `bags` bags, which each get `share` of them, and
 * then the rest. `ends[b]` counts the rows up to the end of bag b. A class's only row is in no bag,
 * so that every member trains on every class. */
percl_status percl_deal_bags(const percl_data *data, double share, size_t bags, size_t *list,
                             size_t count, size_t *ends, percl_error *error);

/* For each place in a list of rows, finds the first place whose row is of the same group. Without
 * groups, that is the place itself. */
percl_status percl_find_groups(const percl_data *data, const size_t *list, size_t count,
                               size_t *first_of_group, percl_error *error);

#endif
