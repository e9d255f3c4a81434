/* A job's rows, encoded in one matrix. Part 0 is for the model that is kept, and part k for fold k.
 * Each part has its own encoder, so no fold learns anything from the rows that it holds out. */
#ifndef PERCL_TRAIN_ENCODED_ROWS_H
#define PERCL_TRAIN_ENCODED_ROWS_H

#include "train/setup.h"

typedef struct {
    percl_encoder *encoder;
    percl_range train, validation, held_out;
    /* With bagging the validation rows are the first training rows, and each member validates on,
     * and skips, only its own bag of them. These are the bags' ends among them. Else NULL. */
    size_t *bags;
} percl_part;

static inline percl_range percl_validation_of(const percl_part *part, size_t member) {
    if (!part->bags) {
        return part->validation;
    }
    const size_t before = member ? part->bags[member - 1] : 0;
    return (percl_range){part->validation.first + before, part->bags[member] - before};
}

/* The matrix is as wide as the widest part; zeros fill the other parts' rows. */
typedef struct {
    percl_matrix matrix;
    percl_part *parts;
    size_t part_count;
    size_t *list;    /* the data set's row behind each row of the matrix */
    size_t entries;  /* the most that a part needs in its table */
    float *features; /* NULL where the matrix borrows the data set's array */
    float *targets, *weights;
    double *truths;     /* a regression's targets as the data has them; else NULL */
    float *own_weights; /* without the classes' weights, and unscaled; NULL if the data has none */
} percl_encoded_rows;

/* Every part takes a copy of `fixed`, or without it fits an encoder on its training rows. Free the
 * result also after a failure. */
percl_status percl_encode_rows(const percl_data *data, percl_class_weights classes,
                               const percl_training_setup *setup, const percl_encoder *fixed,
                               percl_encoded_rows *encoded, percl_error *error);

/* Instead of that, one part whose rows are a caller's buffers on the device, as they are. */
percl_status percl_borrow_device_rows(const percl_facts *facts, size_t outputs, void *features,
                                      void *targets, percl_encoded_rows *encoded,
                                      percl_error *error);

void percl_encoded_rows_free(percl_encoded_rows *encoded);

#endif
