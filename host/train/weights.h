/* The weight of each row in the loss: its own, times its class's. */
#ifndef PERCL_TRAIN_WEIGHTS_H
#define PERCL_TRAIN_WEIGHTS_H

#include "encode/encoder.h"

/* Whether any row's weight can differ from 1. */
bool percl_rows_are_weighted(const percl_data *data, const percl_options *options);

/* Writes [rows.count] weights with a mean of 1. Reads the option "class-weights"; "balanced"
 * balances the classes among these rows. */
percl_status percl_weigh_rows(const percl_data *data, const percl_options *options, percl_rows rows,
                              float *weights, percl_error *error);

#endif
