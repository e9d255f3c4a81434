/* LIBSVM's sparse text: a line is a label and then index:value pairs, and the rest is zero. */
#ifndef PERCL_READERS_LIBSVM_H
#define PERCL_READERS_LIBSVM_H

#include "data/readers/data_format.h"

/* Judges by the bytes that are ready, and does not move the source. */
bool percl_looks_like_libsvm(const percl_source *source);

extern const percl_data_format percl_libsvm_format;

#endif
