/* A job's rows, encoded in one matrix. Part 0 is for the model that is kept, and part k for fold k.
 * Each part has its own encoder, so no fold learns anything from the rows that it holds out. */
#ifndef PERCL_TRAIN_LAYOUT_H
#define PERCL_TRAIN_LAYOUT_H

#include "train/recipe.h"

typedef struct {
    percl_encoder *encoder;
    percl_range train, validation, held_out;
} percl_part;

/* The matrix is as wide as the widest part; zeros fill the other parts' rows. */
typedef struct {
    percl_matrix matrix;
    percl_part *parts;
    size_t part_count;
    float *features; /* NULL where the matrix borrows the data set's array */
    float *targets, *weights;
} percl_layout;

/* Every part takes a copy of `fixed`, or without it fits an encoder on its training rows. Free the
 * layout also after a failure. */
percl_status percl_layout_build(const percl_data *data, const percl_options *options,
                                const percl_settings *settings, const percl_encoder *fixed,
                                percl_layout *layout, percl_error *error);
void percl_layout_free(percl_layout *layout);

#endif
