/* The option "hidden": `none`, or widths separated by commas. A width may be a range, 1..12, or a
 * range with a factor, 16..4096x2. Ranges and repeated values each add networks. */
#ifndef PERCL_OPTIONS_HIDDEN_H
#define PERCL_OPTIONS_HIDDEN_H

#include "model/architecture.h"

#include <percl/options.h>

percl_status percl_hidden_check(const char *value, percl_error *error);

/* How many networks the user gave: 0 without the option, and SIZE_MAX if too many to count. */
size_t percl_hidden_count(const percl_options *options);

/* Sets `layers`, which counts the output layer too, and the hidden widths from width[1]. The caller
 * sets width[0] and width[layers]. */
void percl_hidden_at(const percl_options *options, size_t index, percl_architecture *network);

#endif
