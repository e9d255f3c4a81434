/* Headers in files that are aligned with spaces. A name there may have several words, or be absent,
 * so only its position shows which column it belongs to. */
#ifndef PERCL_READERS_ALIGNED_H
#define PERCL_READERS_ALIGNED_H

#include "data/readers/sample.h"

/* Whether the line is padded into columns, as prose is not. */
bool percl_is_aligned(const percl_record *line);

/* Splits the aligned lines above row `first` anew, by the columns that their words stand above, if
 * they have no numbers, and another number of words than the rows. False when out of memory. */
bool percl_align_header(percl_sample *sample, size_t first);

#endif
