/* The weight of each row in the loss: its own, times its class's. */
#ifndef PERCL_TRAIN_ROW_WEIGHTS_H
#define PERCL_TRAIN_ROW_WEIGHTS_H

#include "data/encode/encoder.h"
#include "options/request.h"

/* Writes [rows.count] weights with a mean of 1. "balanced" balances the classes among these rows.
 */
percl_status percl_weigh_rows(const percl_data *data, percl_class_weights classes, percl_rows rows,
                              float *weights, percl_error *error);

#endif
