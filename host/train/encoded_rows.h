/* A job's rows, encoded in one matrix. Part 0 is for the model that is kept, and part k for fold k.
 * Each part has its own encoder, so no fold learns anything from the rows that it holds out. */
#ifndef PERCL_TRAIN_ENCODED_ROWS_H
#define PERCL_TRAIN_ENCODED_ROWS_H

#include "train/measure/pieces.h"
#include "train/split.h"

/* The matrix is as wide as the widest part; zeros fill the other parts' rows. */
typedef struct {
    percl_matrix matrix;
    percl_part *parts;
    size_t part_count;
    size_t entries;         /* the most that a part needs in the embedding's table */
    float *features;        /* the matrix's; NULL where it borrows the data set's array */
    percl_known_rows known; /* has the matrix's targets and weights */
} percl_encoded_rows;

/* Every part takes a copy of `fixed`, or without it fits an encoder on its training rows. */
percl_status percl_encode_rows(percl_arena *arena, const percl_data *data,
                               percl_option_values classes, const percl_training_setup *setup,
                               const percl_encoder *fixed, percl_encoded_rows *encoded,
                               percl_error *error);

/* Makes one part whose rows are a caller's buffers on the device, as they are. */
percl_status percl_borrow_device_rows(percl_arena *arena, const percl_facts *facts, size_t outputs,
                                      void *features, void *targets, percl_encoded_rows *encoded,
                                      percl_error *error);

#endif
