/* What a split is asked for, and what it makes of each row. */
#ifndef PERCL_TRAIN_ROW_ROLES_H
#define PERCL_TRAIN_ROW_ROLES_H

#include <percl/data.h>

typedef struct {
    double validation; /* a share of the rows that the fold leaves */
    size_t fold;       /* counts from 1, and 0 holds nothing out */
    size_t folds;
} percl_split_wish;

typedef enum {
    PERCL_UNUSED,
    PERCL_TRAIN,
    PERCL_VALIDATION,
    PERCL_HELD_OUT,
    PERCL_FOLLOWER /* for the time being: it will take the role of its group's leader */
} percl_row_role;

#endif
