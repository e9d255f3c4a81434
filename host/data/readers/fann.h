/* FANN's training files: the counts of rows, inputs and outputs, then for each row a line of
 * inputs and a line of outputs. As for FANN itself, any white space separates the numbers. */
#ifndef PERCL_READERS_FANN_H
#define PERCL_READERS_FANN_H

#include "data/readers/data_format.h"

/* Judges by the bytes that are ready, and does not move the source. */
bool percl_looks_like_fann(const percl_source *source);

extern const percl_data_format percl_fann_format;

#endif
