#ifndef PERCL_TESTS_FUZZ_INPUT_H
#define PERCL_TESTS_FUZZ_INPUT_H

#include "data/encode/encoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The path of a scratch file that holds the bytes until the next call. */
const char *file_of(const uint8_t *bytes, size_t size);

void require(bool condition, const percl_error *error);

/* Encodes the data, which must give finite inputs or an error. */
void encode_all(const percl_encoder *encoder, const percl_data *data);

#endif
