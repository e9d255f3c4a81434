/* Choosing the rows that a model trains on, validates on and never sees. The choice does not depend
 * on the seed, so all the candidates of a sweep meet the same rows. */
#ifndef PERCL_TRAIN_SPLIT_H
#define PERCL_TRAIN_SPLIT_H

#include "data/table/dataset.h"
#include "train/setup.h"

/* The rows of the model that is kept, or of one fold, as ranges in a list of rows. */
typedef struct {
    percl_encoder *encoder;
    percl_range train, validation, held_out;
    /* NULL without bagging. With it, the first training rows are also the validation rows, and are
     * cut into one bag for each member. A member validates on its own bag, and trains on all the
     * other rows. `bags[m]` counts the rows up to the end of member m's bag. */
    size_t *bags;
    float *trend; /* NULL, or as trend.h describes */
} percl_part;

static inline percl_range percl_validation_of(const percl_part *part, size_t member) {
    if (!part->bags) {
        return part->validation;
    }
    const size_t before = member ? part->bags[member - 1] : 0;
    return (percl_range){part->validation.first + before, part->bags[member] - before};
}

size_t percl_rows_with_targets(const percl_data *data);
/* Counts the groups among those rows, in a data set that has groups. */
percl_status percl_count_groups(const percl_data *data, size_t *groups, percl_error *error);

/* From `list[first]` on, lists the training rows, then the validation rows and then the held-out
 * rows, each in the file's order, and fills in all of the part but its encoder. Rows without a
 * target are left out, and a split by time may leave out more. `fold` counts from 1, and 0 holds
 * nothing out. */
percl_status percl_split_rows(percl_arena *arena, const percl_data *data,
                              const percl_settings *settings, size_t fold, size_t *list,
                              size_t first, percl_part *part, percl_error *error);

/* For each place in a list of rows, finds the first place whose row is of the same group. Without
 * groups, that is the place itself. */
percl_status percl_find_groups(const percl_data *data, const size_t *list, size_t count,
                               size_t *first_of_group, percl_error *error);

#endif
