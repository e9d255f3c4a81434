/* The inside of an encoder: what was fitted to each column. Exports read it too. */
#ifndef PERCL_ENCODE_FITTED_H
#define PERCL_ENCODE_FITTED_H

#include "data/encode/feature.h"
#include "data/encode/statistics.h"
#include "data/table/schema.h"

struct percl_encoder {
    percl_schema schema;
    percl_feature *features; /* [schema.features], then [schema.date_parts] */
    percl_target *targets;   /* [schema.targets] */
    size_t *target_columns;  /* likewise */
    size_t inputs, numbers, lookups, entries;
    percl_encoding encoding;
};

static inline size_t percl_feature_count(const percl_encoder *encoder) {
    return encoder->schema.features + encoder->schema.date_parts;
}

/* The data's column for a fitted feature or target, or PERCL_NOWHERE. `cursor` starts at 0, and
 * carries the search for columns that go by their order. */
size_t percl_find_column(const percl_schema *fitted, size_t column, const percl_schema *given,
                         size_t *cursor);

/* The same for a column of dates. */
size_t percl_find_dates(const percl_schema *fitted, size_t column, const percl_schema *given);

/* Fits a number to its `values`, one for each of the data's rows. `feature` has no bins or ranks
 * yet. */
bool percl_fit_number(percl_feature *feature, const float *values, percl_weighted_rows from,
                      percl_encoding encoding);

/* Adds the categories that the rows have and the feature lacks: all if it is looked up, and else
 * the commonest, with one pooled input for the rest. `values` has the rows' indices into `words`,
 * `stride` apart. */
bool percl_add_categories(percl_encoder *encoder, size_t index, const percl_names *words,
                          const float *values, size_t stride, percl_weighted_rows from);

/* Adds those of a data column's merged spellings that stand for a fitted category or a missing
 * value. */
bool percl_keep_spellings(const percl_schema *schema, size_t column, percl_column *fitted);

/* Gives an encoder that has its schema features and targets that change nothing. */
bool percl_encoder_prepare(percl_encoder *encoder);

/* Gives a prepared encoder the fitted features of one that has the same, in the same order. */
bool percl_encoder_copy_features(const percl_encoder *encoder, percl_encoder *copy);

/* Works out the inputs' places and counts, and all else that follows from what was fitted. */
void percl_encoder_place(percl_encoder *encoder);

/* Whether its inputs are its features, for rows with no missing value. */
bool percl_encoder_changes_nothing(const percl_encoder *encoder);

/* Hands `made` over, placed, or if not `ok` frees it and reports a lack of memory. */
percl_status percl_encoder_deliver(bool ok, percl_encoder *made, percl_encoder **encoder,
                                   percl_error *error);

#endif
