/* Which of two classes is the positive one: the class that precision, recall and a threshold are
 * about. */
#ifndef PERCL_TRAIN_POSITIVE_H
#define PERCL_TRAIN_POSITIVE_H

#include "train/prepare.h"

/* The first of these decides: the option, the model to start from, a label that means true, and
 * the rarer class. Other tasks get 1. */
percl_status percl_choose_positive(const percl_job_inputs *inputs, const percl_encoded_rows *rows,
                                   size_t *positive, percl_error *error);

/* The option's threshold, or else that of a model that goes on. 0 for none. */
float percl_given_threshold(const percl_job_inputs *inputs);

#endif
