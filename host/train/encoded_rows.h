/* A job's rows, encoded in one matrix. Part 0 is for the model that is kept, and part k for fold k.
 * Each part has its own encoder, so no fold learns anything from the rows that it holds out. */
#ifndef PERCL_TRAIN_ENCODED_ROWS_H
#define PERCL_TRAIN_ENCODED_ROWS_H

#include "train/measure/pieces.h"
#include "train/split.h"

/* The matrix has the main view of each row, and its targets less the trend. It is as wide as the
 * widest part; zeros fill the other parts' rows. */
typedef struct {
    percl_matrix matrix;
    percl_part *parts;
    size_t part_count;
    float *features;        /* the matrix's; NULL where it borrows the data set's array */
    float *residuals;       /* the matrix's targets; NULL unless a part has a trend */
    percl_known_rows known; /* has the whole targets, and the matrix's weights */
} percl_encoded_rows;

/* Every part takes a copy of the encoder and the trend of `fixed`. If that has no encoder, each
 * part fits its own on its training rows. */
percl_status percl_encode_rows(percl_arena *arena, const percl_data *data,
                               percl_option_values classes, const percl_training_setup *setup,
                               percl_part fixed, percl_encoded_rows *encoded, percl_error *error);

/* The most inputs that a view has in any part. */
size_t percl_widest_part(const percl_encoded_rows *encoded, percl_view view);

/* A part's training and validation rows, as a network with another view needs them. */
typedef struct {
    const percl_part *part;
    /* The target means of the training rows are made out of fold, and without these rows of the
     * job's matrix. With `stored`, all rows get those of the encoder instead. */
    percl_range hidden;
    bool stored;
    size_t first; /* where the copy begins in the new matrix */
} percl_row_copy;

/* Makes a matrix of the copies, and sets where each begins. */
percl_status percl_copy_rows(percl_arena *arena, const percl_encoded_rows *encoded, percl_view view,
                             percl_row_copy *copies, size_t count, percl_matrix *matrix,
                             percl_known_rows *known, percl_error *error);

/* Makes one part whose rows are a caller's buffers on the device, as they are. */
percl_status percl_borrow_device_rows(percl_arena *arena, const percl_facts *facts, size_t outputs,
                                      void *features, void *targets, percl_encoded_rows *encoded,
                                      percl_error *error);

#endif
