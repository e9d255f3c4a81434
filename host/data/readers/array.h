/* The rows of an IDX or NPY array, each with its labels from a second one. */
#ifndef PERCL_READERS_ARRAY_H
#define PERCL_READERS_ARRAY_H

#include "data/readers/data_format.h"

extern const percl_data_format percl_array_format;

#endif
