/* Encoding sparse data, whose features go by position. Rows stay sparse if the encoder changes no
 * value, and else become dense. */
#ifndef PERCL_ENCODE_SPARSE_H
#define PERCL_ENCODE_SPARSE_H

#include "data/encode/encoder.h"

bool percl_stays_sparse(const percl_encoder *encoder, const percl_data *data);

/* For data that stays sparse: writes the rows' spans of its entries. */
void percl_encode_spans(const percl_data *data, percl_rows rows, float *spans);

/* What percl_encode_features does for sparse data, or for an encoder with unlisted features. */
percl_status percl_encode_sparse(const percl_encoder *encoder, const percl_data *data,
                                 percl_rows rows, float *inputs, percl_error *error);

/* The features to fit such an encoding to, [rows, features], or NULL if it needs none. */
percl_status percl_features_to_fit(const percl_data *data, percl_encoding encoding,
                                   const float **features, percl_error *error);

#endif
