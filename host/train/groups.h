/* Splitting by group. One row leads each group, and the others go wherever it goes. */
#ifndef PERCL_TRAIN_GROUPS_H
#define PERCL_TRAIN_GROUPS_H

#include "data/encode/encoder.h"

static inline size_t percl_stratum(const percl_data *data, size_t row) {
    return data->info.classes > 0 ? (size_t)data->targets[row] : 0;
}

/* Gives each of the listed rows its group's leader in `leaders`, which has a place for every row of
 * the data. That is a row of the group's rarest class, so that a stratified split spreads the
 * groups that have rare classes. Without groups every row leads itself. False when out of memory.
 */
bool percl_find_leaders(const percl_data *data, const size_t *list, size_t count, size_t *leaders);

/* Sorts rows by a key, which has a value for every row of the data, and then by their place. */
bool percl_sort_rows(const double *keys, size_t *list, size_t count);

#endif
