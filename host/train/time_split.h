/* Splitting by time: rows are held out only from models that trained on earlier ones. */
#ifndef PERCL_TRAIN_TIME_SPLIT_H
#define PERCL_TRAIN_TIME_SPLIT_H

#include "train/row_roles.h"

/* Gives the `count` listed rows their roles, and leaves the list in any order. The rows fall into
 * folds + 1 stretches of time. Fold k trains on the first k, and holds out the next. Validation
 * takes the latest of what a model would train on. Rows of one time stay together. */
percl_status percl_split_by_time(const percl_data *data, percl_split_wish wish, size_t *list,
                                 size_t count, unsigned char *roles, percl_error *error);

#endif
