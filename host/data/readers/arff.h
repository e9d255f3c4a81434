/* ARFF, the format of Weka and OpenML: a header that declares each column, and then the rows. */
#ifndef PERCL_READERS_ARFF_H
#define PERCL_READERS_ARFF_H

#include "data/readers/data_format.h"

extern const percl_data_format percl_arff_format;

bool percl_looks_like_arff(const percl_source *source);

#endif
