/* Tables of delimited text. */
#ifndef PERCL_READERS_CSV_H
#define PERCL_READERS_CSV_H

#include "data/readers/data_format.h"

extern const percl_data_format percl_csv_format;

#endif
