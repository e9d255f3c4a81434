/* The file of --out-of-fold. */
#ifndef PERCL_CLI_OUT_OF_FOLD_H
#define PERCL_CLI_OUT_OF_FOLD_H

#include "training.h"

/* Refuses to replace any file but an earlier one, whose kept columns this data has too. */
percl_status percl_check_out_of_fold(const percl_training *training, const char *path);

/* Writes the best model's predictions of the held-out rows, in the order of the data. */
percl_status percl_write_out_of_fold(const percl_training *training, const char *path);

#endif
