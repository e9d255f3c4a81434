/* Choosing the rows that a model trains on, validates on and never sees. The choice is stratified
 * by class, and does not depend on the seed, so a sweep's candidates meet the same rows. */
#ifndef PERCL_TRAIN_SPLIT_H
#define PERCL_TRAIN_SPLIT_H

#include "train/row_roles.h"

typedef struct {
    size_t train, validation, held_out;
} percl_split;

size_t percl_rows_with_targets(const percl_data *data);
/* Of those rows, in a data set that has groups. */
percl_status percl_count_groups(const percl_data *data, size_t *groups, percl_error *error);

/* Lists the rows that have targets in that order, each kind in the file's order. Groups stay whole,
 * and shares are then of the groups. With times, time_split.h chooses, and may leave rows out. */
percl_status percl_split_rows(const percl_data *data, percl_split_wish wish, size_t *list,
                              percl_split *split, percl_error *error);

/* Sorts the `count` training rows of `list` into `bags` bags, which each get `share` of them, and
 * then the rest. `ends[b]` counts the rows up to the end of bag b. A class's only row is in no bag,
 * so that every member trains on every class. */
percl_status percl_deal_bags(const percl_data *data, double share, size_t bags, size_t *list,
                             size_t count, size_t *ends, percl_error *error);

#endif
