/* What the files of this folder share, to make an encoder and to match it with a data set. */
#ifndef PERCL_ENCODE_FITTED_H
#define PERCL_ENCODE_FITTED_H

#include "data/encode/statistics.h"

/* The data's column for a fitted feature or target, or PERCL_NOWHERE. `cursor` starts at 0, and
 * carries the search for columns that go by their order. */
size_t percl_find_column(const percl_schema *fitted, size_t column, const percl_schema *given,
                         size_t *cursor);

/* The same for a column of dates. */
size_t percl_find_dates(const percl_schema *fitted, size_t column, const percl_schema *given);

/* A function below that returns bool returns false when there is no memory. */

/* Fits a number to its `values`, one for each of the data's rows. `feature` has no bins or ranks
 * yet. */
bool percl_fit_number(percl_feature *feature, const float *values, percl_weighted_rows from,
                      percl_encoding encoding);

/* Adds the categories that the rows have and the feature lacks: all if it is looked up, and else
 * the commonest, with one pooled input for the rest. `values` has the rows' indices into `words`,
 * `stride` apart. */
bool percl_add_categories(percl_encoder *encoder, size_t index, const percl_names *words,
                          const float *values, size_t stride, percl_weighted_rows from);

/* The reader merges the spellings of a category, such as "red" and "RED". This keeps those that
 * mean a fitted category or a missing value, so that the exports can list them. */
bool percl_keep_spellings(const percl_schema *schema, size_t column, percl_column *fitted);

/* Takes an encoder that has only its schema, and gives it features and targets that pass their
 * values on unchanged. */
bool percl_encoder_prepare(percl_encoder *encoder);

/* Copies what was fitted to each feature into a prepared encoder that has the same features. */
bool percl_encoder_copy_features(const percl_encoder *encoder, percl_encoder *copy);

/* Works out the inputs' places and counts, and all else that follows from what was fitted. */
void percl_encoder_place(percl_encoder *encoder);

/* If `ok`, places the inputs of `made` and gives it to the caller. Otherwise it frees `made`, and
 * reports a lack of memory. */
percl_status percl_encoder_finish(bool ok, percl_encoder *made, percl_encoder **encoder,
                                  percl_error *error);

#endif
